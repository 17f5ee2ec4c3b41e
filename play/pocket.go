//go:build !js

package play

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/rollback/rollback/relay"
)

// maxPockets bounds the copies of a game on one machine, and the tickets that they have left behind.
const maxPockets = 64

// filePocket is a ticket's file. The system releases the lock beside it when a process dies.
type filePocket struct {
	path string
	lock *flock.Flock
}

func (p filePocket) write(ticket relay.Ticket) error { return ticket.Save(p.path) }

func (p filePocket) remove() error { return os.Remove(p.path) }

func (p filePocket) release() { _ = p.lock.Unlock() } // or the process's end does it

// takePocket locks the pocket of the newest ticket that fits, or else an empty one, or else that of the
// oldest ticket. It may return a pocket together with an error.
func takePocket(dir, owner string, fits func(relay.Ticket) bool) (pocket, *relay.Ticket, error) {
	dir, err := ticketDir(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errNoTicket, err)
	}
	var best candidate
	var trouble error
	for i := range maxPockets {
		path := filepath.Join(dir, fmt.Sprintf("%s-%d.ticket", owner, i))
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && best.rank >= empty {
			continue
		}
		c, err := inspect(path, fits)
		trouble = cmp.Or(trouble, err)
		if c.beats(best) {
			best, c = c, best
		}
		if c.rank != taken {
			c.pocket.release()
		}
	}
	switch best.rank {
	case taken:
		return nil, nil, cmp.Or(trouble, fmt.Errorf("%w: %d copies of the game are running", errNoTicket, maxPockets))
	case fitting:
		return best.pocket, &best.ticket, nil
	}
	return best.pocket, nil, trouble
}

func ticketDir(dir string) (string, error) {
	if dir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(config, "rollback", "tickets")
	}
	return dir, os.MkdirAll(dir, 0o700)
}

// rank orders pockets by how much we want them.
type rank uint8

const (
	taken   rank = iota // by a live process, so not ours to have
	used                // by a ticket that is of no use to us, and may be to another run
	empty               //
	fitting             // by a ticket for our room
)

type candidate struct {
	pocket  filePocket
	rank    rank
	ticket  relay.Ticket
	written time.Time
}

func (c candidate) beats(other candidate) bool {
	if c.rank != other.rank {
		return c.rank > other.rank
	}
	return c.rank == fitting && c.written.After(other.written) || c.rank == used && c.written.Before(other.written)
}

// inspect locks a pocket, unless it is taken.
func inspect(path string, fits func(relay.Ticket) bool) (candidate, error) {
	c := candidate{pocket: filePocket{path, flock.New(path + ".lock")}}
	if locked, err := c.pocket.lock.TryLock(); err != nil {
		return c, fmt.Errorf("%w: %w", errNoTicket, err)
	} else if !locked {
		return c, nil
	}
	c.rank = used
	if info, err := os.Stat(path); err == nil {
		c.written = info.ModTime()
	}
	var err error
	c.ticket, err = relay.LoadTicket(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.rank = empty
	case err != nil:
		return c, fmt.Errorf("%w: %w", errUnreadableTicket, err)
	case fits(c.ticket):
		c.rank = fitting
	}
	return c, nil
}
