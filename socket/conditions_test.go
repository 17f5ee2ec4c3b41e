package socket_test

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
)

const samples = 20000

type arrival struct {
	number int
	took   time.Duration
}

// stream sends a numbered packet each millisecond, and lists what arrives.
func stream(t *testing.T, w *world, eachTick func()) (got []arrival) {
	for tick := range samples + 1000 {
		if tick < samples {
			send(t, w.a, "b", strconv.Itoa(tick))
		}
		if eachTick != nil {
			eachTick()
		}
		for _, packet := range drain(t, w.b) {
			number, _ := strconv.Atoi(packet) // 0 if corrupted past reading
			got = append(got, arrival{number, time.Duration(tick-number) * ms})
		}
		w.advance(ms)
	}
	return got
}

func under(t *testing.T, c socket.Conditions) []arrival { return stream(t, newWorld(t, 1, c), nil) }

func meanGap(got []arrival) float64 {
	gaps := 0
	for i := 1; i < len(got); i++ {
		if got[i].number != got[i-1].number+1 {
			gaps++
		}
	}
	return float64(samples-len(got)) / float64(gaps)
}

func TestLossIsIndependentAndAtItsRate(t *testing.T) {
	got := under(t, socket.Conditions{Loss: 0.2})
	assert.InEpsilon(t, 0.8*samples, len(got), 0.02)
	assert.InEpsilon(t, 1/0.8, meanGap(got), 0.03)
	assert.Empty(t, under(t, socket.Conditions{Loss: 1}))
}

func TestBurstLossComesInRuns(t *testing.T) {
	got := under(t, socket.Conditions{BurstLoss: 0.02, BurstLength: 10})
	assert.InEpsilon(t, samples*0.98/(0.98+0.02*10), len(got), 0.04)
	assert.InEpsilon(t, 10, meanGap(got), 0.1)
}

func TestBetterConditionsEndABurstAtOnce(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{BurstLoss: 1, BurstLength: 1 << 20})
	send(t, w.a, "b", "lost")
	require.NoError(t, w.SetConditions(socket.Conditions{}))
	send(t, w.a, "b", "arrives")
	assert.Equal(t, []string{"arrives"}, drain(t, w.b))
}

func TestDuplicatesComeAtTheirRate(t *testing.T) {
	assert.InEpsilon(t, 1.25*samples, len(under(t, socket.Conditions{Duplicate: 0.25})), 0.02)
}

func TestJitterSpreadsDelaysEvenly(t *testing.T) {
	counts := map[time.Duration]int{}
	for _, a := range under(t, socket.Conditions{Delay: 20 * ms, Jitter: 10 * ms}) {
		counts[a.took]++
	}
	require.Len(t, counts, 10)
	for took := 21 * ms; took <= 30*ms; took += ms {
		assert.InEpsilon(t, samples/10, counts[took], 0.1, took)
	}
}

func TestReorderedPacketsAreHeldBack(t *testing.T) {
	for set, want := range map[time.Duration]time.Duration{0: 50 * ms, 7 * ms: 7 * ms} {
		counts := map[time.Duration]int{}
		for _, a := range under(t, socket.Conditions{Reorder: 0.1, ReorderDelay: set}) {
			counts[a.took]++
		}
		assert.InEpsilon(t, samples/10, counts[want], 0.1)
		assert.Equal(t, samples, counts[0]+counts[want])
	}
}

func TestCorruptionFlipsOneBitOfTheCopy(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{Corrupt: 1})
	packet := make([]byte, 2)
	seen := map[string]bool{}
	for range 500 {
		require.NoError(t, w.a.SendTo(packet, "b"))
		got := drain(t, w.b)[0]
		require.Equal(t, 1, bits.OnesCount8(got[0])+bits.OnesCount8(got[1]))
		seen[got] = true
	}
	assert.Len(t, seen, 16)
	assert.Equal(t, []byte{0, 0}, packet)
	send(t, w.a, "b", "")
	assert.Equal(t, []string{""}, drain(t, w.b))
}

func TestASlowUplinkIsSharedAndDropsItsTail(t *testing.T) {
	// With its headers a packet is 100 bytes, and takes 10 ms.
	w := newWorld(t, 1, socket.Conditions{Bandwidth: 10000, QueueBytes: 400})
	c := w.listen(t, "c")
	packet := func(s string) string { return strings.Repeat(s, 72) }
	send(t, w.a, "b", packet("1"))
	send(t, w.a, "c", packet("2"))
	send(t, w.a, "nobody", packet("3"))
	send(t, w.a, "b", packet("4"), packet("5"))
	send(t, c, "b", packet("c"))

	w.advance(10*ms - 1)
	assert.Empty(t, drain(t, w.b))
	w.advance(1)
	assert.Equal(t, []string{packet("1"), packet("c")}, drain(t, w.b), "each sender has its own uplink")
	assert.Empty(t, drain(t, c))
	send(t, w.a, "b", packet("6"), packet("7"))
	w.advance(30*ms - 1)
	assert.Equal(t, []string{packet("2")}, drain(t, c))
	assert.Empty(t, drain(t, w.b))
	w.advance(time.Hour)
	assert.Equal(t, []string{packet("4"), packet("6")}, drain(t, w.b))

	send(t, w.a, "b", strings.Repeat("x", 1000))
	w.advance(time.Hour)
	assert.Len(t, drain(t, w.b), 1, "an idle uplink takes more than its queue holds")
}

