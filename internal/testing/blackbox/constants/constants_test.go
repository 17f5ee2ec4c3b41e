// Package constants_test stands apart, since a constant table is in the handshake of every later session of its process.
package constants_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

type weapon struct {
	Name   string
	Damage map[string]float32
	Combo  *weapon
	Fire   func()
	Icon   *int `rollback:"shared"`
}

var armoury = []weapon{{Name: "sword", Damage: map[string]float32{"cut": 2, "stab": 3}}, {Name: "bow", Fire: func() {}}}

func TestAPeerWithOtherConstantsIsRefusedAtTheStart(t *testing.T) {
	armoury[0].Combo = &armoury[0]
	require.NoError(t, rollback.RegisterConstant("armoury", &armoury))
	for name, c := range map[string]struct {
		mod     func(*weapon)
		refused bool
	}{
		"a number":       {func(w *weapon) { w.Damage = map[string]float32{"cut": 2, "stab": 30} }, true},
		"a name":         {func(w *weapon) { w.Name = "Sword" }, true},
		"a link":         {func(w *weapon) { w.Combo = &armoury[1] }, true},
		"a func":         {func(w *weapon) { w.Fire = func() {} }, true},
		"an equal map":   {func(w *weapon) { w.Damage = map[string]float32{"stab": 3, "cut": 2} }, false},
		"a tagged field": {func(w *weapon) { w.Icon = new(9) }, false},
	} {
		now, original := time.Unix(0, 0), armoury[0]
		clock := func() time.Time { return now }
		network := socket.NewNetwork(1, clock)
		start := func(me rollback.PlayerHandle) rollback.Session[uint8, int] {
			sock, err := network.Listen(socket.Addr(fmt.Sprint(me)))
			require.NoError(t, err)
			session, err := rollback.NewSessionBuilder[uint8, int]().WithClock(clock).
				AddPlayer(rollback.Local(), me).AddPlayer(rollback.Remote(socket.Addr(fmt.Sprint(1-me))), 1-me).StartP2PSession(sock)
			require.NoError(t, err)
			return session
		}
		host := start(0)
		c.mod(&armoury[0])
		guest := start(1)
		armoury[0] = original
		for range 60 {
			now = now.Add(time.Second / 60)
			host.PollRemoteClients()
			guest.PollRemoteClients()
		}
		for _, p := range []rollback.Session[uint8, int]{host, guest} {
			if c.refused {
				assert.ErrorIs(t, p.Err(), rollback.ErrIncompatiblePeer, name)
				assert.ErrorContains(t, p.Err(), "tables of definitions", name)
			} else {
				assert.Equal(t, rollback.StateRunning, p.CurrentState(), name)
			}
		}
	}
}
