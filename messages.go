package rollback

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/socket"
)

// ErrRateLimited means that [P2PSession.Send] was called too often. Try again later.
var ErrRateLimited = base.ErrRateLimited

// Send gives a text to every player, this one too, and to their spectators, as a
// [MessageEvent]. It is no input: it travels also while the match waits, is not
// recorded, and arrives at different frames, so it must not change the state.
//
// Each peer gets one sender's messages once and in order, also after an outage and
// before the sender's Leave. A peer that loses its seat, or restarts, misses those in
// between. An arbiter keeps the last 1 MiB for those who are away; beyond that they get a [MessagesMissedEvent].
// Through a relay, the client's own Send also works in the lobby.
//
// The text is at most 512 bytes, printable and on one line. A player may send 16 at
// once and then 4 a second. One who is catching up gets a waiting error.
func (s *P2PSession[I, S]) Send(text string) error {
	if s.net.ended() {
		return s.net.endedError()
	}
	return s.player.Send(text)
}

// MessageEvent is a text from [P2PSession.Send]. Addr is empty for our own, and at a
// spectator for that of any player but its host. Of more than 1,024 that wait for
// Events, the oldest are dropped.
type MessageEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	// Text is another person's: printable and on one line, but escape it in a page.
	Text string
}

func (e MessageEvent) String() string {
	return fmt.Sprintf("%s says %q", peerName(e.Addr, e.Handles), e.Text)
}

func (MessageEvent) event() {}

// MessagesMissedEvent stands where Count of one sender's messages were due, and will never come.
// Count is 0 if the number is unknown, and may be none: the sender did not come back after a relay's node died.
type MessagesMissedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	Count   int
}

func (e MessagesMissedEvent) String() string {
	if e.Count == 0 {
		return fmt.Sprintf("the last messages of %s may be lost", peerName(e.Addr, e.Handles))
	}
	return fmt.Sprintf("%d of the messages of %s are lost", e.Count, peerName(e.Addr, e.Handles))
}

func (MessagesMissedEvent) event() {}
