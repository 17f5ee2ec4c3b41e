package relayhub

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/internal/testing/allocs"
)

// bench is a hub with clients that say whatever a test tells them to.
type bench struct {
	testing.TB
	*Hub
	random  secure.Random
	time    time.Duration
	sent    map[Endpoint][][]byte // nil discards
	clients int
}

type rawClient struct {
	relaywire.Link
	b     *bench
	at    Endpoint
	buf   relaywire.Buffer
	heard []relaywire.Message
}

func newBench(t testing.TB, limits Limits, admit func(Admission) *relaywire.Error) *bench {
	b := &bench{TB: t, random: seeded(1), sent: map[Endpoint][][]byte{}}
	b.Hub = New(Config{Key: [32]byte{1}, Limits: limits, Random: b.random, Logger: slog.New(slog.DiscardHandler), Admit: admit, Clock: time.Now,
		SeatKey: func(token [32]byte) [32]byte { return token },
		Send: func(datagram []byte, to Endpoint) {
			if b.sent != nil {
				b.sent[to] = append(b.sent[to], bytes.Clone(datagram))
			}
		}})
	return b
}

func (b *bench) newEndpoint() Endpoint {
	b.clients++
	return Endpoint{IP: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(b.clients >> 8), byte(b.clients)}), 1)}
}

func (b *bench) take(at Endpoint) [][]byte {
	datagrams := b.sent[at]
	delete(b.sent, at)
	return datagrams
}

func (b *bench) handshake(at Endpoint) (answer secure.Answer) {
	d := must(secure.NewDialer(secure.RelayClient(), secure.LinkID(b.random.Uint64()), nil, b.random))
	for try := range 3 {
		b.Handle(b.time, at, bytes.Clone(d.Poll(time.Duration(try)*time.Second)))
		for _, datagram := range b.take(at) {
			if answer = d.Handle(datagram); answer != (secure.Answer{}) {
				return answer
			}
		}
	}
	return answer
}

func (b *bench) dial() *rawClient {
	at := b.newEndpoint()
	return &rawClient{Link: relaywire.NewLink(b.handshake(at).Session), b: b, at: at}
}

func (b *bench) enter(intent relaywire.Intent, code string) *rawClient {
	c := b.dial()
	c.say(&relaywire.Enter{Intent: intent, Token: b.random.Key(), Code: code, Settings: relaywire.Settings{Players: 2}})
	return c
}

func (c *rawClient) say(messages ...relaywire.Message) {
	for _, m := range messages {
		require.NoError(c.b, c.Control.Send(relaywire.Encode(m)))
	}
	c.exchange()
}

func (c *rawClient) exchange() {
	for range 3 {
		c.b.time += 10 * time.Microsecond
		for d := c.PollControl(c.b.time, &c.buf); d != nil; d = c.PollControl(c.b.time, &c.buf) {
			c.b.Handle(c.b.time, c.at, d)
		}
		for _, datagram := range c.b.take(c.at) {
			if plain, _, err := c.Open(datagram); err == nil && relaywire.Frame(plain[0]) == relaywire.FrameControl {
				require.NoError(c.b, c.Control.Handle(c.b.time, plain[1:]))
			}
		}
		for encoded, ok := c.Control.Receive(); ok; encoded, ok = c.Control.Receive() {
			c.heard = append(c.heard, must(relaywire.Decode(encoded)))
		}
	}
}

// run passes time, with the clients pinging.
func (b *bench) run(d time.Duration, clients ...*rawClient) {
	for range d / relaywire.PingInterval {
		b.time += relaywire.PingInterval
		b.Tick(b.time)
		b.Arbitrate(b.time)
		for _, c := range clients {
			b.Handle(b.time, c.at, c.SealNumber(&c.buf, relaywire.FramePing, 0))
			c.exchange()
		}
	}
}

func (c *rawClient) lastError() relaywire.Error {
	c.b.run(time.Second, c)
	require.NotEmpty(c.b, c.heard)
	require.IsType(c.b, &relaywire.Error{}, c.heard[len(c.heard)-1])
	return *c.heard[len(c.heard)-1].(*relaywire.Error)
}

func TestAnUnprovedAddressCostsNoMemoryAndGetsLessThanItSent(t *testing.T) {
	b := newBench(t, testLimits, nil)
	init := must(secure.NewDialer(secure.RelayClient(), 1, nil, b.random)).Poll(0)
	at := b.newEndpoint()
	b.Handle(0, at, init)
	require.Len(t, b.sent[at], 1)
	assert.Less(t, len(b.sent[at][0]), len(init))

	b.sent = nil
	assert.Zero(t, allocs.PerRun(5, func() {
		for range 1000 {
			b.Handle(0, b.newEndpoint(), init)
		}
	}))
	assert.Equal(t, Stats{}, b.Stats())
}

