package rollback_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Pad is what one player does in one frame.
type Pad struct{ Speed uint8 }

// Race is the state of a game in which up to three players run for 120 frames.
type Race struct{ Distance [3]int }

// Step plays one frame. It depends on nothing but the state and the request.
func (race *Race) Step(r rollback.Request[Pad, Race]) {
	if r.Frame >= 120 {
		return
	}
	for player, in := range r.Inputs {
		race.Distance[player] += int(in.Input.Speed)
	}
}

func readPad(player rollback.PlayerHandle) Pad { return Pad{Speed: uint8(player) + 1} }

// A whole integration. Both peers are in this process, on a network in memory
// and a virtual clock. A real game has one session, on socket.ListenUDP.
func Example() {
	var now time.Time
	clock := func() time.Time { return now }
	network := socket.NewNetwork(1, clock)
	orExit(network.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond, Loss: 0.1}))

	start := func(me rollback.PlayerHandle, here, there socket.Addr) *rollback.P2PSession[Pad, Race] {
		sock, err := network.Listen(here)
		orExit(err)
		session, err := rollback.NewSessionBuilder[Pad, Race]().
			WithClock(clock).
			WithInputDelay(2).
			AddPlayer(rollback.Local(), me).
			AddPlayer(rollback.Remote(there), 1-me).
			StartP2PSession(sock)
		orExit(err)
		return session
	}
	left, right := start(0, "left", "right"), start(1, "right", "left")

	var leftRace, rightRace Race
	for left.LastVerifiedFrame() < 120 || right.LastVerifiedFrame() < 120 {
		now = now.Add(time.Second / 60)
		orExit(rollback.Tick(left, &leftRace, readPad, (*Race).Step))
		orExit(rollback.Tick(right, &rightRace, readPad, (*Race).Step))
		for _, event := range left.Events() {
			if _, ok := event.(rollback.SynchronizedEvent); ok {
				fmt.Println(event)
			}
		}
	}
	fmt.Println(leftRace.Distance, rightRace.Distance)
	// Output:
	// synchronized with right (handles [1])
	// [118 236 0] [118 236 0]
}

// The request API is what Tick does, for a game that wants control. Here the
// other player's first input proves a guess wrong, so frames are played again.
func ExampleP2PSession_AdvanceFrame() {
	lan := newStage()
	session, err := lan.builder(0, "left", "right").StartP2PSession(lan.listen("left"))
	orExit(err)
	lan.play("right", lan.builder(1, "left", "right"))

	var race Race
	for session.ConfirmedFrame() < 0 {
		lan.tick()
		if err := session.AddLocalInput(0, readPad(0)); err != nil && !rollback.IsWaiting(err) {
			log.Fatal(err)
		}
		requests, err := session.AdvanceFrame()
		if err != nil && !rollback.IsWaiting(err) {
			log.Fatal(err)
		}
		for _, r := range requests {
			switch r.Kind {
			case rollback.SaveGameState:
				r.Cell.Save(&race)
			case rollback.LoadGameState:
				r.Cell.Load(&race)
				fmt.Println("load", r.Frame)
			case rollback.AdvanceFrame:
				race.Step(r)
				fmt.Println("advance", r.Frame, r.Inputs)
			}
		}
	}
	// Output:
	// advance 0 [{{1} confirmed} {{0} predicted}]
	// load 0
	// advance 0 [{{1} confirmed} {{2} confirmed}]
	// advance 1 [{{1} confirmed} {{2} predicted}]
}

// To end a match, play on until its last frame is verified, leave, and keep
// ticking until the session has ended.
func ExampleP2PSession_Leave() {
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right"))
	right := lan.play("right", lan.builder(1, "left", "right"))

	lan.until(func() bool { return left.LastVerifiedFrame() >= 120 })
	left.Leave()
	lan.until(func() bool { return left.CurrentState() == rollback.StateEnded })

	fmt.Println(left.Err(), left.race == right.race)
	fmt.Println(waitForEvent[rollback.DisconnectedEvent](lan, &right.events).Reason)
	// Output:
	// <nil> true
	// left
}

// A sync test finds state that a rollback does not take back, and names the
// field that it spoils.
func ExampleSyncTestSession() {
	session, err := rollback.NewSessionBuilder[Pad, Race]().StartSyncTestSession()
	orExit(err)

	boostUsed := false // the bug: this belongs in Race
	step := func(race *Race, r rollback.Request[Pad, Race]) {
		race.Step(r)
		if r.Frame == 10 && !boostUsed {
			race.Distance[1] += 50
			boostUsed = true
		}
	}
	var race Race
	for err == nil && session.CurrentFrame() < 600 {
		err = rollback.Tick(session, &race, readPad, step)
	}

	var mismatch *rollback.MismatchedChecksumError
	if errors.As(err, &mismatch) {
		fmt.Println(mismatch.MismatchedFrames, mismatch.Differences)
	}
	// Output:
	// [11] [Distance[1]: 72 != 22]
}

// A rematch reuses the socket. Its new ID keeps the old match's packets out.
func ExampleSessionBuilder_WithMatchID() {
	lan := newStage()
	socks := []socket.NonBlockingSocket{lan.listen("left"), lan.listen("right")}

	for id := range uint64(2) {
		var racers [2]racer
		for i, addr := range []socket.Addr{"left", "right"} {
			session, err := lan.builder(rollback.PlayerHandle(i), "left", "right").WithMatchID(id).StartP2PSession(socks[i])
			orExit(err)
			racers[i].P2PSession = session
			lan.run(addr, session, &racers[i].actor)
		}
		for racers[0].CurrentState() != rollback.StateEnded || racers[1].CurrentState() != rollback.StateEnded {
			lan.tick()
			for _, r := range racers {
				if r.LastVerifiedFrame() >= 120 {
					r.Leave()
				}
			}
		}
		fmt.Println("match", id, racers[0].race.Distance, racers[1].race.Distance)
	}
	// Output:
	// match 0 [120 240 0] [120 240 0]
	// match 1 [120 240 0] [120 240 0]
}
