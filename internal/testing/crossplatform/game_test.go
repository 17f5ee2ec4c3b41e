package crossplatform

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/rollbacktest"
)

// pad and world have fields whose size, padding or order in memory depends on the
// platform or the run.
type pad struct {
	Fire  bool
	Turn  int
	Tilt  float32
	Chat  string
	Marks []uint16
}

type ship struct {
	Alive    bool
	Pos, Vel det.Vec2
	Heading  det.Fixed
	Fuel     float64
	Heat     float32
	Target   *ship
}

type world struct {
	Ships  [players]ship
	Dice   det.Rand
	Shots  []det.Vec2
	Said   map[string]uint
	Marks  map[uint16]int
	Latest any
	NaN    float64
}

const players = 3

func newWorld() *world {
	return &world{Dice: det.NewRand(5), Said: map[string]uint{}, Marks: map[uint16]int{}}
}

func (w *world) step(r rollback.Request[pad, world]) {
	for player, in := range r.Inputs {
		s, p := &w.Ships[player], in.Input
		s.Alive = in.Status != rollback.InputDisconnected
		s.Heading += det.Ratio(p.Turn%100, 300)
		s.Vel = s.Vel.Add(det.Polar(det.FromFloat(float64(p.Tilt)), s.Heading)).Mul(det.One * 9 / 10).ClampLen(3 * det.One)
		s.Pos = s.Pos.Add(s.Vel.Rotate(w.Dice.Angle() / 50))
		s.Fuel = math.Sqrt(float64(s.Fuel*0.7) + s.Vel.Len().Float64())
		s.Heat = float32(s.Heat*0.9) + p.Tilt
		if p.Fire {
			s.Target = &w.Ships[w.Dice.IntN(players)]
			s.Heading = det.Atan2(s.Target.Pos.Y-s.Pos.Y, s.Target.Pos.X-s.Pos.X)
			w.Shots = append(w.Shots[max(len(w.Shots)-3, 0):], s.Pos.Normalize())
			w.Latest = p.Turn
		}
		if w.Said[p.Chat[:min(len(p.Chat), 1)]]++; p.Chat != "" {
			w.Latest = p.Chat
		}
		for _, mark := range p.Marks {
			w.Marks[mark%16] -= player
		}
	}
	if marks := slices.Sorted(maps.Keys(w.Marks)); len(marks) > 8 {
		delete(w.Marks, marks[w.Dice.IntN(len(marks))])
	}
	w.NaN = math.Sqrt(-1 - w.Ships[0].Fuel) // its sign is the processor's choice
}

var game = rollbacktest.Game[pad, world]{Players: players, New: newWorld, Step: (*world).step}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestChecksums(t *testing.T) {
	rollbacktest.SyncTest(t, game, rollbacktest.Frames(30), rollbacktest.Runs(1), rollbacktest.Snapshots())
	rollbacktest.Golden(t, game, rollbacktest.Frames(200))
	result := rollbacktest.Match(t, game, rollbacktest.Frames(200))
	t.Logf("same checksum %016x", result.Checksum)
}

//go:noinline
func multiplyAdd(x, y, z float64) float64 { return x*y + z }

func TestControl(t *testing.T) {
	t.Logf("control fused=%t bits=%d", multiplyAdd(0.1, 10, -1) != 0, 32<<(^uint(0)>>63))
}
