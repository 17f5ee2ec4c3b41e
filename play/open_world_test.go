package play_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
)

func TestAnOpenRoomTakesNewPlayersAndOutlivesItsHost(t *testing.T) {
	open := play.Game[uint8, race]{Name: "inn 1", Players: 3, Open: true}
	open.New = func(play.Setup) *race { return &race{Names: make([]string, 3)} }
	open.Step = func(r *race, request rollback.Request[uint8, race]) {
		for _, a := range request.Arrivals {
			r.Names[a.Handle] = a.Name + " " + string(a.Data)
		}
		for _, handle := range request.Departures {
			r.Names[handle] = ""
		}
	}
	for _, mesh := range []bool{false, true} {
		w := newWorld(t)
		var inside []*match
		for i := range 6 {
			options := w.options(fmt.Sprint("guest", i))
			options.Choice = "elf"
			options.Room.Direct = mesh
			guest := w.add(play.Quick(open, options))
			w.reach(play.Playing, 3*time.Second, guest)
			inside = append(inside, guest)
			if len(inside) == 3 {
				inside[0].Leave()
				inside = inside[1:]
			}
			w.run(2 * time.Second)
			for _, m := range inside {
				require.Equal(t, play.Playing, m.Phase(), m.Status())
				require.Equal(t, !mesh, m.Room().Arbiter)
				var names []string
				for _, p := range m.Players() {
					names = append(names, map[bool]string{true: p.Name + " " + p.Choice}[p.Presence == play.Present])
				}
				assert.Equal(t, names, m.State().Names)
				assert.True(t, slices.Contains(names, fmt.Sprint("guest", i, " elf")), names)
				assert.Equal(t, i > 0, !slices.Contains(names, "guest0 elf") || i == 1, names)
			}
		}
	}
}
