package blackbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

// Players who can reach each other stay in one match, and there is never a second one.

func reconnectWindow(d time.Duration) setup { return all((*padBuilder).WithReconnectWindow, d) }

func without(ps []*peer, p *peer) []*peer {
	return slices.DeleteFunc(slices.Clone(ps), func(q *peer) bool { return q == p })
}

// longestStall runs for so many ticks, and returns the most in a row in which one of peers made no frame.
func (r *rig) longestStall(ticks int, peers ...*peer) (longest int) {
	still, at := map[*peer]int{}, map[*peer]rollback.Frame{}
	for range ticks {
		r.run(1)
		for _, p := range peers {
			still[p]++
			if f := p.CurrentFrame(); f != at[p] {
				still[p], at[p] = 0, f
			}
			longest = max(longest, still[p])
		}
	}
	return longest
}

// moveTo changes the peer's address under its running session.
func (p *peer) moveTo(addr socket.Addr) {
	require.NoError(p.rig.t, p.sock.Close())
	p.sock.MemorySocket = p.rig.listen(addr).MemorySocket
	p.addr = addr
}

func TestHealthyPlayersKeepEachOtherWhenAThirdCrashes(t *testing.T) {
	long(t)
	for seed := range uint64(200) {
		r := newRig(t, 0)
		r.net = socket.NewNetwork(seed, r.clock)
		r.conditions(socket.Conditions{Delay: ticks(3), Loss: 0.25})
		ps := r.players(3, tokens)
		r.play(5, ps...)
		ps[2].crash()
		r.play(20, ps[:2]...)
		require.Equal(t, handles(2), ps[0].lost(), "seed %d", seed)
		require.Equal(t, handles(2), ps[1].lost(), "seed %d", seed)
	}
}

func TestOthersCarryThePacketsOfABrokenLink(t *testing.T) {
	long(t)
	for name, cuts := range map[string][][2]int{
		"both ways":          {{1, 2}, {2, 1}},
		"one way":            {{1, 2}},
		"two links":          {{1, 2}, {2, 1}, {1, 0}, {0, 1}},
		"a chain of four":    {{0, 2}, {2, 0}, {0, 3}, {3, 0}, {1, 3}, {3, 1}},
		"a one-way ring":     {{1, 0}, {2, 1}, {3, 2}, {0, 3}},
		"carriers that fail": {{1, 2}, {2, 1}, {0, 2}, {3, 1}},
	} {
		for _, window := range []time.Duration{0, 10 * time.Second} {
			t.Run(fmt.Sprint(name, " ", window), func(t *testing.T) {
				r, ps := underWay(t, 4, tokens, reconnectWindow(window), sumEvery(10))
				r.script = chatting // which fills whole packets
				for _, way := range cuts {
					r.net.Cut(addrOf(way[0]), addrOf(way[1]))
				}
				assert.Less(t, r.longestStall(5*second, ps...), second)
				r.play(second, ps...)
				r.sound(ps...)
				assert.Empty(t, eventsOf[rollback.PausedEvent](ps[1]))
			})
		}
	}
}

func TestCarryingCostsNothingWhileAllLinksWork(t *testing.T) {
	r, ps := underWay(t, 4)
	extras := 0
	for _, p := range ps {
		p.sock.lose = func(packet []byte, _ socket.Addr) bool {
			var parsed wire.Packet
			if parsed.Parse(packet) == nil && parsed.Has&(wire.HasCarried|wire.HasCarryRequest) != 0 {
				extras++
			}
			return false
		}
	}
	r.run(2 * second)
	assert.Zero(t, extras)
	r.cut(ps[1], ps[2])
	r.run(second)
	assert.Positive(t, extras)
	r.heal(ps[1], ps[2])
	r.run(second / 2)
	extras = 0
	r.run(2 * second)
	assert.Zero(t, extras, "once the link is back")
}

func TestAnotherCarrierTakesOver(t *testing.T) {
	for _, dying := range []int{0, 3} {
		r, ps := underWay(t, 4)
		r.cut(ps[1], ps[2])
		r.play(second, ps...)
		ps[dying].crash()
		rest := without(ps, ps[dying])
		r.play(second, rest...)
		assert.Equal(t, handles(rollback.PlayerHandle(dying)), ps[1].lost())
	}
}

func TestALinkThatNeverWorkedIsCarriedToo(t *testing.T) {
	for _, pair := range [][2]int{{0, 2}, {1, 2}} {
		r := newRig(t, 2)
		ps := r.players(3, tokens)
		r.cut(ps[pair[0]], ps[pair[1]])
		r.play(second, ps...)
		r.sound(ps...)
		ps[2].crash()
		r.joins(r.comeback(2, 3, addrOf(2)), ps[:2]...)
	}
}

