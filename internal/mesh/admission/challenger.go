// Package admission decides on those who want to enter a mesh: whether a stranger
// is who it says, and when a candidate for a seat is ready to play.
package admission

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

const (
	// budget bounds the strangers' hellos answered in one poll.
	budget = 64
	// signatureCost is what checking a signature counts for, since it is slow.
	signatureCost = 16
	// challengeLife is how long a challenge stays good, at most.
	challengeLife = 16 * time.Second
)

// Challenger examines hellos from sessions that we have no link with. It keeps nothing
// for one, and sends it less than it sent, until it has echoed a challenge and so
// shown that it receives at its address.
type Challenger struct {
	cfg  *contract.Config
	port *session.Port
	// spent is the work done since Refill.
	spent int
}

// NewChallenger returns that of a session with this port.
func NewChallenger(cfg *contract.Config, port *session.Port) *Challenger {
	return &Challenger{cfg: cfg, port: port}
}

// Refill starts a poll's allowance of work.
func (c *Challenger) Refill() { c.spent = 0 }

// Charge counts a hello, and reports whether it asks for an answer and may have one.
func (c *Challenger) Charge(h *wire.Hello) bool {
	c.spent++
	return h.Request && c.spent <= budget
}

// Place is what a stranger asks for: a seat or, in the zero value, to watch.
type Place struct {
	Handles base.Set
	// Last is the nonce of the newest session to have had the place. A challenge
	// depends on it, so that a delayed hello of an earlier session can never
	// displace a later one.
	Last wire.Nonce
}

// Examine returns the nonce to answer a stranger with. Unless it has passed, the
// status is the whole answer.
func (c *Challenger) Examine(now time.Duration, h *wire.Hello, from contract.Addr, place Place) (challenge wire.Nonce, status wire.Status, passed bool) {
	challenge = session.Derive(&c.cfg.Secret, from, uint64(h.Nonce), uint64(place.Last), uint64(now/challengeLife))
	switch {
	case h.Echo != challenge || h.Version != wire.Version || !h.Status.HasSettings():
		return challenge, wire.StatusChallenge, false
	case protocol.Compare(&c.port.Local.Settings, place.Handles, h) != nil:
		// This status carries our settings, which let it name the difference.
		return challenge, wire.StatusJoining, false
	}
	return challenge, 0, true
}

// Verify charges for a signature, and reports whether a stranger that has passed holds the token of a seat
// with this key. A seat without a key needs none.
func (c *Challenger) Verify(h *wire.Hello, key base.SeatKey, purpose protocol.Purpose) bool {
	c.spent += signatureCost
	return c.port.Entitled(key, purpose, h.Nonce, h.Echo, h.Proof)
}

// ChargeSignature counts a signature of our own, and reports whether this poll has room for it.
func (c *Challenger) ChargeSignature() bool {
	c.spent += signatureCost
	return c.spent <= budget
}
