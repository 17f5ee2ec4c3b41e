// Package room is the relay's room logic: who sits where, and who is told what.
//
// A Table is a state machine for one goroutine at a time. It knows nothing of
// addresses or datagrams. Times are durations since any epoch.
package room

import (
	"container/list"
	"crypto/sha256"
	"log/slog"
	"time"

	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

// Link reaches a member's client. Its methods must not call the Table.
type Link interface {
	// Send queues an encoded message, and does not keep it.
	Send(message []byte)
	// SendArbitrated sends a gameplay packet of the arbiter's, and does not keep it.
	SendArbitrated(packet []byte)
	// Dismiss says that the link has no seat any more, and why.
	Dismiss(why *relaywire.Error)
	// Redirect says that the link's seat is at another node now.
	Redirect(to relaywire.Address)
	// Requeue says that the link has no seat any more, and is to ask for a quick match again.
	Requeue(at relaywire.Address)
	// Wake says that the directory has saved a change of the link's room.
	Wake()
	// Backlog returns the bytes that the client has yet to acknowledge.
	Backlog() int
	// HeardAt returns when the client was last heard.
	HeardAt() time.Duration
	// Address names the client's address, as limits and bans count it.
	Address() string
}

// Config bounds a Table. Every field but the last must be set.
type Config struct {
	MaxRooms, MaxSeats         int
	MaxArbitrated              int            // rooms with Settings.Arbiter
	ArbiterBytes               int            // of all arbiters together
	SeatRate                   ratelimit.Rate // of bytes in a second
	LobbyTimeout, MatchTimeout time.Duration
	Random                     secure.Random
	Logger                     *slog.Logger
	// Invite returns the session's token for a seat that a match has left open, and its
	// public key. Every node of a fleet must give the same, and nobody else be able to.
	Invite func(matchID uint64, seat relaywire.Seat) (token, key [32]byte)
	// LogKey returns the key with which a match's arbiters tag its log, under the same rule.
	LogKey func(matchID uint64) [32]byte
	// Clock dates the summaries, and times nothing.
	Clock func() time.Time
	// Summarize takes each match's summary. It must neither wait nor call the Table.
	Summarize func(Summary)
	// InPlayer says that the relay runs inside a player, so that its witnesses take no silence for a forfeit.
	InPlayer bool
}

// Quota counts the open rooms of one creator.
type Quota struct{ Rooms, Most int }

// tokenHash is all that the relay keeps of a token.
type tokenHash [sha256.Size]byte

// Table holds a relay's rooms.
type Table struct {
	cfg     Config
	rooms   map[relaywire.CodeKey]*room
	order   list.List // of *room, so that a sweep does not depend on map order
	seats   map[tokenHash]*Member
	passes  map[tokenHash]pass
	missed  missedResults
	opened  uint64
	indexes map[directory.Index][]*room // the listed rooms, by their codes' keys

	region       relaywire.Region
	otherRegions []relaywire.Region
	moving       []*room // lobbies that are to start in one of those

	arbitrated int // rooms with Settings.Arbiter
	arbiters   schedule

	sweptAt time.Duration
	queue   []*room // whose records are due
	closing map[relaywire.CodeKey]bool
	// unsummarized have closed, and their summaries wait for the directory.
	unsummarized []*room

	// Reclaims counts the seats that were taken back with a token.
	Reclaims uint64
}

// NewTable returns a table without rooms.
func NewTable(cfg Config) *Table {
	return &Table{
		cfg: cfg, rooms: map[relaywire.CodeKey]*room{}, seats: map[tokenHash]*Member{}, passes: map[tokenHash]pass{},
		indexes: map[directory.Index][]*room{}, closing: map[relaywire.CodeKey]bool{},
		missed: missedResults{byToken: map[tokenHash]result.Result{}},
	}
}

// Size returns the number of rooms, and of seats that are taken or held.
func (t *Table) Size() (rooms, seats int) { return len(t.rooms), len(t.seats) }

// Space returns how many more rooms of two there is space for.
func (t *Table) Space() int {
	return max(min(t.cfg.MaxRooms-len(t.rooms), (t.cfg.MaxSeats-len(t.seats)+1)/2), 0)
}

// NoSeat is the refusal of a token that a room does not know.
func NoSeat(code string) *relaywire.Error {
	return relaywire.Refuse(relaywire.CauseSeatExpired, "room %s holds no seat for this token: it expired, was given up, or was kicked", code)
}

// Knows reports whether a token has a seat.
func (t *Table) Knows(token relaywire.Token) bool { return t.seats[sha256.Sum256(token[:])] != nil }

// Enter seats a link, or says why not. A new room counts against quota.
func (t *Table) Enter(now time.Duration, link Link, e *relaywire.Enter, quota *Quota) (*Member, *relaywire.Error) {
	if m := t.seats[sha256.Sum256(e.Token[:])]; m != nil {
		return t.reclaim(now, m, link, e)
	}
	if refusal := t.Missed(e); refusal != nil {
		return nil, refusal
	}
	r, refusal := t.roomFor(now, link.Address(), e, quota)
	if refusal == nil {
		refusal = r.refuses(link.Address(), e)
	}
	if refusal != nil {
		return nil, refusal
	}
	m := r.add(now, link, e)
	m.token = sha256.Sum256(e.Token[:])
	t.seats[m.token] = m
	delete(t.passes, m.token)
	return m, nil
}

func (t *Table) roomFor(now time.Duration, from string, e *relaywire.Enter, quota *Quota) (*room, *relaywire.Error) {
	code, refusal := parseCode(e)
	if refusal != nil {
		return nil, refusal
	}
	if !opens(e) {
		return t.find(code, e)
	}
	if r := t.bestFit(from, e); r != nil {
		return r, nil
	}
	return t.create(now, code, from, e, quota)
}

func opens(e *relaywire.Enter) bool {
	return e.Intent == relaywire.IntentCreate || e.Intent == relaywire.IntentQuick
}

func parseCode(e *relaywire.Enter) (string, *relaywire.Error) {
	if opens(e) && e.Code == "" {
		return "", nil
	}
	code, err := relaywire.ParseCode(e.Code)
	if err != nil {
		return "", relaywire.Refuse(relaywire.CauseBadRequest, "%v", err)
	}
	return code, nil
}

func checkSettings(s relaywire.Settings) *relaywire.Error {
	if !s.Valid() {
		players, spectators := s.Bounds()
		return relaywire.Refuse(relaywire.CauseBadRequest, "%d players and %d spectators; a room takes 1 to %d and 0 to %d",
			s.Players, s.Spectators, players, spectators)
	}
	return nil
}

// create returns only a room that will seat its creator, since an empty one would never close.
func (t *Table) create(now time.Duration, code string, from string, e *relaywire.Enter, quota *Quota) (*room, *relaywire.Error) {
	switch refusal := checkSettings(e.Settings); {
	case refusal != nil:
		return nil, refusal
	case len(t.rooms) >= t.cfg.MaxRooms || len(t.seats) >= t.cfg.MaxSeats:
		return nil, relaywire.Refuse(relaywire.CauseRelayFull, "it has no space for another room")
	case t.refusesArbiter(e.Settings) != nil:
		return nil, t.refusesArbiter(e.Settings)
	case quota.Rooms >= quota.Most:
		return nil, relaywire.Refuse(relaywire.CauseRateLimited, "this address has %d rooms open", quota.Rooms)
	}
	for tries := 0; code == "" && tries < 8; tries++ {
		if c := relaywire.NewCode(t.cfg.Random); t.rooms[relaywire.KeyOf(c)] == nil {
			code = c
		}
	}
	key := relaywire.KeyOf(code)
	if code == "" || t.rooms[key] != nil {
		return nil, relaywire.Refuse(relaywire.CauseCodeTaken, "%s", code)
	}
	r := &room{
		table: t, code: code, settings: e.Settings, gameVersion: e.GameVersion,
		quota: quota, since: now,
	}
	r.settings.Public = r.settings.Public || e.Intent == relaywire.IntentQuick
	if refusal := r.refuses(from, e); refusal != nil {
		return nil, refusal
	}
	t.open(r)
	// The code lets its reader in, so the log has a number instead.
	t.cfg.Logger.Debug("room opened", "room", r.number, "players", e.Settings.Players, "game", e.GameVersion)
	return r, nil
}

func (t *Table) open(r *room) {
	t.opened++
	r.quota.Rooms++
	r.countArbitrated(1)
	r.number, r.place = t.opened, t.order.PushBack(r)
	t.rooms[relaywire.KeyOf(r.code)] = r
}

func (t *Table) find(code string, e *relaywire.Enter) (*room, *relaywire.Error) {
	r := t.rooms[relaywire.KeyOf(code)]
	switch {
	case e.Intent < relaywire.IntentJoin || e.Intent > relaywire.IntentResume:
		return nil, relaywire.Refuse(relaywire.CauseBadRequest, "intent %d", e.Intent)
	case r == nil:
		return nil, relaywire.Refuse(relaywire.CauseNoSuchRoom, "%s", code)
	case e.Intent.Reclaims():
		return nil, NoSeat(code)
	case e.GameVersion != r.gameVersion:
		return nil, r.otherVersion(e)
	case len(t.seats) >= t.cfg.MaxSeats:
		return nil, relaywire.Refuse(relaywire.CauseRelayFull, "it has no space for another player")
	}
	return r, nil
}

// reclaim moves a seat to a new link of its token's holder.
func (t *Table) reclaim(now time.Duration, m *Member, link Link, e *relaywire.Enter) (*Member, *relaywire.Error) {
	replaced := relaywire.Refuse(relaywire.CauseReplaced, "its ticket was used elsewhere")
	switch same := e.Process == m.process; {
	case e.GameVersion != m.room.gameVersion:
		return nil, m.room.otherVersion(e)
	case same && e.Attempt <= m.attempt: // from a link that the client has since given up
		return nil, replaced
	case !same && e.Intent != relaywire.IntentRejoin: // from a process that has been superseded
		return nil, replaced
	}
	if m.link != nil {
		m.link.Dismiss(replaced)
	}
	t.Reclaims++
	if e.Process != m.process {
		m.queued = false
		m.said = 0
		m.firstHeard = m.acked
		for _, w := range m.room.witnesses {
			w.restart(m)
		}
	}
	m.process, m.attempt = e.Process, e.Attempt
	m.room.chat.resume(&m.reader, e.Heard)
	m.room.attach(m, link)
	if e.Heard == m.room.chat.lost && e.Heard > m.room.chat.restored { // the others may lack that text
		m.room.deliver()
	}
	m.room.proceed(now)
	return m, nil
}

// Sweep frees the seats and closes the rooms whose time is up.
func (t *Table) Sweep(now time.Duration) {
	t.sweptAt = now
	t.weighArbiters(now)
	for place := t.order.Front(); place != nil; {
		r := place.Value.(*room)
		place = place.Next() // before r can remove itself
		r.sweep(now)
	}
}
