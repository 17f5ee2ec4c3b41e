package workload

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSmoke(t *testing.T) {
	for _, s := range []Setup{Steady, Mesh, Lossy, Far, {Players: 2, Latency: 3, Spectators: 2}} {
		m, err := Start(s)
		require.NoError(t, err)
		tot, err := m.Measure(20000)
		require.NoError(t, err)
		t.Logf("%+v %v %v %v %v", tot, tot.PerFrame(tot.Bytes), tot.WireRate(), tot.PerFrame(tot.Resimulated), m.Peers[0].Session.LastVerifiedFrame())
		for _, w := range m.Watchers {
			t.Log(w.Session.CurrentFrame())
		}
	}
}

func BenchmarkSteady(b *testing.B) {
	m, _ := Start(Steady)
	b.ReportAllocs()
	b.ResetTimer()
	_ = m.Run(b.N / 2)
}

func BenchmarkMesh(b *testing.B) {
	m, _ := Start(Mesh)
	b.ReportAllocs()
	b.ResetTimer()
	_ = m.Run(b.N / 4)
}

func BenchmarkYardstick(b *testing.B) {
	var x uint64
	for b.Loop() {
		x = Yardstick(x)
	}
}
