package arbiter_test

import (
	"fmt"
	"log"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/socket"
)

// Player 1's game freezes for a second, and player 0's does not miss a frame. A real
// game has a socket from [socket.ListenUDP], no clock of its own, and Keys for its seats.
func Example() {
	now := time.Now()
	clock := func() time.Time { return now }
	network := socket.NewNetwork(1, clock)
	listen := func(addr socket.Addr) socket.NonBlockingSocket {
		sock, err := network.Listen(addr)
		if err != nil {
			log.Fatal(err)
		}
		return sock
	}

	a, err := arbiter.New(listen("server"), arbiter.Config{Players: 2, Open: true, Clock: clock})
	if err != nil {
		log.Fatal(err)
	}
	var sessions [2]*rollback.P2PSession[int8, int]
	for i := range sessions {
		sessions[i], err = rollback.NewSessionBuilder[int8, int]().
			WithArbiter("server").
			AddPlayer(rollback.Local(), rollback.PlayerHandle(i)).
			WithClock(clock).
			StartP2PSession(listen(socket.Addr(fmt.Sprint("player ", i))))
		if err != nil {
			log.Fatal(err)
		}
	}

	var totals [2]int
	read := func(rollback.PlayerHandle) int8 { return 1 }
	step := func(total *int, r rollback.Request[int8, int]) { *total += int(r.Inputs[0].Input + r.Inputs[1].Input) }
	for tick := range 300 {
		now = now.Add(time.Second / 60)
		a.Poll()
		for i, s := range sessions {
			if i == 1 && tick/60 == 2 {
				continue
			}
			if err := rollback.Tick(s, &totals[i], read, step); err != nil {
				log.Fatal(err)
			}
		}
	}
	fmt.Println("stalls of player 0:", sessions[0].Stats().Stalls)
	fmt.Println("inputs were filled:", a.Stats().FilledInputs > 0)
	fmt.Println("verified:", sessions[1].LastVerifiedFrame())
	// Output:
	// stalls of player 0: 0
	// inputs were filled: true
	// verified: 240
}
