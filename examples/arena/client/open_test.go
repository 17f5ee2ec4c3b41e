package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
)

func TestPilotsDropIntoAnOpenWorld(t *testing.T) {
	s := newStage(t)
	host := s.open(client.Config{Options: room(relay.Settings{Players: 2, Open: true}), Frames: 1500})
	s.untilFrame(host, 100)
	first := s.open(joiner)
	s.until(func() bool { return host.View().World.Ships[1].Score > 0 })
	first.Leave()
	s.until(func() bool { return first.Done() && host.View().World.Ships[1] == rules.Ship{Away: true} })
	s.untilFrame(host, int(host.View().World.Frame)+30)

	second := s.open(joiner)
	s.until(func() bool { return !host.View().World.Ships[1].Away })
	assert.Zero(t, host.View().World.Ships[1].Score)
	s.agreed(host, second)
}
