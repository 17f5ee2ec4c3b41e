// Package result says how a match ended, and decides that from the players' ballots.
//
// The rule: no two players of one match hold a trusted outcome for different final states.
package result

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Outcome says how far a result can be trusted.
type Outcome uint8

// The outcomes. The root package documents them.
const (
	Abandoned Outcome = iota
	Unconfirmed
	Disputed
	Forfeited
	Agreed
)

var outcomeNames = [...]string{"abandoned", "unconfirmed", "disputed", "forfeited", "agreed"}

func (o Outcome) String() string {
	if int(o) < len(outcomeNames) {
		return outcomeNames[o]
	}
	return fmt.Sprintf("Outcome(%d)", o)
}

// Trusted reports whether the outcome is Agreed or Forfeited: no other player of the match holds
// either of those for another final state.
func (o Outcome) Trusted() bool { return o == Agreed || o == Forfeited }

// MarshalText returns the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (o *Outcome) UnmarshalText(text []byte) error {
	for i, name := range outcomeNames {
		if name == string(text) {
			*o = Outcome(i)
			return nil
		}
	}
	return fmt.Errorf("%w: %.20q is not an outcome", base.ErrSerialization, text)
}

// Final is the end of a match, as one session played it. Two agree only if they are equal.
type Final struct {
	// Frame is the one that called Finish, and Sum the checksum of the state after it.
	Frame base.Frame
	Sum   uint64
	// Absent is the handles that were disconnected in that frame.
	Absent base.Set
	// First is the game's number for the match's frame 0, which is not 0 if that began from a save.
	First base.Frame
}

// Shown is the game's number for Frame.
func (f Final) Shown() base.Frame { return f.Frame.After(f.First) }

// Append appends as one uvarint the frame plus one and First times 2^32, eight bytes of Sum, and Absent as a uvarint.
func (f Final) Append(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(f.Frame+1)|uint64(f.First)<<32)
	b = binary.LittleEndian.AppendUint64(b, f.Sum)
	return codec.AppendHandles(b, f.Absent)
}

// ReadFinal reads what Final.Append wrote.
func ReadFinal(r *codec.Reader) Final {
	frames := r.Uvarint(math.MaxInt64)
	first, end := frames>>32, frames&math.MaxUint32
	if first+end > uint64(base.MaxFrame)+1 {
		r.Fail()
		return Final{}
	}
	return Final{Frame: base.Frame(end) - 1, First: base.Frame(first), Sum: r.Uint64(), Absent: r.Handles(base.MaxPlayers)}
}

// Result is an outcome and the end that it is about.
type Result struct {
	Outcome Outcome
	Final
	// Away is set if Final is the others' word, since this session did not play that end itself.
	Away bool
}

// Append appends the outcome in a byte, and Final. Away does not travel.
func (r Result) Append(b []byte) []byte { return r.Final.Append(append(b, byte(r.Outcome))) }

// ReadResult reads what Result.Append wrote.
func ReadResult(r *codec.Reader) Result {
	return Result{Outcome: Outcome(r.Int(int(Agreed))), Final: ReadFinal(r)}
}

// For returns what a match's result means for a session with this ballot.
func (r Result) For(b Ballot) Result {
	switch {
	case b.Stage == Finished && b.Final == r.Final:
		return Result{Outcome: r.Outcome, Final: r.Final}
	case b.Stage == Finished:
		return Result{Outcome: Disputed, Final: b.Final}
	case b.passed(r.Frame):
		return Result{Outcome: Disputed, Final: r.Final, Away: true}
	}
	return Result{Outcome: r.Outcome, Final: r.Final, Away: true}
}
