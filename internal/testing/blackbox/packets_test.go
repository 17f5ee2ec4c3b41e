package blackbox_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

func totalDropped(p *peer) uint64 {
	d := p.p2p.Stats().Dropped
	return d.UnknownSender + d.BadCheck + d.Duplicate + d.Malformed + d.Unexpected
}

func TestBadPacketsAreCountedAndChangeNothing(t *testing.T) {
	r, ps := underWay(t, 2)
	a, b := ps[0], ps[1]
	b.sock.recording = true
	r.run(10)
	b.sock.recording = false
	r.run(10)
	want := a.p2p.Stats().Dropped
	want.Duplicate += b.sock.replayTo(a)
	for _, d := range b.sock.recorded {
		a.sock.inject(d.data, "stranger")
		want.UnknownSender++
		for i := range d.data {
			flipped := slices.Clone(d.data)
			flipped[i] ^= 1 << (i % 7)
			a.sock.inject(flipped, b.addr)
			a.sock.inject(d.data[:i], b.addr)
			want.BadCheck += 2
		}
	}
	r.play(20, ps...)
	r.sound(ps...)
	assert.Equal(t, want, a.p2p.Stats().Dropped)
}

func TestEveryUnusedHelloIsCounted(t *testing.T) {
	r, ps := underWay(t, 2)
	before := totalDropped(ps[0])
	foreign := (&wire.Hello{Request: true, Version: wire.Version, Nonce: 5}).Append(nil, 99)
	for _, from := range []socket.Addr{ps[1].addr, "stranger"} {
		ps[0].sock.inject(foreign, from)
		ps[0].sock.inject(foreign[:9], from)
	}
	r.run(1)
	assert.Equal(t, before+4, totalDropped(ps[0]))
}

func TestFloodCostsBoundedWorkAPoll(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	for _, p := range []*peer{ps[0], watcher} {
		junk := noise(40)
		for range 5000 {
			p.sock.inject(junk, "stranger")
		}
		before := p.sock.reads
		p.PollRemoteClients()
		assert.Equal(t, 1024, p.sock.reads-before)
	}
	r.play(30, r.peers...)
	r.sound(r.peers...)
	assert.GreaterOrEqual(t, totalDropped(ps[0]), uint64(5000))
}

// padRecord is the record of a frame in which one player presses buttons.
func padRecord(buttons byte) []byte { return []byte{3, buttons, 0, 0} }

// runOf is the body of a run of one frame with this record.
func runOf(record []byte) []byte { return codec.AppendDelta([]byte{0}, nil, record) }

// unchanged is the body of a run of so many frames without a change.
func unchanged(frames int) []byte { return codec.AppendInt(nil, frames) }

// quiet returns a match in which peer 0 holds all of peer 2's inputs, and the next frame of those.
func quiet(t *testing.T, setups ...setup) (*rig, []*peer, codec.Short) {
	r, ps := underWay(t, 3, setups...)
	ps[2].polling = true
	r.run(3)
	return r, ps, codec.Short(ps[2].CurrentFrame())
}

