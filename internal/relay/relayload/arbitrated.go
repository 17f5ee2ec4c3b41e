package relayload

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

const (
	// warmUpFrames are played by everyone before the measurement, within warmUpTimeout.
	warmUpFrames  = 2 * Rate
	warmUpTimeout = time.Minute
	// slackFrames is how far a player may be short of the frames that were due. Pacing
	// and the moment of reading move it by a frame or two.
	slackFrames = int64(maxLag * Rate / time.Second)
	// watchSlackFrames is that for a spectator, which keeps some frames in hand.
	watchSlackFrames = Rate / 2
	// heldFrames is how long a player holds an input.
	heldFrames = 8
)

// input is a game pad, and state the sum of all that were played.
type (
	input struct {
		Buttons uint16
		X, Y    int8
	}
	state struct{ Sum uint64 }
)

func (s *state) step(r rollback.Request[input, state]) {
	for _, in := range r.Inputs {
		s.Sum = 31*s.Sum + uint64(in.Input.Buttons)
	}
}

// game is a player's session, or a spectator's.
type game struct {
	mu      sync.Mutex
	session rollback.Session[input, state]
	player  *rollback.P2PSession[input, state] // nil for a spectator
	state   state
	err     error
	inputs  int64         // that the session has asked for
	lag     time.Duration // the worst since the last reading
}

func (g *game) start(client *relay.Client) error {
	builder, err := relay.NewSessionBuilder[input, state](client)
	if err != nil {
		return err
	}
	if room, _ := client.Room(); room.Self.IsSpectator() {
		g.session, err = builder.StartSpectatorSession(room.Host.Addr(), client)
		return err
	}
	g.player, err = builder.StartP2PSession(client)
	g.session = g.player
	return err
}

func (g *game) tick(lag time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lag = max(g.lag, lag)
	if g.err == nil {
		g.err = cmp.Or(rollback.Tick(g.session, &g.state, g.input, (*state).step), g.session.Err())
		g.session.Events()
	}
}

func (g *game) input(handle rollback.PlayerHandle) input {
	g.inputs++
	return input{Buttons: uint16((int(g.session.CurrentFrame()) + int(handle)) / heldFrames)}
}

// reading is where a game stands.
type reading struct {
	watches                bool
	frames, inputs, filled int64
	lag                    time.Duration
	err                    error
}

func (g *game) read() reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := reading{watches: g.player == nil, frames: int64(g.session.CurrentFrame()), inputs: g.inputs, lag: g.lag, err: g.err}
	if g.player != nil {
		stats, _ := g.player.NetworkStats(g.player.LocalPlayerHandles()[0]) // zero until the match runs
		r.filled = int64(stats.FilledInputs)
	}
	g.lag = 0
	return r
}

func (r *run) readGames() (readings []reading) {
	r.each(func(p *player) { readings = append(readings, p.game.read()) })
	return readings
}

// playArbitrated ticks every session from the warm-up to the end of the measurement.
func (r *run) playArbitrated(ctx context.Context, idle Usage) (Report, error) {
	var err error
	r.each(func(p *player) { err = cmp.Or(err, p.game.start(p.Client)) })
	if err != nil {
		return Report{}, err
	}
	ticking, stop := context.WithCancel(ctx)
	var tickers sync.WaitGroup
	defer tickers.Wait()
	defer stop()
	for share := range slices.Chunk(r.players, len(r.players)/runtime.GOMAXPROCS(0)+1) {
		tickers.Go(func() { tickGames(ticking, share) })
	}
	if err := r.warmUp(ctx); err != nil {
		return Report{}, err
	}
	return r.metered(ctx, idle, func() Report {
		before := r.readGames()
		wait(ctx, r.Duration)
		return r.compare(before, r.readGames())
	})
}

// tickGames gives up the ticks that it is far too late for, as a game loop does. It then
// goes on with the next player, or an overloaded generator would never reach the last ones.
func tickGames(ctx context.Context, players []atomic.Pointer[player]) {
	const frames = 2 * 60 * 60 * Rate // longer than any run
	next := 0
	for ctx.Err() == nil {
		takeTurns(ctx, len(players), frames, func(lag time.Duration) bool {
			players[next].Load().game.tick(lag)
			next = (next + 1) % len(players)
			return lag <= maxLag
		})
	}
}

func (r *run) warmUp(ctx context.Context) error {
	for start := time.Now(); ctx.Err() == nil; wait(ctx, pollInterval) {
		var late int
		var lag time.Duration
		for _, game := range r.readGames() {
			if game.err != nil {
				return fmt.Errorf("a session ended before the measurement: %w", game.err)
			}
			if game.frames < warmUpFrames {
				late++
			}
			lag = max(lag, game.lag)
		}
		if late == 0 {
			return nil
		}
		if time.Since(start) > warmUpTimeout {
			return fmt.Errorf("%d players were not playing after %v; the generator was %v behind time", late, warmUpTimeout, lag.Round(time.Millisecond))
		}
	}
	return ctx.Err()
}

// compare counts a frame that was not played against the run, so a match that slows down does
// not pass. Nor does a session that keeps up by making its own inputs for the ticks that it missed.
func (r *run) compare(before, after []reading) Report {
	report := Report{Arbiter: true, Due: int64(r.Players*r.Rooms) * r.frames()}
	for i, end := range after {
		report.Lag = max(report.Lag, end.lag)
		report.noteEnd(end.err)
		if end.watches {
			if end.frames-before[i].frames < r.frames()-watchSlackFrames {
				report.Behind++
			}
			continue
		}
		played := min(end.frames-before[i].frames, end.inputs-before[i].inputs)
		if played >= r.frames()-slackFrames {
			played = r.frames()
		}
		report.Sent += played
		report.Delivered += played - min(max(end.filled-before[i].filled, 0), played)
	}
	return report
}

func wait(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
