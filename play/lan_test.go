//go:build !js

package play_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/testing/netlab"
	"github.com/rollback/rollback/play"
)

func TestAGuestOnAnotherMachineFindsAHostAndPlays(t *testing.T) {
	lab := netlab.New(t)
	hosts, guests := lab.Neighbours(2)
	lab.Start(hosts, "host Quiet").Expect("lobby")
	host := lab.Start(hosts, "host Al")
	host.Expect("lobby")
	// The host's invitation has its address on the first network, and this guest is on the second.
	guest := lab.Start(guests[1], "guest")
	assert.Regexp(t, `^Al \w+@10\.1\.2\.1:\d+/\S+$`, guest.Expect("found"))
	assert.Equal(t, "Al Bo", guest.Expect("playing"))
	assert.Equal(t, "Al Bo", host.Expect("playing"))
}

func TestMain(m *testing.M) {
	netlab.Main(m, func(role, name string) error {
		options := play.Options{Name: name, LAN: name != "Quiet", Dir: os.DevNull}
		code := ""
		for role == "guest" && code == "" {
			options.Name = "Bo"
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			rooms, err := play.Nearby(ctx, game, options)
			cancel()
			if err != nil {
				return err
			}
			if len(rooms) > 1 {
				return fmt.Errorf("a host without Options.LAN is among %v", rooms)
			}
			for _, room := range rooms {
				fmt.Println("found", room.HostName, room.Code)
				code = room.Code
			}
		}
		match, err := play.Open(game, code, options)
		if err == nil {
			go report(match)
		}
		return err
	})
}

// report plays, and prints the phases that the test waits for.
func report(m *match) {
	for range time.Tick(time.Second / 60) {
		before := m.Phase()
		m.Update(pedal)
		switch {
		case m.Phase() == before:
		case m.Phase() == play.Lobby && len(m.Players()) == 1:
			fmt.Println("lobby")
		case m.Phase() == play.Playing:
			fmt.Println("playing", m.Players()[0].Name, m.Players()[1].Name)
		}
	}
}
