// Command p2p plays five seconds of a small game between two players and a
// spectator, over UDP with a round trip of 100 ms and 10% loss. It fails if
// anyone disagrees about the result. The game loop to copy is in play.go.
//
// With no arguments all three run in this process. To run each by itself, here
// or on other machines, start them in this order:
//
//	go run ./examples/p2p -role spectator -listen 127.0.0.1:7002 -peer 127.0.0.1:7000
//	go run ./examples/p2p -role player0 -listen 127.0.0.1:7000 -peer 127.0.0.1:7001 -spectator 127.0.0.1:7002
//	go run ./examples/p2p -role player1 -listen 127.0.0.1:7001 -peer 127.0.0.1:7000
package main

import (
	"errors"
	"flag"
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

var (
	role      = flag.String("role", "", "player0, player1 or spectator; by default all three")
	listen    = flag.String("listen", "", "this role's `address`, such as :7000")
	peer      = flag.String("peer", "", "the `address` of the other player, or of a spectator's host")
	spectator = flag.String("spectator", "", "the `address` of this player's spectator, if it has one")
	rtt       = flag.Duration("rtt", 100*time.Millisecond, "the round trip to add")
	loss      = flag.Float64("loss", 0.1, "the share of packets to lose")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	run := runOne
	if *role+*listen+*peer+*spectator == "" {
		run = runAll
	}
	sum, err := run(os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("verified frame %d checksum %016x\n", lastFrame, sum)
}

func runOne(out io.Writer) (uint64, error) {
	if *listen == "" || *peer == "" {
		return 0, errors.New("a single role needs -role, -listen and -peer; see -help")
	}
	udp, err := socket.ListenUDP(*listen)
	if err != nil {
		return 0, err
	}
	return runRole(out, *role, udp, socket.Addr(*peer), socket.Addr(*spectator))
}

func runAll(out io.Writer) (_ uint64, err error) {
	var udp [3]*socket.UDP
	for i := range udp {
		if udp[i], err = socket.ListenUDP("127.0.0.1:0"); err != nil {
			return 0, err
		}
	}
	var sums [3]uint64
	var errs [3]error
	var wg sync.WaitGroup
	wg.Go(func() { sums[0], errs[0] = runRole(out, "player0", udp[0], udp[1].LocalAddr(), udp[2].LocalAddr()) })
	wg.Go(func() { sums[1], errs[1] = runRole(out, "player1", udp[1], udp[0].LocalAddr(), "") })
	wg.Go(func() { sums[2], errs[2] = runRole(out, "spectator", udp[2], udp[0].LocalAddr(), "") })
	wg.Wait()
	if err = errors.Join(errs[:]...); err == nil && (sums[0] != sums[1] || sums[0] != sums[2]) {
		err = fmt.Errorf("the checksums differ: %016x", sums)
	}
	return sums[0], err
}

// runRole runs one role over a bad connection, and returns its final checksum.
func runRole(w io.Writer, role string, udp *socket.UDP, peer, spectator socket.Addr) (uint64, error) {
	sock, err := socket.Impair(udp, socket.Conditions{Delay: *rtt / 2, Loss: *loss}, rand.Uint64())
	if err != nil {
		return 0, errors.Join(err, udp.Close())
	}
	defer func() { _ = sock.Close() }()
	out := log.New(w, fmt.Sprintf("%-10s ", role+":"), 0)
	out.Printf("listening on %s", udp.LocalAddr())

	var world *World
	switch role {
	case "player0":
		world, err = play(out, sock, 0, peer, spectator)
	case "player1":
		world, err = play(out, sock, 1, peer, spectator)
	case "spectator":
		world, err = watch(out, sock, peer)
	default:
		return 0, fmt.Errorf("-role is %q, and must be player0, player1 or spectator", role)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", role, err)
	}
	out.Printf("final score %d to %d", world.Players[0].Score, world.Players[1].Score)
	return rollback.Checksum(world)
}
