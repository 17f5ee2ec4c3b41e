//go:build !js

package relayload

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func TestQuantiles(t *testing.T) {
	var h Histogram
	assert.Zero(t, h.Quantile(0.5))
	for ms := range time.Duration(1000) {
		h.add((ms + 1) * time.Millisecond)
	}
	for q, want := range map[float64]time.Duration{0.5: 500, 0.99: 990, 1: 1000} {
		assert.InEpsilon(t, want*time.Millisecond, h.Quantile(q), 0.02)
	}
}

func TestTheBarIsAThousandthOfWhatWasDue(t *testing.T) {
	assert.True(t, Report{Due: 1000, Sent: 1000, Delivered: 999}.Passed())
	assert.False(t, Report{Due: 1000, Sent: 998, Delivered: 998}.Passed())
}

func TestAShortfallNamesItsSide(t *testing.T) {
	assert.NoError(t, Report{Due: 1000, Sent: 1000, Delivered: 999, Lag: time.Second}.Shortfall())
	for want, report := range map[string]Report{
		"the generator fell short: it was up to 3s behind time, so that 100 packets were not sent and 20 were lost": {Due: 1000, Sent: 900, Delivered: 880, Lag: 3 * time.Second},
		"the relay or the network fell short: the generator kept time, and 120 of 1000 packets did not arrive":      {Due: 1000, Sent: 1000, Delivered: 880, Lag: time.Millisecond},
		"the relay or the network fell short: the generator kept time, and 2 clients lost their seats":              {Due: 1000, Sent: 900, Delivered: 900, Ended: 2},
	} {
		assert.ErrorContains(t, report.Shortfall(), want)
	}
}

func TestInputsThatWereReplacedOrNotPlayedAreNotDelivered(t *testing.T) {
	r := &run{Config: Config{Rooms: 2, Players: 2, Duration: 10 * time.Second}}
	gone := errors.New("gone")
	report := r.compare(
		[]reading{{frames: 120}, {frames: 120, filled: 5}, {frames: 120}, {frames: 120}},
		[]reading{
			{frames: 722, inputs: 602}, {frames: 718, inputs: 598, filled: 8, lag: time.Millisecond},
			{frames: 720, inputs: 500}, {frames: 130, inputs: 12, err: gone},
		})
	assert.Equal(t, Report{Arbiter: true, Due: 2400, Sent: 1710, Delivered: 1707, Lag: time.Millisecond, Ended: 1, Cause: gone}, report)
	report.Ended = 0
	assert.ErrorContains(t, report.Shortfall(), "693 of 2400 inputs were replaced or not played in time")
}

func TestUsageIsReadFromTheMetrics(t *testing.T) {
	const cpu = "# TYPE process_cpu_seconds_total counter\nprocess_cpu_seconds_total 1.25\n"
	usage, err := parseUsage(strings.NewReader(cpu + "process_resident_memory_bytes 2.048e+07\n"))
	require.NoError(t, err)
	assert.Equal(t, Usage{CPU: 1250 * time.Millisecond, ResidentBytes: 20_480_000}, usage)
	_, err = parseUsage(strings.NewReader(cpu))
	assert.ErrorContains(t, err, "lack")
}

func TestARunCountsWhatTheRelayForwarded(t *testing.T) {
	for allowance, passes := range map[int]bool{0: true, 2048: false} {
		s, err := server.Listen("127.0.0.1:0", server.Config{Limits: server.Limits{SeatBytesPerSecond: allowance}})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
		cfg := Config{Client: relay.Config{Address: s.Addr()}, Rooms: 3, Players: 3, Duration: time.Second / 4}
		if !passes {
			cfg.Duration = 3 * time.Second // more than the allowance lets through, even with the grace
			cfg.Rooms, cfg.Players = 1, 2
		}
		t.Run("", func(t *testing.T) {
			t.Parallel()
			report, err := Run(t.Context(), cfg)
			require.NoError(t, err)
			assert.EqualValues(t, cfg.Players*(cfg.Players-1)*cfg.Rooms*int(Rate*cfg.Duration/time.Second), report.Due)
			assert.EqualValues(t, s.Stats().Packets, report.Delivered)
			assert.Equal(t, passes, report.Passed())
		})
	}
}

func TestASpectatorThatFallsBehindFailsTheRun(t *testing.T) {
	r := &run{Config: Config{Rooms: 1, Players: 2, Spectators: 2, Duration: 10 * time.Second}}
	played := reading{frames: 600, inputs: 600}
	report := r.compare(make([]reading, 4), []reading{played, played, {watches: true, frames: 590}, {watches: true, frames: 500}})
	assert.Equal(t, Report{Arbiter: true, Due: 1200, Sent: 1200, Delivered: 1200, Behind: 1}, report)
	assert.ErrorContains(t, report.Shortfall(), "1 spectators")
}
