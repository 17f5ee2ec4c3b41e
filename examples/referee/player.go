package main

import (
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// play is one player's game, and returns the world as that player has it. A cheat gives itself points.
func play(server socket.Addr, handle rollback.PlayerHandle, token rollback.SeatToken, cheats bool) (World, error) {
	var world World
	sock, err := socket.ListenUDP("127.0.0.1:0")
	if err != nil {
		return world, err
	}
	defer func() { _ = sock.Close() }()
	s, err := newBuilder().WithArbiter(server).AddPlayer(rollback.Local(), handle).WithSeatToken(token).StartP2PSession(sock)
	if err != nil {
		return world, err
	}

	// Player 0 knows the rule. The others stay with one guess.
	read := func(rollback.PlayerHandle) Input {
		if handle == 0 {
			return Input{Guess: 1 + uint8(s.CurrentFrame()/20%3)}
		}
		return Input{Guess: uint8(handle)}
	}
	step := func(w *World, r rollback.Request[Input, World]) {
		w.Step(r)
		if cheats && r.Frame == 100 {
			w.Scores[handle] += 1000
		}
	}
	ticker := time.NewTicker(s.TickInterval())
	defer ticker.Stop()
	for s.CurrentState() != rollback.StateEnded {
		<-ticker.C
		if err := rollback.Tick(s, &world, read, step); err != nil {
			break
		}
		if s.ConfirmedFrame() > lastFrame {
			s.Leave()
		}
	}
	return world, s.Err()
}
