package server

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/relayload"
	"github.com/rollback/rollback/relay"
)

func TestOnlyBusyArbitersMakeTheReaderPoll(t *testing.T) {
	const busy = pollAbove + 1
	var traffic traffic
	var arbitrated, forwarded uint64
	var now time.Duration
	for i, step := range []struct {
		after                 time.Duration
		arbitrated, forwarded uint64
		polls                 bool
	}{
		{trafficPeriod, busy, 0, false}, // which may have taken any time
		{trafficPeriod, pollAbove, 0, false},
		{trafficPeriod, busy, 0, true},
		{pollInterval, 0, 0, true},
		{pollInterval, busy, 1, false},
		{trafficPeriod, busy, 0, false},
		{trafficPeriod, busy, 0, true},
		{trafficPeriod, 0, 0, false},
		{time.Minute, busy, 0, false},
	} {
		now, arbitrated, forwarded = now+step.after, arbitrated+step.arbitrated, forwarded+step.forwarded
		traffic.update(now, arbitrated, forwarded)
		assert.Equal(t, step.polls, traffic.polling, "step %d", i)
	}
}

func TestAPollingRelayStopsForAMeshAndFreesItsPort(t *testing.T) {
	s, err := Listen("127.0.0.1:0", Config{})
	require.NoError(t, err)
	polls := func() (polling bool) {
		s.ifOpen(func() { polling = s.udp == nil })
		return polling
	}
	var loads sync.WaitGroup
	defer loads.Wait()
	load := func(cfg relayload.Config) (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		cfg.Client, cfg.Duration = relay.Config{Address: s.Addr()}, time.Hour
		loads.Go(func() { _, _ = relayload.Run(ctx, cfg) }) // it is always cut short
		return cancel
	}
	defer load(relayload.Config{Rooms: 4, Players: 8, Arbiter: true})()
	require.Eventually(t, polls, time.Minute, time.Millisecond)
	inputs := s.Stats().Arbiters.Inputs
	require.Eventually(t, func() bool { return polls() && s.Stats().Arbiters.Inputs > inputs+1000 }, time.Minute, time.Millisecond)

	stopMesh := load(relayload.Config{Rooms: 1})
	defer stopMesh()
	require.Eventually(t, func() bool { return s.Stats().Packets > 30 && !polls() }, time.Minute, time.Millisecond)
	stopMesh()
	require.Eventually(t, polls, time.Minute, time.Millisecond)

	client, err := relay.Create(relay.Config{Address: s.Addr()}, relay.Settings{Players: 2})
	require.NoError(t, err)
	defer func() { assert.NoError(t, client.Close()) }()
	_, err = client.WaitRoom(t.Context())
	require.NoError(t, err)
	require.NoError(t, s.Close())
	_, err = client.WaitStart(t.Context())
	assert.ErrorIs(t, err, relay.ErrRoomLost)
	again, err := Listen(s.Addr(), Config{})
	require.NoError(t, err)
	assert.NoError(t, again.Close())
}
