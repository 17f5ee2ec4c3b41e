package workload

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestTheGameIsTheStandardOne(t *testing.T) {
	pad := NewPad(0)
	for _, want := range []struct {
		frame rollback.Frame
		input Input
	}{{1, Input{}}, {2, Input{0x080, 0, 0}}, {13, Input{0x080, 0, 0}}, {14, Input{0x280, -91, 60}}, {20, Input{0x281, -91, 60}}} {
		assert.Equal(t, want.input, pad.At(want.frame), "frame %d", want.frame)
	}
	for players, want := range map[int]uint32{2: 0x2dc744e9, 4: 0x6961fcd6} {
		var state State
		pads, inputs := make([]Pad, players), make([]rollback.PlayerInput[Input], players)
		for f := range rollback.Frame(1000) {
			for p := range pads {
				if f == 0 {
					pads[p] = NewPad(p)
				}
				inputs[p].Input = pads[p].At(f)
			}
			state.Step(rollback.Request[Input, State]{Inputs: inputs})
		}
		assert.Equal(t, want, state.Digest())
	}
}

// Four other rollback libraries give the same two counts.
func TestSteadyRollsBackExactlyWhenItMust(t *testing.T) {
	totals, err := measure(Steady)
	require.NoError(t, err)
	assert.Equal(t, 2*measuredTicks, totals.Frames)
	assert.Equal(t, 4705, totals.Rollbacks)
	assert.Equal(t, 14115, totals.Resimulated)
}

func TestPortableFiguresMeetTheirTargets(t *testing.T) {
	figures, err := PortableFigures()
	require.NoError(t, err)
	for _, f := range figures {
		assert.LessOrEqual(t, f.Value, f.Target, f.Name)
	}
}

func TestBytesPerPeerStayFlatFromTwoToSixteenPlayers(t *testing.T) {
	for _, players := range []int{2, 16} {
		m, err := New(Setup{Players: players, Latency: 3})
		require.NoError(t, err)
		require.NoError(t, m.Run(100))
		totals, err := m.Measure(600)
		require.NoError(t, err)
		assert.Equal(t, 600*players*(players-1), totals.Packets)
		assert.InDelta(t, 15.7, float64(totals.Bytes)/float64(totals.Packets), 0.5)
	}
}

func TestLockstepRunsAtFullSpeedOnceTheDelayCoversTheLink(t *testing.T) {
	for _, latency := range []int{1, 3, 6} {
		for _, players := range []int{2, 4} {
			frames := func(delay int) int {
				m, err := New(Setup{Players: players, Latency: latency, Adjust: func(_ int, b *Builder) {
					b.WithMaxPredictionWindow(0).WithInputDelay(delay)
				}})
				require.NoError(t, err)
				require.NoError(t, m.Run(120))
				totals, err := m.Measure(600)
				require.NoError(t, err)
				return totals.Frames / players
			}
			assert.Equal(t, 600, frames(latency+1))
			assert.Less(t, frames(latency-1), 600)
		}
	}
}

func TestASnapshotDoesNotDelayInputs(t *testing.T) {
	for _, r := range []Rejoin{
		{StateBytes: 1 << 20, Loss: 0.05},
		{StateBytes: 200 << 10, Uplink: 1_000_000 / 8},
		{StateBytes: 100 << 10, Uplink: 256_000 / 8, Loss: 0.02},
	} {
		for r.Seed = range 8 {
			result, err := r.Run()
			require.NoError(t, err)
			t.Logf("%+v: %+v", r, result)
			assert.Less(t, result.DepthDuring, result.DepthBefore+0.5, "%+v", r)
			if r.Uplink == 0 {
				assert.Zero(t, result.Stalls)
			} else {
				assert.Greater(t, result.Took, time.Duration(r.StateBytes)*time.Second/time.Duration(r.Uplink))
			}
		}
	}
}

func BenchmarkYardstick(b *testing.B) {
	var x uint64
	for b.Loop() {
		x = Yardstick(x)
	}
}

// BenchmarkFrame is per peer and frame.
func BenchmarkFrame(b *testing.B) {
	for _, w := range []struct {
		name  string
		setup Setup
	}{{"steady", Steady}, {"mesh", Mesh}, {"lossy", Lossy}, {"sixteen", Setup{Players: 16, Latency: 3}}} {
		b.Run(w.name, func(b *testing.B) {
			m, err := Start(w.setup)
			require.NoError(b, err)
			b.ReportAllocs()
			b.ResetTimer()
			require.NoError(b, m.Run(b.N/w.setup.Players))
		})
	}
}

func BenchmarkSave(b *testing.B) {
	savings, err := Savings()
	require.NoError(b, err)
	for _, s := range savings {
		for i, save := range []func(){s.Library, s.ByHand} {
			b.Run(fmt.Sprintf("%s/%s", s.Name, []string{"library", "by hand"}[i]), func(b *testing.B) {
				save()
				b.ReportAllocs()
				for b.Loop() {
					save()
				}
			})
		}
	}
}