func TestPeerThatBreaksTheProtocolIsDroppedAndTheOthersPlayOn(t *testing.T) {
	own := wire.Stream{Source: wire.SourceOwn}
	for name, fill := range map[string]func(b *wire.Builder, next codec.Short){
		"ack of unsent frames": func(b *wire.Builder, next codec.Short) { b.Ack(next + 1000) },
		"too far ahead":        func(b *wire.Builder, next codec.Short) { b.Inputs(next, unchanged(200)) },
		"too far ahead, apart": func(b *wire.Builder, next codec.Short) { b.Run(own, next+20_000, unchanged(1)) },
		"endless run":          func(b *wire.Builder, next codec.Short) { b.Inputs(next, unchanged(1<<30)) },
		"broken delta":         func(b *wire.Builder, next codec.Short) { b.Inputs(next, []byte{0, 0x07}) },
		"short record":         func(b *wire.Builder, next codec.Short) { b.Inputs(next, runOf([]byte{9, 1})) },
		"undecodable input":    func(b *wire.Builder, next codec.Short) { b.Inputs(next, runOf([]byte{4, 0, 0, 0x7f, 0})) },
		"oversized record":     func(b *wire.Builder, next codec.Short) { b.Inputs(next, runOf(make([]byte, 5000))) },
		"broken note":          func(b *wire.Builder, next codec.Short) { b.Inputs(next, runOf(append(padRecord(1), 1))) },
		"note of no seat": func(b *wire.Builder, next codec.Short) {
			b.Inputs(next, runOf(append(padRecord(1), 9, 100, 1, 1, 1, 1, 1, 1, 1, 1)))
		},
		"huge fragment": func(b *wire.Builder, next codec.Short) {
			b.Fragment(own, codec.Fragment{Frame: next, Total: 1 << 30, Data: []byte{1}})
		},
		"broken news":     func(b *wire.Builder, _ codec.Short) { b.News(1000, []byte{1}) },
		"broken reliable": func(b *wire.Builder, _ codec.Short) { b.Reliable([]byte{0xff}) },
	} {
		t.Run(name, func(t *testing.T) {
			r, ps, next := quiet(t)
			forge(ps[2], ps[0], compose(func(b *wire.Builder) { fill(b, next) }))
			r.run(15)
			for _, p := range ps[:2] {
				assert.Equal(t, rollback.DisconnectProtocolViolation, await[rollback.DisconnectedEvent](p, 0).Reason)
				assert.Equal(t, handles(2), p.lost())
			}
			r.play(30, ps[:2]...)
			assert.EqualValues(t, next-1, cutOf(2, ps[:2]...))
			assert.True(t, ps[0].violations.HasViolation(rollback.ViolationNetworkProtocol))
			assert.EqualValues(t, 1, ps[0].p2p.Stats().Dropped.Malformed)
		})
	}
}

func TestPeerMayBeAheadByItsQueueLength(t *testing.T) {
	r, ps, next := quiet(t)
	forge(ps[2], ps[0], compose(func(b *wire.Builder) { b.Inputs(next, unchanged(120)) }))
	ps[2].crash()
	r.play(150, ps[:2]...)
	assert.EqualValues(t, next+119, cutOf(2, ps[:2]...))
	assert.Empty(t, ps[0].violations.Violations())
}

func TestSpectatorThatBreaksTheProtocolCostsOnlyItself(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	forge(watcher, ps[0], []byte{1, 0xff})
	e := await[rollback.DisconnectedEvent](ps[0], 1)
	assert.Equal(t, handles(2), e.Handles)
	assert.Equal(t, rollback.DisconnectProtocolViolation, e.Reason)
	r.play(20, ps...)
	r.sound(ps[1])
}

func TestSpectatorEndsWhenItsHostBreaksTheProtocol(t *testing.T) {
	r, ps, watcher := watched(t, 2)
	forge(ps[0], watcher, []byte{1, 0xff})
	r.reach(rollback.StateEnded, second, watcher)
	require.Error(t, watcher.Err())
	assert.True(t, watcher.violations.HasViolation(rollback.ViolationNetworkProtocol))
}

func TestReplayedPacketsKeepNoDeadPeerAlive(t *testing.T) {
	r := newRig(t, 2)
	ps := r.players(2)
	ps[1].sock.recording = true
	r.play(20, ps...)
	ps[1].crash()
	r.until("the peer is lost", 2*second+10, func() bool {
		ps[1].sock.replayTo(ps[0])
		return len(ps[0].lost()) > 0
	})
}

func TestPeerThatPlaysOnWithoutAcknowledgingIsDropped(t *testing.T) {
	r, ps := underWay(t, 2, unpaced, sumEvery(0))
	a, b := ps[0], ps[1]
	b.frozen = true
	r.run(3)
	for f := b.CurrentFrame(); f < 6000 && len(a.lost()) == 0; f++ {
		forge(b, a, compose(func(w *wire.Builder) { w.Inputs(codec.Short(f), unchanged(1)) }))
		r.run(1)
	}
	stats, _ := a.p2p.NetworkStats(1)
	require.Equal(t, handles(1), a.lost(), "the send queue has reached %d frames", stats.SendQueue)
	assert.Equal(t, rollback.DisconnectProtocolViolation, await[rollback.DisconnectedEvent](a, 0).Reason)
}

func TestClaimToHoldImpossibleFramesFreezesNobody(t *testing.T) {
	r, ps := underWay(t, 3)
	ps[1].crash()
	r.net.Cut(ps[2].addr, ps[0].addr)
	var news wire.News
	news.Seats[1] = wire.Entry{Lost: base.TimedOut, Held: 1 << 20}
	forge(ps[2], ps[0], compose(func(b *wire.Builder) { b.News(1000, news.Append(nil)) }))
	r.heal(ps[2], ps[0])
	r.play(30, ps[0])
}
