package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// play takes the seat me, 0 or 1, and records the match. It returns the final
// world, once the other player's checksum has confirmed it.
func play(sock socket.NonBlockingSocket, me rollback.PlayerHandle, peer socket.Addr, replay io.Writer) (*World, rollback.Stats, error) {
	recorder := rollback.NewRecorder(replay, rollback.RecorderOptions{})
	session, err := newBuilder().
		AddPlayer(rollback.Local(), me).
		AddPlayer(rollback.Remote(peer), 1-me).
		WithRecorder(recorder).
		StartP2PSession(sock)
	if err != nil {
		return nil, rollback.Stats{}, errors.Join(err, recorder.Close())
	}
	world := NewWorld()
	err = loop(session, world)
	return world, session.Stats(), errors.Join(err, session.Close(), recorder.Close())
}

func loop(session *rollback.P2PSession[Input, World], world *World) error {
	controller := new(pad)
	ticker := time.NewTicker(session.TickInterval())
	defer ticker.Stop()
	for range ticker.C {
		err := rollback.Tick(session, world, controller.read, (*World).Step)
		if session.CurrentState() == rollback.StateEnded {
			break
		}
		if err != nil {
			return err
		}
		for _, event := range session.Events() {
			switch e := event.(type) {
			case rollback.DesyncDetectedEvent:
				return fmt.Errorf("%v", e)
			case rollback.DisconnectedEvent:
				if e.LastFrame < lastFrame {
					return fmt.Errorf("the match was cut short: %v", e)
				}
			}
		}
		if session.LastVerifiedFrame() >= lastFrame {
			session.Leave() // and keep ticking, until the other player has all that it needs
		}
	}
	return session.Err()
}

// playBack plays a replay to its end as fast as it can, seeks back to the middle,
// and plays on from there. The session checks every recorded checksum on the way.
func playBack(replay io.Reader) (*World, error) {
	session, err := newBuilder().StartReplaySession(replay)
	if err != nil {
		return nil, err
	}
	world := NewWorld() // a Lua state has no keyframes, so the replay starts from this
	finish := func() error {
		for session.CurrentState() != rollback.StateEnded {
			if err := rollback.Tick(session, world, nil, (*World).Step); err != nil {
				return err
			}
		}
		return nil
	}
	if err := finish(); err != nil {
		return nil, err
	}
	if err := session.Seek(session.Info().EndFrame / 2); err != nil {
		return nil, err
	}
	return world, finish()
}
