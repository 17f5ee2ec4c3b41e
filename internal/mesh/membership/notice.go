package membership

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// NoticeKind says what a Notice asks of the player.
type NoticeKind uint8

// The kinds, with the fields of Notice that each uses.
const (
	Report        NoticeKind = iota // give the game Event
	MemberAdded                     // Link is a member's, whose Inputs we get From a frame; it has played Since one
	MemberLeaving                   // Link is a member's, which has given its Last checksum
	MemberRemoved                   // Link is no longer a member's, whose inputs we may not share From a frame on
	Sponsoring                      // Link is a candidate's, which needs a snapshot and the log from there
	Watching                        // a stranger at Addr has met our challenge with Hello, and wants to watch
	Awaiting                        // the match waits for Seats, which may be none
	CatchingUp                      // a candidate has got as far as CatchUp
	Started                         // the match starts, at frame 0
	MustJoin                        // it has started without us
	Joined                          // we have joined, and play From a frame
	Failed                          // end the session with Err, and give the peers Reason
)

// Notice is something that the membership needs the player to do. The player carries them
// out in order, before its next call, which reuses their storage.
type Notice struct {
	Kind        NoticeKind
	Link        *links.Link
	Inputs      *inputlog.Log
	From, Since base.Frame
	Seats       base.Set
	Last        wire.Last
	Addr        contract.Addr
	Hello       *wire.Hello
	CatchUp     wire.CatchUp
	// Paused says, with Awaiting, Started and Joined, that play stands still for some seat.
	Paused bool
	Event  contract.Event
	Err    error
	Reason base.Reason
}

func (m *Membership) notify(n Notice) { m.notices = append(m.notices, n) }

// tell has the game told something about a seat.
func (m *Membership) tell(s *seat, e contract.Event) {
	e.Addr = s.addr
	e.Handles = s.handles.List()
	m.notify(Notice{Kind: Report, Event: e})
}

// fail has the session ended. The caller does nothing more.
func (m *Membership) fail(err error, reason base.Reason) {
	m.notify(Notice{Kind: Failed, Err: err, Reason: reason})
}

// takeNotices returns those of the call in hand.
func (m *Membership) takeNotices() []Notice {
	notices := m.notices
	m.notices = m.notices[:0]
	return notices
}
