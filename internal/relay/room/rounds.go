package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// match is a room's part in a match that is on.
type match struct {
	start   relaywire.Start
	lineup  relaywire.Lineup
	open    base.Set // those of the lineup's open seats that nobody has taken yet, or an open room's empty ones
	witness *witness
	// takeovers counts the nodes that have had the match before this one, if it has an arbiter.
	takeovers uint32
	quorum    base.Set // as its arbiter last gave it
}

func (m *match) tellLineup(to []*Member) {
	for _, part := range m.lineup.Parts() {
		tell(to, &part)
	}
}

// SetReady starts the match if this was the last player to get ready.
func (m *Member) SetReady(now time.Duration, ready *relaywire.Ready) {
	r := m.room
	if r.match != nil || m.state.Seat.IsSpectator() || ready.Round != r.round {
		return
	}
	short := ready.Ready && ready.Short && m.state.Seat == r.host
	if m.state.Ready == ready.Ready && m.short == short {
		return
	}
	m.state.Ready, m.short = ready.Ready, short
	m.announce()
	r.proceed(now)
}

// SetData does nothing during a match. The client sees for itself that it came too late.
func (m *Member) SetData(data string) {
	if m.room.match == nil && m.state.Data != data {
		m.state.Data = data
		m.announce()
	}
}

// AsCreation returns the request that would open the room with the host's new
// settings, or nil if those make it neither larger nor public, and add no arbiter.
func (m *Member) AsCreation(change *relaywire.SetSettings) *relaywire.Enter {
	r, s := m.room, change.Settings
	more := s.Players > r.settings.Players || s.Spectators > r.settings.Spectators || s.Public && !r.settings.Public ||
		s.Arbiter && !r.settings.Arbiter
	if !more || change.Round != r.round || m.refusesSettings(s) != nil {
		return nil
	}
	return &relaywire.Enter{
		Intent: relaywire.IntentCreate, Code: r.code, GameVersion: r.gameVersion, Name: m.state.Name,
		Credential: change.Credential, Settings: s,
	}
}

// SetSettings begins a round with other settings, if m is the host and everyone fits.
func (m *Member) SetSettings(change *relaywire.SetSettings) {
	r := m.room
	if change.Round != r.round || r.match != nil {
		return
	}
	if why := m.refusesSettings(change.Settings); why != nil {
		m.refuse(relaywire.RequestSettings, why)
		return
	}
	r.countArbitrated(-1)
	r.settings = change.Settings
	r.countArbitrated(1)
	r.newRound()
}

func (m *Member) refusesSettings(s relaywire.Settings) *relaywire.Error {
	r := m.room
	switch players, invalid := r.takenSeats().Len(), checkSettings(s); {
	case m.state.Seat != r.host:
		return relaywire.Refuse(relaywire.CauseNotHost, "only the host can change the settings")
	case invalid != nil:
		return invalid
	case players > int(s.Players) || r.spectators() > int(s.Spectators):
		return relaywire.Refuse(relaywire.CauseRoomFull, "%d players and %d spectators are here, and would not fit", players, r.spectators())
	case !r.settings.Arbiter && r.table.refusesArbiter(s) != nil:
		return r.table.refusesArbiter(s)
	case players > len(r.players()) && !s.TakesGuests():
		return refuseGuests(r.code)
	case !s.Arbiter && len(r.audience()) > 0:
		return relaywire.Refuse(relaywire.CauseRoomFull, "%d spectators have seats that only a room with an arbiter has", len(r.audience()))
	}
	return nil
}

// Return notes that a player is done with the match. The host's word ends it for the room.
func (m *Member) Return(now time.Duration, done *relaywire.Return) {
	r := m.room
	if r.match == nil || done.Round != r.round || m.state.Seat.IsSpectator() {
		return
	}
	if p := r.match.witness.playerOf(m); p != nil {
		p.done = true
	}
	switch {
	case done.All && m.state.Seat == r.host:
		r.endMatch(now)
	case m.state.Ready:
		m.state.Ready = false
		m.announce()
		r.proceed(now)
	}
}

// proceed starts or ends the match, if that is what the players are waiting for.
func (r *room) proceed(now time.Duration) {
	players := r.players()
	if len(players) == 0 {
		return
	}
	if r.match == nil {
		if r.allAnswer(now) && r.placed(now) {
			r.startMatch(now)
		}
		return
	}
	// One who is out of touch may still be playing, so its seat must expire first.
	if !slices.ContainsFunc(players, func(m *Member) bool { return m.state.Ready }) {
		r.endMatch(now)
	}
}

func (r *room) playerStates() (states []relaywire.Member) {
	for _, m := range r.players() {
		states = append(states, m.state)
	}
	return states
}

func (r *room) startMatch(now time.Duration) {
	cfg := &r.table.cfg
	m := &match{
		start:  relaywire.Start{MatchID: cfg.Random.Uint64(), Seed: cfg.Random.Uint64(), Host: r.host},
		lineup: relaywire.Lineup{Players: r.playerStates()},
		open:   r.emptySeats(),
	}
	if !r.settings.Arbiter {
		for _, spectator := range r.members[len(r.players()):] {
			m.start.Spectators = append(m.start.Spectators, spectator.state.Seat)
		}
	}
	m.lineup.Open = r.invite(m.start.MatchID, m.open)
	r.match, r.since = m, now
	r.rollCall = nil
	r.openWitness(now)
	if err := r.openArbiter(now); err != nil {
		r.close(relaywire.Refuse(relaywire.CauseRoomClosed, "its arbiter cannot start: %v", err))
		return
	}
	r.changed()
	r.startVersion = r.version
	m.tellLineup(r.members)
	tell(r.members, &m.start)
	cfg.Logger.Debug("match started", "room", r.number)
}

// invite returns the keys of the seats that a match leaves open.
func (r *room) invite(matchID uint64, seats base.Set) (open []relaywire.OpenSeat) {
	for seat := range seats.All() {
		_, key := r.table.cfg.Invite(matchID, relaywire.Seat(seat))
		open = append(open, relaywire.OpenSeat{Seat: relaywire.Seat(seat), Key: key})
	}
	return open
}

// invitation returns the session's token for a seat that was open at the start, or zero.
func (r *room) invitation(seat relaywire.Seat) (token [32]byte) {
	if r.match != nil && !r.settings.Open && seat.In(r.match.lineup.OpenSeats()) {
		token, _ = r.table.cfg.Invite(r.match.start.MatchID, seat)
	}
	return token
}

func (r *room) endMatch(now time.Duration) {
	r.match.witness.overAt = now
	r.match, r.since = nil, now
	if r.arbiter != nil {
		r.arbiter.linger(now)
	}
	r.table.cfg.Logger.Debug("match ended", "room", r.number)
	r.newRound()
}

// newRound makes everyone unready.
func (r *room) newRound() {
	r.round++
	r.rollCall = nil
	r.compactSeats()
	lobby := &relaywire.Lobby{Round: r.round, Settings: r.settings, Host: r.host}
	for _, m := range r.players() {
		m.state.Ready, m.short = false, false
		lobby.Places = append(lobby.Places, relaywire.Place{Serial: m.state.Serial, Seats: m.state.Seats()})
	}
	r.changed()
	tell(r.members, lobby)
}
