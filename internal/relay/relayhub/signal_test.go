package relayhub

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

func TestSignalsPassOnlyBetweenThePlayersOfADirectRoom(t *testing.T) {
	for _, direct := range []bool{false, true} {
		b := newBench(t, testLimits, nil)
		host := b.dial()
		host.say(&relaywire.Enter{
			Intent: relaywire.IntentCreate, Token: b.random.Key(), Code: "ABC",
			Settings: relaywire.Settings{Players: 2, Spectators: 1, Direct: direct},
		})
		guest, watcher, stranger := b.enter(relaywire.IntentJoin, "ABC"), b.enter(relaywire.IntentWatch, "ABC"), b.dial()
		passes := func(from *rawClient, to relaywire.Seat) bool {
			clear(b.sent)
			b.Handle(b.time, from.at, from.SealSignal(&from.buf, to, []byte("offer")))
			return len(b.sent) > 0
		}
		assert.Equal(t, direct, passes(guest, 0))
		assert.False(t, passes(watcher, 0))
		assert.False(t, passes(stranger, 0))
		assert.False(t, passes(host, relaywire.MeshPlayers))
		assert.False(t, passes(host, 0))
	}
}

func TestAnAddressProvedOverAnotherTransportIsNotProvedForUDP(t *testing.T) {
	udp := newBench(t, testLimits, nil).newEndpoint()
	first, second := Endpoint{IP: udp.IP, Name: "first"}, Endpoint{IP: udp.IP, Name: "second"}
	assert.Equal(t, first.host(), second.host())
	assert.NotEqual(t, first.host(), udp.host())
}
