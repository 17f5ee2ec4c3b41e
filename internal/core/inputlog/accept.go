package inputlog

import (
	"errors"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Sink is told of each frame that a log receives, before it is stored.
type Sink interface {
	// Take may refuse a record, which is valid only during the call. It is
	// never asked to check the same bytes twice running: changed is then false.
	// With ErrStop it takes the record, and no later one.
	Take(f base.Frame, record []byte, changed bool) error
}

// ErrStop is how a Sink has its caller act between two records. The record is
// stored, and the caller gets the error. To go on, it offers the same run again.
var ErrStop = errors.New("stopped after a record")

// Bounds limits what a log receives.
type Bounds struct {
	// Room is the first frame that cannot be stored yet. It will be sent again.
	Room base.Frame
	// Possible is the first frame that no honest sender can have.
	Possible base.Frame
}

// ErrTooFarAhead reports frames that the sender cannot have reached.
var ErrTooFarAhead = errors.New("inputs too far ahead")

func (b Bounds) check(last base.Frame) error {
	if last < b.Possible {
		return nil
	}
	return tooFarAhead(last, b.Possible-1)
}

func tooFarAhead(f, limit base.Frame) error {
	return fmt.Errorf("%w: frame %d, when it cannot be past %d", ErrTooFarAhead, f, limit)
}

// AcceptRun stores those frames of a parsed run that come next. The deltas of
// frames already held are skipped, so no old record is needed to decode it.
func (l *Log) AcceptRun(run *codec.Run, bounds Bounds, sink Sink) error {
	f := codec.Expand(run.Start, l.next)
	end := f + base.Frame(run.Frames)
	if err := bounds.check(end - 1); err != nil || f > l.next || end <= l.next {
		return err
	}
	if l.next >= end-base.Frame(run.Still) {
		return l.repeat(min(end, bounds.Room), sink)
	}
	for body := run.Body; len(body) > 0 && l.next < bounds.Room; {
		unchanged, delta, rest, _ := codec.NextInRun(body)
		f += base.Frame(unchanged)
		if err := l.repeat(min(f, bounds.Room), sink); err != nil {
			return err
		}
		if len(delta) > 0 && f == l.next && f < bounds.Room {
			if err := l.accept(delta, sink); err != nil {
				return err
			}
		}
		f, body = f+1, rest
	}
	return nil
}

// AcceptFragment stores a fragment if it continues the stream.
func (l *Log) AcceptFragment(frag *codec.Fragment, bounds Bounds, sink Sink) error {
	f, held := codec.Expand(frag.Frame, l.next), len(l.partial)
	if err := bounds.check(f); err != nil {
		return err
	}
	if f != l.next || f >= bounds.Room || frag.Offset > held || frag.Offset+len(frag.Data) <= held {
		return nil
	}
	l.partial = append(l.partial, frag.Data[held-frag.Offset:]...)
	if len(l.partial) < frag.Total {
		return nil
	}
	delta := l.partial
	l.partial = l.partial[:0]
	return l.accept(delta, sink)
}

// repeat stores unchanged frames until a frame.
func (l *Log) repeat(until base.Frame, sink Sink) error {
	for l.next < until {
		// The sink has not seen the record that a fresh log starts from.
		if err := sink.Take(l.next, l.last, l.next == l.first); err != nil {
			if errors.Is(err, ErrStop) {
				l.push(nil)
			}
			return err
		}
		l.push(nil)
	}
	return nil
}

func (l *Log) accept(delta []byte, sink Sink) error {
	record, err := codec.ApplyDelta(append(l.scratch[:0], l.last...), delta, l.maxRecord)
	l.scratch = record
	if err != nil || len(delta) > codec.MaxDelta(l.maxRecord) {
		return fmt.Errorf("%w: the delta of frame %d", codec.ErrMalformed, l.next)
	}
	err = sink.Take(l.next, record, true)
	if err == nil || errors.Is(err, ErrStop) {
		l.last, l.scratch = record, l.last
		l.push(delta)
	}
	return err
}
