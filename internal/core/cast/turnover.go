package cast

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// The limits of a Profile, in bytes.
const (
	MaxName = 64
	MaxData = 256
	// MaxProfile bounds its encoding.
	MaxProfile = MaxName + MaxData + 3
)

// Profile is what a player brings to a match.
type Profile struct{ Name, Data string }

// Append appends the encoding of p.
func (p Profile) Append(b []byte) []byte {
	return codec.AppendPrefixed(codec.AppendPrefixed(b, p.Name), p.Data)
}

// ReadProfile reads what Append wrote. The name must be text that is safe to show.
func ReadProfile(r *codec.Reader) Profile {
	p := Profile{Name: string(r.Prefixed(MaxName)), Data: string(r.Prefixed(MaxData))}
	if !base.IsText(p.Name) {
		r.Fail()
	}
	return p
}

// Arrival is a player who has come.
type Arrival struct {
	Handle base.Handle
	Profile
}

// Turnover is who comes and goes in one frame. No handle does both.
type Turnover struct {
	// Arrivals is in the order of the handles. Nobody changes it in place.
	Arrivals   []Arrival
	Departures base.Set
}

// Empty reports whether nobody does.
func (t Turnover) Empty() bool { return len(t.Arrivals) == 0 && t.Departures.Empty() }

// Arrived is the handles of the arrivals.
func (t Turnover) Arrived() (handles base.Set) {
	for _, a := range t.Arrivals {
		handles = handles.With(a.Handle)
	}
	return handles
}

// Append appends the handles that depart, those that arrive, and a profile for each of the latter.
func (t Turnover) Append(b []byte) []byte {
	b = codec.AppendHandles(b, t.Departures)
	b = codec.AppendHandles(b, t.Arrived())
	for _, a := range t.Arrivals {
		b = a.Append(b)
	}
	return b
}

// ReadTurnover reads what Append wrote, in a match of so many players.
func ReadTurnover(r *codec.Reader, players int) Turnover {
	t := Turnover{Departures: r.Handles(players)}
	for handle := range r.Handles(players).All() {
		if t.Departures.Has(handle) {
			r.Fail()
		}
		t.Arrivals = append(t.Arrivals, Arrival{handle, ReadProfile(r)})
	}
	return t
}
