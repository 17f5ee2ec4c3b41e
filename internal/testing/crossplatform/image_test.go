package crossplatform

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/console"
)

var createImages = flag.Bool("create", false, "write the replay with images, if it does not exist")

// The stored replay was recorded on amd64. The machine and its rules must never change.
const imagesReplay = "../../../testdata/replay/v3-images.replay"

func newConsole() *console.Console { return console.New(8<<10, 64) }

func consoleBuilder() *rollback.SessionBuilder[uint8, console.Console] {
	return rollback.NewSessionBuilder[uint8, console.Console]().WithSaveInPlace(true)
}

func stepConsole(c *console.Console, r rollback.Request[uint8, console.Console]) {
	c.Step([2]uint8{r.Inputs[0].Input, r.Inputs[1].Input})
}

func recordImages(t *testing.T) {
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 100})
	session, err := consoleBuilder().WithRecorder(recorder).StartSyncTestSession()
	check(t, err)
	state := newConsole()
	for f := range 330 {
		check(t, rollback.Tick(session, state, func(h rollback.PlayerHandle) uint8 { return uint8(f / (5 + int(h))) }, stepConsole))
	}
	check(t, session.Close())
	check(t, recorder.Close())
	check(t, os.WriteFile(imagesReplay, file.Bytes(), 0o666))
}

func TestAStoredImageLoads(t *testing.T) {
	if _, err := os.Stat(imagesReplay); err != nil && *createImages {
		recordImages(t)
	}
	file, err := os.ReadFile(imagesReplay)
	check(t, err)
	session, err := consoleBuilder().StartReplaySession(bytes.NewReader(file))
	check(t, err)
	check(t, session.Seek(210))
	state, steps := newConsole(), 0
	for session.CurrentState() != rollback.StateEnded {
		_ = rollback.Tick(session, state, nil, func(c *console.Console, r rollback.Request[uint8, console.Console]) { // Err has it
			steps++
			stepConsole(c, r)
		})
	}
	check(t, session.Err()) // it has compared the checksums, and the next image
	if steps != 330-200 {
		t.Fatalf("%d frames were played, so the image of frame 200 was not loaded", steps)
	}
}
