package relay_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/testing/netlab"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// linkUp has two homes meet, and returns how long they took to move to a path, or "never".
func linkUp(t *testing.T, lab *netlab.Lab, address, first, second string) string {
	host := lab.Start(first, "direct "+address)
	guest := lab.Start(second, "direct "+address+" "+host.Expect("room"))
	took, theirs := host.Expect("linked"), guest.Expect("linked")
	assert.Equal(t, took == "never", theirs == "never")
	return took
}

func TestWhichRoutersLink(t *testing.T) {
	if testing.Short() {
		t.Skip("long")
	}
	t.Parallel()
	lab := netlab.New(t)
	lab.Start(lab.Internet, "distant "+natRelay).Expect("listening")
	kinds := []netlab.NAT{netlab.NoNAT, netlab.FullCone, netlab.Ordinary, netlab.Randomising}
	var hosts, guests []string
	for _, kind := range kinds {
		hosts = append(hosts, lab.Home(kind))
		guests = append(guests, lab.Home(kind))
	}
	for i, first := range kinds {
		for j, second := range kinds {
			hopeless := first == netlab.Randomising && second == netlab.Randomising
			took := linkUp(t, lab, natRelay, hosts[i], guests[j])
			for again := 0; again < 3 && took == "never" && !hopeless && min(i, j) == 2 && i != j; again++ {
				took = linkUp(t, lab, natRelay, hosts[i], guests[j]) // one guess in fifty misses
			}
			t.Logf("%s and %s: %s", first, second, took)
			assert.Equal(t, hopeless, took == "never", "%s and %s", first, second)
		}
	}
}

func TestPlayersLinkBehindOneRouterAndOverIPv6(t *testing.T) {
	t.Parallel()
	lab := netlab.New(t)
	lab.Start(lab.Internet, "distant "+natRelay).Expect("listening")
	first := lab.Home(netlab.Randomising)
	lab.AddIPv6()
	mate := lab.Housemate()
	second := lab.Home(netlab.Randomising)
	lab.AddIPv6()
	const relay6 = "[" + netlab.ServerIPv6 + "]:7777"
	lab.Start(lab.Internet, "distant "+relay6).Expect("listening")
	for name, took := range map[string]string{
		"one router":               linkUp(t, lab, natRelay, first, mate),
		"IPv6":                     linkUp(t, lab, relay6, first, second),
		"IPv6, and the relay IPv4": linkUp(t, lab, natRelay, first, second),
	} {
		t.Logf("%s: %s", name, took)
		assert.NotEqual(t, "never", took, name)
	}
}

// distantRelay is 40 ms there and back from everyone.
func distantRelay(address string) error {
	udp, err := socket.ListenUDP(address)
	if err != nil {
		return err
	}
	slow, err := socket.Impair(udp, socket.Conditions{Delay: 40 * time.Millisecond}, 1)
	if err != nil {
		return err
	}
	s, err := server.New(slow, nil, server.Config{})
	if err != nil {
		return err
	}
	fmt.Println("listening")
	for range time.Tick(2 * time.Millisecond) {
		s.Poll()
	}
	return nil
}

// directPlayer says how long after the start it had both a path and a packet, or that an attempt has failed.
func directPlayer(arguments string) error {
	address, code, _ := strings.Cut(arguments, " ")
	cfg := relay.Config{Address: address, Direct: true}
	open := func() (*relay.Client, error) { return relay.Join(cfg, code) }
	if code == "" {
		open = func() (*relay.Client, error) { return relay.Create(cfg, relay.Settings{Players: 2, Direct: true}) }
	}
	client, err := open()
	if err != nil {
		return err
	}
	if room, err := client.WaitRoom(context.Background()); err == nil && code == "" {
		fmt.Println("room", room.Code)
	}
	client.SetReady(true)
	room, err := client.WaitStart(context.Background())
	if err != nil {
		return err
	}
	began, other, buf, took := time.Now(), 1-room.Self, make([]byte, 100), ""
	for ticks := time.Tick(tick); time.Since(began) < time.Minute; <-ticks {
		why := client.DirectErr(other)
		if why == nil {
			_ = client.SendTo([]byte("direct"), other.Addr()) // it is sent again
		}
		_, _, err := client.ReceiveFrom(buf)
		switch {
		case took != "":
			if err != nil && time.Since(began) > 8*time.Second {
				return client.Close()
			}
			continue
		case err == nil && why == nil:
			took = time.Since(began).Round(10 * time.Millisecond).String()
		case why != nil && strings.HasPrefix(why.Error(), "no path opened"):
			took = "never"
		default:
			continue
		}
		fmt.Println("linked", took)
	}
	return fmt.Errorf("after a minute: %w", client.DirectErr(other))
}
