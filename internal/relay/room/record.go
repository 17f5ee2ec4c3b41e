package room

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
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
}

type seatRecord struct {
	TokenHash string `json:"tokenHash"`
	Process   uint64 `json:"process"`
	Attempt   uint32 `json:"attempt"`
}

// Proof returns the text that a room's record holds if the token has a seat in it.
func Proof(token relaywire.Token) string {
	hash := sha256.Sum256(token[:])
	return hex.EncodeToString(hash[:])
}

func (r *room) encode() string {
	rec := record{
		State: relaywire.Encode(r.state(0)), GameVersion: r.gameVersion,
		Arrivals: r.arrivals, LastSpectator: r.lastSpectator, Age: r.table.sweptAt - r.since,
	}
	for _, m := range r.members {
		rec.Seats = append(rec.Seats, seatRecord{hex.EncodeToString(m.token[:]), m.process, m.attempt})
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
	if !ok || len(state.Members) != len(rec.Seats) || len(state.Members) == 0 || state.Members[0].Seat.IsSpectator() ||
		state.Settings.Players > relaywire.MaxPlayers || state.Settings.Spectators > relaywire.MaxSpectators {
		return rec, nil, errors.New("it is no room with players")
	}
	for i, m := range state.Members {
		if i > 0 && m.Seat <= state.Members[i-1].Seat || !m.Seat.IsSpectator() && uint8(m.Seat) >= state.Settings.Players {
			return rec, nil, fmt.Errorf("seat %d is out of place", m.Seat)
		}
	}
	return rec, state, nil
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
		arrivals: rec.Arrivals, lastSpectator: rec.LastSpectator, since: now - min(max(rec.Age, 0), max(t.cfg.LobbyTimeout, t.cfg.MatchTimeout)),
		quota: &Quota{Most: math.MaxInt}, ledger: ledger{epoch: epoch, queuedAt: now},
	}
	if state.Started {
		r.start = &state.Start
	}
	seen := map[tokenHash]bool{}
	for i, seat := range rec.Seats {
		m := &Member{room: r, state: state.Members[i], process: seat.Process, attempt: seat.Attempt, lostAt: now}
		hash, err := hex.DecodeString(seat.TokenHash)
		if copy(m.token[:], hash); err != nil || len(hash) != len(m.token) || seen[m.token] || t.seats[m.token] != nil {
			return fmt.Errorf("the token of seat %d is damaged or in use", m.state.Seat)
		}
		seen[m.token], m.state.Connected, r.members = true, false, append(r.members, m)
	}
	for _, m := range r.members {
		t.seats[m.token] = m
	}
	t.open(r)
	r.changed()
	t.cfg.Logger.Debug("room taken over", "room", r.number)
	return nil
}
