package workload

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

const (
	// beatsPerTick is how often the relay is polled in a tick. The players tick at
	// different beats, as real ones do.
	beatsPerTick = 16
	beat         = Tick / beatsPerTick
	// toRelay is the time to or from the relay: 33 ms one way between any two players.
	toRelay = 16 * beat
	// relayedWarmUp is the ticks from the start of a room's match to its measurement.
	relayedWarmUp = 600
)

// room is a match through the real relay and its clients, in one goroutine on virtual time.
type room struct {
	net   network
	relay *server.Server
	seats []*seat
	beats int // since the warm-up
}

// seat is one player of a room.
type seat struct {
	client  *relay.Client
	session *rollback.P2PSession[Input, State]
	port    *port
	state   State
	pad     Pad
	// wakeAt is the beat of its next tick, and period the beats from one to the next.
	wakeAt, period float64
	// input and step are the pad's and the state's, unless a workload has its own.
	input func(rollback.PlayerHandle) Input
	step  func(*State, rollback.Request[Input, State])
	// stalled counts the ticks in which its frame did not advance.
	stalled int
}

// openRoom returns a room whose match has warmed up.
func openRoom(players int, arbiter bool) (r *room, err error) {
	r = &room{net: network{delay: toRelay}}
	r.net.setTime(0)
	clock := func() time.Time { return r.net.clock }
	hub := r.net.listen()
	if r.relay, err = server.New(hub, clock, server.Config{}); err != nil {
		return nil, err
	}
	for i := range players {
		s := &seat{port: r.net.listen(), pad: NewPad(i), wakeAt: float64(i * 5 % beatsPerTick), period: beatsPerTick}
		cfg := relay.Config{Address: string(hub.addr), Socket: s.port, Clock: clock}
		if i == 0 {
			s.client, err = relay.Create(cfg, relay.Settings{Players: players, Arbiter: arbiter, Code: "ROOM"})
		} else {
			s.client, err = relay.Join(cfg, "ROOM")
		}
		if err != nil {
			return nil, err
		}
		s.client.SetReady(true)
		r.seats = append(r.seats, s)
		// One at a time, so that a player's handle is its index.
		for err == nil && s.client.State() == relay.StateConnecting {
			err = r.run(1)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, r.warmUp()
}

func (r *room) warmUp() error {
	if err := r.run(relayedWarmUp); err != nil {
		return err
	}
	for i, s := range r.seats {
		if s.session == nil || s.session.CurrentFrame() < relayedWarmUp/2 {
			return fmt.Errorf("player %d is not playing after the warm-up", i)
		}
		s.stalled, s.wakeAt = 0, s.wakeAt-float64(r.beats)
	}
	r.beats = 0
	return nil
}

// ticks returns the time since the warm-up.
func (r *room) ticks() int { return r.beats / beatsPerTick }

func (r *room) run(ticks int) error {
	for range ticks * beatsPerTick {
		r.beats++
		r.net.setTime(r.net.now + beat)
		if r.beats%beatsPerTick == 0 { // a tick is no whole number of beats
			r.net.setTime(r.net.now + Tick%beatsPerTick)
		}
		r.relay.Poll()
		for i, s := range r.seats {
			if float64(r.beats) < s.wakeAt {
				continue
			}
			s.wakeAt += s.period
			if err := s.tick(); err != nil {
				return fmt.Errorf("player %d, in tick %d: %w", i, r.ticks(), err)
			}
		}
	}
	return nil
}

func (s *seat) tick() error {
	if s.session == nil {
		return s.wait()
	}
	before := s.session.CurrentFrame()
	err := rollback.Tick(s.session, &s.state, s.input, s.step)
	if s.session.CurrentFrame() == before {
		s.stalled++
	}
	for _, event := range s.session.Events() {
		if e, ok := event.(rollback.DesyncDetectedEvent); ok {
			return errors.New(e.String())
		}
	}
	return errors.Join(err, s.session.Err())
}

// wait is a tick in the lobby.
func (s *seat) wait() error {
	s.client.Poll()
	if s.client.State() != relay.StateStarted {
		return s.client.Err()
	}
	builder, err := relay.NewSessionBuilder[Input, State](s.client)
	if err != nil {
		return err
	}
	s.input = func(rollback.PlayerHandle) Input { return s.pad.At(s.session.CurrentFrame()) }
	s.step = (*State).Step
	s.session, err = builder.StartP2PSession(s.client)
	return err
}

// filled returns how many inputs the arbiter has replaced.
func (r *room) filled() float64 { return float64(r.relay.Stats().Arbiters.Filled) }
