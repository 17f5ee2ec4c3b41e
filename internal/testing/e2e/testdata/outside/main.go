// A game in a module of its own. It plays both sides of a match over UDP.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

type World struct{ Scores []int }

func (w *World) Step(r rollback.Request[int, World]) {
	for i, in := range r.Inputs {
		if r.Frame < 120 {
			w.Scores[i] += in.Input
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	socks := []*socket.UDP{must(socket.ListenUDP("127.0.0.1:0")), must(socket.ListenUDP("127.0.0.1:0"))}
	var sessions []*rollback.P2PSession[int, World]
	for me := range rollback.PlayerHandle(2) {
		sessions = append(sessions, must(rollback.NewSessionBuilder[int, World]().
			AddPlayer(rollback.Local(), me).
			AddPlayer(rollback.Remote(socks[1-me].LocalAddr()), 1-me).
			StartP2PSession(socks[me])))
	}
	worlds := []World{{make([]int, 2)}, {make([]int, 2)}}
	input := func(player rollback.PlayerHandle) int { return int(player) + 1 }
	for sessions[0].LastVerifiedFrame() < 120 || sessions[1].LastVerifiedFrame() < 120 {
		for i, session := range sessions {
			if err := rollback.Tick(session, &worlds[i], input, (*World).Step); err != nil {
				log.Fatal(err)
			}
		}
		time.Sleep(time.Second / 60)
	}
	fmt.Println(worlds[0].Scores, worlds[1].Scores)
}
