// Package pause is a match's pause by one of its players, as every machine sees it: the rules
// that allow one, and the newest one's state. It has no clock.
package pause

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/bounds"
	"github.com/rollback/rollback/internal/core/codec"
)

// Who is those who may pause, in the order of the public ones.
type Who uint8

// The choices.
const (
	Anyone Who = iota
	Host
	Nobody
)

// The defaults and limits of Rules.
const (
	DefaultCount   = 3
	DefaultEvery   = 2 * time.Minute
	DefaultLongest = 30 * time.Second

	MaxCount = 255
	// MaxDuration bounds Every and Longest.
	MaxDuration = 24 * time.Hour
)

// Rules says who may pause, how often and for how long. A zero field has its default.
// The tags are for a fleet's stored records.
type Rules struct {
	Who Who `json:"who,omitempty"`
	// A player has Count pauses, and gets one back in each Every of play.
	Count   int           `json:"count,omitempty"`
	Every   time.Duration `json:"every,omitempty"`
	Longest time.Duration `json:"longest,omitempty"`
}

// Check reports every field that is out of range, as an error of some kind.
func (r Rules) Check(kind error) error {
	return errors.Join(
		bounds.Check(kind, "the choice of who may pause", r.Who, Anyone, Nobody),
		bounds.Check(kind, "the count of pauses", r.count(), 1, MaxCount),
		bounds.Check(kind, "the play that earns a pause", r.every(), time.Millisecond, MaxDuration),
		bounds.Check(kind, "the longest pause", r.Limit(), time.Second, MaxDuration),
	)
}

func (r Rules) count() int { return cmp.Or(r.Count, DefaultCount) }

func (r Rules) every() time.Duration { return cmp.Or(r.Every, DefaultEvery) }

// Limit is how long a pause may last.
func (r Rules) Limit() time.Duration { return cmp.Or(r.Longest, DefaultLongest) }

// Append appends the encoding of r, which keeps whole milliseconds.
func (r Rules) Append(b []byte) []byte {
	b = append(b, byte(r.Who), byte(r.Count))
	return appendMillis(appendMillis(b, r.Every), r.Longest)
}

// ReadRules reads what Rules.Append wrote.
func ReadRules(r *codec.Reader) Rules {
	rules := Rules{Who: Who(r.Byte()), Count: int(r.Byte()), Every: readMillis(r), Longest: readMillis(r)}
	if rules.Check(codec.ErrMalformed) != nil {
		r.Fail()
	}
	return rules
}

func appendMillis(b []byte, d time.Duration) []byte { return codec.AppendInt(b, int(d.Milliseconds())) }

func readMillis(r *codec.Reader) time.Duration {
	return time.Duration(r.Int(int(MaxDuration.Milliseconds()))) * time.Millisecond
}

// Terms is the rules as they apply to one match just now.
type Terms struct {
	Rules
	FPS  int
	Host base.Handle
}

// admits returns nil if the players at one peer are among those who may pause.
func (t Terms) admits(handles base.Set) error {
	switch {
	case t.Who == Nobody:
		return fmt.Errorf("%w: the match's rules let nobody pause", base.ErrInvalidRequest)
	case t.Who == Host && !handles.Has(t.Host):
		return fmt.Errorf("%w: the match's rules let only the host pause and resume, who is player %d", base.ErrInvalidRequest, t.Host)
	}
	return nil
}

// MayResume returns nil if the players at one peer may end a pause.
func (t Terms) MayResume(s *State, handles base.Set) error {
	if s.Holds() && handles.Has(s.By) {
		return nil
	}
	return t.admits(handles)
}

// cost is the frames of play that earn one pause.
func (t Terms) cost() int64 { return t.every().Milliseconds() * int64(t.FPS) / 1000 }

// Next returns the pause that follows last if the players at one peer stop the match at frame f, or why they may not.
func (t Terms) Next(last *State, handles base.Set, f base.Frame) (State, error) {
	if err := t.admits(handles); err != nil {
		return State{}, err
	}
	next := State{Number: last.Number + 1, Frame: f, By: handles.First(), Remaining: t.Limit(), repaidAt: last.repaidAt}
	if last.Number > 0 && last.End != Refused {
		repaid := int64(max(last.repaidAt[last.By], last.Frame)) + t.cost()
		next.repaidAt[last.By] = base.Frame(min(repaid, int64(base.MaxFrame)))
	}
	if err := t.Allows(&next, handles); err != nil {
		return State{}, err
	}
	return next, nil
}

// Allows returns nil if the players at one peer may make the pause s.
func (t Terms) Allows(s *State, handles base.Set) error {
	if early := int64(s.repaidAt[s.By]-s.Frame) - int64(t.count()-1)*t.cost(); early > 0 {
		wait := time.Duration(early/int64(t.FPS)+1) * time.Second
		return fmt.Errorf("%w: a player has %d pauses, and gets one back in each %v of play; the next is %v away", base.ErrRateLimited, t.count(), t.every(), wait)
	}
	return t.admits(handles)
}
