package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

const (
	// absentAfter is the silence after which a player no longer counts.
	absentAfter = 3 * time.Second
	// deafAfter is the silence of all players that may be the relay's own fault. Nobody is
	// absent for that, nor for deafGrace after it, in which a client finds its way back.
	deafAfter = time.Second
	deafGrace = relaywire.LinkTimeout
)

// witness follows one match from its start to its summary, which may be after the room has moved on.
type witness struct {
	// Witness is the arbiter's, if the match has one.
	*result.Witness
	room     *room
	arbiter  *arbiter // until the match is closed
	matchID  uint64
	seed     uint64
	settings relaywire.Settings
	players  []*player // the last to have had each seat in it
	started  time.Time

	heardAt   time.Duration // when any player was last heard
	graceEnd  time.Duration
	decidedAt time.Duration // Never until then
	overAt    time.Duration // when the room left the match, or Never
	// version is the room's that the directory must have before anybody is told.
	version uint64

	closing
}

// player is a member's part in one match.
type player struct {
	relaywire.Member         // as it came into the match
	member           *Member // nil once its seat is gone
	// count and ballot are the newest of its process.
	count  uint32
	ballot result.Ballot
	// joining says that its process has yet to play. Those who have finished give it no state,
	// so once an end is claimed it cannot vote, and heardAt stands still.
	joining bool
	heardAt time.Duration
	// expired is the token of its seat, if that ran out on this node.
	expired tokenHash
	// done says that it has returned to the lobby.
	done bool
	// left says that it has given up its seat by its own choice.
	left bool
}

func (p *player) seat() base.Handle { return base.Handle(p.Seat) }

// newWitness returns one for the room's match, without players.
func (r *room) newWitness(now time.Duration, matchID, seed uint64) *witness {
	return &witness{
		room: r, matchID: matchID, seed: seed, settings: r.settings, started: r.table.cfg.Clock().Add(r.since - now),
		heardAt: now, decidedAt: Never, overAt: Never,
	}
}

// openWitness gives the room's match its witness.
func (r *room) openWitness(now time.Duration) {
	if len(r.witnesses) == relaywire.KeptMatches {
		r.witnesses[0].flush()
		r.witnesses = slices.Delete(r.witnesses, 0, 1)
	}
	w := r.newWitness(now, r.match.start.MatchID, r.match.start.Seed)
	for _, state := range r.match.lineup.Players {
		w.players = append(w.players, &player{Member: state, member: r.bySerial(state.Serial), heardAt: now})
	}
	for _, m := range r.players() {
		if w.playerOf(m) == nil { // a late player, in a record that has no witness
			w.players = append(w.players, &player{Member: m.state, member: m, heardAt: now})
		}
	}
	w.Witness = result.NewWitness(w.seats())
	r.witnesses = append(r.witnesses, w)
	r.match.witness = w
}

func (w *witness) seats() (seats base.Set) {
	for _, p := range w.players {
		seats = seats.With(p.seat())
	}
	return seats
}

func (w *witness) playerOf(m *Member) *player {
	if i := slices.IndexFunc(w.players, func(p *player) bool { return p.member == m }); i >= 0 {
		return w.players[i]
	}
	return nil
}

func (w *witness) claimed() bool { return w.Claimed() != base.NullFrame }

// seat adds a player who takes an open seat.
func (w *witness) seat(now time.Duration, m *Member) {
	for _, p := range w.players {
		p.Guests = p.Guests.Minus(m.state.Seats())
	}
	w.players = slices.DeleteFunc(w.players, func(p *player) bool { return p.Seat == m.state.Seat })
	if !w.settings.Arbiter {
		w.Replace(base.Handle(m.state.Seat))
	}
	w.players = append(w.players, &player{Member: m.state, member: m, heardAt: now, joining: true})
}

// restart notes that a member's seat has another process.
func (w *witness) restart(m *Member) {
	if p := w.playerOf(m); p != nil {
		p.count = 0
		p.joining = true
	}
}

// unseat notes that a member has lost its seat. A vote for an end stands.
func (w *witness) unseat(now time.Duration, m *Member, cause relaywire.Cause) {
	if p := w.playerOf(m); p != nil {
		p.left = cause == relaywire.CauseLeft
		p.member = nil
		if cause == relaywire.CauseSeatExpired {
			p.expired = m.token
			w.keepForExpired()
		}
		w.decide(now)
	}
}

