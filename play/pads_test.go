package play_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

func TestAKeyThatIsDownForOneUpdateIsPlayedOnceAtAnyRate(t *testing.T) {
	type pad struct {
		Run  int8
		Jump bool `rollback:"once"`
	}
	type track struct{ Jumps, Stops int }
	hurdles := play.Game[pad, track]{
		Name: "hurdles", Players: 1,
		New: func(play.Setup) *track { return new(track) },
		Step: func(s *track, r rollback.Request[pad, track]) {
			if r.Inputs[0].Input.Jump {
				s.Jumps++
			}
			if r.Inputs[0].Input.Run == 0 && s.Jumps > 0 {
				s.Stops++
			}
		},
	}
	for _, rate := range []time.Duration{20, 60, 144} {
		t.Run(fmt.Sprint(int(rate), " Hz"), func(t *testing.T) {
			now := time.Unix(1e9, 0)
			m, err := play.Offline(hurdles, play.Options{Dir: t.TempDir(), Clock: func() time.Time { return now }})
			require.NoError(t, err)
			defer m.Close()
			for update := -30; update < 30*7+30; update++ {
				now = now.Add(time.Second / rate)
				m.Update(func(rollback.PlayerHandle) pad { return pad{1, update >= 0 && update < 30*7 && update%7 == 0} })
			}
			assert.Equal(t, &track{Jumps: 30}, m.State())
		})
	}
}
