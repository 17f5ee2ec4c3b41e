package rollback_test

import (
	"fmt"
	"time"

	"github.com/rollback/rollback"
)

// With a reconnect window, an outage pauses the match and costs no frame.
func ExampleSessionBuilder_WithReconnectWindow() {
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right").WithReconnectWindow(30*time.Second))
	right := lan.play("right", lan.builder(1, "left", "right").WithReconnectWindow(30*time.Second))
	lan.until(func() bool { return left.CurrentFrame() >= 30 })

	lan.Cut("left", "right")
	lan.Cut("right", "left")
	fmt.Println(waitForEvent[rollback.PausedEvent](lan, &left.events))
	fmt.Println(left.CurrentState())

	lan.Heal("left", "right")
	lan.Heal("right", "left")
	fmt.Println(waitForEvent[rollback.ResumedEvent](lan, &left.events))

	lan.until(func() bool { return left.LastVerifiedFrame() >= 120 })
	fmt.Println(left.race.Distance, right.race.Distance)
	// Output:
	// paused: right (handles [1]) has 30s to return
	// paused
	// resumed
	// [120 240 0] [120 240 0]
}

// A game that has crashed takes its seat back with the seat's token, from any
// address and with no state of its own.
func ExampleSessionBuilder_WithSeatToken() {
	lan := newStage()
	token := rollback.NewSeatToken() // a real game keeps it on disk
	left := lan.play("left", lan.builder(0, "left", "right"))
	lan.play("right", lan.builder(1, "left", "right").WithSeatToken(token))
	lan.until(func() bool { return left.CurrentFrame() >= 30 })

	lan.crash("right")
	back := lan.play("elsewhere", lan.builder(1, "left", "right").WithSeatToken(token))

	fmt.Println(waitForEvent[rollback.DisconnectedEvent](lan, &left.events).Reason)
	joined := waitForEvent[rollback.JoinedEvent](lan, &left.events)
	fmt.Println(joined.Addr, "plays", joined.Handles)
	lan.until(func() bool { return back.LastVerifiedFrame() >= max(joined.Frame, 120) })
	fmt.Println("same state:", left.race == back.race)
	// Output:
	// restarted
	// elsewhere plays [1]
	// same state: true
}

// A reserved seat is empty until the holder of its token comes.
func ExampleReserved() {
	lan := newStage()
	invitation := rollback.NewSeatToken() // the host needs only its key
	host := lan.play("host", rollback.NewSessionBuilder[Pad, Race]().WithClock(lan.clock).
		AddPlayer(rollback.Local(), 0).
		AddPlayer(rollback.Reserved(invitation.Key()), 1))
	lan.until(func() bool { return host.CurrentFrame() >= 30 })
	fmt.Println(host.race.Distance)

	guest := lan.play("guest", rollback.NewSessionBuilder[Pad, Race]().WithClock(lan.clock).
		AddPlayer(rollback.Remote("host"), 0).
		AddPlayer(rollback.Local(), 1).
		WithSeatToken(invitation))

	joined := waitForEvent[rollback.JoinedEvent](lan, &host.events)
	fmt.Println(joined.Addr, "plays", joined.Handles)
	lan.until(func() bool { return guest.LastVerifiedFrame() >= 120 })
	fmt.Println("same state:", host.race == guest.race)
	fmt.Println("ran from its first frame:", guest.race.Distance[1] == 2*int(120-joined.Frame))
	// Output:
	// [30 0 0]
	// guest plays [1]
	// same state: true
	// ran from its first frame: true
}

// Diagnosis names the fields in which two peers' states differ.
func ExampleSessionBuilder_WithDesyncDiagnosis() {
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right").WithDesyncDiagnosis(true))
	right := lan.play("right", lan.builder(1, "left", "right").WithDesyncDiagnosis(true))

	lan.until(func() bool { return right.ConfirmedFrame() >= 30 })
	right.race.Distance[0] += 1000 // the bug: a change from outside Step

	fmt.Println("desync at frame", waitForEvent[rollback.DesyncDetectedEvent](lan, &left.events).Frame)
	fmt.Println(waitForEvent[rollback.DesyncDiagnosedEvent](lan, &left.events))
	// Output:
	// desync at frame 60
	// frame 60 differs from right (handles [1]): Distance[0]: 60 != 1060
}

// By default the minority loads the majority's state and the match goes on.
func ExampleSessionBuilder_WithDesyncRepair() {
	lan := newStage()
	a := lan.play("a", lan.builder(0, "a", "b", "c"))
	b := lan.play("b", lan.builder(1, "a", "b", "c"))
	lan.play("c", lan.builder(2, "a", "b", "c"))

	lan.until(func() bool { return a.ConfirmedFrame() >= 30 })
	a.race.Distance[0] += 1000 // the bug: a change from outside Step

	fmt.Println("a loads the state of", waitForEvent[rollback.SnapshotLoadedEvent](lan, &a.events).Addr)
	fmt.Println(waitForEvent[rollback.DesyncResolvedEvent](lan, &b.events))
	fmt.Println(a.race.Distance, b.race.Distance)
	// Output:
	// a loads the state of b
	// in sync with a (handles [0]) again at frame 120
	// [120 240 360] [120 240 360]
}

// A message goes outside the inputs, and so also while the match waits.
func ExampleP2PSession_Send() {
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right"))
	right := lan.play("right", lan.builder(1, "left", "right"))
	lan.until(func() bool { return left.CurrentState() == rollback.StateRunning })

	orExit(left.Send("good luck"))
	message := waitForEvent[rollback.MessageEvent](lan, &right.events)
	fmt.Println(message.Handles, message.Text)
	// Output:
	// [0] good luck
}
