package websocket

import (
	"syscall/js"
	"time"
)

// Firefox holds back each WebSocket to an address that keeps failing by half as long again as the last, and so
// past the end of the reconnect window. So after quickTries a page knocks with plain requests, which the
// relay answers, until one gets through. Something on the way may bar those, so it also tries every blindPause.
const (
	quickTries   = 2
	knockPause   = 500 * time.Millisecond
	knockTimeout = 2 * time.Second
)

// knock is called with the lock held, and its answer comes without.
func (s *Socket) knock() {
	s.dialAt = time.Now().Add(knockTimeout)
	var settled js.Func
	settled = js.FuncOf(func(_ js.Value, args []js.Value) any {
		settled.Release()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dialAt = time.Now().Add(knockPause)
		if args[0].Get("ok").Truthy() {
			s.dialAt = time.Time{}
			s.blindAt = time.Time{}
		}
		return nil
	})
	options := map[string]any{"method": "HEAD", "cache": "no-store"}
	if signals := js.Global().Get("AbortSignal"); signals.Get("timeout").Truthy() {
		options["signal"] = signals.Call("timeout", knockTimeout.Milliseconds())
	}
	js.Global().Call("fetch", "http"+s.address[len("ws"):], options).Call("then", settled, settled)
}
