package crowd

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

func (r *room[I]) newest() (f rollback.Frame) {
	for _, m := range r.members {
		f = max(f, m.session.CurrentFrame())
	}
	return f
}

// freeze does something to the room, and returns the most seconds for which a player then stood still.
func (r *room[I]) freeze(trouble func()) float64 {
	r.reset()
	next := r.newest() + 3*60
	trouble()
	r.until("the match to go on", time.Minute, func() bool { return r.allPast(next) })
	longest := 0
	for _, m := range r.members[:r.players] {
		longest = max(longest, m.longest)
	}
	return float64(longest) / 60
}

func (r *room[I]) kill() { r.owner().down = true }

func (r *room[I]) playUntil(age time.Duration) { r.run(age - time.Duration(r.newest())*tick) }

func TestARoomThatSavesInPlaceOutlivesItsNodesAtAnyAge(t *testing.T) {
	r := open(t, gamepads, setup{players: sized(12, 64), lines: alike(50*ms, 0), uplink: 250_000, nodes: 4, inPlace: true})
	name := fmt.Sprintf("%d gamepads in place, 2 Mbit/s: ", r.players)
	var held []int
	for _, age := range sized([]time.Duration{20 * time.Second}, []time.Duration{3 * time.Minute, 14 * time.Minute}) {
		r.playUntil(age)
		held = append(held, r.owner().Stats().Arbiters.MemoryBytes)
		note(t, fmt.Sprintf("%sKiB held after %v", name, age), float64(held[len(held)-1]>>10))
		under(t, fmt.Sprintf("%sseconds frozen by a death then", name), r.freeze(r.kill), 6)
	}
	assert.Less(t, held[len(held)-1], held[0]*5/4)
	under(t, name+"by a drain", r.freeze(r.owner().drain), 2)
}

func TestARoomOnThinUplinksOutlivesItsNode(t *testing.T) {
	r := open(t, gamepads, setup{players: 24, lines: alike(50*ms, 0), uplink: 25_000, nodes: 2})
	r.playUntil(sized(10*time.Second, 30*time.Second))
	const name = "24 gamepads, 200 kbit/s: "
	under(t, name+"seconds frozen by a death", r.freeze(r.kill), 10)
	under(t, name+"% of inputs filled after it", 100*r.measureFor(sized(3*time.Second, 20*time.Second)).filled, 1)
}

func TestPlayersGoOnAsSoonAsAServerThatStoppedIsBack(t *testing.T) {
	for name, lines := range map[string]lines{"50 ms": alike(50*ms, 0), "mixed lines": mixed} {
		r := open(t, gamepads, setup{players: sized(8, 64), lines: lines})
		server := r.owner()
		f := r.measure(func() {
			server.down = true
			r.run(time.Second)
			server.down = false
			r.reset()
			r.run(3 * time.Second)
		})
		worst := 0
		for i, m := range r.members {
			// Nobody can go on before the server's first packet has come.
			worst = max(worst, m.stalled-int(lines(i, r.players).Delay/tick))
		}
		under(t, "a stop of 1 s, "+name+": ticks frozen after it", float64(worst), 7)
		under(t, "a stop of 1 s, "+name+": % of inputs filled", 100*f.filled, 1)
	}
}

func TestALargeStateIsPassedOnAsItComes(t *testing.T) {
	mebibytes := sized(2, 10)
	r := open(t, buttons, setup{players: 2, lines: alike(50*ms, 0), ballast: mebibytes << 20})
	m := r.members[1]
	ticket, _ := m.client.Ticket()
	var err error
	m.client, err = relay.Rejoin(r.config(m), ticket)
	require.NoError(t, err)
	m.session = nil
	took := r.until("the rejoin", time.Minute, func() bool { return m.session != nil && m.session.CurrentState() == rollback.StateRunning })
	under(t, fmt.Sprintf("a rejoin with %d MiB: seconds", mebibytes), took.Seconds(), sized(5.5, 15.0))
	assert.Less(t, r.freeze(func() {}), 0.1)
}
