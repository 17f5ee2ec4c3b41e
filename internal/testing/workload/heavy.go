package workload

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
)

// Heavy is a match of a game whose step takes virtual time. A player whose tick is over late begins the next at once.
type Heavy struct {
	Players int
	// RoundTrip is to the arbiter if there is one, and else between any two players.
	RoundTrip time.Duration
	Arbiter   bool
	Loss      float64
	// Budget is the frame budget, or 0.
	Budget time.Duration
	// Adjust, if set, changes each player's builder.
	Adjust func(player int, b *Builder)
}

// HeavyMatch is one that is being played.
type HeavyMatch struct {
	Players []*HeavyPlayer
	net     network
	arbiter *arbiter.Arbiter
}

// HeavyPlayer is a session, and a game that can be given a load.
type HeavyPlayer struct {
	Session *rollback.P2PSession[Input, State]
	// Step is how long one takes.
	Step time.Duration
	// Events is those of its budget.
	Events []rollback.FrameBudgetEvent
	// Ticks, Frames and Late are of the last Run. Late counts the ticks that took longer than a frame.
	Ticks, Frames, Late int

	state State
	pad   Pad
	// due is when its next tick begins, and busy how long this one has taken.
	due, busy time.Duration
}

// Start returns the match after two seconds without a load.
func (h Heavy) Start() (m *HeavyMatch, err error) {
	m = &HeavyMatch{net: network{delay: h.RoundTrip / 2, loss: h.Loss}}
	m.net.setTime(0)
	for i := range h.Players {
		p := &HeavyPlayer{pad: NewPad(i), due: Tick * time.Duration(i*5%16) / 16}
		b := seated[State](h.Players, i).WithFrameBudget(h.Budget).WithClock(func() time.Time { return m.net.clock.Add(p.busy) })
		if h.Arbiter {
			b.WithArbiter(addrOf(h.Players))
		}
		if h.Adjust != nil {
			h.Adjust(i, b)
		}
		if p.Session, err = b.StartP2PSession(m.net.listen()); err != nil {
			return nil, err
		}
		m.Players = append(m.Players, p)
	}
	if h.Arbiter {
		m.arbiter, err = arbiter.New(m.net.listen(), arbiter.Config{Players: h.Players, Open: true, Clock: func() time.Time { return m.net.clock }})
	}
	if err != nil {
		return nil, err
	}
	return m, m.Run(2 * time.Second)
}

// Load sets how long everybody's step takes.
func (m *HeavyMatch) Load(step time.Duration) {
	for _, p := range m.Players {
		p.Step = step
	}
}

// Run plays for so long.
func (m *HeavyMatch) Run(length time.Duration) error {
	for _, p := range m.Players {
		p.Ticks, p.Frames, p.Late = 0, 0, 0
	}
	for end := m.net.now + length; m.net.now < end; m.net.setTime(m.net.now + time.Millisecond) {
		if m.arbiter != nil {
			m.arbiter.Poll()
		}
		for i, p := range m.Players {
			if p.due > m.net.now {
				continue
			}
			if err := p.tick(m.net.now); err != nil {
				return fmt.Errorf("player %d, after %v: %w", i, m.net.now, err)
			}
		}
	}
	return nil
}

func (p *HeavyPlayer) tick(now time.Duration) error {
	s, before := p.Session, p.Session.CurrentFrame()
	err := rollback.Tick(s, &p.state, p.input, p.step)
	p.Ticks++
	p.Frames += int(s.CurrentFrame() - before)
	if p.busy > Tick {
		p.Late++
	}
	p.due = max(p.due+s.TickInterval(), now+p.busy)
	p.busy = 0
	for _, event := range s.Events() {
		switch e := event.(type) {
		case rollback.FrameBudgetEvent:
			p.Events = append(p.Events, e)
		case rollback.DesyncDetectedEvent, rollback.DisconnectedEvent:
			err = errors.Join(err, errors.New(e.String()))
		}
	}
	return errors.Join(err, s.Err())
}

func (p *HeavyPlayer) input(rollback.PlayerHandle) Input { return p.pad.At(p.Session.CurrentFrame()) }

func (p *HeavyPlayer) step(state *State, r rollback.Request[Input, State]) {
	p.busy += p.Step
	state.Step(r)
}

// The heavy workload.
const (
	HeavyStep   = 3 * time.Millisecond
	HeavyBudget = Tick * 3 / 4 // as in package play
)

// HeavyFigures gives the slowest of 16 players' ticks a second, with and without a frame budget.
func HeavyFigures() (figures []Figure, err error) {
	const settling, measured = 5 * time.Second, 20 * time.Second
	for _, h := range []Heavy{
		{Arbiter: true, RoundTrip: 143 * time.Millisecond}, {Arbiter: true, RoundTrip: 250 * time.Millisecond},
		{RoundTrip: 143 * time.Millisecond}, {RoundTrip: 250 * time.Millisecond},
	} {
		h.Players = 16
		name := fmt.Sprintf("3 ms steps, mesh, %v", h.RoundTrip)
		if h.Arbiter {
			name = fmt.Sprintf("3 ms steps, arbiter, %v", h.RoundTrip)
		}
		for _, h.Budget = range []time.Duration{0, HeavyBudget} {
			m, err := h.Start()
			if err != nil {
				return nil, err
			}
			m.Load(HeavyStep)
			if err := errors.Join(m.Run(settling), m.Run(measured)); err != nil {
				return nil, err
			}
			ticks, delay := math.MaxInt, 0
			for i, p := range m.Players {
				its, _ := p.Session.InputDelay(rollback.PlayerHandle(i)) // it is local
				ticks = min(ticks, p.Ticks)
				delay = max(delay, its)
			}
			lost := max(60-float64(ticks)/measured.Seconds(), 0)
			if h.Budget == 0 {
				figures = append(figures, Figure{name + ": ticks lost a second", lost, NoTarget})
			} else {
				figures = append(figures, Figure{"  with a budget", lost, 5}, Figure{"  its input delay", float64(delay), NoTarget})
			}
		}
	}
	return figures, nil
}
