// Command referee shows a result that a server can trust. A headless referee beside the
// arbiter plays the log with the game's own step function, names the winner, and names any
// player whose checksums differ from its own. The part to copy is in referee.go.
//
// It plays a match of four seconds over UDP on loopback. Two of the three players run a
// changed game, so a vote among the players would not find the truth.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	sock, err := socket.ListenUDP("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = sock.Close() }()

	var worlds [players]World
	var errs [players]error
	var wg sync.WaitGroup
	keys := map[rollback.PlayerHandle]rollback.SeatKey{}
	for handle := range rollback.PlayerHandle(players) {
		token := rollback.NewSeatToken() // a backend hands each player one
		keys[handle] = token.Key()
		wg.Go(func() { worlds[handle], errs[handle] = play(sock.LocalAddr(), handle, token, handle > 0) })
	}
	result, err := serve(sock, keys)
	wg.Wait()
	if err := errors.Join(err, errors.Join(errs[:]...)); err != nil {
		return err
	}

	for handle, world := range worlds {
		fmt.Fprintf(out, "player %d says that player %d won\n", handle, world.Winner())
	}
	fmt.Fprintf(out, "referee: player %d won, with scores %v\n", result.World.Winner(), result.World.Scores)
	for handle := range rollback.PlayerHandle(players) {
		if frame, differs := result.Differs[handle]; differs {
			fmt.Fprintf(out, "referee: player %d's checksum differs from frame %d\n", handle, frame)
		}
	}
	return nil
}
