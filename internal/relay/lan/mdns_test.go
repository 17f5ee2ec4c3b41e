//go:build !js

package lan

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pion/mdns/v2"
	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/testing/netlab"
)

var (
	longestGame       = strings.Repeat("g", relaywire.MaxGameVersion)
	longestInvitation = strings.Repeat(`=\ "`, MaxInvitation/4)
)

func TestEachGuestFindsItsGameAtAnAddressOfItsOwnNetwork(t *testing.T) {
	t.Setenv("PION_LOG_TRACE", "all") // which must print nothing
	lab := netlab.New(t)
	hosts, guests := lab.Neighbours(2)
	lab.Start(hosts, "announce").Expect("announced")
	first, second, beside := lab.Start(guests[0], "find"), lab.Start(guests[1], "find"), lab.Start(hosts, "find")
	assert.Equal(t, `["" 10.1.1.1 true] ["Zoë" 10.1.1.1 true]`, first.Expect("found"))
	assert.Equal(t, `["" 10.1.2.1 true] ["Zoë" 10.1.2.1 true]`, second.Expect("found"))
	assert.Regexp(t, `^\["" 10.1.[12].1 true\] \["Zoë" 10.1.[12].1 true\]$`, beside.Expect("found"))
	assert.Contains(t, lab.Start(lab.Internet, "find").Expect("failed"), "no local network")
}

func TestMain(m *testing.M) {
	netlab.Main(m, func(role, _ string) error {
		if role == "announce" {
			return announceSeveral()
		}
		printHosts()
		return nil
	})
}

func announceSeveral() error {
	for name, game := range map[string]string{"Zoë": longestGame, "": longestGame, "gone": longestGame, "other": "tug 2"} {
		stop, err := Announce(Host{Game: game, Name: name, Invitation: longestInvitation})
		if err != nil {
			return err
		}
		if name == "gone" {
			stop()
			stop()
		}
	}
	fmt.Println("announced")
	return nil
}

func printHosts() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	hosts, err := Find(ctx, longestGame)
	if err != nil {
		fmt.Println("failed", err)
		return
	}
	line := "found"
	for _, h := range hosts {
		line += fmt.Sprintf(" [%q %v %v]", h.Name, h.Addr, h.Invitation == longestInvitation)
	}
	fmt.Println(line)
}

func TestAHostThatCannotBeAnnouncedNamesTheCause(t *testing.T) {
	assert.ErrorContains(t, Host{Invitation: "i"}.check(), "the game's name has 0 bytes")
	assert.ErrorContains(t, Host{Game: "g", Invitation: longestInvitation + "i"}.check(), "the invitation has 201 bytes")
	assert.ErrorContains(t, Host{Game: "g", Name: "a\nb", Invitation: "i"}.check(), "the player's name is not one line")
}

func TestAnswersAreCheckedAndBounded(t *testing.T) {
	found := answers{game: "tug", hosts: map[string]Host{}}
	hear := func(name, addr string) {
		found.add(mdns.ServiceEvent{Addr: netip.MustParseAddr(addr), Instance: mdns.ServiceInstance{
			Instance: name, Service: service,
			Text: []mdns.TXTEntry{mdns.NewTXTString("game", "tug"), mdns.NewTXTString("name", name), mdns.NewTXTString("invitation", "i")},
		}})
	}
	for _, name := range []string{"\x1b[2J", "\u202eBo", "\xff", strings.Repeat("n", 65)} {
		hear(name, "10.0.0.2")
	}
	for _, addr := range []string{"0.0.0.0", "127.0.0.1", "224.0.0.251", "255.255.255.255"} {
		hear("Bo", addr)
	}
	assert.Empty(t, found.list())
	for i := range 2 * MaxHosts {
		hear(fmt.Sprint(i), "10.0.0.2")
	}
	assert.Len(t, found.list(), MaxHosts)
}
