package walk

import (
	"bytes"
	"reflect"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/state/rules"
)

// An engine is the part of a Walker that does not depend on its type parameter.
type engine struct {
	env
	shape     func() uint64
	types     []*plan
	typeIndex map[*plan]int

	source, live graph
	copier       copier
	encoder      *encoder
	loaded       liveStorage
	hashBuf      []byte
	memo         memo
	// overlapping counts down the saves that skip the scan for disjoint runs, after it has failed.
	overlapping int
}

// overlapPause is how many saves assume that a state still has overlapping runs.
const overlapPause = 63

// A decoded state may take this much scanning, so that a short message cannot
// cost quadratic time with many long slices of one array.
const (
	decodeWorkPerByte = 16
	decodeWorkBase    = 1 << 22
)

func (e *engine) initWith(c *catalog, t reflect.Type) error {
	root, err := c.plan(t)
	if err != nil {
		return err.below(rules.RootName(t))
	}
	e.env = env{catalog: c, root: root, heldPlans: map[unsafe.Pointer]*plan{}}
	e.shape = sync.OnceValue(root.shape)
	e.types = closure(root)
	e.typeIndex = map[*plan]int{}
	for i, p := range e.types {
		e.typeIndex[p] = i
	}
	e.source.env, e.live.env, e.copier.graph = &e.env, &e.env, &e.source
	e.source.lenient = c.checked && c.inPlace
	e.live.lenient = e.source.lenient
	e.memo.graph.env, e.memo.graph.lenient = &e.env, e.source.lenient
	e.encoder = e.newEncoder(&e.source)
	return nil
}

func (e *engine) newEncoder(g *graph) *encoder { return &encoder{graph: g, typeIndex: e.typeIndex} }

// scanSource scans src for a copy to dst. If src leads into dst, it scans a
// detached copy of src instead, so that nothing is read after it was
// overwritten. The scan then does not show what src uses, so no storage may be reused.
func (e *engine) scanSource(dst, src unsafe.Pointer) (detached bool, err error) {
	if err := e.source.scan(src, scanToCopy, maxWork); err != nil || !e.source.touches(dst, e.root.size) {
		return false, err
	}
	src = e.root.allocate(1)
	e.copier.copyTo(src, new(pool), nil)
	return true, e.source.scan(src, scanToCopy, maxWork)
}

func (e *engine) save(dst unsafe.Pointer, s *storage, src unsafe.Pointer) error {
	if e.root.size == 0 {
		return nil
	}
	switch {
	case e.overlapping > 0:
		e.overlapping--
	case e.source.scan(src, scanDisjoint, maxWork) != nil || e.source.touches(dst, e.root.size):
		e.overlapping = overlapPause // any error is found again below
	default:
		s.prepare(&e.source)
		e.copier.copyDisjoint(dst, s)
		return nil
	}
	detached, err := e.scanSource(dst, src)
	if err != nil {
		return err
	}
	if detached {
		*s = storage{}
	}
	s.prepare(&e.source)
	e.copier.copyTo(dst, &s.pool, s)
	return nil
}

func (e *engine) load(dst, src unsafe.Pointer) error {
	if e.root.size == 0 {
		return nil
	}
	detached, err := e.scanSource(dst, src)
	if err != nil {
		return err
	}
	var live *graph
	// A live state that cannot be walked is no error: it is about to be replaced.
	if !detached && len(e.loaded.pool.owned) > 0 && e.live.scan(dst, scanToCopy, maxWork) == nil {
		live = &e.live
	}
	e.loaded.prepare(live, &e.source)
	e.copier.copyTo(dst, &e.loaded.pool, nil)
	return nil
}

func (e *engine) hash(v unsafe.Pointer) (uint64, error) {
	if p := e.root; isDense(p.encodes, p.size) && p.encodes[0].code == opBytes {
		data, err := e.source.read(p.base, v, p.repeat)
		if err != nil {
			return 0, err
		}
		return xxhash.Sum64(bytesAt(data, int(p.size))), nil
	}
	e.encoder.digest.Reset()
	rest, err := e.encoder.encode(e.hashBuf[:0], v, true, maxWork)
	if err != nil {
		return 0, err
	}
	e.hashBuf = rest
	e.encoder.flush(rest)
	return e.encoder.digest.Sum64(), e.encoder.failure
}

// decode fills the zero value at root.
func (e *engine) decode(data []byte, root unsafe.Pointer) error {
	if len(data) > maxEncodedSize {
		return errTooLarge
	}
	d := decoder{env: &e.env, reader: reader{data: data}, types: e.types}
	if err := d.decode(root); err != nil || d.unordered {
		return err // what has no order was left out, so it would not encode as it came
	}
	work := min(decodeWorkBase+decodeWorkPerByte*int64(len(data)), maxWork)
	again, err := e.encoder.encode(make([]byte, 0, len(data)), root, false, work)
	if err == nil && !bytes.Equal(again, data) {
		return errNotCanonical
	}
	return err
}

func (e *engine) diff(a, b unsafe.Pointer, limit int) ([]Difference, error) {
	first, second := e.newEncoder(&e.source), e.newEncoder(&e.live)
	encodedA, err := first.encode(nil, a, false, maxWork)
	if err != nil {
		return nil, err
	}
	first.detach()
	a = first.rootData(a)
	encodedB, err := second.encode(nil, b, false, maxWork)
	if err != nil || bytes.Equal(encodedA, encodedB) {
		return nil, err
	}
	return explain(first, second, pair{a: a, b: second.rootData(b)}, limit), nil
}
