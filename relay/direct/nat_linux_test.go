package direct

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/testing/netlab"
	"github.com/rollback/rollback/internal/testing/tallygame"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket/webrtc"
)

const natRelay = netlab.ServerIP + ":7777"

func natPlayers(lab *netlab.Lab, kind netlab.NAT, script string) (host, guest netlab.Process) {
	lab.Start(lab.Internet, "servers").Expect("listening")
	host = lab.Start(lab.Home(kind), script)
	return host, lab.Start(lab.Home(kind), script+" "+host.Expect("room"))
}

func TestALinkFormsAcrossOrdinaryNATsAndPlaySurvivesItsLoss(t *testing.T) {
	t.Parallel()
	lab := netlab.New(t)
	host, guest := natPlayers(lab, netlab.Ordinary, "linking")
	expect := func(word string) { host.Expect(word); guest.Expect(word) }
	expect("direct")
	lab.Forward(false)
	expect("relayed")
	lab.Forward(true)
	expect("direct")
}

func TestALinkFormsAcrossNATsWithPrivateAddressesKeptOut(t *testing.T) {
	t.Parallel()
	host, guest := natPlayers(netlab.New(t), netlab.Ordinary, "public")
	host.Expect("direct")
	guest.Expect("direct")
}

func TestPlayStaysOnTheRelayAcrossPortRandomisingNATs(t *testing.T) {
	t.Parallel()
	host, guest := natPlayers(netlab.New(t), netlab.Randomising, "failing")
	assert.Equal(t, host.Expect("verified"), guest.Expect("verified"))
}

func TestMain(m *testing.M) {
	netlab.Main(m, func(role, code string) error {
		if role == "servers" {
			return natServers()
		}
		return natPlayer(context.Background(), role, code)
	})
}

func natServers() error {
	_, err := server.Listen(natRelay, server.Config{})
	fmt.Println("listening")
	return err
}

func natPlayer(ctx context.Context, script, code string) error {
	cfg := relay.Config{Address: natRelay}
	open := func() (*relay.Client, error) { return relay.Join(cfg, code) }
	if code == "" {
		open = func() (*relay.Client, error) { return relay.Create(cfg, relay.Settings{Players: 2, Direct: true}) }
	}
	client, err := open()
	if err != nil {
		return err
	}
	room, err := client.WaitRoom(ctx)
	if err != nil {
		return err
	} else if code == "" {
		fmt.Println("room", room.Code)
	}
	links := webrtc.Config{ICEServers: []webrtc.ICEServer{{URL: "stun:" + natRelay}}}
	if script == "public" {
		links.AllowIP = func(ip netip.Addr) bool { return ip.IsGlobalUnicast() && !ip.IsPrivate() }
	}
	sock, err := Wrap(client, links)
	if err != nil {
		return err
	}
	g, err := tallygame.Start(ctx, client, sock)
	if err != nil {
		return err
	}
	why := func() error { return sock.PeerErr(1 - room.Self) }
	if script != "failing" {
		return linking(ctx, g, why)
	}
	return failing(ctx, g, why)
}

// linking says so each time that a second of play has been verified on the other
// route, and plays on for the sake of its peer.
func linking(ctx context.Context, g *tallygame.Game, why func() error) error {
	for _, route := range []string{"direct", "relayed", "direct"} {
		since := g.Verified()
		err := g.Until(ctx, func() bool {
			if (why() == nil) != (route == "direct") {
				since = g.Verified()
			}
			return g.Verified() > since+60
		})
		if err != nil {
			return err
		}
		fmt.Println(route)
	}
	return g.Until(ctx, func() bool { return false })
}

// failing plays through a whole attempt at a link.
func failing(ctx context.Context, g *tallygame.Game, why func() error) error {
	err := g.Until(ctx, func() bool { return why() == nil || errors.Is(why(), errNoWay) })
	if err != nil || why() == nil {
		return errors.Join(err, fmt.Errorf("the route's error is %w", why()))
	}
	sum, err := g.Finish(ctx, 300)
	fmt.Println("verified", sum)
	return err
}