func TestACarrierCannotSpeakForAPlayerWhoIsHeard(t *testing.T) {
	r, ps := underWay(t, 3)
	var b wire.Builder
	seq := ps[1].sock.seqs[ps[0].addr] + 100
	b.Begin(seq, true)
	b.Goodbye(wire.Goodbye{Reason: base.Left})
	inner := b.Finish(wire.LinkKey(0, ps[1].sock.nonces[ps[0].addr], ps[0].sock.nonces[ps[1].addr]))
	forge(ps[2], ps[0], compose(func(b *wire.Builder) { b.Carried(&wire.Carried{From: 1, First: 2, Hops: 1, Packet: inner}) }))
	r.play(30, ps...)
	r.sound(ps...)
}

func TestThoseWhoCannotHearUsDoNotPartUs(t *testing.T) {
	r, ps := underWay(t, 4)
	// Peers 2 and 3 stop hearing peer 0, and soon after peer 1, which still hears them.
	for _, from := range ps[:2] {
		r.net.Cut(from.addr, ps[2].addr)
		r.net.Cut(from.addr, ps[3].addr)
		r.run(10)
	}
	r.play(3*second, ps[:2]...)
	assert.Equal(t, handles(2, 3), ps[1].lost())
}

func TestAPeerBackFromAnOutageBlamesNobodyForIt(t *testing.T) {
	r, ps := underWay(t, 3)
	r.cut(ps[2], ps[:2]...)
	r.run(second + second/4)
	ps[1].frozen = true
	r.run(second / 2)
	r.heal(ps[2], ps[:2]...)
	r.run(second)
	ps[1].frozen = false
	r.play(second, ps...)
	r.sound(ps...)
}

func TestARejoinerChoosesTheMatchOverAPlayerThatWasDropped(t *testing.T) {
	for name, drop := range map[string]func(r *rig, ps []*peer){
		"asleep": func(r *rig, ps []*peer) {
			ps[0].frozen = true
			r.run(4 * second)
			ps[0].frozen = false
		},
		"cut off": func(r *rig, ps []*peer) {
			r.cut(ps[0], ps[1:]...)
			r.run(9 * second)
			r.heal(ps[0], ps[1:]...)
		},
		"removed": func(_ *rig, ps []*peer) { require.NoError(t, ps[1].p2p.DisconnectPlayer(0)) },
	} {
		for n := 3; n <= 4; n++ {
			t.Run(fmt.Sprint(name, " ", n), func(t *testing.T) {
				r, ps := underWay(t, n, tokens)
				drop(r, ps)
				r.play(second, ps[0])
				last := ps[n-1]
				last.crash()
				// The one that was dropped answers first.
				r.link(ps[0], last, socket.Conditions{})
				r.link(last, ps[0], socket.Conditions{})
				r.joins(r.comeback(n-1, n, last.addr), ps[1:n-1]...)
				assert.Empty(t, eventsOf[rollback.JoinedEvent](ps[0]))
			})
		}
	}
}

func TestAHostThatRestartsIsCalledBackByItsGuest(t *testing.T) {
	for _, c := range []struct {
		window time.Duration
		away   int
	}{{10 * time.Second, 0}, {10 * time.Second, 5 * second}, {0, 20 * second}} {
		r := newRig(t, 2)
		host := func() *peer {
			b := r.builder(0, []int{0, -1}, tokens, reconnectWindow(c.window))
			return r.startOn(r.listen(addrOf(0)), b.AddPlayer(rollback.Reserved(tokenOf(1).Key()), 1))
		}
		first := host()
		r.run(2 * second)
		guest := r.comeback(1, 2, "anywhere", reconnectWindow(c.window))
		r.joins(guest, first)
		first.crash()
		r.run(c.away)
		again := host()
		joined := await[rollback.JoinedEvent](again, 3*second)
		assert.Greater(t, joined.Frame, first.ConfirmedFrame())
		r.until("both have verified a frame", 5*second, each([]*peer{again, guest}, func(p *peer) bool { return p.p2p.LastVerifiedFrame() > joined.Frame }))
		assert.False(t, guest.absent(0, guest.confirmed))
		assert.Equal(t, rollback.SyncInSync, guest.health(0).Status)
	}
}

