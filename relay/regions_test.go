package relay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// spot is a place on a map, on which a unit is a millisecond one way.
type spot struct{ x, y float64 }

var regions = map[string]spot{"eu": {0, 0}, "us": {45, 0}, "asia": {60, 80}}

func (s spot) rtt(to spot) time.Duration {
	return time.Duration(2 * (2 + math.Hypot(s.x-to.x, s.y-to.y)) * float64(time.Millisecond))
}

// globe is a fleet with two nodes in each region. Every client knows only the first node.
type globe struct {
	*fleet
	dice    *rand.Rand
	regions map[*node]string
	spots   map[*peer]spot
}

func newGlobe(t *testing.T, seed uint64) *globe {
	g := &globe{fleet: &fleet{match: playIn(newWorld(t, server.Config{}))}, dice: rand.New(rand.NewPCG(seed, 0))}
	g.regions, g.spots = map[*node]string{}, map[*peer]spot{}
	g.store = directorytest.NewMemory(g.now)
	key := server.NewKey()
	for i, region := range []string{"eu", "eu", "us", "us", "asia", "asia"} {
		n := &node{f: g.fleet, addr: fmt.Sprintf("192.0.2.%d:7777", 10+i)}
		var err error
		n.Server, err = server.New(g.listen(socket.Addr(n.addr)), g.now, server.Config{Key: key, Fleet: server.Fleet{Directory: n, Address: n.addr, Region: region}})
		require.NoError(t, err)
		g.nodes = append(g.nodes, n)
		g.regions[n] = region
	}
	g.pass(4 * time.Second)
	return g
}

// pass polls as often as a client's goroutine does while it measures.
func (g *globe) pass(d time.Duration) {
	const step = 2 * time.Millisecond
	for range d / step {
		g.elapsed.Add(int64(step))
		g.pollNodes()
		for _, p := range g.peers {
			p.Poll()
		}
	}
}

func (g *globe) near(region string, within float64) spot {
	return spot{regions[region].x + within*(2*g.dice.Float64()-1), regions[region].y + within*(2*g.dice.Float64()-1)}
}

func (g *globe) come(at spot, open func(relay.Config) (*relay.Client, error)) *peer {
	addr := socket.Addr(fmt.Sprintf("198.51.100.%d:5000", len(g.peers)))
	for _, n := range g.nodes {
		line := socket.Conditions{Delay: at.rtt(regions[g.regions[n]]) / 2, Jitter: 2 * time.Millisecond, Loss: 0.02}
		require.NoError(g, g.network.SetLink(addr, socket.Addr(n.addr), line))
		require.NoError(g, g.network.SetLink(socket.Addr(n.addr), addr, line))
	}
	link := &movingSocket{g.listen(addr)}
	client, err := open(relay.Config{Address: g.nodes[0].addr, Socket: link, Clock: g.now})
	require.NoError(g, err)
	client.SetReady(true)
	p := &peer{Client: client, link: link}
	g.peers = append(g.peers, p)
	g.spots[p] = at
	return p
}

func (g *globe) seek(at spot, players int) *peer {
	return g.come(at, func(c relay.Config) (*relay.Client, error) {
		return relay.QuickMatch(c, relay.Settings{Players: players})
	})
}

// awaitStart returns how long it took until all had started.
func (g *globe) awaitStart(all ...*peer) time.Duration {
	began := g.now()
	for slices.ContainsFunc(all, func(p *peer) bool { return p.State() != relay.StateStarted }) {
		require.Less(g, g.now().Sub(began), time.Minute)
		g.pass(20 * time.Millisecond)
	}
	return g.now().Sub(began)
}

// serving returns the node of the only room.
func (g *globe) serving() *node {
	i := slices.IndexFunc(g.nodes, func(n *node) bool { return !n.dead && n.Stats().Rooms > 0 })
	require.GreaterOrEqual(g, i, 0)
	return g.nodes[i]
}

// excess is by how much the worst round trip to the only room's node is longer than it could be.
func (g *globe) excess() time.Duration {
	worst := func(region string) (rtt time.Duration) {
		for _, at := range g.spots {
			rtt = max(rtt, at.rtt(regions[region]))
		}
		return rtt
	}
	return worst(g.regions[g.serving()]) - min(worst("eu"), worst("us"), worst("asia"))
}

