package play

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rollback/rollback/relay"
)

const (
	// maxPockets bounds the copies of a game on one machine, and the tickets that they have left behind.
	maxPockets = 64
	// maxTicket is far above the size of any.
	maxTicket = 8 << 10
)

// rank orders pockets by how much we want them.
type rank uint8

const (
	taken   rank = iota // by a live process, so not ours to have
	used                // by a ticket that is of no use to us, and may be to another run
	empty               //
	fitting             // by a ticket for our room, or an autosave
)

// A pocket is the place for one process's ticket, or its autosave. Nobody else uses it until it is unlocked.
type pocket struct {
	store   store
	name    string
	unlock  func()
	rank    rank
	ticket  relay.Ticket
	written time.Time
}

// takePocket locks the newest pocket that fits, or else an empty one, or else the oldest. names has a %d for the
// number, and weigh ranks one that is locked and not empty. It may return a pocket together with an error.
func takePocket(dir, names string, weigh func(*pocket) error) (best pocket, trouble error) {
	s, err := openStore(dir)
	if err != nil {
		return best, fmt.Errorf("%w: %w", errNoTicket, err)
	}
	for i := range maxPockets {
		p := pocket{store: s, name: fmt.Sprintf(names, i)}
		var exists bool
		p.written, exists = s.written(p.name)
		if !exists && best.rank >= empty {
			continue
		}
		trouble = cmp.Or(trouble, p.inspect(weigh))
		if p.beats(best) {
			best, p = p, best
		}
		if p.rank != taken {
			p.unlock()
		}
	}
	switch best.rank {
	case taken:
		return best, cmp.Or(trouble, fmt.Errorf("%w: %d copies of the game are running", errNoTicket, maxPockets))
	case fitting:
		return best, nil
	}
	return best, trouble
}

func (p *pocket) beats(other pocket) bool {
	if p.rank != other.rank {
		return p.rank > other.rank
	}
	if p.rank == fitting && p.store.own(p.name) != other.store.own(other.name) {
		return p.store.own(p.name)
	}
	return p.rank == fitting && p.written.After(other.written) || p.rank == used && p.written.Before(other.written)
}

// inspect locks the pocket and ranks it, unless it is taken.
func (p *pocket) inspect(weigh func(*pocket) error) (err error) {
	p.unlock, err = p.store.lock(p.name)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoTicket, err)
	}
	if p.unlock == nil {
		return nil
	}
	p.rank = empty
	if _, exists := p.store.written(p.name); !exists {
		return nil
	}
	p.rank = used
	return weigh(p)
}

// weighTicket finds a ticket fitting if it is for the room, or with no code for any.
func (p *pocket) weighTicket(code string) error {
	text, err := p.store.read(p.name, maxTicket)
	if err == nil {
		err = p.ticket.UnmarshalText(text)
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", errUnreadableTicket, p.name, err)
	}
	if code == "" || relay.SameCode(code, p.ticket.Code()) {
		p.rank = fitting
	}
	return nil
}
