package server

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/room"
)

const (
	// maxRecords bounds the records that wait for the operator's code, and maxReplayBytes their logs.
	maxRecords     = 16_384
	maxReplayBytes = 256 << 20
	// recordTimeout is how long one call may take, and how long Close waits for all.
	recordTimeout = 10 * time.Second
	// recordRetry is the pause after a failure before a failed record is tried again.
	recordRetry = time.Second
)

// RecordStats is the part of [Stats] about [Config.Record].
type RecordStats struct {
	// Waiting counts the records that it has yet to take.
	Waiting int
	// Delivered counts those that it took, and Failures its calls that failed.
	Delivered, Failures uint64
	// Lost counts the records that were given up, and ReplaysLost those that went without their replay.
	Lost, ReplaysLost uint64
}

// recorder takes summaries to the operator's code, on a goroutine that runs while any wait.
type recorder struct {
	take   func(context.Context, Record) error
	logger *slog.Logger
	ctx    context.Context // ends when Close has waited long enough
	cancel context.CancelFunc
	wake   chan struct{}

	mu            sync.Mutex
	fresh, failed []*room.Summary // oldest first
	bytes         int             // of the logs of those that wait
	stats         RecordStats
	retryAt       time.Time
	failing       bool          // the last call failed
	closing       bool          // each record has one more try
	idle          chan struct{} // closed when the goroutine ends; nil without one
}

func newRecorder(take func(context.Context, Record) error, logger *slog.Logger) *recorder {
	r := &recorder{take: take, logger: logger, wake: make(chan struct{}, 1)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// add never waits. It is called with the server's lock held.
func (r *recorder) add(s room.Summary) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stats.Waiting == maxRecords {
		oldest := &r.failed
		if len(r.failed) == 0 {
			oldest = &r.fresh
		}
		r.lose(pop(oldest), "too many are waiting")
	}
	if s.Replay != nil && r.bytes+s.ReplayBytes > maxReplayBytes {
		s.Replay = nil
		s.ReplayBytes = 0
		r.stats.ReplaysLost++
		r.logger.Error("a match's record will lack its replay, because too many are waiting", "id", idOf(s.MatchID))
	}
	r.fresh = append(r.fresh, &s)
	r.bytes += s.ReplayBytes
	r.stats.Waiting++
	if r.idle == nil {
		r.idle = make(chan struct{})
		go r.run()
	}
	r.signal()
}

func (r *recorder) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func pop(queue *[]*room.Summary) *room.Summary {
	s := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return s
}

func (r *recorder) release(s *room.Summary) {
	r.stats.Waiting--
	r.bytes -= s.ReplayBytes
}

func (r *recorder) lose(s *room.Summary, why string) {
	r.release(s)
	r.stats.Lost++
	r.logger.Error("a match's record is lost", "id", idOf(s.MatchID), "why", why)
}

func (r *recorder) run() {
	for {
		switch s, pause := r.next(); {
		case s != nil:
			r.settle(s, r.call(s))
		case pause > 0:
			select {
			case <-r.wake:
			case <-time.After(pause):
			}
		default:
			return
		}
	}
}

// next prefers a record that has not failed, so that one which always does holds up no other.
func (r *recorder) next() (s *room.Summary, pause time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch pause = time.Until(r.retryAt); {
	case len(r.fresh)+len(r.failed) == 0 || r.ctx.Err() != nil:
		close(r.idle)
		r.idle = nil
		return nil, 0
	case len(r.fresh) > 0:
		return pop(&r.fresh), 0
	case pause <= 0 || r.closing:
		return pop(&r.failed), 0
	}
	return nil, pause
}

func (r *recorder) call(s *room.Summary) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("it panicked: %v", p)
		}
	}()
	record := recordOf(s)
	if s.Replay != nil {
		var file bytes.Buffer
		if err := s.Replay.Write(&file); err != nil { // the file then reads as truncated
			r.logger.Error("a match's replay is cut short", "id", record.ID, "error", err)
		}
		record.Replay = file.Bytes()
	}
	ctx, cancel := context.WithTimeout(r.ctx, recordTimeout)
	defer cancel()
	return r.take(ctx, record)
}

func (r *recorder) settle(s *room.Summary, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wasFailing := r.failing
	r.failing = err != nil
	if err == nil {
		r.release(s)
		r.stats.Delivered++
		if wasFailing {
			r.logger.Info("records are being taken again", "waiting", r.stats.Waiting)
		}
		return
	}
	r.stats.Failures++
	if r.closing {
		r.lose(s, err.Error())
		return
	}
	if !wasFailing {
		r.logger.Error("a match's record was not taken; it is kept, and tried again", "id", idOf(s.MatchID), "error", err)
	}
	r.failed = append(r.failed, s)
	r.retryAt = time.Now().Add(recordRetry)
}

func (r *recorder) counts() RecordStats {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stats
}

// close gives the waiting records a last try, for at most so long. It does not wait for a call that hangs.
func (r *recorder) close(patience time.Duration) error {
	r.mu.Lock()
	r.closing = true
	idle, lost := r.idle, r.stats.Lost
	r.mu.Unlock()
	r.signal()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(patience):
		}
	}
	r.cancel()

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range append(r.failed, r.fresh...) {
		r.lose(s, "the relay has closed")
	}
	r.fresh = nil
	r.failed = nil
	if missing := r.stats.Lost - lost + uint64(r.stats.Waiting); missing > 0 {
		return fmt.Errorf("relay server: records that were not taken: %d", missing)
	}
	return nil
}
