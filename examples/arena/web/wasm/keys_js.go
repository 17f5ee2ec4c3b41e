package main

import "github.com/rollback/rollback/examples/arena/rules"

type action uint8

const (
	left action = 1 << iota
	right
	up
	down
	fire
	dash
)

// bindings go by a key's place, so W A S D are together on every layout.
var bindings = map[string]action{
	"ArrowLeft": left, "ArrowRight": right, "ArrowUp": up, "ArrowDown": down,
	"KeyA": left, "KeyD": right, "KeyW": up, "KeyS": down,
	"Space": fire, "KeyX": dash, "Enter": dash,
}

// keys turns a keyboard into inputs.
type keys struct {
	held map[string]bool
	// tapped keeps a press until it is played, even if the key is up by then.
	tapped action
}

// set notes a KeyboardEvent's code, and reports whether it is one of the game's.
func (k *keys) set(code string, isDown bool) bool {
	act, ok := bindings[code]
	if ok && isDown {
		k.held[code] = true
		k.tapped |= act
	} else {
		delete(k.held, code)
	}
	return ok
}

func (k *keys) releaseAll() {
	clear(k.held)
	k.tapped = 0
}

func (k *keys) input() rules.Input {
	active := k.tapped
	k.tapped = 0
	for code := range k.held {
		active |= bindings[code]
	}
	is := func(a action) int8 { return int8(min(active&a, 1)) }
	return rules.Input{X: is(right) - is(left), Y: is(down) - is(up), Fire: active&fire != 0, Dash: active&dash != 0}
}