func TestOnlyTheGuestCanCallAHostBack(t *testing.T) {
	r := newRig(t, 2)
	reserving := func(key rollback.SeatKey) *peer {
		return r.startOn(r.listen(addrOf(0)), r.builder(0, []int{0, -1}, tokens).AddPlayer(rollback.Reserved(key), 1))
	}
	first := reserving(tokenOf(1).Key())
	r.joins(r.comeback(1, 2, "anywhere"), first)
	first.crash()
	other := reserving(tokenOf(7).Key())
	r.play(4*second, other)
	assert.Zero(t, other.snapshots)
}

func TestAPlayerWhoRestartsBeforeTheLastHasComeIsLetIn(t *testing.T) {
	for variant := range 16 {
		keyed, moved, lastFirst, away := variant&1 != 0, variant&2 != 0, variant&4 != 0, variant>>3*5*second
		if !keyed && (moved || lastFirst && away > 0) {
			continue // nothing shows that it is the same player
		}
		t.Run(fmt.Sprintf("token %v, moved %v, after the last %v, away %d", keyed, moved, lastFirst, away), func(t *testing.T) {
			r, token, addr := newRig(t, 2), delay(0), addrOf(1)
			if keyed {
				token = tokens
			}
			if moved {
				addr = "elsewhere"
			}
			a, b := r.player(0, 3, token), r.player(1, 3, token)
			r.run(second)
			b.crash()
			var c *peer
			if lastFirst {
				c = r.player(2, 3, token)
			}
			r.run(second/2 + away)
			b = r.startOn(r.listen(addr), r.builder(1, oneEach(3), token))
			r.run(second)
			if !lastFirst {
				c = r.player(2, 3, token)
			}
			sponsoring(a, c)
			r.run(5 * second)
			r.play(10, a, b, c)
			assert.False(t, c.absent(1, c.confirmed))
		})
	}
}

func TestALinkFollowsAPeerToANewAddress(t *testing.T) {
	for name, token := range map[string]setup{"with tokens": tokens, "without": delay(0)} {
		for mover := range 4 {
			t.Run(fmt.Sprint(name, " ", mover), func(t *testing.T) {
				r, ps, _ := watched(t, 3, token)
				r.peers[mover].moveTo("elsewhere")
				assert.Less(t, r.longestStall(3*second, r.peers...), second)
				r.play(10, r.peers...)
				r.sound(r.peers...)
				if mover > 0 {
					assert.Equal(t, handles(rollback.PlayerHandle(mover)), ps[0].p2p.HandlesByAddress("elsewhere"))
				}
			})
		}
	}
}

func TestARejoinerFindsAMemberThatHasMoved(t *testing.T) {
	r, ps := underWay(t, 3, tokens)
	ps[1].moveTo("elsewhere")
	r.play(second, ps...)
	ps[2].crash()
	r.joins(r.comeback(2, 3, addrOf(2)), ps[:2]...)
}

func TestALinkDoesNotFollowAnAddressThatHasNotProvedItself(t *testing.T) {
	r, ps := underWay(t, 2, tokens, waitsTenSeconds)
	a, b := ps[0], ps[1]
	b.frozen = true
	r.run(second)
	// It knows the link's key and sees the challenges, and lacks only the token.
	thief := r.listen("thief")
	key, seq := wire.LinkKey(0, b.sock.nonces[a.addr], a.sock.nonces[b.addr]), b.sock.seqs[a.addr]+1000
	var challenges int
	var packet wire.Packet
	for buf := make([]byte, socket.MaxPacketSize); challenges < 5; r.run(1) {
		if n, _, err := thief.ReceiveFrom(buf); err == nil {
			require.NoError(t, packet.Parse(buf[:n]))
			require.Equal(t, wire.HasPathChallenge, packet.Has)
			challenges++
		}
		var builder wire.Builder
		seq++
		builder.Begin(seq, true)
		builder.PathProof(wire.PathProof{Challenge: packet.PathChallenge, Signature: make([]byte, 64)})
		require.NoError(t, thief.SendTo(builder.Finish(key), a.addr))
	}
	assert.Empty(t, a.p2p.HandlesByAddress("thief"))
	b.frozen = false
	r.play(30, ps...)
	r.sound(ps...)
}

func TestADroppedPlayerThatHasGivenUpDoesNotTurnARejoinerAway(t *testing.T) {
	r, ps := underWay(t, 3, tokens, waitsTenSeconds)
	r.cut(ps[0], ps[1:]...)
	require.NoError(t, ps[1].p2p.DisconnectPlayer(0))
	r.reach(rollback.StateEnded, 13*second, ps[0])
	r.heal(ps[0], ps[2])
	ps[2].crash()
	r.joins(r.comeback(2, 3, addrOf(2), waitsTenSeconds), ps[1])
}