// Cast takes a ballot, unless it is an old one, or the match's arbiter is its witness.
func (m *Member) Cast(now time.Duration, b *relaywire.Ballot) {
	r := m.room
	i := slices.IndexFunc(r.witnesses, func(w *witness) bool { return w.matchID == b.MatchID })
	if i < 0 {
		return
	}
	w := r.witnesses[i]
	p := w.playerOf(m)
	if p == nil || b.Count < p.count {
		return
	}
	p.count = b.Count
	if w.closed || w.settings.Arbiter {
		return
	}
	p.ballot = b.Ballot
	p.joining = b.Joining
	was := w.Vote(p.seat())
	w.Cast(p.seat(), b.Ballot)
	// A client repeats its newest ballot to a successor, so only one that may be its last is saved.
	if vote := w.Vote(p.seat()); vote.Stage != was.Stage || vote.Doubted != was.Doubted {
		r.changed()
	}
	w.decide(now)
}

// present returns the seats that may still vote.
func (w *witness) present(now time.Duration) (seats base.Set) {
	if now-w.heardAt > deafAfter {
		w.graceEnd = now + deafGrace
	}
	for _, p := range w.players {
		if p.member == nil {
			continue
		}
		heardAt := p.member.lastHeard()
		w.heardAt = max(w.heardAt, heardAt)
		late := p.joining && w.claimed()
		if !late {
			p.heardAt = max(p.heardAt, heardAt)
		}
		excused := now < w.graceEnd && !late
		if !p.done && (excused || now-p.heardAt < absentAfter) {
			seats = seats.With(p.seat())
		}
	}
	return seats
}

func (w *witness) notLeft() (seats base.Set) {
	for _, p := range w.players {
		if !p.left {
			seats = seats.With(p.seat())
		}
	}
	return seats
}

// decide counts the ballots, and returns who was present.
func (w *witness) decide(now time.Duration) base.Set {
	present := w.present(now)
	if w.room.table.cfg.InPlayer {
		w.SetUnproven(w.notLeft())
	}
	if !w.closed && !w.settings.Arbiter && w.Decide(present) {
		w.readmit()
		w.announce(now)
	}
	return present
}

// readmit makes members again of the dismissed seats at which a new session is playing already.
func (w *witness) readmit() {
	for _, p := range w.players {
		if p.count > 0 && p.ballot.Stage == result.Playing && w.Vote(p.seat()).Dismissed {
			w.Cast(p.seat(), p.ballot)
		}
	}
}

// announce has the directory, and then the members, told of a decision or a dismissal.
func (w *witness) announce(now time.Duration) {
	r := w.room
	if _, decided := w.Match(); decided {
		w.decidedAt = now
		if r.match != nil && r.match.witness == w {
			r.match.open = base.Set{}
		}
	}
	r.changed()
	w.version = r.version
	r.deliver()
}

// verdictFor returns what a member is to be told, or false if there is nothing yet.
func (w *witness) verdictFor(m *Member) (relaywire.Verdict, bool) {
	v := relaywire.Verdict{MatchID: w.matchID}
	if w.decidedAt != Never {
		v.Result, v.Decided = w.Match()
	}
	if p := w.playerOf(m); p != nil {
		v.Count = p.count
		v.Dismissed = w.Vote(p.seat()).Dismissed
	}
	return v, w.room.durable(w.version) && (v.Decided || v.Count > 0)
}

// deliverVerdicts sends those that have changed since the member's link was last told.
func (m *Member) deliverVerdicts() {
	for i, w := range m.room.witnesses {
		if v, ok := w.verdictFor(m); ok && !slices.Contains(m.verdicts[:], v) {
			m.verdicts[i] = v
			m.link.Send(relaywire.Encode(&v))
		}
	}
}

// awaitsResult reports whether a member was away at the end of the room's latest match.
func (m *Member) awaitsResult() bool {
	r := m.room
	if len(r.witnesses) == 0 {
		return false
	}
	w := r.witnesses[len(r.witnesses)-1]
	ended := w.decidedAt != Never || w.claimed() && !w.closed
	return ended && w.playerOf(m) != nil && m.lastHeard() <= w.decidedAt
}

// waitsForNextMatch reports whether a player who is in touch is done with the last match.
func (r *room) waitsForNextMatch() bool {
	return slices.ContainsFunc(r.players(), func(m *Member) bool { return m.link != nil && (r.match == nil || !m.state.Ready) })
}
