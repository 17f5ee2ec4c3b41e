package rollback_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
)

// A spectator watches through one player, with the same game loop and no input.
func ExampleSpectatorSession() {
	lan := newStage()
	host := lan.play("host", lan.builder(0, "host", "guest").AddPlayer(rollback.Spectator("sofa"), 2))
	lan.play("guest", lan.builder(1, "host", "guest"))

	session, err := rollback.NewSessionBuilder[Pad, Race]().
		WithClock(lan.clock).
		StartSpectatorSession("host", lan.listen("sofa"))
	orExit(err)

	var race Race
	for !errors.Is(err, rollback.ErrSessionEnded) {
		lan.tick()
		if host.LastVerifiedFrame() >= 120 {
			host.Leave()
		}
		err = rollback.Tick(session, &race, nil, (*Race).Step)
	}
	fmt.Println(race.Distance, session.Err())
	// Output:
	// [120 240 0] <nil>
}

// A host can take spectators that it did not know at the start, up to a limit.
func ExampleSessionBuilder_WithLateSpectators() {
	lan := newStage()
	host := lan.play("host", lan.builder(0, "host", "guest").WithLateSpectators(1))
	lan.play("guest", lan.builder(1, "host", "guest"))
	lan.until(func() bool { return host.CurrentFrame() >= 60 })

	first := lan.watch("first", "host")
	fmt.Println("starts mid-match:", waitForEvent[rollback.SnapshotLoadedEvent](lan, &first.events).Frame >= 60)
	lan.until(func() bool { return first.CurrentFrame() >= 120 })
	fmt.Println(first.race.Distance)

	second := lan.watch("second", "host")
	lan.until(func() bool { return second.CurrentState() == rollback.StateEnded })
	fmt.Println("no room for a second:", errors.Is(second.Err(), rollback.ErrRefused))
	// Output:
	// starts mid-match: true
	// [120 240 0]
	// no room for a second: true
}

// A broadcast delay keeps spectators from telling a player what the other does.
func ExampleSessionBuilder_WithBroadcastDelay() {
	lan := newStage()
	host := lan.play("host", lan.builder(0, "host", "guest").
		AddPlayer(rollback.Spectator("stream"), 2).
		WithBroadcastDelay(30*time.Second))
	lan.play("guest", lan.builder(1, "host", "guest"))
	stream := lan.watch("stream", "host")

	lan.until(func() bool { return stream.CurrentFrame() >= 60 })
	fmt.Println((host.CurrentFrame()-stream.CurrentFrame())/60, "seconds behind")
	// Output:
	// 30 seconds behind
}

// A spectator looks at a moment again, and then hurries back to the match.
func ExampleSpectatorSession_Seek() {
	lan := newStage()
	lan.play("host", lan.builder(0, "host", "guest").AddPlayer(rollback.Spectator("sofa"), 2))
	lan.play("guest", lan.builder(1, "host", "guest"))
	session, err := rollback.NewSessionBuilder[Pad, Race]().
		WithClock(lan.clock).
		WithRewind(time.Minute).
		StartSpectatorSession("host", lan.listen("sofa"))
	orExit(err)
	var sofa actor
	lan.run("sofa", session, &sofa)
	lan.until(func() bool { return session.CurrentFrame() >= 200 })

	orExit(session.Pause())
	orExit(session.Seek(50))
	lan.until(func() bool { return !session.Seeking() })
	fmt.Println(sofa.race.Distance)

	session.ReturnToLive()
	lan.until(session.Live)
	fmt.Println(sofa.race.Distance)
	// Output:
	// [50 100 0]
	// [120 240 0]
}
