package main

import (
	_ "embed"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"

	"github.com/rollback/rollback"
)

const lastFrame = 300 // five seconds, and a multiple of the checksum interval

//go:embed rules.lua
var rules string

// Input is what one player does in one frame.
type Input struct{ Move int8 }

// World is a Lua interpreter, and what its script has worked out. The
// interpreter is rolled back with the rest. It is not compared, since it holds
// addresses that differ between machines.
type World struct {
	VM     *lua.LState `rollback:"unchecked"`
	Scores [2]int64
	Coins  int64
	// Fault is the script's first error. It is state like any other, so every peer has the same.
	Fault string
}

func newBuilder() *rollback.SessionBuilder[Input, World] {
	return rollback.NewSessionBuilder[Input, World]().WithSaveInPlace(true).WithPreset(rollback.PresetInternet)
}

// NewWorld returns the state of frame 0, which is the same at every peer and in a replay.
func NewWorld() *World { return worldOf(rules) }

func worldOf(script string) *World {
	w := &World{VM: lua.NewState()}
	if err := w.VM.DoString(script); err != nil {
		w.Fault = err.Error()
	}
	return w
}

// Step plays one frame. From lastFrame on the world stands still, so the result
// is there to read while the peers verify it.
func (w *World) Step(r rollback.Request[Input, World]) {
	if r.Frame < lastFrame {
		w.run(r)
	}
}

func (w *World) run(r rollback.Request[Input, World]) {
	const results = 3
	if w.Fault != "" {
		return
	}
	w.VM.Push(w.VM.GetGlobal("step"))
	for _, in := range r.Inputs {
		w.VM.Push(lua.LNumber(in.Input.Move))
	}
	if err := w.VM.PCall(len(r.Inputs), results, nil); err != nil {
		w.Fault = err.Error()
		return
	}
	w.Scores = [2]int64{w.VM.ToInt64(1), w.VM.ToInt64(2)}
	w.Coins = w.VM.ToInt64(3)
	w.VM.Pop(results)
}

// pad stands in for a controller. Unlike Step, it need not be deterministic.
type pad struct{ held Input }

func (p *pad) read(rollback.PlayerHandle) Input {
	if rand.IntN(10) == 0 {
		p.held.Move = int8(rand.IntN(3) - 1)
	}
	return p.held
}
