package starsim

import (
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) millis(least, most int) time.Duration {
	return time.Duration(least+d.IntN(most-least+1)) * time.Millisecond
}

func oneOf[T any](d dice, values ...T) T { return values[d.IntN(len(values))] }

// Generate returns the scenario of a seed. Its host is honest and never leaves or crashes, so
// that there is always a right state, and those who are wrong on purpose are a minority.
func Generate(seed uint64) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := Scenario{
		Seed: seed, FPS: oneOf(d, 60, 60, 60, 30, 120), Delay: d.IntN(4), SumInterval: oneOf(d, 60, 60, 10, 1, 0),
		Commands: d.chance(0.4), Lockstep: d.chance(0.15), Sparse: d.chance(0.2), InPlace: d.chance(0.15), AutoDelay: d.chance(0.1),
		Pacing: oneOf(d, rollback.PaceBySkipping, rollback.PaceByInterval, rollback.PaceManually), Ballast: oneOf(d, 0, 0, 0, 0, 3000, 20_000),
		Tolerance: oneOf[time.Duration](d, 0, 0, 0, 70, 150, 250, 500) * time.Millisecond, BroadcastDelay: oneOf(d, 0, 0, 0, 2*time.Second),
	}
	s.Presses = seed%3 == 0
	s.Budget = seed%4 == 1
	s.Funcs = seed%5 == 0 && !s.InPlace
	if d.chance(0.1) {
		ample := 64
		if s.Tolerance > 250*time.Millisecond {
			ample = 112
		}
		s.Window = oneOf(d, 2, 8, ample)
	}
	s.Repair = s.SumInterval > 0 && d.chance(0.7)
	s.Diagnose = s.SumInterval > 0 && d.chance(0.2)
	s.Vouched = d.chance(0.3)
	if s.SumInterval == 1 {
		s.Ballast = min(s.Ballast, 3000)
	}
	s.HostsTolerance = seed%2 == 0
	s.Chat = seed%3 == 0
	s.Restarts = seed%4 == 1 && !s.Vouched
	s.nameGuests()
	s.seat(d)
	if seed%16 == 7 {
		s.giveSticks(d)
	}
	for range 1 + d.IntN(5) {
		s.addFault(d)
	}
	for _, f := range s.Faults {
		s.Length = max(s.Length, f.At+f.For)
	}
	s.addPauses(0.3)
	return s
}

func (s *Scenario) seat(d dice) {
	seats := oneOf(d, 2, 2, 3, 3, 3, 4, 4, 5)
	if d.chance(0.005) {
		seats = oneOf(d, 8, 17, 31)
	}
	for range seats {
		s.Seats = append(s.Seats, oneOf(d, 1, 1, 1, 1, 2))
		s.Lines = append(s.Lines, socket.Conditions{
			Delay: d.millis(1, oneOf(d, 30, 30, 120)), Jitter: oneOf(d, 0, 0, 5*time.Millisecond),
			Loss: oneOf(d, 0, 0, 0.005), Duplicate: oneOf(d, 0, 0, 0.02),
		})
	}
	if d.chance(0.2) {
		s.Open = 1
		s.Faults = append(s.Faults, Fault{Kind: Join, Seat: seats - 1, At: d.millis(0, 5000)})
	}
}

// giveSticks makes the room large and its log heavy, and mixes its lines: all but the host's have up to 250 ms and 10% loss.
func (s *Scenario) giveSticks(d dice) {
	s.Sticks = true
	most := min(oneOf(d, 4, 4, 4, 16, 48), 256/len(s.Seats))
	// If some player of a session presses in nearly every frame, its late presses never find a free one.
	s.Presses = s.Presses && most <= 4
	for seat := range s.Seats {
		s.Seats[seat] = most - d.IntN(most/2)
		if seat > 0 && d.chance(0.7) {
			s.Lines[seat].Delay = d.millis(10, 125)
			s.Lines[seat].Loss = d.Float64() / 10
		}
	}
}

func (s *Scenario) addFault(d dice) {
	f := Fault{Kind: Kind(d.IntN(int(numKinds))), Seat: d.IntN(len(s.Seats)), At: d.millis(1500, 5000), For: d.millis(50, oneOf(d, 600, 3000, 5000))}
	switch f.Kind {
	case Join:
		f.Kind = Die
	case Watch:
		f.At = oneOf(d, 0, f.At)
		if d.chance(0.5) {
			kind := oneOf(d, Outage, Deaf, Mute, BadLine, Move, Freeze)
			s.Faults = append(s.Faults, Fault{Kind: kind, Seat: spectator, At: f.At + d.millis(0, 1000), For: d.millis(50, 2000)})
		}
	case Outage, Freeze, BadLine, Move, Pause, Isolate:
		// These may come in the handshake too.
		f.At = oneOf(d, d.millis(0, 500), f.At, f.At)
	default:
	}
	if s.allows(f) {
		s.Faults = append(s.Faults, f)
	}
}

func (s *Scenario) allows(f Fault) bool {
	wrong := func(f Fault) bool { return f.Kind == Corrupt || f.Kind == Lie || f.Kind == Forge || f.Kind == Mangle }
	goes := func(f Fault) bool { return f.Kind == Crash || f.Kind == Leave || f.Kind == Kick }
	switch {
	case f.Seat == 0 && (goes(f) || wrong(f) || f.Kind.dishonest()):
		return false
	case goes(f) && s.befalls(f.Seat, Crash, Leave, Kick, Join):
		return false
	case wrong(f):
		return s.SumInterval > 0 && !s.has(wrong) && (f.Kind != Forge || !s.InPlace)
	}
	return true
}

func (s *Scenario) nameGuests() {
	s.Named = s.Seed%5 >= 2
	if s.Seed%5 >= 3 {
		s.SeatHold = time.Duration(1+s.Seed%1000) * time.Millisecond
	}
}
