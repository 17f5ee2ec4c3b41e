package blackbox_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/socket"
)

// besideAnUpload plays a match whose host shares its line with an upload. After lead ticks a
// spectator comes. It returns the ticks of the download, and the players' stalls in them, with
// the spectator and without it.
func besideAnUpload(t *testing.T, stateBytes, queueMS, lead int) (took, with, without int) {
	line := homeLine(queueMS)
	line.Upload = true
	start := func() (*rig, []*peer) {
		r := newRig(t, 2)
		ps := r.players(2, sparse, sumEvery(0), lateSpectators(1))
		ps[0].world.Ballast = string(noise(stateBytes))
		r.link(ps[0], ps[1], line)
		r.run(2*second + lead)
		return r, ps
	}
	stalls := func(ps []*peer) int { return int(ps[0].p2p.Stats().Stalls + ps[1].p2p.Stats().Stalls) }

	r, ps := start()
	watcher := r.spectator(socket.Addr("late"), ps[0], sumEvery(0))
	r.link(ps[0], watcher, line)
	begun := false
	ps[0].sock.lose = func(packet []byte, _ socket.Addr) bool {
		begun = begun || len(packet) > 250
		return false
	}
	met := r.until("the download begins", 10*second, func() bool { return begun })
	with = -stalls(ps)
	took = r.until("it has a state", 200*second, func() bool { return watcher.snapshots > 0 })
	with += stalls(ps)
	r.play(second, ps...)
	r.sound(r.peers...)

	r, ps = start()
	r.run(met)
	without = -stalls(ps)
	r.run(took)
	return took, with, without + stalls(ps)
}

func TestATransferGetsAQuarterOfALineThatAnUploadFills(t *testing.T) {
	long(t)
	for _, queueMS := range []int{30, 100, 300} {
		for _, stateBytes := range []int{100 << 10, 256 << 10, 1 << 20} {
			t.Run(fmt.Sprintf("%d ms, %d KiB", queueMS, stateBytes>>10), func(t *testing.T) {
				var with, without int
				var shares []int
				for lead := 0; lead < 6*second; lead += 19 {
					took, a, b := besideAnUpload(t, stateBytes, queueMS, lead)
					shares = append(shares, int(100*float64(stateBytes)/ticks(took).Seconds()/(2e6/8)))
					with += a
					without += b
				}
				slices.Sort(shares)
				least, median := shares[0], shares[len(shares)/2]
				t.Logf("%d%% of the line, and at least %d%%; %d stalls, and %d without it", median, least, with, without)
				if queueMS == 300 && stateBytes == 100<<10 {
					// It is over in seven round trips, before the pace has found its share.
					assert.GreaterOrEqual(t, least, 15)
					assert.LessOrEqual(t, with, without*9/8)
					return
				}
				assert.GreaterOrEqual(t, median, 25)
				assert.GreaterOrEqual(t, least, 20)
				assert.LessOrEqual(t, with, without)
			})
		}
	}
}
