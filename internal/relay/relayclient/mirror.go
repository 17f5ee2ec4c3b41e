package relayclient

import (
	"cmp"
	"slices"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// ahead is what the relay has sent before the RoomState or the Start that it belongs to.
type ahead struct {
	members []relaywire.Member
	lineup  relaywire.Lineup
}

// addLineup joins a part of the lineup to those before it.
func (a *ahead) addLineup(part *relaywire.Lineup) error {
	whole := &a.lineup
	whole.Players, whole.Open = append(whole.Players, part.Players...), append(whole.Open, part.Open...)
	if max(len(whole.Players), len(whole.Open)) > relaywire.MaxPlayers {
		return errBadRoom
	}
	return nil
}

func bySerial(members []relaywire.Member, serial uint32) int {
	return slices.IndexFunc(members, func(o relaywire.Member) bool { return o.Serial == serial })
}

func bySeat(a, b relaywire.Member) int { return cmp.Compare(a.Seat, b.Seat) }

// sensible returns the index of the room's own member, or false if the room cannot follow ours.
func (m *Machine) sensible(fresh *relaywire.RoomState) (int, bool) {
	i := slices.IndexFunc(fresh.Members, func(o relaywire.Member) bool { return o.Seat == fresh.Self })
	if i < 0 || !fresh.Settings.Valid() {
		return i, false
	}
	for j, member := range fresh.Members {
		if slices.ContainsFunc(fresh.Members[:j], func(o relaywire.Member) bool { return o.Seat == member.Seat || o.Serial == member.Serial }) {
			return i, false
		}
	}
	if m.room == nil || m.moving() {
		return i, true
	}
	moved := slices.ContainsFunc(m.room.Members, func(o relaywire.Member) bool {
		j := bySerial(fresh.Members, o.Serial)
		return j >= 0 && fresh.Members[j].Seat != o.Seat
	})
	return i, fresh.Round != m.room.Round || !moved && fresh.Self == m.room.Self && (fresh.Started || !m.room.Started)
}

// replaceRoom takes the room from a new link.
func (m *Machine) replaceRoom(fresh *relaywire.RoomState) error {
	fresh.Members = m.ahead.members
	m.ahead.members = nil
	i, ok := m.sensible(fresh)
	if !ok {
		return errBadRoom
	}
	entry := Entered
	if m.moving() {
		m.leaveRoom()
		entry = Moved
	}
	if m.room == nil {
		m.room = &relaywire.RoomState{Code: fresh.Code, Settings: fresh.Settings, Self: fresh.Self, Host: fresh.Host, Round: fresh.Round}
		m.firstBoot, m.cameLate = m.boot, fresh.Started
		// A resume can never make a room or take another seat, and needs no credential.
		e := &m.cfg.Enter
		m.credential = e.Credential
		e.Intent, e.Code, e.Credential, e.Settings = relaywire.IntentResume, fresh.Code, nil, relaywire.Settings{}
		m.room.Members = append(m.room.Members, fresh.Members[i])
		m.emit(Event{Kind: entry, Member: fresh.Members[i]})
	}
	m.seated, m.unnamed = true, 0
	m.noteHeard()
	m.dropDelivered(fresh.Said)
	m.mirror(fresh)
	return nil
}

// lobby takes the start of a round.
func (m *Machine) lobby(l *relaywire.Lobby) error {
	fresh := &relaywire.RoomState{Round: l.Round, Settings: l.Settings, Host: l.Host, LastMatch: m.room.LastMatch}
	for _, member := range m.room.Members {
		self := member.Seat == m.room.Self
		if i := slices.IndexFunc(l.Places, func(p relaywire.Place) bool { return p.Serial == member.Serial }); i >= 0 {
			member.Sit(l.Places[i].Seats)
		}
		if self {
			fresh.Self = member.Seat
		}
		member.Ready = false
		fresh.Members = append(fresh.Members, member)
	}
	if _, ok := m.sensible(fresh); !ok {
		return errBadRoom
	}
	m.mirror(fresh)
	return nil
}

// mirror makes the room like fresh, and reports each difference.
func (m *Machine) mirror(fresh *relaywire.RoomState) {
	for _, old := range slices.Clone(m.room.Members) {
		if bySerial(fresh.Members, old.Serial) < 0 {
			m.remove(old.Seat, 0)
		}
	}
	if fresh.Round != m.room.Round {
		m.newRound(fresh)
	}
	for _, member := range fresh.Members {
		m.update(member)
	}
	m.setHost(fresh.Host)
	m.room.Invitation = fresh.Invitation
	m.room.LastMatch = fresh.LastMatch
	if fresh.Started {
		m.start(fresh.Start)
	}
}

// newRound expects that fresh has every member that the room has.
func (m *Machine) newRound(fresh *relaywire.RoomState) {
	r, host := m.room, relaywire.NumSeats
	for i := range r.Members {
		member := &r.Members[i]
		moved := fresh.Members[bySerial(fresh.Members, member.Serial)]
		if member.Seat == r.Host {
			host = moved.Seat
		}
		member.Seat, member.Guests = moved.Seat, moved.Guests
	}
	slices.SortFunc(r.Members, bySeat)
	ended, changed := r.Started, !r.Started || !r.Settings.Equal(fresh.Settings)
	m.roundEnded(fresh.Settings)
	r.Round, r.Settings, r.Self, r.Host = fresh.Round, fresh.Settings, fresh.Self, host
	r.Started, r.Start, m.lineup, m.cameLate = false, relaywire.Start{}, relaywire.Lineup{}, false
	if ended {
		m.emit(Event{Kind: Lobby})
	}
	if changed {
		m.emit(Event{Kind: SettingsChanged})
	}
}

func (m *Machine) search(seat relaywire.Seat) (int, bool) {
	return slices.BinarySearchFunc(m.room.Members, seat, func(o relaywire.Member, s relaywire.Seat) int { return cmp.Compare(o.Seat, s) })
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
	if was.Data != now.Data {
		m.emit(Event{Kind: MemberData, Member: now})
	}
	if was.Ready != now.Ready {
		m.emit(Event{Kind: MemberReady, Member: now})
	}
}

func (m *Machine) remove(seat relaywire.Seat, cause relaywire.Cause) {
	if seat.InAudience() {
		m.dropKicks(func(k relaywire.Kick) bool { return k.Seat == seat })
		delete(m.speakers, m.lastSpeakerIn(seat))
	}
	i, ok := m.search(seat)
	if !ok {
		return
	}
	gone := m.room.Members[i]
	gone.Connected = false
	m.room.Members = slices.Delete(m.room.Members, i, i+1)
	m.dropKicks(func(k relaywire.Kick) bool { return k.Serial == gone.Serial })
	if !seat.IsSpectator() {
		m.departures[seat] = cause
	}
	m.emit(Event{Kind: MemberLeft, Member: gone, Cause: cause})
}

func (m *Machine) setHost(seat relaywire.Seat) {
	if host := m.member(seat); host != nil && seat != m.room.Host {
		m.room.Host = seat
		m.emit(Event{Kind: HostChanged, Member: *host})
	}
}

func (m *Machine) start(s relaywire.Start) {
	lineup := m.ahead.lineup
	m.ahead.lineup = relaywire.Lineup{}
	if m.room.Started {
		return
	}
	m.room.Started = true
	m.room.Start = s
	m.room.LastMatch = s.MatchID
	m.follows(s.MatchID)
	m.lineup = lineup
	m.matchStarted()
	m.emit(Event{Kind: Started})
}

// self returns our own member, or the zero one.
func (m *Machine) self() relaywire.Member {
	if m.room != nil && m.member(m.room.Self) != nil {
		return *m.member(m.room.Self)
	}
	return relaywire.Member{}
}
