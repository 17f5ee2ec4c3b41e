// Wasm is the arena as a browser runs it. It gives the page's script an object
// "arena", and leaves the DOM to that script:
//
//	open(options)       enter a room, and leave any other; options is JSON
//	adjust(controls)    set the lag and the autopilot; controls is JSON
//	act(request)        get ready, choose, chat and so on; request is JSON
//	list(relay, then)   call then with the public rooms as JSON, or with null
//	key(code, down)     press or release a key; returns whether the game uses it
//	releaseKeys()
//	frame(milliseconds) tick as often as is due; returns how often
//	shapes()            returns the picture to paint
//	hud()               returns the text and figures to show, as JSON
//	quit()              leave in good order, while frames go on
//	close()             leave at once
//
// open, adjust and act return an error's text, or null.
package main

import (
	"context"
	"encoding/json"
	"syscall/js"
	"time"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	_ "github.com/rollback/rollback/relay/websocket"
)

func main() {
	g := newGame()
	var picture shapes
	api := js.Global().Get("Object").New()
	export := func(name string, f func(args []js.Value) any) {
		api.Set(name, js.FuncOf(func(_ js.Value, args []js.Value) any { return f(args) }))
	}
	for name, f := range map[string]func(){"releaseKeys": g.keys.releaseAll, "quit": g.quit, "close": g.close} {
		export(name, func([]js.Value) any { f(); return nil })
	}
	export("open", takingJSON(g.open))
	export("adjust", takingJSON(g.adjust))
	export("act", takingJSON(g.act))
	export("list", func(args []js.Value) any {
		go list(args[0].String(), args[1]) // a callback from the page must not wait
		return nil
	})
	export("key", func(args []js.Value) any { return g.keys.set(args[0].String(), args[1].Bool()) })
	export("frame", func(args []js.Value) any {
		return g.advance(time.Duration(args[0].Float() * float64(time.Millisecond)))
	})
	export("shapes", func([]js.Value) any {
		g.draw(&picture)
		return picture.take()
	})
	export("hud", func([]js.Value) any {
		text, _ := json.Marshal(g.hud()) // it has only strings, bools and ints
		return string(text)
	})
	js.Global().Set("arena", api)
	select {}
}

func list(address string, then js.Value) {
	rooms, err := play.List(context.Background(), client.Game, play.Options{Relay: address})
	if err != nil {
		then.Invoke(nil)
		return
	}
	text, _ := json.Marshal(append([]relay.OpenRoom{}, rooms...)) // it has only strings, bools and ints
	then.Invoke(string(text))
}

func takingJSON[T any](f func(T) error) func([]js.Value) any {
	return func(args []js.Value) any {
		var value T
		err := json.Unmarshal([]byte(args[0].String()), &value)
		if err == nil {
			err = f(value)
		}
		if err != nil {
			return err.Error()
		}
		return nil
	}
}
