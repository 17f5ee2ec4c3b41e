package snapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"

	"github.com/rollback/rollback/internal/core/pack"
)

// Receiver puts states together from one peer's messages.
type Receiver struct {
	limit    int
	transfer *transfer // nil between transfers
	skipping bool      // the rest of a refused transfer
}

type transfer struct {
	begin
	state *pack.Unpacker
	hash  hash.Hash
}

// NewReceiver returns a receiver of states of up to limit bytes, or DefaultLimit
// if limit is not positive.
func NewReceiver(limit int) *Receiver { return &Receiver{limit: limit} }

// Handle takes the next message, and does not keep it. It returns a snapshot at
// a good commit. An error matches pack.ErrTooLarge, pack.ErrMalformed or ErrHashMismatch,
// and comes once for a transfer: that is dropped, and its other chunks and its
// commit are ignored.
//
// A call inflates and hashes at most 256 KiB, but a few dozen bytes can ask for
// that much. See Received for keeping a tick short.
func (r *Receiver) Handle(msg []byte) (*Snapshot, error) {
	snapshot, err := r.handle(msg)
	if err != nil {
		r.transfer, r.skipping = nil, true
	}
	return snapshot, err
}

// Received returns how many bytes of the state in transfer have been restored,
// and its size. Both are zero between transfers. A caller bounds its work in a
// tick by leaving messages in the channel once this has grown by a megabyte or so.
func (r *Receiver) Received() (have, size int) {
	if r.transfer == nil {
		return 0, 0
	}
	return len(r.transfer.state.Restored()), r.transfer.state.Size()
}

func (r *Receiver) handle(msg []byte) (*Snapshot, error) {
	switch {
	case len(msg) == 0:
		return nil, fmt.Errorf("%w: an empty message", pack.ErrMalformed)
	case msg[0] == kindBegin:
		return nil, r.start(msg)
	case msg[0] != kindChunk && msg[0] != kindCommit:
		return nil, fmt.Errorf("%w: unknown kind of message %d", pack.ErrMalformed, msg[0])
	case r.skipping:
		return nil, nil
	case r.transfer == nil:
		return nil, fmt.Errorf("%w: a chunk or commit without a begin", pack.ErrMalformed)
	case msg[0] == kindChunk:
		return nil, r.transfer.chunk(msg[1:])
	default:
		t := r.transfer
		r.transfer = nil
		return t.commit(msg)
	}
}

func (r *Receiver) start(msg []byte) error {
	b, err := parseBegin(msg)
	if err != nil {
		return err
	}
	state, err := pack.NewUnpacker(b.codec, b.size, b.packedSize, r.limit)
	if err != nil {
		return err
	}
	r.transfer, r.skipping = &transfer{b, state, sha256.New()}, false
	return nil
}

func (t *transfer) chunk(piece []byte) error {
	if len(piece) == 0 || len(piece) > maxChunk {
		return fmt.Errorf("%w: a chunk of %d bytes, want 1 to %d", pack.ErrMalformed, len(piece), maxChunk)
	}
	before := len(t.state.Restored())
	if err := t.state.Write(piece, maxChunkBlocks); err != nil {
		return err
	}
	t.hash.Write(t.state.Restored()[before:])
	return nil
}

func (t *transfer) commit(msg []byte) (*Snapshot, error) {
	if len(msg) != commitLen {
		return nil, fmt.Errorf("%w: a commit of %d bytes, want %d", pack.ErrMalformed, len(msg), commitLen)
	}
	if id := binary.LittleEndian.Uint32(msg[1:]); id != t.id {
		return nil, fmt.Errorf("%w: a commit of request %d during request %d", pack.ErrMalformed, id, t.id)
	}
	data, err := t.state.Finish()
	if err != nil {
		return nil, err
	}
	if sum := t.hash.Sum(nil); !bytes.Equal(sum, t.sum[:]) {
		return nil, fmt.Errorf("%w: frame %d has SHA-256 %x, want %x", ErrHashMismatch, t.frame, sum, t.sum)
	}
	return &Snapshot{ID: t.id, Frame: t.frame, Data: data}, nil
}
