package relayhub

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

const everyFeature = relaywire.FeatureLobby | relaywire.FeatureArbiter

var arbitrated = relaywire.Settings{Players: 2, Spectators: 2, Arbiter: true, Public: true}

func (b *bench) enterWith(features relaywire.Features, e relaywire.Enter) *rawClient {
	if e.Token == (relaywire.Token{}) {
		e.Token = b.random.Key()
	}
	c := b.dial()
	c.say(&relaywire.Hello{Version: relaywire.Version, Features: features}, &e)
	return c
}

func TestAClientWithoutTheFeatureNeverLearnsOfAnArbitratedRoom(t *testing.T) {
	for _, features := range []relaywire.Features{relaywire.FeatureFleet, relaywire.FeatureLobby} {
		b := newBench(t, testLimits, nil)
		token := relaywire.Token{1}
		b.enterWith(everyFeature, relaywire.Enter{Intent: relaywire.IntentCreate, Code: "ROOM", Token: token, Settings: arbitrated})
		for _, e := range []relaywire.Enter{
			{Intent: relaywire.IntentJoin, Code: "ROOM"},
			{Intent: relaywire.IntentWatch, Code: "ROOM"},
			{Intent: relaywire.IntentRejoin, Code: "ROOM", Token: token, Process: 1},
			{Intent: relaywire.IntentCreate, Settings: arbitrated},
		} {
			c := b.enterWith(features, e)
			require.Len(t, c.heard, 2)
			assert.Equal(t, relaywire.CauseProtocolVersion, c.heard[1].(*relaywire.Error).Cause)
		}
		assert.IsType(t, &relaywire.ListEnd{}, b.enterWith(features, relaywire.Enter{Intent: relaywire.IntentList}).heard[1])
		assert.IsType(t, &relaywire.Listed{}, b.enterWith(everyFeature, relaywire.Enter{Intent: relaywire.IntentList}).heard[1])
		assert.Equal(t, 1, b.Stats().Seats)
	}
}

func TestAnArbiterWaitsForAnOutdatedPlayerToGoAndSendsSuchASpectatorAway(t *testing.T) {
	b := newBench(t, testLimits, nil)
	host := b.enterWith(everyFeature, relaywire.Enter{Intent: relaywire.IntentCreate, Code: "ROOM", Settings: relaywire.Settings{Players: 2, Spectators: 2}})
	player := b.enterWith(relaywire.FeatureLobby, relaywire.Enter{Intent: relaywire.IntentJoin, Code: "ROOM"})
	spectator := b.enterWith(0, relaywire.Enter{Intent: relaywire.IntentWatch, Code: "ROOM"})
	host.say(&relaywire.SetSettings{Settings: arbitrated})
	assert.Equal(t, relaywire.CauseProtocolVersion, host.lastError().Cause)
	player.say(&relaywire.Leave{})
	host.say(&relaywire.SetSettings{Settings: arbitrated})
	assert.Equal(t, relaywire.CauseProtocolVersion, spectator.lastError().Cause)
	assert.Equal(t, 1, b.ArbiterStats().Rooms)
}

func TestAnArbitersTrafficHasItsPlaceAndItsAllowance(t *testing.T) {
	limits := testLimits
	limits.SeatBytesPerSecond = 10_000
	b := newBench(t, limits, nil)
	host := b.enterWith(everyFeature, relaywire.Enter{Intent: relaywire.IntentCreate, Code: "ROOM", Settings: arbitrated})
	guest := b.enterWith(everyFeature, relaywire.Enter{Intent: relaywire.IntentJoin, Code: "ROOM"})
	packet := make([]byte, 1000-datagramSize(nil)-ipOverhead)
	send := func(c *rawClient, to relaywire.Seat) { b.Handle(b.time, c.at, c.SealGame(&c.buf, to, packet)) }

	send(host, relaywire.ArbiterSeat) // in the lobby
	send(b.dial(), relaywire.ArbiterSeat)
	assert.Equal(t, Never, b.Deadline())
	host.say(&relaywire.Ready{Ready: true})
	guest.say(&relaywire.Ready{Ready: true})
	send(host, 1)
	assert.EqualValues(t, 3, b.Stats().Drops[DropNoRoute])
	assert.Less(t, b.Deadline(), 2*time.Second)

	b.run(time.Second, host, guest)
	for range 15 {
		send(host, relaywire.ArbiterSeat)
		b.all[0].SendArbitrated(packet)
	}
	send(guest, relaywire.ArbiterSeat)
	stats := b.Stats()
	assert.Equal(t, []uint64{11, 10, 10}, []uint64{stats.Arbitrated.PacketsIn, stats.Arbitrated.PacketsOut, stats.Drops[DropSeatRate]})

	b.run(21 * time.Second)
	assert.Equal(t, Never, b.Deadline())
	assert.Zero(t, b.ArbiterStats())
}
