package lag_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/sim"
	"github.com/rollback/rollback/internal/testing/starsim"
	"github.com/rollback/rollback/internal/tools/lag"
	"github.com/rollback/rollback/socket"
)

// The simulators know whose fault they planted. Here every player records, and each diagnosis must agree.

const (
	ms      = time.Millisecond
	seeds   = 12
	nothing = "^Nothing here explains lag"
	own     = "because of this machine's own line: "
)

func causeOf(t *testing.T, timeline *rollback.Timeline) string {
	var file bytes.Buffer
	_, err := timeline.WriteTo(&file)
	require.NoError(t, err)
	read, err := lag.Read(&file)
	require.NoError(t, err)
	return read.Cause()
}

func timelines(count int) map[int]*rollback.Timeline {
	all := map[int]*rollback.Timeline{}
	for i := range count {
		all[i] = rollback.NewTimeline(14 * time.Second)
	}
	return all
}

// A meshFault is planted at one machine. The patterns follow the name of the party.
type meshFault struct {
	plant func(s *sim.Scenario, at int)
	// there is the diagnosis at the machine itself, if that is not to blame its own line for the same.
	how, there string
	// certain is set if even one link shows whose fault it is.
	certain bool
}

func once(do sim.Verb, length time.Duration) func(*sim.Scenario, int) {
	return func(s *sim.Scenario, at int) {
		if do == sim.Partition {
			at = 1 << at
		}
		s.Actions = append(s.Actions, sim.Action{At: 3 * time.Second, Do: do, A: at, For: length})
	}
}

func onLine(a sim.Action) func(*sim.Scenario, int) {
	return func(s *sim.Scenario, at int) {
		for other := range s.Peers {
			for _, ends := range [][2]int{{at, other}, {other, at}} {
				a.At, a.Do, a.A, a.B = time.Second, sim.Link, ends[0], ends[1]
				s.Actions = append(s.Actions, a)
			}
		}
	}
}

var meshFaults = map[string]meshFault{
	"an outage":      {plant: once(sim.Partition, time.Second), how: "nothing got through for up to (9..m|1|1.1)s"},
	"a short outage": {plant: once(sim.Partition, 450*ms), how: "nothing got through for up to [45]..ms"},
	"a long outage":  {plant: once(sim.Partition, 7*time.Second), how: "nothing got through for up to [78]"},
	"a drop": {how: "nothing got through for up to 2", plant: func(s *sim.Scenario, at int) {
		s.Reconnect = 0
		once(sim.Partition, 7*time.Second)(s, at)
	}},
	"no way out":  {plant: once(sim.Mute, time.Second), how: "nothing got through", there: ": packets arrived here, but ours did not"},
	"no way in":   {plant: once(sim.Deafen, time.Second), how: "packets arrived here, but ours did not", there: ": nothing got through"},
	"loss":        {plant: onLine(sim.Action{Latency: 80 * ms, Loss: 50}), how: `[456]\d% of the packets were lost`},
	"a high ping": {plant: onLine(sim.Action{Latency: 156 * ms}), how: "the ping was [23]..ms"},
	"a freeze":    {plant: once(sim.Freeze, time.Second), how: "it froze", there: "own loop fell behind", certain: true},
}

