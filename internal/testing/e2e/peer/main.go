// Command peer is one player of a match that a test directs.
//
// It prints its address, and reads a line with every player's from standard
// input. The match goes on until a player is sent another line. That request
// travels as an input, so all agree on the last frame, and a test need not race
// a match of fixed length.
package main

import (
	"bufio"
	"errors"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

type input struct {
	Move uint8
	Stop bool
}

type world struct {
	Hash   uint64         // of every input and absence
	Absent map[int]int    // frames missed, by player
	End    rollback.Frame // the last state that matters; 0 until it is known
}

func (w *world) step(r rollback.Request[input, world]) {
	if w.End != 0 {
		return
	}
	for player, in := range r.Inputs {
		w.Hash = w.Hash*1099511628211 + uint64(in.Input.Move)
		if in.Status == rollback.InputDisconnected {
			w.Absent[player]++
		}
		if in.Input.Stop {
			w.End = r.Frame + 1
		}
	}
}

var (
	handle  = flag.Int("handle", 0, "the local player")
	timeout = flag.Duration("timeout", 3*time.Second, "the disconnect timeout")
	window  = flag.Duration("window", 0, "the reconnect window")
	token   rollback.SeatToken
)

func main() {
	flag.TextVar(&token, "token", rollback.NewSeatToken(), "the seat's token")
	flag.Parse()
	if err := run(log.New(os.Stdout, "", 0)); err != nil {
		log.Fatal(err)
	}
}

func run(out *log.Logger) error {
	udp, err := socket.ListenUDP("127.0.0.1:0")
	if err != nil {
		return err
	}
	sock, err := socket.Impair(udp, socket.Conditions{Delay: 20 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.1}, uint64(*handle))
	if err != nil {
		return err
	}
	defer func() { _ = sock.Close() }()
	out.Printf("listening on %s", udp.LocalAddr())

	stdin := bufio.NewScanner(os.Stdin)
	stdin.Scan()
	addrs := strings.Fields(stdin.Text())
	builder := rollback.NewSessionBuilder[input, world]().WithNumPlayers(len(addrs)).WithInputDelay(1).
		WithDisconnectTimeout(*timeout).WithReconnectWindow(*window).WithSeatToken(token)
	for i, addr := range addrs {
		player := rollback.Remote(socket.Addr(addr))
		if i == *handle {
			player = rollback.Local()
		}
		builder.AddPlayer(player, rollback.PlayerHandle(i))
	}
	session, err := builder.StartP2PSession(sock)
	if err != nil {
		return err
	}
	var stop atomic.Bool
	go func() {
		stdin.Scan() // or its end, so that no process outlives its test
		stop.Store(true)
	}()
	return play(out, session, &stop)
}

func play(out *log.Logger, session *rollback.P2PSession[input, world], stop *atomic.Bool) error {
	w, rng := world{Absent: map[int]int{}}, rand.New(rand.NewPCG(uint64(*handle), 0))
	read := func(rollback.PlayerHandle) input { return input{Move: uint8(rng.IntN(4)), Stop: stop.Load()} }
	verified := rollback.NullFrame
	for range time.Tick(session.TickInterval()) {
		err := rollback.Tick(session, &w, read, (*world).step)
		for _, event := range session.Events() {
			if _, ok := event.(rollback.DesyncDetectedEvent); ok {
				return errors.New(event.String())
			}
			out.Print(event)
		}
		if errors.Is(err, rollback.ErrSessionEnded) && session.Err() == nil {
			break
		} else if err != nil {
			return err
		}
		if f := session.LastVerifiedFrame(); f > verified {
			verified = f
			out.Printf("in sync at frame %d", f)
		}
		if w.End != 0 && verified >= w.End {
			session.Leave()
		}
	}
	sum, err := rollback.Checksum(&w)
	out.Printf("verified frame %d checksum %016x absent %v", w.End, sum, w.Absent)
	return err
}
