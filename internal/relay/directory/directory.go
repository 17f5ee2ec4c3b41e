// Package directory is the contract between a relay and the store that says
// which node of a fleet has which room. docs/relay-protocol.md gives the reasons.
//
// A node holds a lease, and its rooms are its own while that lasts. Each change
// of owner gives a room a higher epoch, and the store refuses a write with a
// lower one, so a node that was thought dead cannot undo its successor's work.
package directory

import (
	"context"
	"errors"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

const (
	// RecordLife is how long a room's record outlasts its latest Save.
	RecordLife = 90 * time.Second
	// BeatsPerLease is how often a node renews its lease within one.
	BeatsPerLease = 12
)

// ErrOtherKey means that the fleet's live nodes have another key than this one.
var ErrOtherKey = errors.New("the fleet's other nodes have another key; give every node the same key file")

// Store carries out each Batch atomically, by its own clock.
type Store interface {
	Sync(ctx context.Context, b Batch) (Reply, error)
}

// NodeID names one run of one relay.
type NodeID string

// Epoch orders the owners of a code. It is the store's time in milliseconds, or
// one more than the last, so that it also grows when the store loses its data.
type Epoch uint64

// Node is what a node tells the others.
type Node struct {
	ID      NodeID
	Address relaywire.Address
	Region  relaywire.Region `json:",omitempty"`
	// Space is how many more rooms it takes. It is zero while it drains.
	Space int
}

// Batch renews a node's lease, and then carries out its saves and its lookups.
type Batch struct {
	Node Node
	Key  string // the fleet's public key
	// Serial grows with each batch. One that is overtaken is refused.
	Serial uint64
	// Lease of zero gives the lease up.
	Lease   time.Duration
	Saves   []Save
	Lookups []Lookup
}

// Save writes a room's record, unless that has a higher epoch.
type Save struct {
	Code      relaywire.CodeKey
	Epoch     Epoch
	State     string // empty for a room that has closed
	Successor NodeID // if set, the room becomes that node's
	// Listing is zero unless the room is public and has a free seat.
	Listing Listing
	// Alias makes it a plain entry in place of a room's record, which lasts as long. Any node
	// may write it. Its Code stands for a token, and its State is the code of that token's room.
	Alias bool
}

// Index names a set of public rooms. It has no spaces or slashes.
type Index string

// Listing puts a room in two indexes, for as long as its node has it and a lease.
type Listing struct {
	Game Index // of its game version
	Pool Index // of the rooms that a quick match finds alike
	Free int
	// Entry describes the room to a client. It has no spaces.
	Entry string
}

// Search asks for the rooms of an index, in the order of their codes.
//
// With Most, the answer's State is the entries of up to so many rooms after the
// lookup's Code, with spaces between them.
//
// With Seats, the answer is the node of the first room that has so many free. If
// there is none, it is the one node that is to open rooms for the index, so that
// those who ask at once meet: the first to ask, until it has no Space or nobody has
// asked for a lease. NoSpace means that this would be the asker, which has no Space.
type Search struct {
	Index       Index
	Most, Seats int
}

// Lookup asks where a room is. It takes over one whose node has no lease.
type Lookup struct {
	Code relaywire.CodeKey
	// Proof, if set, must occur in the room's state, or the answer is NoSeat.
	Proof string
	// Create reserves a free code.
	Create bool
	// Random says that the code was drawn just now, so no unreported room has it.
	Random bool
	// Search, if it has an Index, is asked instead.
	Search Search
	// Alias asks for the State that was saved as one under Code, which may be empty.
	Alias bool
}

// Reply answers a Batch.
type Reply struct {
	// Previous is the serial of the node's last batch, or zero if the lease had
	// ended since. It tells the node whether the store may have missed a write.
	Previous uint64
	// Nodes are those with a lease, in any order.
	Nodes          []Node
	Saves, Lookups []Answer
	// Settling says that the store has been back for less than a lease, so Nodes
	// may lack some that are alive.
	Settling bool
}

// Outcome is the kind of an Answer.
type Outcome uint8

const (
	// Mine means that the save is done, or the room or the free code is the asker's.
	Mine Outcome = iota
	// Elsewhere means that the room is Owner's.
	Elsewhere
	// Absent means that no room has the code.
	Absent
	// NoSeat means that the room's state lacks the proof.
	NoSeat
	// Wait means that it is too soon to say: the owner has been silent for a third
	// of its lease, or the store has been back for less than a lease, and live
	// nodes may not have reported yet.
	Wait
	// NoSpace means that the room needs a node, and the asker has no Space.
	NoSpace
)

// Answer is the result of a Save or a Lookup.
type Answer struct {
	Outcome Outcome
	Owner   NodeID // with Elsewhere
	Epoch   Epoch  // with a lookup's Mine
	State   string // with that too; empty for a code that is only reserved
}