func TestASeedGivesTheSameRunEverywhere(t *testing.T) {
	c := nasty
	c.Corrupt = 0.05
	sum := func(w *world, eachTick func()) uint64 {
		h := fnv.New64a()
		for _, a := range stream(t, w, eachTick) {
			fmt.Fprintln(h, a.number, int64(a.took))
		}
		return h.Sum64()
	}
	// Saved seeds replay only while this number stays.
	const want = uint64(0xfd31e8826d90ed60)
	assert.Equal(t, want, sum(newWorld(t, 7, c), nil))
	assert.NotEqual(t, want, sum(newWorld(t, 8, c), nil))

	w := newWorld(t, 7, c)
	assert.Equal(t, want, sum(w, func() { send(t, w.b, "a", "noise") }), "other links change nothing")
}

func TestBadConditionsAreRefusedByNameAndChangeNothing(t *testing.T) {
	bad := socket.Conditions{
		Delay: -1, Jitter: math.MaxInt64, Loss: 10, BurstLoss: math.NaN(), BurstLength: -1, Duplicate: -0.1,
		Reorder: math.Inf(1), ReorderDelay: -ms, Corrupt: 2, Bandwidth: -1, QueueBytes: -1,
	}
	w := newWorld(t, 1, socket.Conditions{})
	impaired, err := socket.Impair(w.a, socket.Conditions{}, 1)
	require.NoError(t, err)
	_, err = socket.Impair(w.a, bad, 1)
	for _, err := range []error{err, impaired.SetConditions(bad), w.SetConditions(bad), w.SetLink("a", "b", bad)} {
		require.ErrorContains(t, err, "Conditions.Loss is 10; it must be from 0 to 1")
		assert.Equal(t, 11, strings.Count(err.Error(), "Conditions."))
	}
	send(t, impaired, "b", "fine")
	assert.Equal(t, []string{"fine"}, drain(t, w.b))
}

func TestAPacketAboveTheMTUIsLost(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{MTU: 1200})
	fits := strings.Repeat("x", 1200-28)
	send(t, w.a, "b", fits+"x", fits)
	assert.Equal(t, []string{fits}, drain(t, w.b))
}

// A window that swings between 70% and 100% of what the path and the queue hold
// keeps the delay between the queue's length and 0.7 of the whole less 30 ms.
func TestAnUploadKeepsTheQueueNearlyFull(t *testing.T) {
	const rate, segment = 250_000, 6 * ms
	for _, queue := range []time.Duration{100 * ms, 300 * ms} {
		line := socket.Conditions{Bandwidth: rate, QueueBytes: int(rate * queue / time.Second), Upload: true}
		w := newWorld(t, 1, line)
		var took []time.Duration
		for tick := range 60_000 {
			if tick%20 == 0 {
				send(t, w.a, "b", strconv.Itoa(tick))
			}
			for _, packet := range drain(t, w.b) {
				sent, _ := strconv.Atoi(packet)
				took = append(took, time.Duration(tick-sent)*ms)
			}
			w.advance(ms)
		}
		assert.Greater(t, len(took), 2900, "small packets mostly find room")
		assert.InDelta(t, queue, slices.Max(took), float64(segment))
		assert.InDelta(t, (queue+30*ms)*7/10-30*ms, slices.Min(took[100:]), float64(3*segment))

		line.Upload = false
		require.NoError(t, w.SetConditions(line))
		w.advance(time.Second)
		drain(t, w.b)
		send(t, w.a, "b", "alone")
		w.advance(ms)
		assert.Equal(t, []string{"alone"}, drain(t, w.b))
	}
	assert.ErrorContains(t, socket.NewNetwork(1, nil).SetConditions(socket.Conditions{Upload: true}), "needs a Bandwidth")
}

func TestAnUploadGivesWayToASteadySender(t *testing.T) {
	w := newWorld(t, 1, socket.Conditions{Bandwidth: 250_000, QueueBytes: 25_000, Upload: true})
	packet, arrived := strings.Repeat("x", 1000-28), 0
	for range 3000 { // 40% of the line
		send(t, w.a, "b", packet)
		arrived += len(drain(t, w.b))
		w.advance(10 * ms)
	}
	assert.Greater(t, arrived, 2850)
}
