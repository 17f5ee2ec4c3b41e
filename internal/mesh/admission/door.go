// Package admission decides on those who want to enter a mesh: whether a stranger
// is who it says, and when a candidate for a seat is ready to play.
package admission

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

const (
	// maxKnocks bounds the strangers' hellos answered in one poll.
	maxKnocks = 64
	// proofKnocks is what checking a signature counts for, since it is slow.
	proofKnocks = 16
	// challengeLife is how long a challenge stays good, at most.
	challengeLife = 16 * time.Second
)

// Door examines hellos from sessions that we have no link with. It keeps nothing
// for one, and sends it less than it sent, until it has echoed a challenge and so
// shown that it receives at its address.
type Door struct {
	cfg   *contract.Config
	links *peer.Links
	// knocks is the work done since Renew.
	knocks int
}

// NewDoor returns the door of a session with these links.
func NewDoor(cfg *contract.Config, links *peer.Links) *Door {
	return &Door{cfg: cfg, links: links}
}

// Renew starts a poll's allowance of work.
func (d *Door) Renew() { d.knocks = 0 }

// Knock counts a hello, and reports whether it asks for an answer and may have one.
func (d *Door) Knock(h *wire.Hello) bool {
	d.knocks++
	return h.Request && d.knocks <= maxKnocks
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
func (d *Door) Examine(now time.Duration, h *wire.Hello, from contract.Addr, place Place) (challenge wire.Nonce, status wire.Status, passed bool) {
	challenge = peer.Derive(&d.cfg.Secret, from, uint64(h.Nonce), uint64(place.Last), uint64(now/challengeLife))
	switch {
	case h.Echo != challenge || h.Version != wire.Version || !h.Status.HasSettings():
		return challenge, wire.StatusChallenge, false
	case protocol.Compare(&d.links.Local.Settings, place.Handles, h) != nil:
		// This status carries our settings, which let it name the difference.
		return challenge, wire.StatusJoining, false
	}
	return challenge, 0, true
}

// Entitled reports whether a stranger that has passed holds the token of a seat
// with this key. A seat without a key needs none.
func (d *Door) Entitled(h *wire.Hello, key base.SeatKey, purpose protocol.Purpose) bool {
	d.knocks += proofKnocks
	return d.links.Entitled(key, purpose, h.Nonce, h.Echo, h.Proof)
}

// Sign counts a signature of our own, and reports whether this poll has room for it.
func (d *Door) Sign() bool {
	d.knocks += proofKnocks
	return d.knocks <= maxKnocks
}
