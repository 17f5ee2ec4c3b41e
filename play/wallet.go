package play

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/relay"
)

var (
	errNoTicket         = errors.New("a crash would lose your seat, since its ticket cannot be saved")
	errUnreadableTicket = errors.New("the ticket of an earlier match cannot be read")
)

// finished is the channel of a job that is done.
var finished = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// wallet keeps a seat's ticket where the next process finds it. Its jobs are done in order, and
// off the game's loop. A nil one keeps nothing.
type wallet struct {
	// pocket is set when opened is closed.
	pocket pocket
	// last is closed when the newest job is done.
	opened, last <-chan struct{}
	failure      atomic.Pointer[error]
}

// openWallet takes a pocket: one with a ticket for the room, or with no code for any room, if there is one.
// owner is the game and the relay. In a browser it is open only later.
func openWallet(dir, owner, code string) *wallet {
	w := &wallet{last: storeIdle()}
	w.later(func() {
		var err error
		w.pocket, err = takePocket(dir, fmt.Sprintf("%016x", xxhash.Sum64String(owner)), func(t relay.Ticket) bool {
			return code == "" || relay.SameCode(code, t.Code())
		})
		w.failure.Store(&err)
	})
	w.opened = w.last
	awaitStore(w.opened)
	return w
}

func (w *wallet) open() bool { return w == nil || isDone(w.opened) }

func isDone(job <-chan struct{}) bool {
	select {
	case <-job:
		return true
	default:
		return false
	}
}

// found returns the ticket that a process before us has left, once the wallet is open.
func (w *wallet) found() (relay.Ticket, bool) {
	if w == nil {
		return relay.Ticket{}, false
	}
	return w.pocket.ticket, w.pocket.rank == fitting
}

func (w *wallet) trouble() error {
	if w == nil || w.failure.Load() == nil {
		return nil
	}
	return *w.failure.Load()
}

func (w *wallet) save(ticket relay.Ticket) {
	w.inPocket(func(p *pocket) {
		text, err := ticket.MarshalText()
		if err == nil {
			err = p.store.write(p.name, append(text, '\n'))
		}
		if err != nil {
			w.failure.Store(new(fmt.Errorf("%w: %w", errNoTicket, err)))
		}
	})
}

// discard may fail: a ticket that stays is refused by the relay next time.
func (w *wallet) discard() { w.inPocket(func(p *pocket) { _ = p.store.remove(p.name) }) }

func (w *wallet) close() { w.inPocket(func(p *pocket) { p.unlock() }) }

func (w *wallet) inPocket(job func(*pocket)) {
	if w == nil {
		return
	}
	w.later(func() {
		if w.pocket.rank != taken {
			job(&w.pocket)
		}
	})
}

func (w *wallet) later(job func()) {
	before, done := w.last, make(chan struct{})
	w.last = done
	go func() {
		defer close(done)
		<-before
		job()
	}()
}

func (w *wallet) wait() {
	if w != nil {
		awaitStore(w.last)
	}
}
