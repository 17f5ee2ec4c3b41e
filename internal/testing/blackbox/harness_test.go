package blackbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

const (
	tickTime = time.Second / 60
	second   = 60 // in ticks
)

// rig runs sessions in one goroutine, over a network in memory, on virtual time.
type rig struct {
	t       testing.TB
	now     time.Time
	net     *socket.Network
	peers   []*peer
	script  script
	matchID uint64
	// lawless is set where snapshots may be forged.
	lawless bool
	// over, if set, says after a step that the match is.
	over func(*arena) bool
}

// setup adjusts the builder of the peer with index i.
type setup func(i int, b *padBuilder)

func all[T any](with func(*padBuilder, T) *padBuilder, value T) setup {
	return func(_ int, b *padBuilder) { with(b, value) }
}

func only(index int, s setup) setup {
	return func(i int, b *padBuilder) {
		if i == index {
			s(i, b)
		}
	}
}

func window(frames int) setup   { return all((*padBuilder).WithMaxPredictionWindow, frames) }
func delay(frames int) setup    { return all((*padBuilder).WithInputDelay, frames) }
func sumEvery(frames int) setup { return all((*padBuilder).WithDesyncDetection, frames) }
func timeout(d time.Duration) setup {
	return all((*padBuilder).WithDisconnectTimeout, d)
}

// watchedBy has peer 0 expect a spectator at "watcher".
func watchedBy(handle rollback.PlayerHandle) setup {
	return only(0, func(_ int, b *padBuilder) { b.AddPlayer(rollback.Spectator("watcher"), handle) })
}

var (
	sparse   = all((*padBuilder).WithSaveMode, rollback.SaveSparse)
	unpaced  = all((*padBuilder).WithPacing, rollback.PaceManually)
	lockstep = window(0)
)

// long marks a test that plays many frames in one goroutine.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and in one goroutine")
	}
}

// inEveryMode runs a test with every way of saving.
func inEveryMode(t *testing.T, test func(t *testing.T, mode setup)) {
	t.Run("rollback", func(t *testing.T) { test(t, window(8)) })
	t.Run("sparse", func(t *testing.T) { test(t, sparse) })
	t.Run("lockstep", func(t *testing.T) { test(t, lockstep) })
}

// newRig makes a network on which a packet takes latency ticks.
func newRig(t testing.TB, latency int) *rig {
	r := &rig{t: t, now: time.Unix(1e9, 0), script: mashing}
	r.net = socket.NewNetwork(1, r.clock)
	r.conditions(socket.Conditions{Delay: ticks(latency)})
	return r
}

func ticks(n int) time.Duration { return time.Duration(n) * tickTime }

func (r *rig) clock() time.Time { return r.now }

func (r *rig) conditions(c socket.Conditions) { require.NoError(r.t, r.net.SetConditions(c)) }

func (r *rig) link(from, to *peer, c socket.Conditions) {
	require.NoError(r.t, r.net.SetLink(from.addr, to.addr, c))
}

func addrOf(i int) socket.Addr { return socket.Addr(fmt.Sprintf("peer%d", i)) }

// oneEach gives each of n peers one player.
func oneEach(n int) []int {
	owners := make([]int, n)
	for i := range owners {
		owners[i] = i
	}
	return owners
}

// builder is that of peer i, in a match where handle h is at peer owners[h].
func (r *rig) builder(i int, owners []int, setups ...setup) *padBuilder {
	b := newBuilder().WithClock(r.clock).WithNumPlayers(len(owners)).WithMatchID(r.matchID)
	for h, owner := range owners {
		if owner == i {
			b.AddPlayer(rollback.Local(), rollback.PlayerHandle(h))
		} else if owner >= 0 {
			b.AddPlayer(rollback.Remote(addrOf(owner)), rollback.PlayerHandle(h))
		}
	}
	for _, s := range setups {
		s(i, b)
	}
	return b
}

func (r *rig) listen(addr socket.Addr) *tap {
	sock, err := r.net.Listen(addr)
	require.NoError(r.t, err)
	return newTap(r, sock)
}

func (r *rig) newPeer(sock *tap) *peer {
	p := &peer{
		rig: r, addr: sock.LocalAddr(), sock: sock, confirmed: rollback.NullFrame,
		played: map[rollback.Frame]outcome{}, given: map[slot]pad{},
	}
	r.peers = append(r.peers, p)
	return p
}

func (r *rig) startOn(sock *tap, b *padBuilder) *peer {
	p := r.newPeer(sock)
	var err error
	p.p2p, err = b.WithViolationObserver(&p.violations).StartP2PSession(sock)
	require.NoError(r.t, err)
	p.Session = p.p2p
	return p
}

