package relay

import (
	"fmt"
	"strings"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// SetReady says whether this player wants to start, and may be called before
// the client has its seat. The match starts when every seat has a connected
// player who is ready. For a spectator it does nothing, nor during a match until
// [Client.ReturnToLobby]. Other settings and the end of a match undo it.
func (c *Client) SetReady(ready bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machine.SetReady(ready)
	c.poll()
}

// SetData changes this member's [Member.Data]: at most 128 bytes of printable text.
// It may be called before the client has its seat, and lasts from match to match.
// During one it fails with [ErrMatchStarted].
func (c *Client) SetData(data string) error {
	if err := checkText("the member's data", data, relaywire.MaxMemberData); err != nil {
		return err
	}
	return c.request(func() error { return refusalOf(c.machine.SetData(data)) })
}

// Send gives a text to every member of the room, this one too, as an [EventMessage].
// All get the room's messages once and in the same order, in the lobby and in a match,
// also across a lost link or node. A member gets none from before it had its seat, and
// after [Rejoin] those that its last process had not acknowledged. One that falls further behind
// than the relay's 128 KiB gets an [EventMessagesMissed] in place of the oldest.
//
// The text is at most 512 bytes, printable and on one line. A member may send 16
// at once and then 4 a second, and 32 may wait for the relay; beyond that Send fails with [ErrRateLimited].
// Spectators after the first 64 share 16 at once and then 4 a second, of which each may have 2 and then
// one in 5 s. A text beyond that reaches nobody, and its sender gets an [EventRefused].
func (c *Client) Send(text string) error {
	if err := checkText("the message", text, relaywire.MaxText); err != nil {
		return err
	}
	return c.request(func() error { return refusalOf(c.machine.Say(text)) })
}

// SetSettings changes the room's settings, until the start. Only the host may. An
// [EventSettingsChanged] follows for everyone, or an [EventRefused] for the host.
//
// Nobody is ready afterwards. With fewer seats, players who sat beyond them move
// to empty ones; all who are there must fit. The code must be empty or the room's.
func (c *Client) SetSettings(s Settings) error {
	if err := s.check(); err != nil {
		return err
	}
	return c.asHost(func(room *relaywire.RoomState) error {
		if strings.TrimSpace(s.Code) != "" && !SameCode(s.Code, room.Code) {
			return invalid("Settings.Code is %.40q; a room keeps its code, %s", s.Code, room.Code)
		}
		return refusalOf(c.machine.SetSettings(s.wire()))
	})
}

// Start makes the host ready, and starts the match as soon as all who are there are
// ready, though seats be empty. Those stay open: [Join] takes one in the running match.
// SetReady(false) takes it back.
func (c *Client) Start() error {
	return c.asHost(func(*relaywire.RoomState) error { return refusalOf(c.machine.StartShort()) })
}

// ReturnToLobby says that this player is done with the match. The room is a lobby
// again, with an [EventLobby] for all, when the host has said so or else every player
// has. End the session first. Outside a match, and for a spectator, it does nothing.
//
// The seat, the ticket and the code stay. The client may be made ready for the next
// match at once, and [Client.WaitStart] then waits for that one.
func (c *Client) ReturnToLobby() error {
	return c.request(func() error {
		c.machine.Return()
		return nil
	})
}

// Kick takes a seat away from its holder and voids its ticket. Only the host
// may. Whoever knows the code can ask for a free seat again, unlike after [Client.Ban].
// A spectator after the first 64 is not in [Room.Members]: its seat is in its messages, and is its own [Room.Self].
func (c *Client) Kick(seat Seat) error { return c.kick(seat, false) }

// Ban is Kick, and the room then refuses the member's address with [ErrKicked] for as
// long as it is open. That is its IPv4 address or IPv6 /64, which a household shares.
// Those who have a seat keep it.
func (c *Client) Ban(seat Seat) error { return c.kick(seat, true) }

func (c *Client) kick(seat Seat, ban bool) error {
	return c.asHost(func(room *relaywire.RoomState) error {
		member, ok := roomOf(c.machine).Member(seat)
		switch {
		case seat >= Seat(relaywire.FirstAudience) && seat < Seat(relaywire.NumSeats):
			member.Seat = seat
		case !ok:
			return invalid("seat %d is empty", seat)
		case member.Seat == Seat(room.Self):
			return invalid("the host cannot kick itself; call Leave")
		}
		c.machine.Kick(relaywire.Seat(member.Seat), ban)
		return nil
	})
}

// Leave gives up the seat for good. The client reaches [StateClosed] once the
// relay has confirmed it. Calling Close at once is fine too: the relay is then
// told without a resend. If a session has finished, Leave first waits up to 10 s for the result.
func (c *Client) Leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machine.Leave()
	c.poll()
}

// request changes the machine, unless the client has ended, and sends what is due.
func (c *Client) request(change func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return c.errEnded
	}
	err := change()
	c.poll()
	return err
}

func (c *Client) asHost(change func(*relaywire.RoomState) error) error {
	return c.request(func() error {
		switch room := c.machine.Room(); {
		case room == nil:
			return invalid("the client has no room yet")
		case room.Host != room.Self:
			return fmt.Errorf("%w: seat %d is, and this is seat %d", ErrNotHost, room.Host, room.Self)
		default:
			return change(room)
		}
	})
}

func refusalOf(why *relaywire.Error) error {
	if why == nil {
		return nil
	}
	return errorOf(why)
}