func TestAClientCannotAimItsTrafficAtAnotherHost(t *testing.T) {
	b := newBench(t, testLimits, nil)
	sender, c := b.enter(relaywire.IntentCreate, "ROOM"), b.enter(relaywire.IntentJoin, "ROOM")
	victim := b.newEndpoint()
	b.Handle(b.time, victim, c.SealGame(&c.buf, 0, nil))
	assert.Empty(t, b.take(victim), "a challenge would be longer than that")
	b.Handle(b.time, victim, c.SealNumber(&c.buf, relaywire.FrameResponse, 12345))
	b.Handle(b.time, sender.at, sender.SealGame(&sender.buf, 1, make([]byte, 1000)))
	heard := b.take(victim)
	require.Len(t, heard, 1)
	assert.Len(t, heard[0], relaywire.NumberSize)
}

func TestBadRequestsAreRefused(t *testing.T) {
	create := func(code string, players uint16) *relaywire.Enter {
		return &relaywire.Enter{Intent: relaywire.IntentCreate, Code: code, Settings: relaywire.Settings{Players: players}}
	}
	for detail, messages := range map[string][]relaywire.Message{
		"type 2 is out of place": {create("ROOM", 2), create("ROOM", 2)},
		"type 3 is out of place": {&relaywire.Ready{}},
		"type 9 is out of place": {create("ROOM", 2), &relaywire.Start{}},
		"17 players":             {create("ROOM", 17)},
		"0 players":              {create("ROOM", 0)},
		"the character '!'":      {create("ROOM!", 2)},
		"not printable":          {create("ROOM\n", 2)},
		"intent 9":               {&relaywire.Enter{Intent: 9, Code: "ROOM"}},
	} {
		c := newBench(t, testLimits, nil).dial()
		c.say(messages...)
		assert.Contains(t, c.lastError().Detail, detail)
		assert.True(t, c.lastError().Fatal)
		c.b.run(21*time.Second, c)
		assert.Zero(t, c.b.Stats().Links+c.b.Stats().Rooms, "pings do not keep a refused link")
	}
}

func TestAGuestsKickCostsNoSeat(t *testing.T) {
	b := newBench(t, testLimits, nil)
	b.enter(relaywire.IntentCreate, "ROOM")
	guest := b.enter(relaywire.IntentJoin, "ROOM")
	guest.say(&relaywire.Kick{Serial: 1})
	assert.Equal(t, relaywire.CauseNotHost, guest.lastError().Cause)
	assert.Equal(t, 2, b.Stats().Seats)
}

func TestAClientOfAnotherVersionIsToldOurs(t *testing.T) {
	b := newBench(t, testLimits, nil)
	at := b.newEndpoint()
	releasedInit := append([]byte{1, 0, 0, 0, 7, 1}, make([]byte, 16+32)...)
	b.Handle(0, at, releasedInit)
	assert.Equal(t, [][]byte{{4, 0, 0, 0, 7, 1, secure.Version}}, b.take(at))
	assert.Zero(t, b.Stats().Links)
}

func TestRequestsAboveTheRateWaitTheirTurn(t *testing.T) {
	b := newBench(t, testLimits, nil)
	c := b.enter(relaywire.IntentCreate, "ROOM")
	b.run(2*time.Second, c)
	c.heard = nil
	for i := range 100 {
		c.say(&relaywire.Ready{Ready: i%2 == 0})
	}
	b.run(time.Second, c)
	assert.InDelta(t, 30, len(c.heard), 3)
	b.run(9*time.Second, c)
	assert.Len(t, c.heard, 100)
}

func TestAnAdmissionCheckThatNeverAnswersRefuses(t *testing.T) {
	var asked Admission
	b := newBench(t, testLimits, func(a Admission) *relaywire.Error { asked = a; return nil })
	c := b.enter(relaywire.IntentCreate, "ROOM")
	b.run(relaywire.AdmitTimeout, c)
	assert.Contains(t, c.lastError().Detail, "did not answer")
	b.Admitted(b.time, asked, room.Grant{}, nil)
	assert.Zero(t, b.Stats().Rooms)
}

func TestAFullRelayKeepsLinksForReconnects(t *testing.T) {
	limits := testLimits
	limits.Links = 10
	b := newBench(t, limits, nil)
	for range 9 {
		b.enter(relaywire.IntentCreate, "")
	}
	assert.Equal(t, relaywire.CauseRelayFull, b.enter(relaywire.IntentCreate, "").lastError().Cause)
	assert.Equal(t, 9, b.Stats().Seats)
	assert.Equal(t, secure.RefusedFull, b.handshake(b.newEndpoint()).Refusal)
}

func TestARoomOfTwoCostsLessThan32KiB(t *testing.T) {
	assert.Less(t, heapPerRoom(t, 200), int64(32<<10))
}

func BenchmarkRoomMemory(b *testing.B) {
	for _, rooms := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(rooms), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(heapPerRoom(b, rooms)), "B/room")
			}
		})
	}
}

