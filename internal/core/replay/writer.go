package replay

import (
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pack"
)

const (
	// blockSeconds is the most play that a block of rows holds, and so what a
	// crash can lose. A block also ends once it is blockBytes long.
	blockSeconds = 3
	blockBytes   = 32 << 10
)

// batch is blocks on their way to the disk. Their bodies lie end to end.
type batch struct {
	blocks []queued
	bodies []byte
}

type queued struct {
	kind    byte
	size    int
	version uint16  // of a header
	key     keyHead // of a keyframe, whose body here is the state, not yet packed
	content []byte  // of an opening, which follows it
}

func newBatch() batch { return batch{make([]queued, 0, 256), make([]byte, 0, 64<<10)} }

// Writer turns rows and keyframes into a file. Its methods only copy into a
// queue, which a goroutine of its own packs, seals and writes.
type Writer struct {
	limit int
	wake  chan struct{}
	done  chan struct{}

	mu              sync.Mutex // never held while packing or writing
	queue           batch
	begun, closed   bool
	err             error
	blockFrames     int
	next            base.Frame
	previous, run   []byte
	rows, unchanged int // in the open block, and at its end
}

// NewWriter starts a writer. It gives up when a block finds more than limit
// bytes waiting before it.
func NewWriter(out io.Writer, limit int) *Writer {
	w := &Writer{limit: limit, wake: make(chan struct{}, 1), done: make(chan struct{}), queue: newBatch(), next: base.NullFrame}
	go w.drain(out)
	return w
}

// Begin queues the header. It fails if the writer has one, or is closed.
func (w *Writer) Begin(h *Header) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return errors.New("the recorder is closed")
	case w.begun:
		return errors.New("the recorder belongs to another session; make one for each")
	case len(h.InputShape) > maxShape:
		return fmt.Errorf("the input type's description takes %d bytes; a replay holds at most %d", len(h.InputShape), maxShape)
	}
	w.begun, w.blockFrames = true, min(blockSeconds*h.FPS, codec.MaxRunFrames)
	w.run = make([]byte, 0, blockBytes+codec.MaxDelta(h.Format.MaxRecord(h.Players))+16)
	w.push(queued{kind: kindHeader, version: Version}, h.append(nil))
	return nil
}

// Keyframe adds the state at the start of frame f. Unless it is an origin, f is
// the frame after the last row. It returns what Err would.
func (w *Writer) Keyframe(f base.Frame, state []byte, origin bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(state) > math.MaxInt32-maxKeyHead {
		w.fail(fmt.Errorf("the state of frame %d takes %d bytes, which a replay cannot hold", f, len(state)))
	}
	key := keyHead{frame: f, origin: origin, size: len(state)}
	if _, isMark := ParseMark(state); isMark {
		key.codec = codecMark
		state = state[markSize/2:]
	}
	if key.codec == codecMark && origin && f != 0 {
		w.fail(fmt.Errorf("the state of frame %d does not follow from frame 0, and has no encoding", f))
	}
	if origin && w.open() || w.follows(f) {
		w.endRows()
		w.push(queued{kind: kindKeyframe, key: key}, state)
		w.next, w.previous = f, w.previous[:0]
	}
	return w.err
}

// Row adds the next frame. It returns what Err would.
func (w *Writer) Row(f base.Frame, row []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.follows(f) {
		return w.err
	}
	if w.rows == 0 {
		w.run = codec.AppendInt(w.run[:0], int(f))
	}
	if string(row) == string(w.previous) {
		w.unchanged++
	} else {
		w.run = codec.AppendDelta(codec.AppendInt(w.run, w.unchanged), w.previous, row)
		w.previous, w.unchanged = append(w.previous[:0], row...), 0
	}
	w.next++
	w.rows++
	if w.rows == w.blockFrames || len(w.run) >= blockBytes {
		w.endRows()
	}
	return w.err
}

func (w *Writer) open() bool { return w.begun && !w.closed && w.err == nil }