// player starts peer i of a match of n.
func (r *rig) player(i, n int, setups ...setup) *peer {
	return r.startOn(r.listen(addrOf(i)), r.builder(i, oneEach(n), setups...))
}

func (r *rig) seat(owners []int, setups ...setup) (peers []*peer) {
	for i := range slices.Max(owners) + 1 {
		peers = append(peers, r.startOn(r.listen(addrOf(i)), r.builder(i, owners, setups...)))
	}
	return peers
}

func (r *rig) players(n int, setups ...setup) []*peer { return r.seat(oneEach(n), setups...) }

// spectator starts one at addr. Setups see it as index -1.
func (r *rig) spectator(addr socket.Addr, host *peer, setups ...setup) *peer {
	p := r.newPeer(r.listen(addr))
	b := r.builder(-1, oneEach(host.NumPlayers()), setups...).WithViolationObserver(&p.violations)
	var err error
	p.watch, err = b.StartSpectatorSession(host.addr, p.sock)
	require.NoError(r.t, err)
	p.Session = p.watch
	return p
}

func (r *rig) run(n int) {
	for range n {
		r.now = r.now.Add(tickTime)
		for _, p := range r.peers {
			p.tick()
		}
	}
}

// until runs for at most limit ticks, and returns how many it took.
func (r *rig) until(what string, limit int, done func() bool) int {
	r.t.Helper()
	for n := range limit + 1 {
		if done() {
			return n
		}
		r.run(1)
	}
	r.t.Fatalf("after %d ticks, still not: %s\n%v", limit, what, r.peers)
	return 0
}

func each(peers []*peer, holds func(*peer) bool) func() bool {
	return func() bool { return !slices.ContainsFunc(peers, func(p *peer) bool { return !holds(p) }) }
}

func (r *rig) reach(state rollback.SessionState, limit int, peers ...*peer) int {
	r.t.Helper()
	return r.until(state.String(), limit, each(peers, func(p *peer) bool { return p.CurrentState() == state }))
}

// play runs until each of peers has confirmed so many frames past the furthest
// of them, and checks that they agree.
func (r *rig) play(frames int, peers ...*peer) {
	r.t.Helper()
	var goal rollback.Frame
	for _, p := range peers {
		goal = max(goal, p.CurrentFrame()+rollback.Frame(frames))
	}
	r.until(fmt.Sprint("confirmed frame ", goal), 10*second+20*frames,
		each(peers, func(p *peer) bool { return p.ConfirmedFrame() >= goal }))
	r.agree(peers...)
}

// shape applies Cut or Heal to both directions between p and others.
func shape(change func(from, to socket.Addr), p *peer, others ...*peer) {
	for _, q := range others {
		change(p.addr, q.addr)
		change(q.addr, p.addr)
	}
}

func (r *rig) cut(p *peer, others ...*peer)  { shape(r.net.Cut, p, others...) }
func (r *rig) heal(p *peer, others ...*peer) { shape(r.net.Heal, p, others...) }

// agree checks every frame that peers have confirmed against an offline
// simulation of the first one's inputs, and those against what was pressed.
func (r *rig) agree(peers ...*peer) {
	r.t.Helper()
	var offline arena
	for f := range peers[0].confirmed + 1 {
		inputs := peers[0].played[f].inputs
		offline.step(padRequest{Inputs: inputs})
		for _, p := range peers {
			got, ok := p.played[f]
			if f > p.confirmed || !ok && p.snapshots > 0 {
				continue
			}
			if !sameInputs(got.inputs, inputs) || got.digest != offline.Digest {
				r.t.Fatalf("frame %d: %s has %x from %.8v; offline it is %x from %.8v", f, p.addr, got.digest, got.inputs, offline.Digest, inputs)
			}
			for h, in := range inputs {
				want, ok := p.given[slot{rollback.PlayerHandle(h), f}]
				if ok && !p.drifting && in.Status != rollback.InputDisconnected && in.Input != want {
					r.t.Fatalf("frame %d: player %d pressed %.8v, and %.8v was confirmed", f, h, want, in.Input)
				}
			}
		}
	}
	for _, p := range peers {
		if !p.corrupted {
			require.Empty(r.t, eventsOf[rollback.DesyncDetectedEvent](p), p.addr)
		}
	}
}

// sound checks that peers are running and have met nothing unexpected.
func (r *rig) sound(peers ...*peer) {
	r.t.Helper()
	for _, p := range peers {
		require.Equal(r.t, rollback.StateRunning, p.CurrentState(), "%v", p)
		require.Empty(r.t, eventsOf[rollback.DisconnectedEvent](p), p.addr)
		require.Empty(r.t, p.violations.Violations(), p.addr)
	}
}
