package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/socket"
)

// Result is what the referee has seen for itself.
type Result struct {
	World World
	// Differs is, for each player whose checksum was not the referee's, the first such frame.
	Differs map[rollback.PlayerHandle]rollback.Frame
}

// claim is a checksum that a player has sent.
type claim struct {
	player rollback.PlayerHandle
	frame  rollback.Frame
	sum    uint64
}

// referee plays the log with the game's own step function. It believes no player, nor a majority of them.
type referee struct {
	Result
	sums map[rollback.Frame]uint64
	// claims is bounded, since the arbiter passes on one for each player and compared frame.
	claims []claim
}

func (r *referee) hear(player rollback.PlayerHandle, frame rollback.Frame, sum uint64) {
	if frame <= lastFrame {
		r.claims = append(r.claims, claim{player, frame, sum})
	}
}

// tick plays the frames that have come.
func (r *referee) tick(s *rollback.SpectatorSession[Input, World]) error {
	requests, err := s.AdvanceFrame()
	if err != nil && !rollback.IsWaiting(err) {
		return s.Err()
	}
	for _, request := range requests {
		switch request.Kind {
		case rollback.LoadGameState:
			return errors.New("the referee missed the start, and will not go on from a player's state")
		case rollback.AdvanceFrame:
			r.World.Step(request)
		case rollback.SaveGameState:
			request.Cell.Save(&r.World)
			r.sums[request.Frame], err = rollback.Checksum(&r.World)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *referee) compare() {
	for _, c := range r.claims {
		sum, played := r.sums[c.frame]
		if _, known := r.Differs[c.player]; played && sum != c.sum && !known {
			r.Differs[c.player] = c.frame
		}
	}
}

// serve runs an arbiter on sock, and a referee beside it, until the players have left.
func serve(sock *socket.UDP, keys map[rollback.PlayerHandle]rollback.SeatKey) (Result, error) {
	r := &referee{Result: Result{Differs: map[rollback.PlayerHandle]rollback.Frame{}}, sums: map[rollback.Frame]uint64{}}
	a, err := arbiter.New(sock, arbiter.Config{Players: players, MatchID: matchID, Keys: keys, Spectators: 1, OnChecksum: r.hear})
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = a.Close() }()
	own, err := socket.ListenUDP("127.0.0.1:0")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = own.Close() }()
	s, err := newBuilder().WithArbiter(sock.LocalAddr()).StartSpectatorSession("", own)
	if err != nil {
		return Result{}, err
	}

	for s.CurrentState() != rollback.StateEnded {
		time.Sleep(2 * time.Millisecond)
		a.Poll()
		if err := errors.Join(a.Err(), r.tick(s)); err != nil {
			return Result{}, err
		}
	}
	if s.CurrentFrame() < lastFrame {
		return Result{}, fmt.Errorf("the players left at frame %d, before the end", s.CurrentFrame())
	}
	r.compare()
	return r.Result, nil
}