func (w *Writer) follows(f base.Frame) bool {
	if w.open() && f != w.next {
		w.fail(fmt.Errorf("%w: frame %d came in place of frame %d", base.ErrInternal, f, w.next))
	}
	return w.open()
}

func (w *Writer) endRows() {
	if w.unchanged > 0 {
		w.run = codec.AppendInt(w.run, w.unchanged)
	}
	if w.rows > 0 {
		w.push(queued{kind: kindRows}, w.run)
	}
	w.rows, w.unchanged = 0, 0
}

func (w *Writer) push(block queued, body []byte) {
	// Close waits for the disk anyway, so its last blocks are always taken.
	if waiting := len(w.queue.bodies); waiting > w.limit && !w.closed {
		w.fail(fmt.Errorf("the disk is too slow: at frame %d, %d bytes are waiting, and the limit is %d", w.next, waiting, w.limit))
	}
	if w.err == nil {
		block.size = len(body)
		w.queue.blocks, w.queue.bodies = append(w.queue.blocks, block), append(w.queue.bodies, body...)
		w.signal()
	}
}

func (w *Writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) fail(cause error) {
	if w.err == nil {
		w.err = fmt.Errorf("%w: %w", ErrStopped, cause)
		w.signal()
	}
}

// Err is why the recording stopped, or nil.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Cut has the file stop here with no end block, so that it reads as one that was cut short. Close must follow.
func (w *Writer) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open() {
		w.endRows()
	}
	w.closed = true
}

// Close ends the file, waits until all is written, and returns Err.
func (w *Writer) Close() error {
	w.mu.Lock()
	wasOpen := w.open()
	w.closed = true
	if wasOpen {
		w.endRows()
		w.push(queued{kind: kindEnd}, codec.AppendFrame(nil, w.next))
	}
	w.signal()
	w.mu.Unlock()
	<-w.done
	return w.Err()
}

// drain is the goroutine. What was queued before an overflow is still written,
// and the file then reads as one that was cut short.
func (w *Writer) drain(out io.Writer) {
	defer close(w.done)
	taken := newBatch()
	var sealed []byte
	for last := false; !last; {
		<-w.wake
		w.mu.Lock()
		taken, w.queue = w.queue, batch{taken.blocks[:0], taken.bodies[:0]}
		last = w.closed || w.err != nil
		w.mu.Unlock()

		var err error
		if sealed, err = taken.writeTo(out, sealed); err != nil {
			w.mu.Lock()
			w.fail(fmt.Errorf("writing: %w", err))
			w.queue = batch{}
			w.mu.Unlock()
			return
		}
	}
}

// writeTo writes the batch as it stands in the file, by way of a buffer that it returns.
func (b batch) writeTo(file io.Writer, out []byte) ([]byte, error) {
	rest, out := b.bodies, out[:0]
	for _, block := range b.blocks {
		var head []byte
		body := rest[:block.size]
		rest = rest[block.size:]
		switch block.kind {
		case kindHeader:
			out = appendPreamble(out, block.version)
		case kindKeyframe:
			if block.key.codec != codecMark {
				var method pack.Codec
				method, body = pack.Compress(body)
				block.key.codec = uint8(method)
			}
			head = block.key.append(nil)
		}
		out = appendBlock(out, block.kind, head, body)
		if len(block.content) > 0 {
			if err := write(file, out); err != nil {
				return out, err
			}
			if err := writeContent(file, block.content); err != nil {
				return out, err
			}
			out = out[:0]
		}
	}
	return out, write(file, out)
}

// write also flushes a writer that buffers, or a crash would lose its buffer.
func write(out io.Writer, b []byte) error {
	if len(b) == 0 {
		return nil
	}
	if n, err := out.Write(b); err != nil {
		return err
	} else if n < len(b) {
		return io.ErrShortWrite
	}
	if buffered, ok := out.(interface{ Flush() error }); ok {
		return buffered.Flush()
	}
	return nil
}
