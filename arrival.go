package rollback

import (
	"maps"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/contract"
)

// The limits of an [Arrival], in bytes.
const (
	MaxArrivalName = 64
	MaxArrivalData = 256
)

var (
	_ [MaxArrivalName]byte = [cast.MaxName]byte{}
	_ [MaxArrivalData]byte = [cast.MaxData]byte{}
)

// Arrival is a player who enters the match. Name and Data are what its session was given by
// [SessionBuilder.WithProfile], and may be empty. The name is text that is safe to show on one line.
// The data is whatever that player sent, and is the game's to keep.
type Arrival struct {
	Handle PlayerHandle
	Name   string
	Data   []byte
}

// WithProfile gives the name and data that a local player arrives with, such as its character. For a remote
// player who starts the match it is only a guess, which the game sees until that player's own has come.
// Once a session has any profile, it guesses that a player whose profile it lacks has not arrived yet.
func (b *SessionBuilder[I, S]) WithProfile(handle PlayerHandle, name string, data []byte) *SessionBuilder[I, S] {
	given := cast.OptionsOf(&b.guests)
	if given.Profiles == nil {
		given.Profiles = map[int]cast.Profile{}
	}
	given.Profiles[int(handle)] = cast.Profile{Name: name, Data: string(data)}
	return b
}

// WithOpenWorld lets a stranger take any handle whose player has departed, or that is [Vacant]. A player who
// is lost is only away for hold, 1 ms to a day, and then departs. All players must call it. In a mesh each needs
// [SessionBuilder.WithSeatToken], by which the others tell it from a stranger. In a sync test, players then
// come and go by themselves.
func (b *SessionBuilder[I, S]) WithOpenWorld(hold time.Duration) *SessionBuilder[I, S] {
	given := cast.OptionsOf(&b.guests)
	given.Open = true
	given.SeatHold = hold
	return b
}

// addProfiles checks those two options, and puts them in cfg.
func (b *SessionBuilder[I, S]) addProfiles(cfg *contract.Config, found *mistakes) {
	given := cast.OptionsOf(&b.guests)
	if given.Open {
		within(found, "the time that an open world holds a seat", given.SeatHold, time.Millisecond, 24*time.Hour)
		cfg.SeatHold = given.SeatHold
	}
	if given.Open || len(given.Profiles) > 0 {
		cfg.Profiles = map[base.Handle]cast.Profile{}
	}
	for _, handle := range slices.Sorted(maps.Keys(given.Profiles)) {
		profile := given.Profiles[handle]
		if !PlayerHandle(handle).IsValidPlayerFor(cfg.Players) {
			found.addHandle("the profile's handle %d is out of range; it must be 0 to %d", handle, cfg.Players-1)
		}
		within(found, "the length of a profile's name", len(profile.Name), 0, MaxArrivalName)
		within(found, "the size of a profile's data", len(profile.Data), 0, MaxArrivalData)
		if !base.IsText(profile.Name) {
			found.add("the name of player %d is not UTF-8, or has a control character", handle)
		}
		cfg.Profiles[base.Handle(handle)] = profile
	}
}

// setTurnover gives an advance its arrivals and departures, in storage of their own.
func (r *Request[I, S]) setTurnover(t cast.Turnover) {
	for _, a := range t.Arrivals {
		arrival := Arrival{Handle: PlayerHandle(a.Handle), Name: a.Name}
		if a.Data != "" {
			arrival.Data = []byte(a.Data)
		}
		r.Arrivals = append(r.Arrivals, arrival)
	}
	r.Departures = appendHandleSet(nil, t.Departures)
}
