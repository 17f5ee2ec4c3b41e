// Package synctest plans the rollbacks of a sync test, and says which saved
// states must be equal.
package synctest

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Pair is two saves of one frame.
type Pair struct {
	Frame        base.Frame
	First, Again synclayer.Cell
}

// Test is the state of a sync test. Of its cells, the first distance + 1 are a
// ring of each frame's first save, the next distance hold what was simulated
// again, and the last keeps the live state that a load replaces.
type Test struct {
	cfg      *contract.Config
	game     contract.Game
	distance int

	current base.Frame
	checked base.Frame // the frames before it have been compared
	inputs  [][][]byte // a ring by frame, then by player
	given   base.Set
	sums    []uint64 // of the ring of first saves
	pairs   []Pair
	// blind is set when a load replaced a state that could not be kept.
	blind, keptLive bool
	// concluded is set once the frames up to the last have been played again, with no new one.
	concluded bool

	cast    cast.Cast
	row     inputlog.Row
	scratch []byte
}

// New returns a test at frame 0.
func New(cfg *contract.Config, distance int, game contract.Game) *Test {
	t := &Test{cfg: cfg, game: game, distance: distance, cast: cast.New(cfg.Players), row: inputlog.NewRow(cfg.Players)}
	t.sums = make([]uint64, distance+1)
	t.inputs = make([][][]byte, distance+cfg.Delay+2)
	for i := range t.inputs {
		for range cfg.Players {
			t.inputs[i] = append(t.inputs[i], append([]byte{}, cfg.Zero...))
		}
	}
	return t
}

// Current is the frame that the next new advance starts from.
func (t *Test) Current() base.Frame {
	if t.concluded {
		return t.current - 1
	}
	return t.current
}

// Missing is the players who have no input for the current frame.
func (t *Test) Missing() base.Set { return t.cfg.Local.Minus(t.given) }

// Add takes a player's input for the current frame.
func (t *Test) Add(player int, input []byte) {
	slot := &t.inputs[(int(t.current)+t.cfg.Delay)%len(t.inputs)][player]
	*slot = append((*slot)[:0], input...)
	t.given = t.given.With(base.Handle(player))
}

// Input implements synclayer.Inputs.
func (t *Test) Input(player int, f base.Frame) ([]byte, synclayer.Status) {
	if !t.Present(base.Handle(player), f) {
		return t.cfg.Zero, synclayer.Disconnected
	}
	return t.inputs[int(f)%len(t.inputs)][player], synclayer.Confirmed
}

func (t *Test) first(f base.Frame) synclayer.Cell { return synclayer.Cell(int(f) % len(t.sums)) }

// LiveCell returns, while the requests of an Advance are carried out, the cell
// of the save before them, and the cell in which to keep the state that their
// load replaces.
func (t *Test) LiveCell() (previous, live synclayer.Cell) {
	return t.first(max(t.current-2, 0)), synclayer.Cell(2*t.distance + 1)
}

// KeptLive says that the state was kept.
func (t *Test) KeptLive() { t.keptLive = true }

// Advance makes the requests for one frame.
func (t *Test) Advance() {
	f := t.current
	t.playAgain(f)
	t.turn(f)
	t.game.Advance(f, t, false)
	t.current, t.given = f+1, base.Set{}
}

// Conclude is Advance without the new frame, so that a match's last frame is tested too. It
// reports false if it has been called before.
func (t *Test) Conclude() bool {
	if t.concluded {
		return false
	}
	t.concluded = true
	t.playAgain(t.current)
	t.current++
	return true
}

// FinalSum is the checksum of the state after Conclude.
func (t *Test) FinalSum() (uint64, error) { return t.game.Checksum(t.first(t.current - 1)) }

// playAgain rolls back, and saves each frame up to f.
func (t *Test) playAgain(f base.Frame) {
	t.pairs, t.keptLive = t.pairs[:0], false
	if from := f - base.Frame(t.distance); from >= 0 && from < f {
		// At distance 1 the live state is the only first result to compare with, so
		// a game that cannot be watched is asked for it.
		if t.blind && t.distance == 1 {
			_, live := t.LiveCell()
			t.game.Save(f, live, true)
			t.keptLive = true
		}
		t.game.Load(from, t.first(from))
		for g := from; g < f; g++ {
			again := synclayer.Cell(len(t.sums) + len(t.pairs))
			t.pairs = append(t.pairs, Pair{g, t.first(g), again})
			t.game.Save(g, again, true)
			t.game.Advance(g, t, true)
		}
	}
	t.game.Save(f, t.first(f), t.distance > 0 || t.cfg.Recorder != nil || t.concluded)
}

// Compare returns the pairs of the last Advance that differ, oldest first.
func (t *Test) Compare() (differing []Pair, err error) {
	f := t.current - 1
	if t.checked > f || t.distance == 0 && t.cfg.Recorder == nil {
		return nil, nil
	}
	t.checked = t.current
	if t.sums[t.first(f)], err = t.game.Checksum(t.first(f)); err != nil {
		return nil, err
	}
	for _, p := range t.pairs {
		if sum, err := t.game.Checksum(p.Again); err != nil {
			return nil, err
		} else if sum != t.sums[p.First] {
			differing = append(differing, p)
		}
	}
	t.blind = t.blind || len(t.pairs) > 0 && !t.keptLive
	if t.keptLive {
		_, live := t.LiveCell()
		if sum, err := t.game.Checksum(live); err != nil {
			return nil, err
		} else if sum != t.sums[t.first(f)] {
			differing = append(differing, Pair{f, live, t.first(f)})
		}
	}
	if t.cfg.Recorder != nil && !t.concluded {
		err = t.record(f)
	}
	return differing, err
}

func (t *Test) record(f base.Frame) (err error) {
	if int(f)%t.cfg.KeyInterval == 0 {
		if t.scratch, err = t.game.Encode(t.scratch[:0], t.first(f), contract.ForKeyframe); err != nil {
			return err
		}
		t.cfg.Recorder.Keyframe(f, t.scratch, f == 0)
	}
	if t.cfg.SumInterval > 0 && int(f)%t.cfg.SumInterval == 0 {
		t.row.Sum = t.sums[t.first(f)]
	}
	for player := range t.row.Inputs {
		t.row.Inputs[player], _ = t.Input(player, f)
		t.row.Absent[player] = t.visit(base.Handle(player), f).Absent
	}
	t.row.Turnover = t.cast.At(f)
	t.row.Seat(t.cast.Seated(f + 1))
	t.scratch = t.cfg.Format.AppendRow(t.scratch[:0], &t.row)
	t.cfg.Recorder.Row(f, t.scratch)
	return nil
}

// Newest returns the newest frame that has been saved, or the null frame.
func (t *Test) Newest() (base.Frame, synclayer.Cell) {
	if t.current == 0 {
		return base.NullFrame, synclayer.NoCell
	}
	return t.current - 1, t.first(t.current - 1)
}
