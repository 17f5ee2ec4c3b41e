// Package tallygame is the least game with which a transport's tests can play a
// verified match in real time, natively or in a browser.
package tallygame

import (
	"context"
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

const (
	fps = 60
	// patience keeps a loaded machine from being taken for a broken link.
	patience = time.Minute
)

// state depends on every input so far.
type state struct{ Sum uint64 }

// Game is one player's side of a match.
type Game struct {
	session *rollback.P2PSession[uint8, state]
	state   state
	sums    map[rollback.Frame]uint64 // as last simulated
	ticks   int
}

// Start gets ready, waits for the room's start, and makes a session on sock.
func Start(ctx context.Context, client *relay.Client, sock socket.NonBlockingSocket) (*Game, error) {
	client.SetReady(true)
	room, err := client.WaitStart(ctx)
	if err != nil {
		return nil, err
	}
	builder, err := relay.NewSessionBuilder[uint8, state](client)
	if err != nil {
		return nil, err
	}
	g := &Game{state: state{room.Seed}, sums: map[rollback.Frame]uint64{}}
	g.session, err = builder.WithDesyncDetection(10).WithDesyncRepair(false).WithReconnectWindow(patience).StartP2PSession(sock)
	return g, err
}

// Verified returns the last frame whose checksum matched every peer's.
func (g *Game) Verified() rollback.Frame { return g.session.LastVerifiedFrame() }

// Until plays until done reports true. A desync, or a peer that is lost for any
// reason but its leaving, is an error.
func (g *Game) Until(ctx context.Context, done func() bool) error {
	return every(ctx, done, func() error {
		g.ticks++
		if err := rollback.Tick(g.session, &g.state, g.input, g.step); err != nil {
			return err
		}
		for _, event := range g.session.Events() {
			switch e := event.(type) {
			case rollback.DesyncDetectedEvent:
				return fmt.Errorf("%v", e)
			case rollback.DisconnectedEvent:
				if e.Reason != rollback.DisconnectLeft {
					return fmt.Errorf("%v", e)
				}
			}
		}
		return nil
	})
}

// Finish plays until a frame is verified, leaves, and returns that frame's state.
func (g *Game) Finish(ctx context.Context, last rollback.Frame) (sum uint64, err error) {
	if err = g.Until(ctx, func() bool { return g.Verified() > last }); err != nil {
		return 0, err
	}
	g.session.Leave()
	return g.sums[last], every(ctx, func() bool { return g.session.CurrentState() == rollback.StateEnded }, func() error {
		g.session.PollRemoteClients()
		return nil
	})
}

func (g *Game) input(h rollback.PlayerHandle) uint8 { return uint8(g.ticks / (7 + int(h))) }

func (g *Game) step(s *state, r rollback.Request[uint8, state]) {
	for _, in := range r.Inputs {
		s.Sum = s.Sum*6364136223846793005 + uint64(in.Input) + 1
	}
	g.sums[r.Frame] = s.Sum
}

// Wait waits, without playing, until done reports true.
func Wait(ctx context.Context, done func() bool) error {
	return every(ctx, done, func() error { return nil })
}

func every(ctx context.Context, done func() bool, tick func() error) error {
	ticker := time.NewTicker(time.Second / fps)
	defer ticker.Stop()
	for !done() {
		if err := tick(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
	}
	return nil
}
