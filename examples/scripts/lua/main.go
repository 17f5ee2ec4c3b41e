// Command lua plays five seconds of a game whose rules are a Lua script, with
// closures and a coroutine, between two players over UDP with a round trip of
// 100 ms and 10% loss. Each records the match and plays its recording back. It
// fails if anyone disagrees about the result.
//
//	go run -C examples/scripts ./lua
//
// All that the script needs is in game.go: WithSaveInPlace, and one tag.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

var badLine = socket.Conditions{Delay: 50 * time.Millisecond, Loss: 0.1}

func main() {
	log.SetFlags(0)
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) (err error) {
	var udp [2]*socket.UDP
	for i := range udp {
		if udp[i], err = socket.ListenUDP("127.0.0.1:0"); err != nil {
			return err
		}
	}
	var sums [2]uint64
	var errs [2]error
	var wg sync.WaitGroup
	printer := log.New(out, "", 0)
	for me := range udp {
		wg.Go(func() {
			sums[me], errs[me] = runPlayer(printer, rollback.PlayerHandle(me), udp[me], udp[1-me].LocalAddr())
		})
	}
	wg.Wait()
	if err = errors.Join(errs[:]...); err == nil && sums[0] != sums[1] {
		err = fmt.Errorf("the checksums differ: %016x", sums)
	}
	return err
}

// runPlayer plays, records and replays, and returns the final checksum.
func runPlayer(out *log.Logger, me rollback.PlayerHandle, udp *socket.UDP, peer socket.Addr) (uint64, error) {
	sock, err := socket.Impair(udp, badLine, rand.Uint64())
	if err != nil {
		return 0, errors.Join(err, udp.Close())
	}
	defer func() { _ = sock.Close() }()
	out.Printf("player %d: listening on %s", me, udp.LocalAddr())

	var replay bytes.Buffer
	world, stats, err := play(sock, me, peer, &replay)
	if err != nil {
		return 0, fmt.Errorf("player %d: %w", me, err)
	}
	if world.Fault != "" {
		return 0, fmt.Errorf("player %d: the script failed: %s", me, world.Fault)
	}
	out.Printf("player %d: final score %d to %d, after %d rollbacks", me, world.Scores[0], world.Scores[1], stats.Rollbacks)
	sum, err := rollback.Checksum(world)
	if err != nil {
		return 0, err
	}
	out.Printf("player %d: verified frame %d checksum %016x", me, lastFrame, sum)

	size := replay.Len()
	if world, err = playBack(&replay); err != nil {
		return 0, fmt.Errorf("player %d's replay: %w", me, err)
	}
	replayed, err := rollback.Checksum(world)
	if err == nil && replayed != sum {
		err = fmt.Errorf("player %d's replay ends with the checksum %016x", me, replayed)
	}
	if err == nil {
		out.Printf("player %d: replayed %d bytes to checksum %016x", me, size, replayed)
	}
	return sum, err
}
