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

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// record is all that another node needs to carry a room on. Nodes of two
// releases share a directory during a deploy, so fields may only be added.
type record struct {
	State         []byte         `json:"state"` // a RoomState message
	GameVersion   string         `json:"game"`
	Seats         []seatRecord   `json:"seats"` // in the order of the state's members
	Arrivals      uint32         `json:"arrivals"`
	LastSpectator relaywire.Seat `json:"lastSpectator"`
	Age           time.Duration  `json:"age"` // of the lobby, or of the match

	Lineup []byte            `json:"lineup,omitempty"` // a Lineup message
	Open   relaywire.SeatSet `json:"open,omitempty"`
	Bans   []origin          `json:"bans,omitempty"`
	Said   uint32            `json:"said,omitempty"`
	Chat   [][]byte          `json:"chat,omitempty"` // the last few Said messages

	Audience     []seatRecord   `json:"audience,omitempty"` // not among the state's members
	LastAudience relaywire.Seat `json:"lastAudience,omitempty"`
	Takeovers    uint32         `json:"takeovers,omitempty"` // of the match: its arbiter's epoch
}

type seatRecord struct {
	TokenHash string `json:"tokenHash"`
	Process   uint64 `json:"process"`
	Attempt   uint32 `json:"attempt"`

	Guests     relaywire.SeatSet `json:"guests,omitempty"`
	Data       []byte            `json:"data,omitempty"` // not a string, in which a Proof could be planted
	Modern     bool              `json:"modern,omitempty"`
	Short      bool              `json:"short,omitempty"`
	Origin     origin            `json:"origin,omitempty"`
	Said       uint32            `json:"said,omitempty"`
	FirstHeard uint32            `json:"firstHeard,omitempty"`

	Arbitrable bool   `json:"arbitrable,omitempty"`
	Member     []byte `json:"member,omitempty"` // a MemberState message, in the audience
}

// Proof returns the text that a room's record holds if the token has a seat in it.
func Proof(token relaywire.Token) string {
	hash := sha256.Sum256(token[:])
	return hex.EncodeToString(hash[:])
}

func (r *room) encode() string {
	rec := record{
		State: relaywire.Encode(r.state(0, r.named())), GameVersion: r.gameVersion,
		Arrivals: r.arrivals, LastSpectator: r.lastSpectator, Age: r.table.sweptAt - r.since,
		Bans: r.bans, Said: r.chat.count, Chat: r.chat.last(savedTexts), LastAudience: r.lastAudience,
	}
	if r.match != nil {
		rec.Lineup, rec.Open, rec.Takeovers = relaywire.Encode(&r.match.lineup), r.match.open, r.match.takeovers
	}
	for _, m := range r.named() {
		rec.Seats = append(rec.Seats, seatRecord{
			TokenHash: hex.EncodeToString(m.token[:]), Process: m.process, Attempt: m.attempt,
			Guests: m.state.Guests, Data: []byte(m.state.Data), Modern: m.modern, Short: m.short, Origin: m.origin,
			Said: m.said, FirstHeard: m.firstHeard, Arbitrable: m.arbitrable,
		})
	}
	for _, m := range r.audience() {
		rec.Audience = append(rec.Audience, seatRecord{
			TokenHash: hex.EncodeToString(m.token[:]), Process: m.process, Attempt: m.attempt, FirstHeard: m.firstHeard,
			Member: relaywire.Encode(&relaywire.MemberState{Member: m.state}),
		})
	}
	text, _ := json.Marshal(rec) // every field has an encoding
	return string(text)
}

func decode(text string) (rec record, state *relaywire.RoomState, err error) {
	if err = json.Unmarshal([]byte(text), &rec); err != nil {
		return rec, nil, err
	}
	message, err := relaywire.Decode(rec.State)
	if err != nil {
		return rec, nil, err
	}
	state, ok := message.(*relaywire.RoomState)
	if !ok || len(state.Members) != len(rec.Seats) || len(state.Members) == 0 || state.Members[0].Seat.IsSpectator() || !state.Settings.Valid() {
		return rec, nil, errors.New("it is no room with players")
	}
	if err := rec.seatAudience(state); err != nil {
		return rec, nil, err
	}
	for i, m := range state.Members {
		if i > 0 && m.Seat.Compare(state.Members[i-1].Seat) <= 0 || m.Seat >= relaywire.MeshSeats && !state.Settings.Arbiter {
			return rec, nil, fmt.Errorf("seat %d is out of place", m.Seat)
		}
	}
	return rec, state, rec.completeMembers(state)
}

