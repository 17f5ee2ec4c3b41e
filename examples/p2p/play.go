package main

import (
	"fmt"
	"log"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func newBuilder() *rollback.SessionBuilder[Input, World] {
	return rollback.NewSessionBuilder[Input, World]().WithPreset(rollback.PresetInternet)
}

// play takes the seat me, 0 or 1, and returns the final world. The spectator's
// address may be empty.
func play(out *log.Logger, sock socket.NonBlockingSocket, me rollback.PlayerHandle, peer, spectator socket.Addr) (*World, error) {
	builder := newBuilder().
		AddPlayer(rollback.Local(), me).
		AddPlayer(rollback.Remote(peer), 1-me)
	if spectator != "" {
		builder.AddPlayer(rollback.Spectator(spectator), 2)
	}
	session, err := builder.StartP2PSession(sock)
	if err != nil {
		return nil, err
	}

	world, controller := NewWorld(), &pad{}
	var failure error
	report := rollback.Frame(60)
	ticker := time.NewTicker(session.TickInterval())
	defer ticker.Stop()
	for session.CurrentState() != rollback.StateEnded {
		<-ticker.C
		if err := rollback.Tick(session, world, controller.read, (*World).Step); err != nil && session.CurrentState() != rollback.StateEnded {
			return nil, err
		}
		if err := handleEvents(out, session); err != nil {
			failure = err
		}
		if session.CurrentFrame() >= report {
			report += 60
			if link, err := session.NetworkStats(1 - me); err == nil {
				out.Printf("frame %d, ping %v, %d rollbacks", session.CurrentFrame(), link.Ping.Round(time.Millisecond), session.Stats().Rollbacks)
			}
		}
		if failure != nil || session.LastVerifiedFrame() >= lastFrame {
			session.Leave() // and keep ticking, until the others have all that they need
		}
	}
	if failure != nil {
		return nil, failure
	}
	return world, session.Err()
}

// watch follows the match until its host leaves, and returns the final world.
func watch(out *log.Logger, sock socket.NonBlockingSocket, host socket.Addr) (*World, error) {
	session, err := newBuilder().StartSpectatorSession(host, sock)
	if err != nil {
		return nil, err
	}

	world := NewWorld()
	ticker := time.NewTicker(session.TickInterval())
	defer ticker.Stop()
	for session.CurrentState() != rollback.StateEnded {
		<-ticker.C
		if err := rollback.Tick(session, world, nil, (*World).Step); err != nil && session.CurrentState() != rollback.StateEnded {
			return nil, err
		}
		if err := handleEvents(out, session); err != nil {
			_ = session.Close()
			return nil, err
		}
	}
	if session.Err() == nil && session.SyncHealth().Frame < lastFrame {
		return nil, fmt.Errorf("the host left before frame %d was verified", lastFrame)
	}
	return world, session.Err()
}

// handleEvents prints what has happened, and returns what spoils the match.
func handleEvents(out *log.Logger, session rollback.Session[Input, World]) (failure error) {
	for _, event := range session.Events() {
		switch e := event.(type) {
		case rollback.SynchronizingEvent:
			continue
		case rollback.DesyncDetectedEvent:
			failure = fmt.Errorf("%v", e)
		case rollback.DisconnectedEvent:
			if e.LastFrame < lastFrame && e.Handles[0].IsValidPlayerFor(2) {
				failure = fmt.Errorf("the match was cut short: %v", e)
			}
		}
		out.Print(event)
	}
	return failure
}