func (g *globe) openRoom(s relay.Settings, spots ...spot) {
	s.Players, s.Code = len(spots), "ROOM"
	g.come(spots[0], func(c relay.Config) (*relay.Client, error) { return relay.Create(c, s) })
	g.pass(2 * time.Second)
	for _, at := range spots[1:] {
		g.come(at, func(c relay.Config) (*relay.Client, error) { return relay.Join(c, "ROOM") })
	}
}

func TestAMatchStartsInTheRegionThatIsBestForItsWorstPlacedPlayer(t *testing.T) {
	var excess, longest time.Duration
	served := map[string]int{}
	for seed := range uint64(40) {
		g := newGlobe(t, seed)
		var spots []spot
		for range 2 + g.dice.IntN(3) {
			spots = append(spots, g.near([]string{"eu", "us", "asia"}[g.dice.IntN(3)], 25))
		}
		g.openRoom(relay.Settings{Arbiter: seed%2 == 0}, spots...)
		longest = max(longest, g.awaitStart(g.peers...))
		excess = max(excess, g.excess())
		served[g.regions[g.serving()]]++
	}
	t.Logf("at most %v more than the best, and started within %v of the last player's first packet, in %v", excess, longest, served)
	assert.Less(t, excess, 10*time.Millisecond)
	assert.Len(t, served, 3)
}

func TestAQuickMatchPrefersNearPlayersAndWidensAsTheyWait(t *testing.T) {
	g := newGlobe(t, 1)
	home := map[*peer]string{}
	for range 4 {
		for _, region := range []string{"asia", "us", "eu"} {
			home[g.seek(g.near(region, 8), 2)] = region
			g.pass(100 * time.Millisecond)
		}
	}
	t.Log("neighbours:", g.awaitStart(g.peers...))
	byRoom := map[string]string{}
	for p, region := range home {
		if other, met := byRoom[g.room(p).Code]; met {
			assert.Equal(t, other, region)
		}
		byRoom[g.room(p).Code] = region
	}
	assert.Len(t, byRoom, 6)

	var waits []time.Duration
	for _, others := range [][]string{{"us"}, {"asia"}, {"us", "asia"}} {
		g := newGlobe(t, 2)
		for _, region := range append(others, "eu") {
			g.seek(regions[region], 1+len(others))
		}
		waits = append(waits, g.awaitStart(g.peers...))
		assert.Less(t, g.excess(), 10*time.Millisecond, others)
	}
	t.Log("across regions:", waits)
	assert.Less(t, waits[0]+2*time.Second, waits[1], "the further, the later")
	assert.Less(t, slices.Max(waits), 20*time.Second)
}

func TestARoomStaysInItsRegionAndStartsThoughAnotherIsDown(t *testing.T) {
	for name, lose := range map[string]func(*node){"dies": func(n *node) { n.dead = true }, "drains": (*node).drain} {
		g := newGlobe(t, 1)
		g.openRoom(relay.Settings{}, g.near("asia", 5), g.near("asia", 5))
		g.awaitStart(g.peers...)
		first := g.serving()
		lose(first)
		g.pass(8 * time.Second)
		g.awaitStart(g.peers...)
		assert.NotSame(t, first, g.serving(), name)
		assert.Equal(t, "asia", g.regions[g.serving()], name)
	}
	for lostAfter := time.Duration(0); lostAfter < 2*time.Second; lostAfter += 150 * time.Millisecond {
		g := newGlobe(t, 1)
		g.openRoom(relay.Settings{}, g.near("asia", 5), g.near("asia", 5))
		g.pass(lostAfter)
		g.nodes[4].dead, g.nodes[5].dead = true, true
		g.pass(10 * time.Second)
		g.awaitStart(g.peers...)
		assert.True(t, g.reaches(g.peers[0], g.peers[1]), lostAfter)
	}
}

func (g *globe) reaches(from, to *peer) bool {
	for range 5 {
		_ = from.SendTo([]byte("there"), g.room(to).Self.Addr()) // what counts is the arrival
	}
	g.pass(time.Second)
	_, _, err := to.ReceiveFrom(make([]byte, 10))
	return err == nil
}

func TestARegionIsAPlainName(t *testing.T) {
	w := newWorld(t, server.Config{})
	for region, ok := range map[string]bool{" EU-West ": true, "eu west": false, "eu/west": false, `"eu"`: false} {
		fleet := server.Fleet{Directory: directorytest.NewMemory(w.now), Address: "192.0.2.9:1", Region: region}
		_, err := server.New(w.sock, w.now, server.Config{Key: server.NewKey(), Fleet: fleet})
		assert.Equal(t, ok, err == nil, "%q: %v", region, err)
	}
}