// seatAudience puts the audience after the state's members, and the record's seats.
func (rec *record) seatAudience(state *relaywire.RoomState) error {
	if len(rec.Audience) > relaywire.MaxSpectators {
		return errors.New("its audience is too large")
	}
	for _, seat := range rec.Audience {
		decoded, ok := decodeAs[*relaywire.MemberState](seat.Member)
		if !ok || !decoded.Member.Seat.InAudience() {
			return errors.New("its audience is damaged")
		}
		seat.Data, seat.Modern, seat.Arbitrable = []byte(decoded.Member.Data), true, true
		state.Members, rec.Seats = append(state.Members, decoded.Member), append(rec.Seats, seat)
	}
	return nil
}

// completeMembers gives the state's members what its message leaves out.
func (rec record) completeMembers(state *relaywire.RoomState) error {
	free := relaywire.FirstSeats(state.Settings.Players)
	for i, seat := range rec.Seats {
		m := &state.Members[i]
		m.Guests, m.Data = seat.Guests, string(seat.Data)
		if m.Seats()&^free != 0 || len(m.Data) > relaywire.MaxMemberData || !relaywire.IsText(m.Data) {
			return fmt.Errorf("the guests or the data of seat %d are damaged", m.Seat)
		}
		free &^= m.Seats()
	}
	if !slices.ContainsFunc(state.Members, func(m relaywire.Member) bool { return m.Seat == state.Host }) || state.Host.IsSpectator() {
		return errors.New("its host is no player")
	}
	return nil
}

func decodeAs[M relaywire.Message](encoded []byte) (message M, ok bool) {
	decoded, err := relaywire.Decode(encoded)
	message, ok = decoded.(M)
	return message, ok && err == nil
}

// restoreLobby takes over the match, the bans and the chat, once the members are there.
func (r *room) restoreLobby(now time.Duration, rec record, state *relaywire.RoomState) error {
	if len(rec.Bans) > maxBans || len(rec.Chat) > min(keptTexts, int(rec.Said&math.MaxInt32)) {
		return errors.New("it has too many bans or texts")
	}
	r.round, r.bans, r.chat.count = state.Round, rec.Bans, rec.Said
	for _, encoded := range rec.Chat {
		if _, ok := decodeAs[*relaywire.Said](encoded); !ok {
			return errors.New("its chat is damaged")
		}
		r.chat.texts = append(r.chat.texts, text{now, encoded})
	}
	if !state.Started {
		return nil
	}
	r.match = &match{start: state.Start, lineup: relaywire.Lineup{Players: r.playerStates()}}
	if rec.Lineup == nil { // from a node without FeatureLobby
		return nil
	}
	lineup, ok := decodeAs[*relaywire.Lineup](rec.Lineup)
	if !ok {
		return errors.New("its lineup is damaged")
	}
	r.match.lineup, r.match.open = *lineup, rec.Open&r.emptySeats()
	return nil
}

// Restore opens a room from another node's record, with every seat held. The
// table must not have the code.
func (t *Table) Restore(now time.Duration, code relaywire.CodeKey, epoch directory.Epoch, text string) error {
	rec, state, err := decode(text)
	if err != nil {
		return err
	}
	if relaywire.KeyOf(state.Code) != code {
		return errors.New("it is another room's")
	}
	r := &room{
		table: t, code: state.Code, settings: state.Settings, gameVersion: rec.GameVersion, host: state.Host,
		arrivals: rec.Arrivals, lastSpectator: rec.LastSpectator, lastAudience: rec.LastAudience,
		since: now - min(max(rec.Age, 0), max(t.cfg.LobbyTimeout, t.cfg.MatchTimeout)),
		quota: &Quota{Most: math.MaxInt}, ledger: ledger{epoch: epoch, queuedAt: now},
	}
	seen := map[tokenHash]bool{}
	for i, seat := range rec.Seats {
		m := &Member{
			room: r, state: state.Members[i], process: seat.Process, attempt: seat.Attempt, lostAt: now,
			modern: seat.Modern, arbitrable: seat.Arbitrable, short: seat.Short, origin: seat.Origin, said: seat.Said, firstHeard: seat.FirstHeard,
		}
		hash, err := hex.DecodeString(seat.TokenHash)
		if copy(m.token[:], hash); err != nil || len(hash) != len(m.token) || seen[m.token] || t.seats[m.token] != nil {
			return fmt.Errorf("the token of seat %d is damaged or in use", m.state.Seat)
		}
		seen[m.token], m.state.Connected, r.members = true, false, append(r.members, m)
	}
	if err := r.restoreLobby(now, rec, state); err != nil {
		return err
	}
	if r.match != nil && r.settings.Arbiter {
		r.match.takeovers = rec.Takeovers + 1
		if err := r.openArbiter(now); err != nil {
			return err
		}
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
