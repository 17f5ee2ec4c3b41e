package play

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"syscall/js"
	"time"
)

// store is a prefix of keys in the browser's local storage, which outlives a reload, a closed tab and a crash.
// A value is its time in milliseconds, a space, and its bytes in base 64.
type store string

// ownFiles is where the game's own saves are.
const ownFiles store = "rollback-saves/"

func (s store) Open(file string) (io.ReadCloser, error) {
	data, err := s.read(file, math.MaxInt32)
	return io.NopCloser(bytes.NewReader(data)), err
}

func (s store) Replace(file string, data io.Reader) error {
	all, err := io.ReadAll(data)
	if err != nil {
		return err
	}
	return s.write(file, all)
}

// markLife is how long a relay keeps a room.
const markLife = 24 * time.Hour

// guarded turns the exception of a browser that forbids storage, or has none left, into an error.
func guarded(use func() js.Value) (value js.Value, err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("the browser's storage: %v", thrown)
		}
	}()
	return use(), nil
}

func call(storage, method string, args ...any) (js.Value, error) {
	return guarded(func() js.Value { return js.Global().Get(storage).Call(method, args...) })
}

func has(storage, key string) bool {
	value, err := call(storage, "getItem", key)
	return err == nil && !value.IsNull()
}

func openStore(dir string) (store, error) {
	_, err := call("localStorage", "getItem", "")
	return store("rollback/" + dir + "/"), err
}

func (s store) get(name string) (at time.Time, text string, err error) {
	value, err := call("localStorage", "getItem", string(s)+name)
	if err != nil {
		return at, "", err
	}
	if value.IsNull() {
		return at, "", fs.ErrNotExist
	}
	stamp, text, _ := strings.Cut(value.String(), " ")
	milliseconds, _ := strconv.ParseInt(stamp, 10, 64) // a damaged one is the oldest
	return time.UnixMilli(milliseconds), text, nil
}

func (s store) written(name string) (time.Time, bool) {
	at, _, err := s.get(name)
	return at, err == nil
}

// own reports whether this tab wrote a name before a reload, so that two tabs never swap seats.
func (s store) own(name string) bool { return has("sessionStorage", string(s)+name) }

func (s store) read(name string, limit int64) ([]byte, error) {
	_, text, err := s.get(name)
	if err != nil {
		return nil, err
	}
	data, err := base64.StdEncoding.DecodeString(text[:min(int64(len(text)), (limit+2)/3*4)])
	return data[:min(int64(len(data)), limit)], err
}

func (s store) write(name string, data []byte) error {
	_, _ = call("sessionStorage", "setItem", string(s)+name, "") // it only breaks ties
	_, err := call("localStorage", "setItem", string(s)+name, fmt.Sprint(time.Now().UnixMilli(), " ", base64.StdEncoding.EncodeToString(data)))
	return err
}

func (s store) remove(name string) error {
	_, _ = call("sessionStorage", "removeItem", string(s)+name)
	_, err := call("localStorage", "removeItem", string(s)+name)
	return err
}

// lock returns nil if a live tab has the name. It waits for the browser, so it must not run in a callback from the page.
func (s store) lock(name string) (unlock func(), err error) {
	locks := js.Global().Get("navigator").Get("locks")
	if locks.IsUndefined() { // only https and loopback have them
		return s.mark(name + ".lock")
	}
	var release js.Value
	granted, settled := make(chan struct{}), make(chan struct{})
	hold := js.FuncOf(func(_ js.Value, args []js.Value) any { release = args[0]; return nil })
	onAnswer := js.FuncOf(func(_ js.Value, args []js.Value) any {
		if args[0].IsNull() {
			return nil
		}
		held := js.Global().Get("Promise").New(hold)
		close(granted)
		return held
	})
	onSettled := js.FuncOf(func(js.Value, []js.Value) any { close(settled); return nil })
	free := func() {
		hold.Release()
		onAnswer.Release()
		onSettled.Release()
	}
	_, err = guarded(func() js.Value {
		return locks.Call("request", string(s)+name, map[string]any{"ifAvailable": true}, onAnswer).Call("then", onSettled, onSettled)
	})
	if err != nil {
		free()
		return nil, err
	}
	select {
	case <-settled:
		free()
		return nil, nil
	case <-granted:
		return func() {
			release.Invoke()
			<-settled
			free()
		}, nil
	}
}

// marked is the marks that this page has made.
var marked = map[string]bool{}

// mark is a lock that a page lifts as it closes. That of a crashed page yields to the same tab, or after markLife.
func (s store) mark(name string) (unlock func(), err error) {
	key := string(s) + name
	if at, _, err := s.get(name); marked[key] || err == nil && time.Since(at) < markLife && !s.own(name) {
		return nil, nil
	}
	if err := s.write(name, nil); err != nil {
		return nil, err
	}
	marked[key] = true
	onHide := js.FuncOf(func(js.Value, []js.Value) any { return s.remove(name) == nil })
	onShow := js.FuncOf(func(js.Value, []js.Value) any { return s.write(name, nil) == nil })
	js.Global().Call("addEventListener", "pagehide", onHide)
	js.Global().Call("addEventListener", "pageshow", onShow)
	return func() {
		js.Global().Call("removeEventListener", "pagehide", onHide)
		js.Global().Call("removeEventListener", "pageshow", onShow)
		onHide.Release()
		onShow.Release()
		delete(marked, key)
		_ = s.remove(name) // or it lapses
	}, nil
}

var lastJob <-chan struct{} = finished

// awaitStore cannot wait in a callback from the page, so the next wallet does.
func awaitStore(done <-chan struct{}) { lastJob = done }

// storeIdle is closed when the jobs that awaitStore was given are done.
func storeIdle() <-chan struct{} { return lastJob }
