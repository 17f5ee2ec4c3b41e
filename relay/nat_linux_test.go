package relay_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/netlab"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

const (
	natRelay  = netlab.ServerIP + ":7777"
	natPort   = 20000 // the players' own, and below the NATs' range
	natFrames = 120
)

func TestAMatchBetweenTwoPortRandomisingNATs(t *testing.T) {
	lab := netlab.New(t)
	relayed := lab.Start(lab.Internet, "relay")
	relayed.Expect("listening")
	host := lab.Start(lab.Home(netlab.Randomising), "host")
	guest := lab.Start(lab.Home(netlab.Randomising), "join "+host.Expect("room"))
	for _, public := range []string{"198.18.1.2", "198.18.2.2"} {
		assert.Regexp(t, "^"+public+`:[3-6]\d{4}$`, relayed.Expect("client"), "the NAT must have changed address and port")
	}
	assert.Equal(t, host.Expect("verified"), guest.Expect("verified"))
}

func TestMain(m *testing.M) {
	netlab.Main(m, func(role, code string) error {
		switch role {
		case "relay":
			return natServer()
		case "distant":
			return distantRelay(code)
		case "direct":
			return directPlayer(code)
		}
		return natPlayer(code)
	})
}

func natServer() error {
	_, err := server.Listen(natRelay, server.Config{Admit: func(_ context.Context, r server.Request) error {
		fmt.Println("client", r.Addr)
		return nil
	}})
	fmt.Println("listening")
	return err
}

// natPlayer plays on after its result, for the sake of the other's.
func natPlayer(code string) error {
	sock, err := socket.ListenUDP(fmt.Sprint(netlab.HomeIP+":", natPort))
	if err != nil {
		return err
	}
	cfg := relay.Config{Address: natRelay, Socket: sock}
	open := func() (*relay.Client, error) { return relay.Join(cfg, code) }
	if code == "" {
		open = func() (*relay.Client, error) { return relay.Create(cfg, relay.Settings{Players: 2}) }
	}
	client, err := open()
	if err != nil {
		return err
	}
	if room, err := client.WaitRoom(context.Background()); err == nil && code == "" {
		fmt.Println("room", room.Code)
	}
	client.SetReady(true)
	if _, err = client.WaitStart(context.Background()); err != nil {
		return err
	}
	g, err := startGame(client)
	for sent, ticks := false, time.Tick(tick/4); err == nil; <-ticks {
		if err = g.tick(); !sent && g.Session.(*rollback.P2PSession[uint8, tally]).LastVerifiedFrame() > natFrames {
			fmt.Println("verified", g.sums[natFrames])
			sent = true
		}
	}
	return err
}
