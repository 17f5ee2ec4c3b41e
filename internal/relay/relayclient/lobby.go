package relayclient

import (
	"errors"
	"slices"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// EventKind says what happened. Package relay describes each.
type EventKind uint8

// The kinds of event.
const (
	Entered EventKind = iota
	MemberJoined
	MemberReady
	MemberDisconnected
	MemberReconnected
	MemberLeft
	HostChanged
	Started
	Interrupted
	Resumed
	Closed
)

// Event is a change in the room or the link.
type Event struct {
	Kind   EventKind
	Member relaywire.Member
	Cause  relaywire.Cause // of MemberLeft; zero if it happened during an outage
}

const maxEvents = 256

// emit makes space by dropping the oldest event of a kind that can come again.
func (m *Machine) emit(e Event) {
	if len(m.events) == maxEvents {
		i := slices.IndexFunc(m.events, func(e Event) bool { return e.Kind != Entered && e.Kind != Started })
		m.events = slices.Delete(m.events, i, i+1)
	}
	m.events = append(m.events, e)
}

// Events drains the events. They are valid until the machine is next used.
func (m *Machine) Events() []Event {
	events := m.events
	m.events = m.events[:0]
	return events
}

// SetReady says whether the player wants to start. It may be called before
// there is a seat.
func (m *Machine) SetReady(ready bool) { m.ready, m.readySet, m.untold = ready, true, true }

// Kick asks to remove a seat's holder, and reports whether there is one.
func (m *Machine) Kick(seat relaywire.Seat) bool {
	member := m.member(seat)
	if member != nil && !slices.Contains(m.kicks, member.Serial) {
		m.kicks, m.untold = append(m.kicks, member.Serial), true
	}
	return member != nil
}

// Leave gives up the seat. The machine ends when the relay confirms it.
func (m *Machine) Leave() {
	m.leaving, m.untold = true, true
	if m.cfg.Enter.Attempt == 0 && m.cfg.Enter.Intent != relaywire.IntentRejoin {
		m.Close() // the relay has not heard of us
	}
}

// told is what has been sent on the current link.
type told struct {
	ready, readySet, leave bool
	kicks                  []uint32
}

// tell sends what the owner wants, and reports whether all of it was queued.
func (m *Machine) tell() bool {
	t := &m.told
	if m.readySet && (!t.readySet || t.ready != m.ready) {
		if !m.queue(&relaywire.Ready{Ready: m.ready}) {
			return false
		}
		t.ready, t.readySet = m.ready, true
	}
	for _, serial := range m.kicks {
		if !slices.Contains(t.kicks, serial) {
			if !m.queue(&relaywire.Kick{Serial: serial}) {
				return false
			}
			t.kicks = append(t.kicks, serial)
		}
	}
	if m.leaving && !t.leave {
		t.leave = m.queue(&relaywire.Leave{})
	}
	return t.leave == m.leaving
}

func (m *Machine) readMessages() {
	for m.link != nil {
		encoded, ok := m.link.Control.Receive()
		if !ok {
			return
		}
		message, err := relaywire.Decode(encoded)
		if err == nil {
			err = m.handleMessage(message)
		}
		if err != nil && !errors.Is(err, relaywire.ErrUnknown) {
			m.stop(relaywire.Refuse(relaywire.CauseProtocolVersion, "the relay is at fault: %v", err))
		}
	}
}

var errBadRoom = errors.New("its room makes no sense")

func (m *Machine) handleMessage(message relaywire.Message) error {
	switch msg := message.(type) {
	case *relaywire.Welcome:
		m.boot = msg.Boot
		return nil
	case *relaywire.Error:
		m.handleError(msg)
		return nil
	case *relaywire.Nodes:
		m.learn(msg)
		return nil
	case *relaywire.Redirect:
		m.follow(msg.To)
		return nil
	case *relaywire.RoomState:
		return m.replaceRoom(msg)
	}
	if !m.seated {
		return errBadRoom
	}
	switch msg := message.(type) {
	case *relaywire.MemberState:
		m.update(msg.Member)
	case *relaywire.MemberLeft:
		m.remove(msg.Seat, msg.Cause)
		m.setHost(msg.Host)
	case *relaywire.Start:
		m.start(*msg)
	}
	return nil
}

func (m *Machine) handleError(e *relaywire.Error) {
	switch {
	case !e.Fatal:
	case e.Cause == relaywire.CauseUnavailable:
		m.unavailable(e)
	case m.room != nil && m.boot != m.firstBoot && e.Cause != relaywire.CauseProtocolVersion:
		m.stop(relaywire.Refuse(relaywire.CauseRoomLost, "it has restarted"))
	default:
		m.stop(e)
	}
}

// replaceRoom takes the room from a new link, and reports what was missed.
func (m *Machine) replaceRoom(fresh *relaywire.RoomState) error {
	i := slices.IndexFunc(fresh.Members, func(o relaywire.Member) bool { return o.Seat == fresh.Self })
	if i < 0 || fresh.Settings.Players < 1 || fresh.Settings.Players > relaywire.MaxPlayers ||
		m.room != nil && (fresh.Self != m.room.Self || m.room.Started && !fresh.Started) {
		return errBadRoom
	}
	if m.room == nil {
		m.room = &relaywire.RoomState{Code: fresh.Code, Settings: fresh.Settings, Self: fresh.Self, Host: fresh.Host}
		m.firstBoot, m.cameLate = m.boot, fresh.Started
		// A resume can never make a room or take another seat, and needs no credential.
		e := &m.cfg.Enter
		e.Intent, e.Code, e.Credential, e.Settings = relaywire.IntentResume, fresh.Code, nil, relaywire.Settings{}
		m.room.Members = append(m.room.Members, fresh.Members[i])
		m.emit(Event{Kind: Entered, Member: fresh.Members[i]})
	}
	m.seated = true
	m.heard()
	for _, old := range slices.Clone(m.room.Members) {
		if !slices.ContainsFunc(fresh.Members, func(o relaywire.Member) bool { return o.Serial == old.Serial }) {
			m.remove(old.Seat, 0)
		}
	}
	for _, member := range fresh.Members {
		m.update(member)
	}
	m.setHost(fresh.Host)
	if fresh.Started {
		m.start(fresh.Start)
	}
	return nil
}

func (m *Machine) search(seat relaywire.Seat) (int, bool) {
	return slices.BinarySearchFunc(m.room.Members, seat, func(o relaywire.Member, s relaywire.Seat) int { return int(o.Seat) - int(s) })
}

func (m *Machine) member(seat relaywire.Seat) *relaywire.Member {
	if m.room != nil {
		if i, ok := m.search(seat); ok {
			return &m.room.Members[i]
		}
	}
	return nil
}

func (m *Machine) update(now relaywire.Member) {
	i, known := m.search(now.Seat)
	if !known {
		m.room.Members = slices.Insert(m.room.Members, i, now)
		m.emit(Event{Kind: MemberJoined, Member: now})
		return
	}
	was := m.room.Members[i]
	m.room.Members[i] = now
	switch {
	case was.Connected && !now.Connected:
		m.emit(Event{Kind: MemberDisconnected, Member: now})
	case !was.Connected && now.Connected:
		m.emit(Event{Kind: MemberReconnected, Member: now})
	}
	if was.Ready != now.Ready {
		m.emit(Event{Kind: MemberReady, Member: now})
	}
}

func (m *Machine) remove(seat relaywire.Seat, cause relaywire.Cause) {
	i, ok := m.search(seat)
	if !ok {
		return
	}
	gone := m.room.Members[i]
	gone.Connected = false
	m.room.Members = slices.Delete(m.room.Members, i, i+1)
	done := func(serial uint32) bool { return serial == gone.Serial }
	m.kicks, m.told.kicks = slices.DeleteFunc(m.kicks, done), slices.DeleteFunc(m.told.kicks, done)
	m.emit(Event{Kind: MemberLeft, Member: gone, Cause: cause})
}

func (m *Machine) setHost(seat relaywire.Seat) {
	if host := m.member(seat); host != nil && seat != m.room.Host {
		m.room.Host = seat
		m.emit(Event{Kind: HostChanged, Member: *host})
	}
}

func (m *Machine) start(s relaywire.Start) {
	if !m.room.Started {
		m.room.Started, m.room.Start = true, s
		m.emit(Event{Kind: Started})
	}
}
