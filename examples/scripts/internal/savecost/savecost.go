// Package savecost times the saves of a game against its own steps.
package savecost

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Game is one of two players that is saved in place.
type Game[I, S any] struct {
	New   func() *S
	Input func(rollback.PlayerHandle, rollback.Frame) I
	Step  func(*S, rollback.Request[I, S])
	// Distance is how far a sync test rolls back.
	Distance int
	// Target is the most steps that a save may take as long as, in a match.
	Target float64
}

const (
	tick = time.Second / 60
	// ticksATurn is long enough for the mix of a game's frames, and short enough that most turns are not interrupted.
	ticksATurn = 12
)

// Run times a match with a round trip of 100 ms, and a sync test.
func (g Game[I, S]) Run(b *testing.B) {
	b.Run("match", func(b *testing.B) {
		now := time.Unix(0, 0)
		clock := func() time.Time { return now }
		network := socket.NewNetwork(1, clock)
		require.NoError(b, network.SetConditions(socket.Conditions{Delay: 3 * tick}))
		addrs := []socket.Addr{"left", "right"}
		var sessions []rollback.Session[I, S]
		for i, addr := range addrs {
			sock, err := network.Listen(addr)
			require.NoError(b, err)
			session, err := rollback.NewSessionBuilder[I, S]().WithSaveInPlace(true).WithClock(clock).
				AddPlayer(rollback.Local(), rollback.PlayerHandle(i)).AddPlayer(rollback.Remote(addrs[1-i]), rollback.PlayerHandle(1-i)).StartP2PSession(sock)
			require.NoError(b, err)
			sessions = append(sessions, session)
		}
		if ratio := g.measure(b, func() { now = now.Add(tick) }, sessions...); ratio > g.Target {
			b.Errorf("a save takes as long as %.2f steps; the target is %v", ratio, g.Target)
		}
	})
	b.Run("sync test", func(b *testing.B) {
		session, err := rollback.NewSessionBuilder[I, S]().WithSaveInPlace(true).WithCheckDistance(g.Distance).StartSyncTestSession()
		require.NoError(b, err)
		g.measure(b, func() {}, session)
	})
}

// A loop takes the requests from Tick, to time each.
type loop[I, S any] struct {
	rollback.Session[I, S]
	state    *S
	requests []rollback.Request[I, S]
}

func (l *loop[I, S]) AdvanceFrame() (_ []rollback.Request[I, S], err error) {
	l.requests, err = l.Session.AdvanceFrame()
	return nil, err
}

// A tally is the microseconds and the number of each kind of request.
type tally [3]struct{ time, count float64 }

func (t *tally) mean(kind rollback.RequestKind) float64 { return t[kind].time / t[kind].count }

// measure reports the median over its turns of each kind of request's mean time, and returns that of a save over a step.
func (g Game[I, S]) measure(b *testing.B, passTime func(), sessions ...rollback.Session[I, S]) float64 {
	var loops []*loop[I, S]
	for _, session := range sessions {
		loops = append(loops, &loop[I, S]{Session: session, state: g.New()})
	}
	var means [len(tally{})][]float64
	var ratios []float64
	for b.Loop() {
		var turn tally
		for range ticksATurn {
			passTime()
			for _, l := range loops {
				g.tick(b, l, &turn)
			}
		}
		for kind := range turn {
			if turn[kind].count > 0 {
				means[kind] = append(means[kind], turn.mean(rollback.RequestKind(kind)))
			}
		}
		if turn[rollback.SaveGameState].count > 0 {
			ratios = append(ratios, turn.mean(rollback.SaveGameState)/turn.mean(rollback.AdvanceFrame))
		}
	}
	b.ReportMetric(0, "ns/op")
	for kind, unit := range [...]string{"µs/save", "µs/load", "µs/step"} {
		b.ReportMetric(median(means[kind]), unit)
	}
	b.ReportMetric(median(ratios), "steps/save")
	return median(ratios)
}

func (g Game[I, S]) tick(b *testing.B, l *loop[I, S], turn *tally) {
	input := func(handle rollback.PlayerHandle) I { return g.Input(handle, l.CurrentFrame()) }
	require.NoError(b, rollback.Tick(l, l.state, input, g.Step))
	for i, r := range l.requests {
		start := time.Now()
		rollback.Fulfill(l.requests[i:i+1], l.state, g.Step)
		turn[r.Kind].time += time.Since(start).Seconds() * 1e6
		turn[r.Kind].count++
		if r.Kind == rollback.SaveGameState {
			r.Cell.SetChecksum(0) // or a sync test's load would save first
		}
	}
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
