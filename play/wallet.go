package play

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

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

// wallet keeps a seat's ticket, and its match's autosave, where the next process finds them. Its jobs are done in order, and
// off the game's loop. A nil one keeps nothing.
type wallet struct {
	// pocket is the ticket's. Both are set when opened is closed.
	pocket, autosave pocket
	// last is closed when the newest job is done, and dropped when the newest removal of an autosave is.
	opened, last, dropped <-chan struct{}
	failure               atomic.Pointer[error]
}

// openWallet takes a pocket for the game's autosave and, unless the relay is empty, one for its ticket there: with a
// ticket for the room, or with no code for any room, if there is one. In a browser it is open only later.
func openWallet(dir, game, relay, code string) *wallet {
	w := &wallet{last: storeIdle()}
	w.later(func() {
		var ticketErr, saveErr error
		if relay != "" {
			w.pocket, ticketErr = takePocket(dir, pocketNames(game+" "+relay, "ticket"), func(p *pocket) error { return p.weighTicket(code) })
		}
		w.autosave, saveErr = takePocket(dir, pocketNames(game, "save"), func(p *pocket) error {
			p.rank = fitting
			return nil
		})
		w.failure.Store(new(cmp.Or(ticketErr, saveErr)))
	})
	w.opened = w.last
	w.dropped = w.last
	awaitStore(w.opened)
	return w
}

func pocketNames(owner, kind string) string {
	return fmt.Sprintf("%016x-%%d.%s", xxhash.Sum64String(owner), kind)
}

// mayAutosave reports whether there is a pocket for that, in which no removal is under way.
func (w *wallet) mayAutosave() bool { return w != nil && isDone(w.dropped) && w.autosave.rank != taken }

// unfinished is when the autosave was made that a process before us has left, once the wallet is open.
func (w *wallet) unfinished() time.Time {
	if w == nil || w.autosave.rank != fitting {
		return time.Time{}
	}
	return w.autosave.written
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

func (w *wallet) dropAutosave(written <-chan struct{}) {
	if w != nil {
		w.atAutosave(written, (*pocket).removeAutosave)
		w.dropped = w.last
	}
}

func (w *wallet) close(written <-chan struct{}) {
	w.inPocket(func(p *pocket) { p.unlock() })
	w.atAutosave(written, func(p *pocket) { p.unlock() })
}

// atAutosave does a job once the autosave that is on its way has been written.
func (w *wallet) atAutosave(written <-chan struct{}, job func(*pocket)) {
	if w == nil {
		return
	}
	w.later(func() {
		<-written
		if w.autosave.rank != taken {
			job(&w.autosave)
		}
	})
}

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
