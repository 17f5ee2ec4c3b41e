package rollback_test

import (
	"fmt"

	"github.com/rollback/rollback"
)

// Door calls back when it is opened, so it cannot be copied.
type Door struct {
	Pushes int
	OnOpen func()
}

// House is a state in which a closure points into the state.
type House struct {
	Door     *Door
	Visitors int
}

func (h *House) Step(rollback.Request[Pad, House]) {
	h.Door.Pushes++
	if h.Door.Pushes%10 == 0 {
		h.Door.OnOpen()
	}
}

// In place, every object keeps its address, so a closure that points to one stays right.
func ExampleSessionBuilder_WithSaveInPlace() {
	house := &House{Door: &Door{}}
	house.Door.OnOpen = func() { house.Visitors++ }

	session, err := rollback.NewSessionBuilder[Pad, House]().
		WithSaveInPlace(true).
		StartSyncTestSession() // which rolls back in every frame
	orExit(err)
	for range 100 {
		orExit(rollback.Tick(session, house, readPad, (*House).Step))
	}
	fmt.Println(house.Visitors, "visitors")
	// Output:
	// 10 visitors
}

// With runahead, the state that the game draws is ahead of the session's frame.
func ExampleSessionBuilder_WithRunahead() {
	lan := newStage()
	left := lan.play("left", lan.builder(0, "left", "right").WithRunahead(2))
	lan.play("right", lan.builder(1, "left", "right"))

	lan.until(func() bool { return left.CurrentFrame() == 60 })
	fmt.Println("at frame 60 the local player has run", left.race.Distance[0])
	// Output:
	// at frame 60 the local player has run 62
}
