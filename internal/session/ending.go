package session

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/result"
)

// Ending is a session's ballot on the match's end, and the result that it gets.
type Ending struct {
	driver *driver.Driver
	clock  *Clock
	// since is when the game finished.
	since time.Duration

	result  result.Result
	decided bool
}

// NewEnding returns that of a session which has not finished.
func NewEnding(d *driver.Driver, clock *Clock) *Ending { return &Ending{driver: d, clock: clock} }

// Begin notes that the driver has just finished.
func (e *Ending) Begin() { e.since = e.clock.Now() }

// Waited is the time since Begin.
func (e *Ending) Waited() time.Duration { return e.clock.Now() - e.since }

// Ballot is our vote. claimed is the newest frame at which another says that the match ended, or
// the null frame. Until we have an answer to that, the ballot says nothing.
func (e *Ending) Ballot(claimed base.Frame) result.Ballot {
	final, summed := e.driver.Final()
	switch {
	case summed:
		return result.Ballot{Stage: result.Finished, Final: final}
	case e.driver.Finished() || e.driver.Mode() != driver.Live:
		return result.Ballot{}
	}
	// A frame is collected only after the game has played it.
	return result.Ballot{Passed: min(claimed+1, e.driver.Collected())}
}

// Decide takes the match's result, or that our end was dismissed. Only the first counts.
func (e *Ending) Decide(told result.Result) {
	if !e.decided {
		e.result = told.For(e.Ballot(told.Frame))
		e.decided = true
	}
}

// Decided reports whether Decide has been called.
func (e *Ending) Decided() bool { return e.decided }

// Result is what the game is told once the session has ended. absent is the handles that are
// not in the match just now, for one that is abandoned.
func (e *Ending) Result(absent base.Set) result.Result {
	final, summed := e.driver.Final()
	switch {
	case e.decided:
		return e.result
	case summed:
		return result.Result{Outcome: result.Unconfirmed, Final: final}
	}
	return result.Result{Final: result.Final{Frame: base.NullFrame, Absent: absent}}
}
