package play_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

// script holds a closure that is made in mid-match, so it is joined by the log.
type script struct {
	Sum  int
	Rule func(int) int
}

func TestAJoinByTheLogIsToldAndTheGameChoosesWhoWaits(t *testing.T) {
	for _, c := range []struct {
		playOn, arbiter bool
		status          string
	}{
		{false, false, `^Waiting for Bo to catch up: \d\d%, about \d+ s$`},
		{true, false, `^Bo is catching up: \d\d%, about \d+ s$`},
		{false, true, `^Bo is catching up: \d\d%, about \d+ s$`},
	} {
		t.Run(fmt.Sprintf("play on %v, arbiter %v", c.playOn, c.arbiter), func(t *testing.T) {
			w, steps := newWorld(t), 0
			g := play.Game[uint8, script]{
				Name: "script 1", InPlace: true, PlayOn: c.playOn, New: func(play.Setup) *script { return new(script) },
				Step: func(s *script, r rollback.Request[uint8, script]) {
					if factor := 3 + int(r.Frame); s.Rule == nil {
						s.Rule = func(n int) int { return n * factor % 1009 }
					}
					s.Sum = s.Rule(s.Sum) + int(r.Inputs[0].Input+r.Inputs[1].Input)
					steps++
				},
			}
			open := func(code, name string) *play.Match[uint8, script] {
				options := w.options(name)
				options.Room.Arbiter = c.arbiter
				m, err := play.Open(g, code, options)
				require.NoError(t, err)
				t.Cleanup(m.Close)
				return m
			}
			var busyUntil time.Time
			// Each of the guest's steps takes so long.
			run := func(d, step time.Duration, host, guest *play.Match[uint8, script]) {
				for end := w.now.Add(d); w.now.Before(end); w.run(w.period) {
					host.Update(pedal)
					if steps = 0; !w.now.Before(busyUntil) {
						guest.Update(pedal)
						busyUntil = w.now.Add(time.Duration(steps) * step)
					}
				}
			}
			host := open("", "Al")
			run(second, 0, host, host)
			guest := open(host.Code(), "Bo")
			run(2*time.Minute, 0, host, guest)
			guest.Close()
			guest = open(host.Code(), "Bo")

			const step = 4500 * time.Microsecond
			run(20*second, step, host, guest)
			assert.Regexp(t, c.status, host.Status())
			assert.Regexp(t, `^Catching up: \d\d%, about \d+ s$`, guest.Status())
			assert.Equal(t, play.Loading, guest.Phase())
			left := guest.Stats().Loading.Remaining
			assert.InDelta(t, left, host.Players()[1].Loading.Remaining, float64(3*second))
			run(left-3*second, step, host, guest)
			assert.Equal(t, play.Loading, guest.Phase())
			run(7*second, step, host, guest)
			assert.Equal(t, play.Playing, guest.Phase())
			assert.Empty(t, host.Status())
		})
	}
}

func TestAStateWithFuncsOfFrameZeroIsSavedWithItsLevel(t *testing.T) {
	g := play.Game[uint8, script]{
		Name: "script 1", InPlace: true,
		New: func(s play.Setup) *script {
			return &script{Rule: func(n int) int { return (n*len(s.Content) + 1) % 1009 }}
		},
		Step: func(s *script, r rollback.Request[uint8, script]) {
			if s.Sum = s.Rule(s.Sum); r.Frame == 120 {
				r.Finish()
			}
		},
	}
	w, save := newWorld(t), filepath.Join(t.TempDir(), "save")
	playOut := func(options play.Options) int {
		options.Clock = w.clock
		m, err := play.Offline(g, options)
		require.NoError(t, err)
		defer m.Close()
		for tick := 0; m.Phase() != play.Finished; tick++ {
			require.Less(t, tick, 200, m.Status())
			if tick == 60 && options.StartFrom == "" {
				m.Save(save)
			}
			w.run(w.period)
			m.Update(pedal)
		}
		return m.State().Sum
	}
	assert.Equal(t, playOut(play.Options{Content: []byte("hills")}), playOut(play.Options{StartFrom: save}))
}
