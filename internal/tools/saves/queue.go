// Package saves writes a session's saves, one after another, on a goroutine.
package saves

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
)

// MaxWaiting bounds the saves that wait for the one which is being written, and maxUntold the outcomes that are kept.
const (
	MaxWaiting = 4
	maxUntold  = 64
)

// Store is where they go.
type Store interface {
	Open(file string) (io.ReadCloser, error)
	Replace(file string, data io.Reader) error
}

// ContentKeeper is a Store that keeps some files' content by itself, so that it is not packed and written with every save.
type ContentKeeper interface {
	// KeepContent comes before Replace, and reports whether the file is to be without its content.
	KeepContent(file string, content []byte) bool
	// Content returns what it has kept for a file, or nil.
	Content(file string) ([]byte, error)
}

type job struct {
	file string
	save *replay.Save
}

// Queue is the saves that are on their way. It has no goroutine while it is empty.
type Queue struct {
	store  Store
	writer sync.WaitGroup
	// news is set while untold is not empty, so that a tick takes no lock.
	news atomic.Bool

	mu      sync.Mutex
	waiting []job
	writing bool
	untold  []contract.Event
}

// NewQueue returns an empty one.
func NewQueue(store Store) *Queue { return &Queue{store: store} }

// Add takes a save, which must not change, in place of any that waits for the same file.
func (q *Queue) Add(file string, save *replay.Save) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(j job) bool { return j.file == file })
	if len(q.waiting) == MaxWaiting {
		return fmt.Errorf("%w: %d saves are waiting for the disk", base.ErrRateLimited, MaxWaiting)
	}
	q.waiting = append(q.waiting, job{file, save})
	if !q.writing {
		q.writing = true
		q.writer.Go(q.drain)
	}
	return nil
}

func (q *Queue) drain() {
	for next, ok := q.take(); ok; next, ok = q.take() {
		err := q.write(next)
		if err != nil {
			err = fmt.Errorf("rollback: saving %s: %w", next.file, err)
		}
		q.mu.Lock()
		q.untold = append(q.untold[max(len(q.untold)+1-maxUntold, 0):], contract.Event{Kind: contract.Saved, Frame: next.save.End(), Path: next.file, Err: err})
		q.news.Store(true)
		q.mu.Unlock()
	}
}

func (q *Queue) take() (next job, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writing = len(q.waiting) > 0
	if q.writing {
		next = q.waiting[0]
		q.waiting = slices.Delete(q.waiting, 0, 1)
	}
	return next, q.writing
}

func (q *Queue) write(j job) error {
	if keeper, ok := q.store.(ContentKeeper); ok && keeper.KeepContent(j.file, j.save.Content) {
		j.save.Content = nil
	}
	r, w := io.Pipe()
	written := make(chan error)
	go func() {
		err := j.save.Write(w)
		w.CloseWithError(err)
		written <- err
	}()
	err := q.store.Replace(j.file, r)
	r.CloseWithError(errors.New("the store did not read all of it"))
	return cmp.Or(err, <-written)
}

// Take returns the outcome of each save that has been written since the last call. A nil queue has none.
func (q *Queue) Take() []contract.Event {
	if q == nil || !q.news.Load() {
		return nil
	}
	return q.takeUntold()
}

func (q *Queue) takeUntold() []contract.Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	events := q.untold
	q.untold = nil
	q.news.Store(false)
	return events
}

// Wait returns once all are written, with the errors of those that Take has not returned.
func (q *Queue) Wait() (err error) {
	if q == nil {
		return nil
	}
	q.writer.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.untold {
		err = errors.Join(err, e.Err)
	}
	return err
}
