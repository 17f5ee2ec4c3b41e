package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// play is one player's game, and returns what it shows at the end. Unless crowned is empty, the
// game is a changed one that gives that account the win.
func play(ctx context.Context, cfg relay.Config, crowned string) (string, error) {
	client, err := relay.QuickMatch(cfg, relay.Settings{Players: players, Arbiter: true})
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	defer client.Leave()
	client.SetReady(true)
	room, err := client.WaitStart(ctx)
	if err != nil {
		return "", err
	}
	builder, err := relay.NewSessionBuilder[Input, World](client)
	if err != nil {
		return "", err
	}
	s, err := builder.StartP2PSession(client)
	if err != nil {
		return "", err
	}

	// The honest player knows the rule. The others stay with one guess.
	world := World{Seed: room.Seed}
	read := func(rollback.PlayerHandle) Input {
		if crowned == "" {
			return Input{Guess: world.Number(s.CurrentFrame())}
		}
		return Input{Guess: 1}
	}
	favoured := slices.IndexFunc(room.Lineup, func(m relay.Member) bool { return m.Identity == crowned })
	step := func(w *World, r rollback.Request[Input, World]) {
		w.Step(r)
		if favoured >= 0 && r.Frame == lastFrame {
			w.Scores[favoured] += 1000
		}
	}
	ticker := time.NewTicker(s.TickInterval())
	defer ticker.Stop()
	for s.CurrentState() != rollback.StateEnded {
		<-ticker.C
		if rollback.Tick(s, &world, read, step) != nil {
			break
		}
	}
	result, _ := s.Result()
	if result.Outcome == rollback.Abandoned {
		return "", fmt.Errorf("the match was abandoned: %w", s.Err())
	}
	return fmt.Sprintf("%s won (%v)", room.Lineup[world.Winner()].Identity, result.Outcome), nil
}
