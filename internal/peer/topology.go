package peer

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// Topology is how the players of a match come to agree on its inputs. Local
// input and packets go in. Final inputs, cuts and joins come out, into the
// timeline. It makes and closes the links to players.
//
// Whatever else must follow, it returns as notices. The session carries them out
// in order, before its next call, which reuses their storage.
type Topology interface {
	// Knock takes a hello from a session that we have no link with. incumbent is
	// the link at its address, or nil.
	Knock(h *wire.Hello, from contract.Addr, incumbent *Link) []Notice
	// Greeted takes a hello that a player's link has handled.
	Greeted(l *Link, h *wire.Hello, outcome protocol.Outcome) []Notice
	// Receive takes a packet that a player's link has checked.
	Receive(l *Link, p *wire.Packet) []Notice
	// Unwrap takes a packet that a player has carried here, and passes it on unless
	// it is ours. If it is, the session handles it as from that link, or stranger.
	Unwrap(by *Link, c *wire.Carried) (l *Link, from contract.Addr, ours bool)
	// Hear takes a message from a player that is not about a desync.
	Hear(l *Link, m Message) []Notice
	// Expel drops a player that has broken the protocol.
	Expel(l *Link) []Notice
	// Kick removes a remote seat for good.
	Kick(seat base.Seat) ([]Notice, error)

	// Publish sends on the local input that the timeline has taken. The frames
	// before from had gone already, and those before next have now.
	Publish() (from, next base.Frame, notices []Notice)
	// CatchUp makes one tick's requests of a session that is Joining.
	CatchUp()

	// Watch runs the timers that lose players, or that end our own join.
	Watch() []Notice
	// Admit runs those that let players in, and that start the match.
	Admit() []Notice
	// Deadline is when those two next need to run, if no packet says otherwise.
	Deadline() time.Duration

	// Paused reports whether the match waits for a player to return.
	Paused() bool
	// Awaits is the members whom a stalled session is waiting for.
	Awaits() base.Set
	// HasState reports whether a session that is Joining has a state to show.
	HasState() bool
	// Played is how much of its catching up such a session has done, from 0 to 1.
	Played() float64
	// Link returns the link to a seat's current or last player, or nil.
	Link(seat base.Seat) *Link
}

// NoticeKind says what a Notice asks of the session.
type NoticeKind uint8

// The kinds, with the fields of Notice that each uses.
const (
	Tell      NoticeKind = iota // give the game Event
	Enlisted                    // Link is a member's, whose Inputs we get From a frame; it has played Since one
	Dismissed                   // Link is no longer a member's
	Awaiting                    // the match waits for Seats, which may be none
	Begun                       // the match starts, at frame 0
	Overtaken                   // it has started without us, and we must join
	Seated                      // we have joined, and play From a frame
	Failed                      // end the session with Err, and give the peers Reason
	Attached                    // Link is an arbiter's, which wants our checksums from index Votes
	Detached                    // it has a new endpoint, and what was under way on the old one is lost
	Judged                      // the arbiter has given Verdict
)

// Notice is something that a topology needs the session to do.
type Notice struct {
	Kind        NoticeKind
	Link        *Link
	Inputs      *inputlog.Log
	From, Since base.Frame
	Seats       base.Set
	Event       contract.Event
	Err         error
	Reason      base.Reason
	Votes       protocol.SumIndex
	Verdict     Verdict
}

// Verdict is the checksum that stands for a frame.
type Verdict struct {
	Frame base.Frame
	Sum   uint64
	// Tied says that no majority has it. Rival is then the checksum of the next largest side.
	Tied  bool
	Rival uint64
}
