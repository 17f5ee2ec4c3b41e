package room

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

const recordFormat = 2

// record is all that another node needs to carry a room on. It outlives a release,
// so it holds no bytes of the protocol.
type record struct {
	Format        int                  `json:"format"`
	Code          string               `json:"code"`
	GameVersion   string               `json:"game"`
	Settings      relaywire.Settings   `json:"settings"`
	Round         relaywire.Round      `json:"round"`
	Age           time.Duration        `json:"age"` // of the lobby, or of the match
	Host          relaywire.Seat       `json:"host"`
	Members       []memberRecord       `json:"members"` // by seat
	Arrivals      uint32               `json:"arrivals"`
	LastSpectator relaywire.Seat       `json:"lastSpectator,omitempty"`
	LastAudience  relaywire.Seat       `json:"lastAudience,omitempty"`
	Match         *matchRecord         `json:"match,omitempty"`
	Bans          []addressHash        `json:"bans,omitempty"`
	Said          relaywire.TextNumber `json:"said,omitempty"`
	// Chat is the texts that a member may lack, and ChatAfter the number of the one before them.
	Chat      []*relaywire.Said    `json:"chat,omitempty"`
	ChatAfter relaywire.TextNumber `json:"chatAfter,omitempty"`
	Witnesses []witnessRecord      `json:"witnesses,omitempty"` // oldest first
}

type memberRecord struct {
	relaywire.Member
	clientRecord
}

// clientRecord is what only the relay knows of a member. Format 1 lacks the last three.
type clientRecord struct {
	TokenHash  string               `json:"tokenHash"`
	Process    uint64               `json:"process"`
	Attempt    uint32               `json:"attempt"`
	Short      bool                 `json:"short,omitempty"`
	Address    addressHash          `json:"origin,omitempty"`
	Said       uint32               `json:"said,omitempty"`
	FirstHeard relaywire.TextNumber `json:"firstHeard,omitempty"`
	Acked      relaywire.TextNumber `json:"acked,omitempty"`
	Queued     bool                 `json:"queued,omitempty"`
	Requeued   bool                 `json:"requeued,omitempty"`
}

type matchRecord struct {
	relaywire.Start
	Lineup []relaywire.Member `json:"lineup"`
	// Empty is the seats that were so at the start, and Open those of them that still are.
	Empty     base.Set `json:"empty,omitzero"`
	Open      base.Set `json:"open,omitzero"`
	Takeovers uint32   `json:"takeovers,omitempty"` // its arbiter's epoch
	Quorum    base.Set `json:"quorum,omitzero"`
}

// Proof returns the text that a room's record holds if the token has a seat in it.
// Its quotes keep a member from planting it in a name or a message.
func Proof(token relaywire.Token) string {
	return fmt.Sprintf(`"tokenHash":"%x"`, sha256.Sum256(token[:]))
}

func (r *room) encode() string {
	rec := record{
		Format: recordFormat, Code: r.code, GameVersion: r.gameVersion, Settings: r.settings, Round: r.round,
		Age: r.table.sweptAt - r.since, Host: r.host, Arrivals: r.arrivals, LastSpectator: r.lastSpectator, LastAudience: r.lastAudience,
		Bans: r.bans, Said: r.chat.last,
	}
	rec.Chat, rec.ChatAfter = r.unacknowledged()
	for _, w := range r.witnesses {
		rec.Witnesses = append(rec.Witnesses, w.record())
	}
	if m := r.match; m != nil {
		rec.Match = &matchRecord{Start: m.start, Lineup: m.lineup.Players, Empty: m.lineup.OpenSeats(), Open: m.open, Takeovers: m.takeovers, Quorum: m.quorum}
	}
	for _, m := range r.members {
		rec.Members = append(rec.Members, memberRecord{m.state, clientRecord{
			TokenHash: hex.EncodeToString(m.token[:]), Process: m.process, Attempt: m.attempt,
			Short: m.short, Address: m.address, Said: m.said, FirstHeard: m.firstHeard, Acked: m.acked,
			Queued: m.queued, Requeued: m.requeued,
		}})
	}
	text, _ := json.Marshal(rec) // every field has an encoding
	return string(text)
}

func decode(text []byte) (rec record, err error) {
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(text, &header); err != nil {
		return rec, err
	}
	switch header.Format {
	case 0: // the first had no number
		rec, err = decodeFormat1(text)
	case recordFormat:
		err = json.Unmarshal(text, &rec)
	default:
		err = fmt.Errorf("it has format %d, and this release reads up to %d", header.Format, recordFormat)
	}
	if err != nil {
		return rec, err
	}
	return rec, errors.Join(rec.checkSeats(), rec.checkMessages())
}

func (rec *record) checkSeats() error {
	if !rec.Settings.Valid() || len(rec.Members) > relaywire.MaxPlayers+relaywire.MaxSpectators {
		return errors.New("its size is out of range")
	}
	free := base.SetBelow(int(rec.Settings.Players))
	for i, m := range rec.Members {
		inOrder := i == 0 || m.Seat > rec.Members[i-1].Seat
		if !inOrder || !m.Seat.InMesh() && !rec.Settings.Arbiter || !m.Seats().Minus(free).Empty() {
			return fmt.Errorf("seat %d is out of place", m.Seat)
		}
		free = free.Minus(m.Seats())
	}
	if rec.Match != nil && slices.ContainsFunc(rec.Match.Lineup, func(m relaywire.Member) bool { return m.Seat.IsSpectator() }) {
		return errors.New("a spectator is in its lineup")
	}
	if rec.Host.IsSpectator() || !slices.ContainsFunc(rec.Members, func(m memberRecord) bool { return m.Seat == rec.Host }) {
		return errors.New("its host is no player")
	}
	return nil
}

