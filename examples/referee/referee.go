package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay/server"
)

// Ruling is what the referee has worked out for itself. It names players by their accounts.
type Ruling struct {
	Winner string
	// Differ is those who voted for another final state. That alone proves no cheating: a
	// player who is outvoted during a match is repaired to the majority's state.
	Differ []string
}

// judge plays a record's replay with the game's own step function. The replay holds only the
// inputs that the arbiter confirmed, so the ruling depends on no player, nor on a majority of them.
func judge(record server.Record) (Ruling, error) {
	// The players chose the room's settings.
	if record.GameVersion != gameVersion || record.Seats != players || len(record.Players) != players || record.Replay == nil {
		return Ruling{}, errors.New("this is not a ranked match")
	}
	world := World{Seed: record.Seed}
	end, err := replay(record.Replay, &world)
	if err != nil {
		return Ruling{}, err
	}
	var ruling Ruling
	for _, p := range record.Players {
		if slices.Contains(p.Handles, world.Winner()) {
			ruling.Winner = p.Identity
		}
		voted := !p.Away && p.Outcome != rollback.Abandoned
		if voted && (p.Frame != end.Frame || p.Checksum != end.Checksum) {
			ruling.Differ = append(ruling.Differ, p.Identity)
		}
	}
	return ruling, nil
}

// replay takes the world from its first state to the frame that calls Finish.
func replay(file []byte, world *World) (rollback.Result, error) {
	s, err := rollback.NewSessionBuilder[Input, World]().WithGameVersion(gameVersion).StartReplaySession(bytes.NewReader(file))
	if err != nil {
		return rollback.Result{}, err
	}
	defer func() { _ = s.Close() }()
	for s.CurrentState() != rollback.StateEnded {
		if rollback.Tick(s, world, nil, (*World).Step) != nil {
			break
		}
	}
	end, _ := s.Result()
	if end.Outcome == rollback.Abandoned {
		return end, errors.Join(fmt.Errorf("the log ends at frame %d, before the game does", s.CurrentFrame()), s.Err())
	}
	return end, nil
}
