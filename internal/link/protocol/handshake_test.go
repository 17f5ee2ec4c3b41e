package protocol

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

func lossOf(seed uint64, share float64) func() bool {
	rng := rand.New(rand.NewPCG(seed, 0))
	return func() bool { return rng.Float64() < share }
}

func TestTheHandshakeTakesOneRoundTrip(t *testing.T) {
	p := newPair(t)
	p.steps(2)
	require.True(t, p.running())
	assert.Equal(t, Established, p.a.outcome)
	assert.Equal(t, 2*tick, p.a.RTT.Mean)
	assert.Equal(t, 2, p.a.Peer.Delay)
	assert.EqualValues(t, 0xb, p.a.PeerNonce())
	assert.Equal(t, p.a.sendKey, p.b.receiveKey)
	assert.NotEqual(t, p.a.sendKey, p.a.receiveKey)
}

func TestTheHandshakeSurvivesLoss(t *testing.T) {
	for seed := range uint64(50) {
		p := newPair(t)
		p.lose = lossOf(seed, 0.7)
		p.until(p.running)
		assert.Equal(t, 2*tick, p.a.RTT.Mean, "a resent hello is not timed from the first")
	}
}

func TestAnAbsentPeerIsAskedSlowly(t *testing.T) {
	p := newPair(t)
	for p.now < quickFor+KeepAlive {
		p.flushA()
	}
	hellos := 0
	for range 10 * KeepAlive / tick {
		hellos += len(p.flushA())
	}
	assert.InDelta(t, 10.5, hellos, 0.5)
}

// answerOf returns b's answer to a's request with a number.
func answerOf(p *pair, probe uint16, status wire.Status) *wire.Hello {
	h := &wire.Hello{Version: wire.Version, Nonce: p.b.nonce, Echo: p.a.nonce, Probe: probe, Status: status, Settings: p.b.local.Settings}
	h.Settings.Expects = p.b.expects
	return h
}

func (p *pair) requireOutcome(want Outcome, h *wire.Hello) {
	p.t.Helper()
	got, err := p.a.Hello(p.now, h, false)
	require.NoError(p.t, err)
	require.Equal(p.t, want, got)
}

func TestOnlyFreshAnswersCount(t *testing.T) {
	p := newPair(t)
	p.flushA()
	p.requireOutcome(Progressed, answerOf(p, 0, wire.StatusStarting))
	p.requireOutcome(Stale, answerOf(p, 0, wire.StatusStarting))
	p.requireOutcome(Stale, answerOf(p, RoundTrips, wire.StatusStarting))
	p.requireOutcome(Stale, answerOf(p, 256+1, wire.StatusStarting))

	leftover := answerOf(p, 1, wire.StatusStarting)
	leftover.Echo, leftover.Settings.FPS = 0xdead, 30
	p.requireOutcome(Stale, leftover)

	p.requireOutcome(Progressed, answerOf(p, 1, wire.StatusStarting))
	require.Equal(t, 2, p.a.Answers)
	p.b.nonce++
	p.requireOutcome(Progressed, answerOf(p, 2, wire.StatusStarting))
	assert.Equal(t, 1, p.a.Answers, "another process starts the count again")
}

func TestARefusal(t *testing.T) {
	p := newPair(t)
	p.flushA()
	p.requireOutcome(Refused, answerOf(p, 0, wire.StatusFull))
	assert.Equal(t, wire.StatusFull, p.a.PeerStatus)
}

func TestAChallengeIsSignedAndBecomesTheNonce(t *testing.T) {
	p := newPair(t)
	p.a.local.Prove = func(_ Purpose, nonce, challenge wire.Nonce) []byte { return []byte{byte(nonce), byte(challenge)} }
	p.flushA()
	challenge := answerOf(p, 0, wire.StatusChallenge)
	challenge.Nonce = 0xc
	p.requireOutcome(Unchanged, challenge)

	h, ok := wire.ParseHello(p.flushA()[0], testMatch)
	require.True(t, ok)
	assert.Equal(t, []byte{0xa, 0xc}, h.Proof)
	p.b.UdpProtocol = Accept(p.b.local, p.b, &h, wire.StatusJoining, p.now)
	p.until(p.running)
	assert.Equal(t, wire.StatusJoining, p.a.PeerStatus)
	assert.Equal(t, p.a.sendKey, p.b.receiveKey)
}

func TestARunningLinkIgnoresAnotherSession(t *testing.T) {
	p := connected(t, 0)
	h := answerOf(p, 0, wire.StatusStarting)
	h.Request, h.Nonce = true, 0xc
	p.requireOutcome(Stranger, h)
	assert.Empty(t, p.a.outbox)
	assert.EqualValues(t, 0xb, p.a.PeerNonce())
}

func TestAReplayedHelloIsNoSignOfLife(t *testing.T) {
	p := connected(t, 0)
	p.b.ours.Append(nil)
	p.step()
	heard, h := p.a.LastHeard(), answerOf(p, 0, wire.StatusStarting)
	h.Request = true
	p.now += time.Second
	p.requireOutcome(Unchanged, h)
	assert.Equal(t, heard, p.a.LastHeard())
}

func TestBothEndsNameAMismatch(t *testing.T) {
	for want, change := range map[string]func(*wire.Settings){
		`game version is "" here and "2" there`:   func(s *wire.Settings) { s.GameVersion = "2" },
		"number of players is 2 here and 3 there": func(s *wire.Settings) { s.Players = 3 },
		"FPS is 100 here and 30 there":            func(s *wire.Settings) { s.FPS = 30 },
		"(desync detection) is 0 here and 9":      func(s *wire.Settings) { s.SumInterval = 9 },
		"here and int8 there":                     func(s *wire.Settings) { s.InputShape = "int8" },
		"tables of definitions":                   func(s *wire.Settings) { s.Constants = 1 },
		"fingerprint is 0 here and 1 there":       func(s *wire.Settings) { s.ShapeHash = 1 },
		"it claims player handles [0]":            func(s *wire.Settings) { s.Claims = base.SetOf(0) },
		"is [0][1] here and [0 1] there":          func(s *wire.Settings) { s.Seats = 0 },
		"reconnect window is 0s here and 1s":      func(s *wire.Settings) { s.ReconnectWindow = time.Second },
		"window is false here and true there":     func(s *wire.Settings) { s.PlayOn = true },
	} {
		p := newPair(t)
		change(&p.b.local.Settings)
		p.steps(2)
		assert.ErrorContains(t, p.a.refusal, want)
		assert.Error(t, p.b.refusal, want)
		assert.Equal(t, Synchronizing, p.a.State(), want)
	}
	assert.ErrorContains(t, Compare(&wire.Settings{}, base.Set{}, &wire.Hello{Version: 20}), "here and 20 there")
}

// FuzzHandshake gives a dialling endpoint any hello that has a valid check.
func FuzzHandshake(f *testing.F) {
	for status := range wire.StatusBadToken {
		f.Add(answerOf(newPair(f), 0, status).Append(nil, testMatch))
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		if !wire.IsHello(packet) {
			return
		}
		packet = append([]byte(nil), packet...)
		wire.LinkKey(testMatch, 0, 0).Seal(packet, 0)
		p := newPair(t)
		p.flushA()
		for range RoundTrips {
			_ = p.a.handle(p.now, packet)
		}
		require.Equal(t, Synchronizing, p.a.State(), "one hello is not five")
		p.until(p.running)
		require.Equal(t, p.a.sendKey, p.b.receiveKey)
	})
}
