package room

import (
	"strconv"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/star/server"
	"github.com/rollback/rollback/socket"
)

// timeZero is the table's time zero, as an arbiter is told it.
var timeZero = time.Unix(1<<30, 0)

// arbiter is a match's arbiter, and the members whom it serves.
type arbiter struct {
	*server.Server
	room          *room
	witness       *witness
	schedule      *schedule
	members       map[socket.Addr]*Member
	dueAt         time.Duration
	closeAt       time.Duration // Never until it lingers
	quorumVersion uint64        // the room's that has the newest quorum
	index         int           // in the schedule
}

// openArbiter gives the room's match its arbiter, if the settings ask for one, in place of the last.
func (r *room) openArbiter(now time.Duration) error {
	r.retireArbiter()
	if !r.settings.Arbiter {
		return nil
	}
	t, m := r.table, r.match
	w := m.witness
	a := &arbiter{room: r, witness: w, schedule: &t.arbiters, members: map[socket.Addr]*Member{}, closeAt: Never}
	for _, member := range r.members {
		a.seat(member)
	}
	var decided *result.Result
	if match, ok := w.Match(); ok {
		decided = &match
	}
	machine, err := server.New(server.Config{
		Players: int(r.settings.Players), Spectators: int(r.settings.Spectators), MatchID: m.start.MatchID,
		SnapshotRate: t.cfg.SeatRate.Count / 8 * 7, // the rest is for the log
		Secret:       t.cfg.Random.Key(), Key: t.cfg.LogKey(m.start.MatchID),
		Epoch: m.takeovers, Successor: m.takeovers > 0, Open: r.emptySeats(),
		Pauses: r.settings.Pauses, Host: base.Handle(r.host), Vouch: a.vouch, Send: a.send,
		Result: decided, Keep: a.keep, KeepLog: t.cfg.Summarize != nil, Quorum: m.quorum, KeepQuorum: a.keepQuorum,
	}, timeZero.Add(now))
	if err != nil {
		return err
	}
	a.Server, r.arbiter = machine, a
	a.schedule.add(a)
	if decided == nil && !w.closed { // a predecessor's votes may be for frames that this one decides otherwise
		w.arbiter = a
		w.Witness = a.Witness()
	}
	return nil
}

// keep reports whether the arbiter may tell its result.
func (a *arbiter) keep(result.Result) bool {
	w := a.witness
	if w.decidedAt == Never && !w.closed {
		w.announce(a.room.table.sweptAt)
	}
	return w.decidedAt != Never && a.room.durable(w.version)
}

// keepQuorum reports whether the arbiter's successor would be given these seats.
func (a *arbiter) keepQuorum(seats base.Set) bool {
	r := a.room
	if m := r.match; m != nil && m.witness == a.witness && m.quorum != seats {
		m.quorum = seats
		r.changed()
		a.quorumVersion = r.version
	}
	return r.durable(a.quorumVersion)
}

func (w *witness) copyLog() Log {
	if w.arbiter == nil || w.room.table.cfg.Summarize == nil {
		return Log{}
	}
	return Log{w.arbiter.Replay(), w.arbiter.Stats().Bytes}
}

// leaveArbiter keeps the ballots as they stand.
func (w *witness) leaveArbiter() {
	w.Witness = w.Clone()
	w.arbiter = nil
}

// retireArbiter closes the arbiter, and the match with it.
func (r *room) retireArbiter() {
	if r.arbiter != nil {
		r.arbiter.witness.close()
		r.closeArbiter()
	}
}

func (r *room) closeArbiter() {
	if r.arbiter != nil {
		r.arbiter.schedule.remove(r.arbiter)
		r.arbiter = nil
	}
}

// seat gives a member an address that no other member of the room has had.
func (a *arbiter) seat(m *Member) {
	m.addr = socket.Addr(strconv.FormatUint(uint64(m.state.Serial), 10))
	m.handles = m.state.Seats()
	a.members[m.addr] = m
}

// unseat is for a member whom the room has lost for good.
func (a *arbiter) unseat(now time.Duration, m *Member, cause relaywire.Cause) {
	why := base.Left
	switch cause {
	case relaywire.CauseKicked:
		why = base.Kicked
	case relaywire.CauseSeatExpired:
		why = base.TimedOut
	}
	a.Remove(m.addr, why, timeZero.Add(now))
	delete(a.members, m.addr)
	a.schedule.update(a)
}

func (a *arbiter) setHost(host relaywire.Seat) { a.SetHost(base.Handle(host)) }

func (a *arbiter) vouch(from socket.Addr) (base.Set, bool) {
	m := a.members[from]
	if m == nil {
		return base.Set{}, false
	}
	return m.handles, true
}

func (a *arbiter) send(to socket.Addr, packet []byte) {
	if m := a.members[to]; m != nil && m.link != nil {
		m.link.SendArbitrated(packet)
	}
}

// Arbitrate gives the arbiter a gameplay packet, and reports whether the room has one
// that may speak. A successor may not until the directory has its epoch, or the next
// could take the same.
func (m *Member) Arbitrate(now time.Duration, packet []byte) bool {
	a := m.room.arbiter
	if _, start := m.Unsaved(); a == nil || start {
		return false
	}
	a.Handle(m.addr, packet, timeZero.Add(now))
	a.schedule.update(a)
	return true
}

// SpendOut is Spend for the bytes that the arbiter sends to the seat.
func (m *Member) SpendOut(now time.Duration, bytes int) bool {
	return m.served.Take(now, m.room.table.cfg.SeatRate, bytes)
}

// refusesArbiter is for a room that would have the settings s, and has no arbiter yet.
func (t *Table) refusesArbiter(s relaywire.Settings) *relaywire.Error {
	if s.Arbiter && t.arbitrated >= t.cfg.MaxArbitrated {
		return relaywire.Refuse(relaywire.CauseRelayFull, "it has no space for another room with an arbiter")
	}
	return nil
}

// countArbitrated adds n to the table's rooms with an arbiter, if the room is one.
func (r *room) countArbitrated(n int) {
	if r.settings.Arbiter {
		r.table.arbitrated += n
	}
}
