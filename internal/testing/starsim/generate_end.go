package starsim

import (
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// GenerateEnd returns a short match whose game finishes, with trouble round its end. Anything may befall
// any seat, the host's too, and any number of states may go wrong.
func GenerateEnd(seed uint64) Scenario {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	s := Scenario{
		Seed: seed, FPS: oneOf(d, 30, 30, 60), Delay: d.IntN(3), SumInterval: oneOf(d, 10, 10, 4, 1, 30, 0),
		Commands: d.chance(0.3), Lockstep: d.chance(0.1), Sparse: d.chance(0.2), InPlace: d.chance(0.1), Budget: seed%4 == 1,
		Pacing: rollback.PaceBySkipping, BroadcastDelay: oneOf(d, 0, 0, 0, time.Second), Vouched: d.chance(0.5),
		Timeout: d.millis(400, 700), FinishOdds: oneOf[uint64](d, 1, 4, 4), KeepAfter: oneOf(d, 0, 0, d.millis(0, 400)),
		Hosted: d.chance(0.2), Chat: d.chance(0.2),
	}
	s.Repair = s.SumInterval > 0 && d.chance(0.85)
	s.nameGuests()
	end := d.millis(700, 1500)
	s.FinishFrom = rollback.Frame(int(end) * s.FPS / int(time.Second))
	for range oneOf(d, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4) {
		s.Seats = append(s.Seats, oneOf(d, 1, 1, 1, 1, 2))
		s.Lines = append(s.Lines, socket.Conditions{Delay: d.millis(1, 40), Jitter: oneOf(d, 0, 5*time.Millisecond), Loss: oneOf(d, 0, 0, 0.005)})
	}
	if d.chance(0.2) {
		s.Faults = append(s.Faults, Fault{Kind: Watch, At: oneOf(d, 0, end+d.millis(0, 600))})
	}
	for range 1 + d.IntN(4) {
		s.addFaultNear(d, end)
	}
	for _, f := range s.Faults {
		s.Length = max(s.Length, f.At+f.For)
	}
	s.addPauses(0.3)
	return s
}

func (s *Scenario) addFaultNear(d dice, end time.Duration) {
	const handshake = 350 * time.Millisecond
	f := Fault{
		Kind: oneOf(d, Outage, Outage, Deaf, Mute, BadLine, Freeze, Crash, Crash, Move, Corrupt, Corrupt, Corrupt, Leave, Leave, Kick, Pause, Isolate, Die, Die),
		Seat: d.IntN(len(s.Seats)), At: end + handshake + d.millis(-600, 350), For: d.millis(50, oneOf(d, 400, 1200, 1200, 4000)),
	}
	switch f.Kind {
	case Crash, Leave, Kick:
		if s.befalls(f.Seat, Crash, Leave, Kick) || f.Kind == Kick && f.Seat == 0 {
			return
		}
	case Die:
		// An arbiter inside a player's process has no successor.
		if s.Hosted {
			return
		}
	default:
	}
	if f.Kind == Corrupt || f.Kind == Leave || f.Kind == Kick || f.Kind == Move {
		f.For = 0
	}
	s.Faults = append(s.Faults, f)
}