// checkMessages holds what clients will be told to the protocol's bounds.
func (rec *record) checkMessages() error {
	if len(rec.Bans) > maxBans || len(rec.Witnesses) > relaywire.KeptMatches || !rec.chatInOrder() {
		return errors.New("its bans, its matches or its chat are damaged")
	}
	messages := []relaywire.Message{&relaywire.RoomState{Code: rec.Code, Settings: rec.Settings}}
	if m := rec.Match; m != nil {
		messages = append(messages, &m.Start, &relaywire.Lineup{Players: m.Lineup})
	}
	for _, m := range rec.Members {
		messages = append(messages, &relaywire.MemberState{Member: m.Member})
	}
	for _, said := range rec.Chat {
		messages = append(messages, said)
	}
	for _, w := range rec.Witnesses {
		more, err := w.messages()
		if err != nil {
			return err
		}
		messages = append(messages, more...)
	}
	for _, message := range messages {
		if _, err := relaywire.Decode(relaywire.Encode(message)); err != nil {
			return err
		}
	}
	return nil
}

func (rec *record) chatInOrder() bool {
	last := rec.ChatAfter
	for _, said := range rec.Chat {
		if said == nil || said.Number <= last {
			return false
		}
		last = said.Number
	}
	return rec.Said < math.MaxInt64 && (len(rec.Chat) == 0 || last == rec.Said)
}

// Restore opens a room from another node's record, with every seat held. The
// table must not have the code.
func (t *Table) Restore(now time.Duration, code relaywire.CodeKey, epoch directory.Epoch, text string) error {
	rec, err := decode([]byte(text))
	if err != nil {
		return err
	}
	if relaywire.KeyOf(rec.Code) != code {
		return errors.New("it is another room's")
	}
	r := &room{
		table: t, code: rec.Code, settings: rec.Settings, gameVersion: rec.GameVersion, host: rec.Host, round: rec.Round,
		arrivals: rec.Arrivals, arrivedAt: now, playedAt: now, lastSpectator: rec.LastSpectator, lastAudience: rec.LastAudience,
		since: now - min(max(rec.Age, 0), max(t.cfg.LobbyTimeout, t.cfg.MatchTimeout)),
		bans:  rec.Bans, chat: chat{last: rec.ChatAfter, restored: rec.Said, first: max(relaywire.TextNumber(epoch)<<epochShift, rec.Said+1)},
		quota: &Quota{Most: math.MaxInt}, saves: saves{epoch: epoch, queuedAt: now},
	}
	for _, said := range rec.Chat {
		r.chat.add(now, said)
	}
	r.chat.last = rec.Said
	if err := r.restoreMembers(now, rec.Members); err != nil {
		return err
	}
	for _, w := range rec.Witnesses {
		r.witnesses = append(r.witnesses, r.restoreWitness(now, w))
	}
	if err := r.restoreMatch(now, rec.Match); err != nil {
		return err
	}
	for _, m := range r.members {
		t.seats[m.token] = m
	}
	t.open(r)
	r.changed()
	if r.arbiter != nil {
		r.startVersion = r.version
	}
	t.cfg.Logger.Debug("room taken over", "room", r.number)
	return nil
}

func (r *room) restoreMembers(now time.Duration, records []memberRecord) error {
	seen := map[tokenHash]bool{}
	for _, rec := range records {
		m := &Member{
			room: r, state: rec.Member, process: rec.Process, attempt: rec.Attempt, lostAt: now, heardAt: now,
			queuing: queuing{queued: rec.Queued, requeued: rec.Requeued},
			short:   rec.Short, address: rec.Address, reader: reader{said: rec.Said, firstHeard: rec.FirstHeard, acked: max(rec.Acked, rec.FirstHeard)},
		}
		m.state.Connected = false
		hash, err := hex.DecodeString(rec.TokenHash)
		copy(m.token[:], hash)
		if err != nil || len(hash) != len(m.token) || seen[m.token] || r.table.seats[m.token] != nil {
			return fmt.Errorf("the token of seat %d is damaged or in use", m.state.Seat)
		}
		seen[m.token] = true
		r.members = append(r.members, m)
	}
	return nil
}

func (r *room) restoreMatch(now time.Duration, rec *matchRecord) error {
	if rec == nil {
		return nil
	}
	open := r.invite(rec.MatchID, rec.Empty)
	r.match = &match{start: rec.Start, lineup: relaywire.Lineup{Players: rec.Lineup, Open: open}, open: rec.Open.Intersect(r.emptySeats())}
	if n := len(r.witnesses); n > 0 && r.witnesses[n-1].matchID == rec.MatchID {
		r.match.witness = r.witnesses[n-1]
		r.match.witness.overAt = Never
	} else { // format 1 has none
		r.openWitness(now)
		r.match.witness.graceEnd = now + deafGrace
	}
	if r.settings.Arbiter {
		r.match.takeovers = rec.Takeovers + 1
		r.match.quorum = rec.Quorum
	}
	return r.openArbiter(now)
}