func TestTheDiagnosisOfAMesh(t *testing.T) {
	for name, fault := range meshFaults {
		for seed := range uint64(seeds) {
			dice := rand.New(rand.NewPCG(seed, 0))
			machines := 2 + int(seed%4)
			s := &sim.Scenario{
				Match:     sim.Match{Seed: seed, SumInterval: 60, Timeout: 2 * time.Second, Reconnect: time.Minute, Tokens: true, Heal: 11 * time.Second},
				Actions:   []sim.Action{{Do: sim.Weather, Latency: time.Duration(5+dice.IntN(30)) * ms, Jitter: 3 * ms, Loss: dice.IntN(2)}},
				Timelines: timelines(machines),
			}
			var firstHandle []int
			for handle := 0; len(s.Peers) < machines; handle += s.Peers[len(s.Peers)-1].Handles {
				firstHandle = append(firstHandle, handle)
				s.Peers = append(s.Peers, sim.Peer{Handles: 1 + dice.IntN(2), Window: 8, Delay: 1, Queue: 128})
			}
			culprit := dice.IntN(machines)
			fault.plant(s, culprit)
			_, err := sim.Run(s, nil)
			require.NoError(t, err)

			for machine, timeline := range s.Timelines {
				party, how := fmt.Sprintf("because of player %d", firstHandle[culprit]), ": "+fault.how
				switch {
				case machines == 2 && !fault.certain:
					party = fmt.Sprintf("because of the line between this machine and player %d", firstHandle[1-machine])
				case machine == culprit && fault.certain:
					party = ""
				case machine == culprit:
					party = "because of this machine's own line"
				}
				if machine == culprit && fault.there != "" {
					how = fault.there
				}
				assert.Regexp(t, party+how, causeOf(t, timeline), "%s at machine %d of %d, seen from %d, with seed %d", name, culprit, machines, machine, seed)
			}
		}
	}
}

func TestTheDiagnosisWithAnArbiter(t *testing.T) {
	const culprit = 2
	other := fmt.Sprintf("%s|^Rollbacks .* jump(, because of player %d: .*)?\\. Add", nothing, culprit)
	for _, c := range []struct {
		kind             starsim.Kind
		length           time.Duration
		there, elsewhere string
	}{
		{starsim.Outage, time.Second, own + "nothing got through", other},
		{starsim.Outage, 7 * time.Second, own + "nothing got through", other},
		{starsim.Deaf, time.Second, own + "nothing got through", other},
		{starsim.Mute, time.Second, own, other},
		{starsim.BadLine, 8 * time.Second, own, other},
		{starsim.Slow, 8 * time.Second, "own loop fell behind", other},
		{starsim.Pause, time.Second, "because of the arbiter: it froze", "because of the arbiter: it froze"},
		{starsim.Isolate, time.Second, "this machine and the arbiter: nothing got", "this machine and the arbiter: nothing got"},
	} {
		for seed := range uint64(seeds / 3) {
			s := starsim.Scenario{
				Seed: seed, Seats: []int{1, 1, 1, 1}, FPS: 60, Delay: 1, SumInterval: 60, Timelines: timelines(4),
				Faults: []starsim.Fault{{Kind: c.kind, Seat: culprit, At: 3 * time.Second, For: c.length}},
			}
			for seat := range s.Seats {
				s.Lines = append(s.Lines, socket.Conditions{Delay: time.Duration(8+(seed+uint64(seat))%4*3) * ms, Jitter: 3 * ms})
			}
			starsim.New(s).Run(14 * time.Second)
			for seat, timeline := range s.Timelines {
				want := c.elsewhere
				if seat == culprit {
					want = c.there
				}
				assert.Regexp(t, want, causeOf(t, timeline), "%v for %v, seen from %d, with seed %d", c.kind, c.length, seat, seed)
			}
		}
	}
}

func TestASpectatorTellsItsLineFromTheMatch(t *testing.T) {
	const otherPlayer, spectator = 1, 2
	for culprit, want := range map[int]string{
		otherPlayer: "because of the match itself, while this machine's line worked",
		spectator:   "because of the line between this machine and player 0: nothing got through",
	} {
		player := sim.Peer{Handles: 1, Window: 8, Queue: 128}
		s := &sim.Scenario{
			Match: sim.Match{Seed: 1, Timeout: 2 * time.Second, Heal: 11 * time.Second},
			Peers: []sim.Peer{player, player}, Spectators: []sim.Spectator{{}}, Timelines: timelines(3),
			Actions: []sim.Action{{Do: sim.Weather, Latency: 20 * ms}},
		}
		once(sim.Partition, time.Second)(s, culprit)
		_, err := sim.Run(s, nil)
		require.NoError(t, err)
		assert.Contains(t, causeOf(t, s.Timelines[spectator]), want)
	}
}
