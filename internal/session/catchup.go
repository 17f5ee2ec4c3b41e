package session

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
)

// CatchUpPeriod is the time between two reports of a newcomer's progress.
const CatchUpPeriod = time.Second

// Arrears is how far a newcomer is from the match.
type Arrears struct {
	Received, Played float64
	// Frame is the game's, and Behind the frames from there to the match's, once it has a state.
	Frame  base.Frame
	Behind int
}

// Fetching reports whether the match's parcel is on its way here. That comes before any state.
func (o *Opening) Fetching() bool { return o.unpacker != nil }

// Downloading returns the arrears of a newcomer without a state, given the share that has come of that.
func (o *Opening) Downloading(state float64) Arrears {
	if o.Fetching() {
		return Arrears{Received: o.Share()}
	}
	return Arrears{Received: state}
}

// CatchUpMeter times a newcomer, to say how long it will yet take. Its zero value is stopped.
type CatchUpMeter struct {
	running   bool
	sampledAt time.Duration
	last      Arrears
	// gain is the frames a second by which it closes in, averaged over so many samples.
	gain    float64
	samples int
}

// Stop is for a session that has caught up.
func (m *CatchUpMeter) Stop() { *m = CatchUpMeter{} }

// Sample returns a report once in each CatchUpPeriod, unless the newcomer has got no further in it.
func (m *CatchUpMeter) Sample(now time.Duration, a Arrears) (report wire.CatchUp, due bool) {
	if !m.running {
		*m = CatchUpMeter{running: true, sampledAt: now, last: a}
	}
	took, last := now-m.sampledAt, m.last
	if took < CatchUpPeriod {
		return report, false
	}
	m.sampledAt = now
	m.last = a
	if last.Behind > 0 {
		m.smooth(float64(last.Behind-a.Behind) / took.Seconds())
	}
	report = wire.CatchUp{Received: a.Received, Played: a.Played}
	if m.gain > 0 {
		report.Remaining = time.Duration(min(float64(a.Behind)/m.gain, wire.LongestCatchUp.Seconds()) * float64(time.Second))
	}
	if last.Received < 1 {
		return report, a.Received != last.Received && a.Received < 1
	}
	return report, a.Frame != last.Frame
}

// smooth weighs each sample by its number, since a transfer starts slowly.
func (m *CatchUpMeter) smooth(gain float64) {
	const memory = 31
	m.samples = min(m.samples+1, memory)
	m.gain += (gain - m.gain) * 2 / float64(m.samples+1)
}

// CatchUpEvent returns the event for a report, without its peer.
func CatchUpEvent(c wire.CatchUp) contract.Event {
	return contract.Event{Kind: contract.CatchingUp, Received: c.Received, Played: c.Played, Remaining: c.Remaining}
}