// heapPerRoom is for started rooms of two, with an address for each player.
func heapPerRoom(t testing.TB, rooms int) int64 {
	limits := testLimits
	limits.Rooms, limits.Links = rooms, 3*rooms
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	b := newBench(t, limits, nil)
	before := heap()
	for i := range rooms {
		host, guest := b.enter(relaywire.IntentCreate, fmt.Sprint("ROOM", i)), b.enter(relaywire.IntentJoin, fmt.Sprint("ROOM", i))
		host.say(&relaywire.Ready{Ready: true})
		guest.say(&relaywire.Ready{Ready: true})
		host.exchange()
	}
	b.sent = nil
	each := (heap() - before) / int64(rooms)
	require.Equal(t, 2*rooms, b.Stats().Seats)
	return each
}

func forwarder(t testing.TB) (*bench, func()) {
	b := newBench(t, testLimits, nil)
	c := b.enter(relaywire.IntentCreate, "ROOM")
	b.enter(relaywire.IntentJoin, "ROOM")
	b.sent = nil
	packet := make([]byte, 17)
	return b, func() {
		b.time += time.Millisecond
		b.Handle(b.time, c.at, c.SealGame(&c.buf, 1, packet))
	}
}

func TestForwardingMakesNoGarbage(t *testing.T) {
	b, forward := forwarder(t)
	assert.Zero(t, testing.AllocsPerRun(99, forward))
	assert.EqualValues(t, 100, b.Stats().Forwarded)
}

// BenchmarkForward includes the sender's sealing, which is about a third.
func BenchmarkForward(b *testing.B) {
	_, forward := forwarder(b)
	b.ReportAllocs()
	for b.Loop() {
		forward()
	}
}

// Whatever a client says inside its own link, the room next door is untouched,
// and nothing is left of it afterwards. The script is records of a choice, a
// length and that many bytes.
func FuzzLink(f *testing.F) {
	record := func(choice byte, b []byte) []byte { return append([]byte{choice, byte(len(b))}, b...) }
	say := func(m relaywire.Message) []byte { return record(0, relaywire.Encode(m)) }
	for intent := range relaywire.Intent(6) {
		f.Add(bytes.Join([][]byte{
			say(&relaywire.Enter{Intent: intent, Code: []string{"ROOM", "MINE"}[intent%2], Settings: relaywire.Settings{Players: 1}}),
			say(&relaywire.Ready{Ready: true}), record(1, []byte{0x80, 1}), record(2, make([]byte, 9)), record(3, []byte{5, 0, 0, 0, 0, 0}),
			say(&relaywire.Kick{Serial: 1}), say(&relaywire.Leave{}),
		}, nil))
	}
	for _, intent := range []relaywire.Intent{relaywire.IntentCreate, relaywire.IntentList, relaywire.IntentQuick} {
		f.Add(bytes.Join([][]byte{
			say(&relaywire.Enter{Intent: intent, Settings: relaywire.Settings{Players: 4, Public: true}, Guests: 1}),
			say(&relaywire.SetData{Data: "a"}), say(&relaywire.SetSettings{Settings: relaywire.Settings{Players: 3}}),
			say(&relaywire.Ready{Ready: true, Round: 1, Short: true}), say(&relaywire.Say{Count: 1, Text: "a"}),
			say(&relaywire.Return{Round: 1}), say(&relaywire.Kick{Serial: 1, Ban: true}),
		}, nil))
	}
	f.Add(bytes.Join([][]byte{
		say(&relaywire.Enter{Intent: relaywire.IntentCreate, Settings: relaywire.Settings{Players: 64, Arbiter: true}, Guests: 40}),
		say(&relaywire.Ready{Ready: true, Short: true}), record(1, []byte{byte(relaywire.FrameArbiter), 1, 2, 3}),
		say(&relaywire.Return{}), say(&relaywire.SetSettings{Round: 1, Settings: relaywire.Settings{Players: 41, Arbiter: true}}),
		say(&relaywire.Ready{Ready: true, Round: 2}),
	}, nil))
	f.Fuzz(func(t *testing.T, script []byte) {
		b := newBench(t, testLimits, nil)
		host, c := b.enter(relaywire.IntentCreate, "ROOM"), b.dial()
		for records := 0; len(script) >= 2 && records < 50; records++ {
			choice, body := script[0]%4, script[2:min(len(script), 2+int(script[1]))]
			switch script = script[2+len(body):]; choice {
			case 0:
				_ = c.Control.Send(body)
				for d := c.PollControl(b.time, &c.buf); d != nil; d = c.PollControl(b.time, &c.buf) {
					b.Handle(b.time, c.at, d)
				}
			case 1, 2:
				b.Handle(b.time, []Endpoint{c.at, b.newEndpoint()}[choice-1], c.Seal(append(c.buf[:secure.HeaderSize], body...)))
			case 3:
				b.Handle(b.time, c.at, bytes.Clone(body))
			}
			b.run(relaywire.PingInterval, host)
		}
		b.run(21*time.Second, host)
		if b.Stats().Rooms > 1 { // the script has opened a private lobby
			b.run(relaywire.HostHold, host)
		}
		stats := b.Stats()
		require.Equal(t, []int{1, 1, 1}, []int{stats.Rooms, stats.Seats, stats.Links})
		require.Equal(t, Never, b.Deadline())
		require.Zero(t, b.ArbiterStats().Rooms)
	})
}
