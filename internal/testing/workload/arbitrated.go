package workload

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/rollback/rollback"
)

const (
	// troubleTicks is how long a bad player's trouble lasts, and a room is measured.
	troubleTicks = 3600
	// calmTicks follow the trouble.
	calmTicks = 300
	// staleTicks is the age beyond which a player's input does not count as play.
	staleTicks = 15
)

// trouble is what is wrong with one player. It ends with troubleTicks.
type trouble struct {
	name string
	// cut says whether the player's line is dead in a tick, and fps how often its loop runs.
	cut func(tick int) bool
	fps float64
}

var troubles = []trouble{
	{"dropouts of 400 ms every 5 s", func(tick int) bool { return tick%300 >= 300-24 }, 60},
	{"a machine at 45 FPS", func(int) bool { return false }, 45},
	{"an outage of 10 s", func(tick int) bool { return tick >= troubleTicks-600 }, 60},
	{"a tab that ticks once a second", func(int) bool { return false }, 1},
}

// stamp makes a player's input the beat at which it was given.
func (r *room) stamp(s *seat) {
	s.input = func(rollback.PlayerHandle) Input {
		return Input{Buttons: uint16(r.beats), X: int8(r.beats >> 16), Y: stamped}
	}
}

// stamped marks such an input.
const stamped = math.MinInt8

// onStamp calls f when a seat first plays a newer input of a player who stamps them.
func onStamp(s *seat, player int, f func(givenAt int)) {
	newest, step := 0, s.step
	s.step = func(state *State, request rollback.Request[Input, State]) {
		step(state, request)
		in := request.Inputs[player].Input
		if givenAt := int(in.X)<<16 | int(in.Buttons); in.Y == stamped && givenAt > newest {
			newest = givenAt
			f(givenAt)
		}
	}
}

// suffer gives the last of four players the trouble. It returns the most ticks that a
// healthy player stalled, and how long after the trouble the bad one's inputs were stale.
func suffer(t trouble, arbiter bool) (stalled int, recovery time.Duration, err error) {
	r, err := openRoom(4, arbiter)
	if err != nil {
		return 0, 0, err
	}
	healthy, bad := r.seats[:3], r.seats[3]
	r.stamp(bad)
	var newest, staleAt int
	onStamp(healthy[0], 3, func(givenAt int) { newest = givenAt / beatsPerTick })
	for tick := 0; tick < troubleTicks+calmTicks && err == nil; tick++ {
		bad.port.cut, bad.period = t.cut(tick), beatsPerTick*60/t.fps
		if tick >= troubleTicks {
			bad.port.cut, bad.period = false, beatsPerTick
			bad.wakeAt = min(bad.wakeAt, float64(r.beats+beatsPerTick))
		}
		err = r.run(1)
		if r.ticks()-newest > staleTicks {
			staleAt = r.ticks()
		}
		if arbiter || tick < troubleTicks { // the mesh's figure is that of the trouble alone
			stalled = max(healthy[0].stalled, healthy[1].stalled, healthy[2].stalled)
		}
	}
	return stalled, time.Duration(max(staleAt-troubleTicks, 0)) * Tick, err
}

func badPlayerFigures() (figures []Figure, err error) {
	for _, t := range troubles {
		inMesh, _, meshErr := suffer(t, false)
		stalled, recovery, err := suffer(t, true)
		if err = errors.Join(err, meshErr); err != nil {
			return nil, fmt.Errorf("%s: %w", t.name, err)
		}
		figures = append(figures,
			Figure{t.name + ": stalls in a mesh", float64(inMesh), NoTarget},
			Figure{t.name + ": stalls", float64(stalled), 0},
			Figure{t.name + ": back, ms", milliseconds(recovery), 2000})
	}
	return figures, nil
}

// traffic is a healthy room's, after its warm-up.
type traffic struct {
	up, down    float64 // the most bytes a second at any player, with IP and UDP headers
	allocations float64 // in a tick, at the relay and all players together
	filled      float64 // since the start
	stalled     int
}

func measureTraffic(players int, arbiter bool, ticks int) (t traffic, err error) {
	r, err := openRoom(players, arbiter)
	if err == nil && arbiter { // the standard warm-up, in which the logs grow to their full size
		err = r.run(warmUpTicks - relayedWarmUp)
	}
	if err != nil {
		return t, err
	}
	for _, s := range r.seats {
		s.port.packets, s.port.bytes, s.port.wireBytesIn = 0, 0, 0
	}
	runtime.GC()
	allocations := Allocations(func() { err = r.run(ticks) })
	// The runtime allocates now and then by itself, so this is rounded as `go test -bench` does.
	t.allocations, t.filled = math.Floor(100*float64(allocations)/float64(ticks))/100, r.filled()
	seconds := float64(ticks) / 60
	for _, s := range r.seats {
		t.up = max(t.up, float64(s.port.bytes+headerBytes*s.port.packets)/seconds)
		t.down = max(t.down, float64(s.port.wireBytesIn)/seconds)
		t.stalled += s.stalled
	}
	return t, err
}

func arbitratedTrafficFigures() (figures []Figure, err error) {
	for _, size := range []struct {
		players, ticks int
		down           float64
	}{{4, troubleTicks, 7000}, {16, 1200, 12_000}, {64, 600, 32_000}} {
		name := fmt.Sprintf("arbiter, %d players: ", size.players)
		t, err := measureTraffic(size.players, true, size.ticks)
		if err != nil {
			return nil, fmt.Errorf("%s%w", name, err)
		}
		figures = append(figures,
			Figure{name + "bytes a second up", math.Round(t.up), 5500},
			Figure{name + "bytes a second down", math.Round(t.down), size.down},
			Figure{name + "allocations", t.allocations, 0},
			Figure{name + "inputs replaced", t.filled, 0},
			Figure{name + "ticks stalled", float64(t.stalled), 0})
	}
	return figures, nil
}

func meshTrafficFigures() (figures []Figure, err error) {
	for _, players := range []int{4, 16} {
		t, err := measureTraffic(players, false, 600)
		if err != nil {
			return nil, err
		}
		figures = append(figures, Figure{fmt.Sprintf("relayed mesh, %d players: bytes a second up", players), math.Round(t.up), NoTarget})
	}
	return figures, nil
}

// latency returns the mean and the most ticks from a healthy player giving an input to
// another playing it, among four.
func latency(arbiter bool) (mean, most float64, err error) {
	r, err := openRoom(4, arbiter)
	if err != nil {
		return 0, 0, err
	}
	var sum, count float64
	for i, sender := range r.seats {
		r.stamp(sender)
		for _, receiver := range r.seats {
			if receiver == sender {
				continue
			}
			onStamp(receiver, i, func(givenAt int) {
				ticks := float64(r.beats-givenAt) / beatsPerTick
				sum += ticks
				count++
				most = max(most, ticks)
			})
		}
	}
	err = r.run(troubleTicks)
	return sum / count, most, err
}

func latencyFigures() ([]Figure, error) {
	meshMean, meshMost, meshErr := latency(false)
	mean, most, err := latency(true)
	return []Figure{
		{"input to another player in a mesh: mean ticks", meshMean, NoTarget},
		{"arbiter: ticks later than that, mean", mean - meshMean, 1},
		{"arbiter: ticks later than that, slowest", most - meshMost, 1},
	}, errors.Join(err, meshErr)
}

// ArbiterFigures measures rooms with an arbiter through the relay. None depends on the machine.
func ArbiterFigures() ([]Figure, error) {
	return collect(badPlayerFigures, meshTrafficFigures, arbitratedTrafficFigures, latencyFigures)
}
