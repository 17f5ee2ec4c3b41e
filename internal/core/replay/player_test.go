package replay

import (
	"bytes"
	"maps"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// counter is a game whose state is the low byte of its frame.
type counter struct {
	t              *testing.T
	frame          base.Frame
	state, decoded byte
	cells          [maxChecks + 1]byte
	// played holds the input of each frame that was advanced.
	played map[base.Frame]byte
}

func (c *counter) Save(f base.Frame, cell synclayer.Cell, _ bool) {
	require.Equal(c.t, c.frame, f)
	c.cells[cell] = c.state
}

func (c *counter) Advance(f base.Frame, inputs synclayer.Inputs, _ bool) {
	require.Equal(c.t, c.frame, f)
	input, _ := inputs.Input(0, f)
	c.played[f] = input[0]
	c.frame++
	c.state++
}

func (c *counter) Encode(buf []byte, cell synclayer.Cell, _ contract.Use) ([]byte, error) {
	return append(buf, stateOf(c.cells[cell])...), nil
}

func (c *counter) MatchKeyframe(cell synclayer.Cell, keyframe []byte) (played, recorded uint64, err error) {
	return xxhash.Sum64(stateOf(c.cells[cell])), xxhash.Sum64(keyframe), nil
}

func (*counter) DiffKeyframe(synclayer.Cell, []byte) ([]contract.Difference, error) { return nil, nil }

func (*counter) Prepare([]byte) bool                        { return false }
func (*counter) Sendable() error                            { return nil }
func (c *counter) Load(base.Frame, synclayer.Cell)          { c.t.Fatal("a replay never rolls back") }
func (c *counter) Decode(state []byte) error                { c.decoded = state[0]; return nil }
func (c *counter) LoadSnapshot(f base.Frame)                { c.frame, c.state = f, c.decoded }
func (*counter) Fulfilled() bool                            { return true }
func (*counter) CheckInput([]byte) error                    { return nil }
func (*counter) Checksum(synclayer.Cell) (uint64, error)    { return 0, nil }
func (c *counter) Hash(cell synclayer.Cell) (uint64, error) { return c.Checksum(cell) }

func (*counter) OwnChecksum(synclayer.Cell) bool                    { return false }
func (*counter) Diff([]byte, []byte) ([]contract.Difference, error) { return nil, nil }

// spansOf reads a span from each pair of bytes. It also returns the input of
// each frame that a reader of their recording should find.
func spansOf(script []byte) (spans []span, inputs map[base.Frame]byte) {
	inputs = map[base.Frame]byte{}
	for i := range min(len(script)/2, 8) {
		from := base.Frame(script[2*i])
		to := from + base.Frame(script[2*i+1]%64)
		spans = append(spans, span{from, to})
		maps.DeleteFunc(inputs, func(f base.Frame, _ byte) bool { return f >= from })
		for f := from; f < to; f++ {
			inputs[f] = byte(i)
		}
	}
	return spans, inputs
}

// FuzzPlay plays whatever a writer can record, and then seeks in it.
func FuzzPlay(f *testing.F) {
	f.Add([]byte{5, 18, 18, 4, 40, 2, 40, 3}, []byte{41, 5, 22, 30, 43, 20})
	f.Add([]byte{2, 0, 5, 5, 20, 0, 40, 10, 60, 0}, []byte{2, 10, 20, 50, 60})
	f.Add([]byte{7, 0}, []byte{0, 7})
	f.Fuzz(func(t *testing.T, script, seeks []byte) {
		spans, want := spansOf(script)
		file, err := Open(bytes.NewReader(record(t, spans...)))
		require.NoError(t, err)
		game := &counter{t: t, played: map[base.Frame]byte{}}
		p := NewPlayer(file, game, 1<<10, func(e contract.Event) { require.NotEqual(t, contract.DesyncDetected, e.Kind) })

		for over, calls := false, 0; !over; calls++ {
			require.LessOrEqual(t, calls, 2*len(want), "each call loads or plays")
			over, err = p.Advance()
			require.NoError(t, err)
		}
		require.Equal(t, want, game.played)

		for _, b := range seeks[:min(len(seeks), 16)] {
			target := base.Frame(b)
			_, starts := want[target]
			_, ends := want[target-1]
			err := p.Seek(target, false)
			if !starts && !ends {
				require.ErrorIs(t, err, base.ErrInvalidFrame)
				continue
			}
			require.NoError(t, err)
			for calls := 0; p.Seeking(); calls++ {
				require.Less(t, calls, 3, "a seek loads a keyframe and plays less than an interval")
				_, err := p.Advance()
				require.NoError(t, err)
			}
			require.Equal(t, []base.Frame{target, target}, []base.Frame{game.frame, p.Current()})
			require.Equal(t, b, game.state)
		}
		require.Equal(t, want, game.played)
		require.NoError(t, p.Finish())
	})
}
