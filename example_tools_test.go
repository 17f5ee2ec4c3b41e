package rollback_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rollback/rollback"
)

// A state may point into a table of definitions, and == keeps working after a load.
func ExampleRegisterShared() {
	type Kind struct{ Speed int }
	type Zoo struct {
		Pet      *Kind
		Distance int
	}
	kinds := []Kind{{Speed: 1}, {Speed: 5}}
	orExit(rollback.RegisterShared("kinds of pet", kinds))

	session, err := rollback.NewSessionBuilder[bool, Zoo]().WithNumPlayers(1).StartSyncTestSession()
	orExit(err)
	zoo := Zoo{Pet: &kinds[1]}
	read := func(rollback.PlayerHandle) bool { return false }
	step := func(z *Zoo, _ rollback.Request[bool, Zoo]) { z.Distance += z.Pet.Speed }
	for range 10 {
		orExit(rollback.Tick(session, &zoo, read, step))
	}
	fmt.Println(zoo.Distance, zoo.Pet == &kinds[1])
	// Output: 50 true
}

// A library's statistics may differ between peers, and its fields cannot be tagged.
func ExampleRegisterField() {
	type stats struct{ microseconds int }
	type Physics struct {
		Height int
		stats  stats
	}
	orExit(rollback.RegisterField[Physics]("stats.microseconds", rollback.FieldUnchecked))

	here, err := rollback.Checksum(&Physics{Height: 3, stats: stats{120}})
	orExit(err)
	there, err := rollback.Checksum(&Physics{Height: 3, stats: stats{95}})
	orExit(err)
	fmt.Println(here == there)
	// Output: true
}

// The game holds the lock while it ticks. Whenever it does not, the session is polled.
func ExampleKeepAlive() {
	session, err := rollback.NewSessionBuilder[Pad, Race]().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	orExit(err)
	var mu sync.Mutex
	stop := rollback.KeepAlive(session, &mu)
	defer stop()

	var race Race
	update := func() {
		mu.Lock()
		defer mu.Unlock()
		orExit(rollback.Tick(session, &race, readPad, (*Race).Step))
		fmt.Println("frame", session.CurrentFrame())
	}
	update()
	time.Sleep(100 * time.Millisecond) // the window is dragged
	update()
	// Output:
	// frame 1
	// frame 2
}

// A desync writes a file, which "rollback report" prints and rollbacktest.Report plays.
func ExampleSessionBuilder_WithDesyncReports() {
	dir, err := os.MkdirTemp("", "reports")
	orExit(err)
	defer func() { orExit(os.RemoveAll(dir)) }()
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right").WithDesyncReports(dir))
	right := lan.play("right", lan.builder(1, "left", "right").WithDesyncDiagnosis(true))

	lan.until(func() bool { return right.ConfirmedFrame() >= 30 })
	right.race.Distance[0] += 1000 // the bug: a change from outside Step
	waitForEvent[rollback.DesyncDiagnosedEvent](lan, &left.events)
	orExit(left.Close()) // which waits for the file

	files, err := filepath.Glob(filepath.Join(dir, "*frame-60*.zip"))
	orExit(err)
	fmt.Println(len(files), "report")
	// Output: 1 report
}

// A timeline is written when a player says that it lagged. "rollback timeline" makes a page of it.
func ExampleTimeline() {
	timeline := rollback.NewTimeline(time.Minute)
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right").WithTimeline(timeline))
	lan.play("right", lan.builder(1, "left", "right"))
	lan.until(func() bool { return left.CurrentFrame() == 600 })

	var file bytes.Buffer
	_, err := timeline.WriteTo(&file)
	orExit(err)
	fmt.Println(file.Len()/1000, "KB for ten seconds")
	// Output: 25 KB for ten seconds
}
