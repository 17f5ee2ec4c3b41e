package relayhub

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

var arbitrated = relaywire.Settings{Players: 2, Spectators: 2, Arbiter: true, Public: true}

func (b *bench) enterWith(e relaywire.Enter) *rawClient {
	e.Token = b.random.Key()
	c := b.dial()
	c.say(&e)
	return c
}

func TestAnArbitersTrafficHasItsPlaceAndItsAllowance(t *testing.T) {
	limits := testLimits
	limits.SeatBytesPerSecond = 10_000
	b := newBench(t, limits, nil)
	host := b.enterWith(relaywire.Enter{Intent: relaywire.IntentCreate, Code: "ROOM", Settings: arbitrated})
	guest := b.enterWith(relaywire.Enter{Intent: relaywire.IntentJoin, Code: "ROOM"})
	packet := make([]byte, 1000-datagramSize(nil)-ipOverhead)
	send := func(c *rawClient, to relaywire.Seat) { b.Handle(b.time, c.at, c.SealGame(&c.buf, to, packet)) }

	send(host, relaywire.ArbiterSeat) // in the lobby
	send(b.dial(), relaywire.ArbiterSeat)
	assert.Equal(t, Never, b.Deadline())
	host.say(&relaywire.Ready{Ready: true})
	guest.say(&relaywire.Ready{Ready: true})
	host.exchange()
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
