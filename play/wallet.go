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

// Tickets is a game's own place for one seat's ticket. It is called on the game's loop, so it should be quick.
type Tickets interface {
	// Load returns the ticket, or false if there is none.
	Load() (relay.Ticket, bool, error)
	Save(relay.Ticket) error
	Delete() error
}

type ownPocket struct{ Tickets }

func (p ownPocket) write(ticket relay.Ticket) error { return p.Save(ticket) }

func (p ownPocket) remove() error { return p.Delete() }

func (ownPocket) release() {}

// A pocket is the place for one process's ticket. Nobody else uses it until it is released.
type pocket interface {
	write(ticket relay.Ticket) error
	remove() error
	release()
}

// wallet keeps a seat's ticket where the next process finds it. Its writes are made in order, and
// off the game's loop. A nil one keeps nothing.
type wallet struct {
	pocket pocket // nil if none could be had
	// old is the ticket that a process before us has left, if any.
	old *relay.Ticket

	// last is closed when the newest job is done. Without it, jobs are done at once.
	last    chan struct{}
	failure atomic.Pointer[error]
}

// openWallet takes a pocket: one with a ticket for the room, or with no code for any room, if there is one.
// owner is the game and the relay.
func openWallet(dir, owner, code string) *wallet {
	w := &wallet{last: make(chan struct{})}
	close(w.last)
	var err error
	w.pocket, w.old, err = takePocket(dir, fmt.Sprintf("%016x", xxhash.Sum64String(owner)), func(t relay.Ticket) bool {
		return code == "" || relay.SameCode(code, t.Code())
	})
	if err != nil {
		w.failure.Store(&err)
	}
	return w
}

// borrowWallet is openWallet in the game's own place. What cannot be read there is not written over.
func borrowWallet(tickets Tickets, code string) *wallet {
	ticket, ok, err := tickets.Load()
	if err != nil {
		w := new(wallet)
		w.failure.Store(new(fmt.Errorf("%w: %w", errUnreadableTicket, err)))
		return w
	}
	w := &wallet{pocket: ownPocket{tickets}}
	if ok && (code == "" || relay.SameCode(code, ticket.Code())) {
		w.old = &ticket
	}
	return w
}

func (w *wallet) found() (relay.Ticket, bool) {
	if w == nil || w.old == nil {
		return relay.Ticket{}, false
	}
	return *w.old, true
}

func (w *wallet) trouble() error {
	if w == nil || w.failure.Load() == nil {
		return nil
	}
	return *w.failure.Load()
}

func (w *wallet) save(ticket relay.Ticket) {
	w.later(func() {
		if err := w.pocket.write(ticket); err != nil {
			err = fmt.Errorf("%w: %w", errNoTicket, err)
			w.failure.Store(&err)
		}
	})
}

// discard may fail: a ticket that stays is refused by the relay next time.
func (w *wallet) discard() { w.later(func() { _ = w.pocket.remove() }) }

func (w *wallet) close() { w.later(func() { w.pocket.release() }) }

func (w *wallet) later(job func()) {
	if w == nil || w.pocket == nil {
		return
	}
	if w.last == nil {
		job()
		return
	}
	before, done := w.last, make(chan struct{})
	w.last = done
	go func() {
		defer close(done)
		<-before
		job()
	}()
}

func (w *wallet) wait() {
	if w != nil && w.last != nil {
		<-w.last
	}
}
