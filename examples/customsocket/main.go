// Command customsocket plays a short match over a transport of one's own. Copy
// transport.go, and the test that checks it.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

const lastFrame = 120

// World is a tug of war. An input is how hard a player pulls.
type World struct{ Rope int }

// Step plays one frame, until the match is over.
func (w *World) Step(r rollback.Request[uint8, World]) {
	if r.Frame < lastFrame {
		w.Rope += int(r.Inputs[0].Input) - int(r.Inputs[1].Input)
	}
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	service := lobby{}
	host, guest := service.join("host"), service.join("guest")
	var worlds [2]World
	var errs [2]error
	var wg sync.WaitGroup
	wg.Go(func() { errs[0] = play(host, 0, "guest", &worlds[0]) })
	wg.Go(func() { errs[1] = play(guest, 1, "host", &worlds[1]) })
	wg.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	fmt.Fprintf(out, "after %d frames the rope is at %d for the host and %d for the guest\n", lastFrame, worlds[0].Rope, worlds[1].Rope)
	return nil
}

// play is an ordinary game loop. A peer's address is its name in the lobby.
func play(sock socket.NonBlockingSocket, me rollback.PlayerHandle, peer socket.Addr, world *World) error {
	session, err := rollback.NewSessionBuilder[uint8, World]().
		AddPlayer(rollback.Local(), me).
		AddPlayer(rollback.Remote(peer), 1-me).
		StartP2PSession(sock)
	if err != nil {
		return err
	}
	pull := func(rollback.PlayerHandle) uint8 { return uint8(int(session.CurrentFrame()) % (5 - int(me))) }
	for {
		if err := rollback.Tick(session, world, pull, (*World).Step); errors.Is(err, rollback.ErrSessionEnded) {
			return session.Err()
		} else if err != nil {
			return err
		}
		for _, event := range session.Events() {
			if _, ok := event.(rollback.DesyncDetectedEvent); ok {
				return errors.Join(errors.New(event.String()), session.Close())
			}
		}
		if session.LastVerifiedFrame() >= lastFrame {
			session.Leave()
		}
		time.Sleep(session.TickInterval())
	}
}
