package walk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/cespare/xxhash/v2"
)

// A large run of integers that is still as it was at frame 0, such as a cartridge or a level, is
// left out of an image. Each peer keeps a copy of its own, since a repair may find it changed.

const (
	// minKept is the least that is worth a copy, and maxKept bounds all the copies of one session.
	minKept = 4 << 10
	maxKept = 64 << 20
)

// How the contents of a block that has a home are given.
const (
	contentsFollow = 0
	contentsKept   = 1 // with their hash
)

// isInteger reports whether p is an integer that has the same bytes on every platform.
func (p *plan) isInteger() bool {
	k := p.typ.Kind()
	return p.kind == kindScalar && p.encodes[0].code == opBytes && k != reflect.Int && k != reflect.Uint
}

// keep copies an original's values, if it is such a run.
func (o *origin) keep(object original, length int) {
	size := length * int(object.plan.size)
	if object.plan.isInteger() && size >= minKept && size <= maxKept-o.keptBytes && size > len(o.kept[object.ptr]) {
		o.kept[object.ptr] = bytes.Clone(bytesAt(object.ptr, size))
		o.keptBytes += size
	}
}

// contents says whether those of a block at home follow, and reports whether they do.
func (e *encoder) contents(b *block, at home) (follow bool) {
	o := e.origin.object(at.number)
	kept := e.origin.kept[o.ptr]
	if !b.plan.isInteger() || o.plan.layout != b.plan.layout || at.leaf != 0 || !bytes.Equal(kept, bytesAt(e.blockData(b), b.count*int(b.plan.size))) {
		e.uvarint(contentsFollow)
		return true
	}
	e.uvarint(contentsKept)
	e.buf = binary.LittleEndian.AppendUint64(e.buf, xxhash.Sum64(kept))
	return false
}

// keptContents returns those of a block at home, or nil if they follow.
func (d *decoder) keptContents(o *original, p *plan, count uint64) []byte {
	const hashSize = 8
	if d.uvarint() == contentsFollow {
		return nil
	}
	hash, kept := d.take(hashSize), d.origin.kept[o.ptr]
	switch {
	case d.err != nil:
	case d.image.taken[o.ptr] || o.plan.layout != p.layout || !p.isInteger():
		d.fail(errBadReference)
	case uint64(len(kept)) != count*uint64(p.size) || binary.LittleEndian.Uint64(hash) != xxhash.Sum64(kept):
		d.fail(fmt.Errorf("%w: a run of %d values of %s has other contents here", ErrOtherOrigin, count, p.typ))
	default:
		d.image.taken[o.ptr] = true
		return kept
	}
	return nil
}
