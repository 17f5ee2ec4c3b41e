package room

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// recordFormat1 is a record as the first two releases stored it.
type recordFormat1 struct {
	State         []byte         `json:"state"` // a RoomState
	GameVersion   string         `json:"game"`
	Seats         []seatFormat1  `json:"seats"` // in the order of the state's members
	Arrivals      uint32         `json:"arrivals"`
	LastSpectator relaywire.Seat `json:"lastSpectator"`
	Age           time.Duration  `json:"age"`

	// The first release had none of the rest.
	Lineup       []byte               `json:"lineup"` // a Lineup
	Open         base.Set             `json:"open"`
	Bans         []addressHash        `json:"bans"`
	Said         relaywire.TextNumber `json:"said"`
	Chat         [][]byte             `json:"chat"`     // each a Said
	Audience     []seatFormat1        `json:"audience"` // not among the state's members
	LastAudience relaywire.Seat       `json:"lastAudience"`
	Takeovers    uint32               `json:"takeovers"`
}

type seatFormat1 struct {
	clientRecord
	Guests base.Set `json:"guests"`
	Data   []byte   `json:"data"`
	Member []byte   `json:"member"` // a MemberState, in the audience
}

func decodeFormat1(text []byte) (record, error) {
	var old recordFormat1
	if err := json.Unmarshal(text, &old); err != nil {
		return record{}, err
	}
	state, err := relaywire.DecodeFormat1[*relaywire.RoomState](old.State)
	if err != nil {
		return record{}, err
	}
	rec := record{
		Code: state.Code, GameVersion: old.GameVersion, Settings: state.Settings, Round: state.Round, Age: old.Age,
		Host: state.Host, Arrivals: old.Arrivals, Bans: old.Bans, Said: old.Said,
		LastSpectator: relaywire.SeatOfFormat1(old.LastSpectator), LastAudience: relaywire.SeatOfFormat1(old.LastAudience),
	}
	rec.Members, err = old.members(state.Members)
	if err != nil {
		return record{}, err
	}
	for _, encoded := range old.Chat {
		said, err := relaywire.DecodeFormat1[*relaywire.Said](encoded)
		if err != nil {
			return record{}, err
		}
		rec.Chat = append(rec.Chat, said)
	}
	rec.ChatAfter = rec.Said - min(relaywire.TextNumber(len(rec.Chat)), rec.Said)
	if state.Started {
		rec.Match, err = old.match(state)
	}
	return rec, err
}

func (old *recordFormat1) members(named []relaywire.Member) (members []memberRecord, err error) {
	if len(named) != len(old.Seats) {
		return nil, errors.New("its members and its seats differ in number")
	}
	for i, seat := range old.Seats {
		m := named[i]
		m.Guests = seat.Guests
		m.Data = string(seat.Data)
		members = append(members, memberRecord{m, seat.clientRecord})
	}
	for _, seat := range old.Audience {
		state, err := relaywire.DecodeFormat1[*relaywire.MemberState](seat.Member)
		if err != nil {
			return nil, err
		}
		members = append(members, memberRecord{state.Member, seat.clientRecord})
	}
	return members, nil
}

func (old *recordFormat1) match(state *relaywire.RoomState) (*matchRecord, error) {
	m := &matchRecord{Start: state.Start, Open: old.Open, Takeovers: old.Takeovers}
	if old.Lineup == nil {
		for _, member := range state.Members {
			if !member.Seat.IsSpectator() {
				m.Lineup = append(m.Lineup, member)
			}
		}
		return m, nil
	}
	lineup, err := relaywire.DecodeFormat1[*relaywire.Lineup](old.Lineup)
	if err != nil {
		return nil, err
	}
	m.Lineup = lineup.Players
	m.Empty = lineup.OpenSeats()
	return m, nil
}
