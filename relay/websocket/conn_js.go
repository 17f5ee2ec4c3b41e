package websocket

import (
	"errors"
	"fmt"
	"syscall/js"
	"time"

	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

const (
	// maxBuffered keeps a backlog out of the browser, where it could not be dropped.
	maxBuffered = 32 << 10
	backlog     = 128
)

// conn is one of the browser's WebSockets. It is used directly, since the
// library's wrapper queues without a bound and brings net/http into the binary.
type conn struct {
	ws       js.Value
	handlers map[string]js.Func
	timeout  *time.Timer
	out      socket.Inbox
	bytes    js.Value // a Uint8Array to send from
	buf      [secure.MaxDatagram]byte
}

func (s *Socket) dial() {
	if s.failures >= quickTries && time.Now().Before(s.blindAt) {
		s.knock()
		return
	}
	ws, err := newWebSocket(s.address)
	if err != nil {
		s.drop(err)
		return
	}
	c := &conn{
		ws: ws, handlers: map[string]js.Func{}, out: socket.Inbox{Limit: backlog},
		bytes: js.Global().Get("Uint8Array").New(secure.MaxDatagram),
	}
	s.conn = c
	ws.Set("binaryType", "arraybuffer")
	c.timeout = time.AfterFunc(dialTimeout, func() { s.failed(c, fmt.Errorf("no connection in %v", dialTimeout)) })
	c.on("onopen", func(js.Value) {
		c.timeout.Stop()
		s.opened(c)
	})
	c.on("onclose", func(event js.Value) { s.failed(c, closeError(event)) })
	buf := make([]byte, secure.MaxDatagram)
	c.on("onmessage", func(event js.Value) {
		data := event.Get("data")
		if data.Type() == js.TypeString || data.Get("byteLength").Int() > len(buf) {
			s.failed(c, fmt.Errorf("the server sent text, or a message of more than %d bytes", len(buf)))
			return
		}
		s.received(c, buf[:js.CopyBytesToGo(buf, js.Global().Get("Uint8Array").New(data))])
	})
}

// newWebSocket turns an exception, as for ws:// on an https page, into an error.
func newWebSocket(address string) (ws js.Value, err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("the browser refused to connect: %v", thrown)
		}
	}()
	protocols := js.Global().Get("Array").New()
	for _, name := range relaydial.Subprotocols(address) {
		protocols.Call("push", name)
	}
	return js.Global().Get("WebSocket").New(address, protocols), nil
}

func closeError(event js.Value) error {
	const abnormal = 1006 // all that a page is told of a refusal
	if code := event.Get("code").Int(); code != abnormal {
		return fmt.Errorf("closed with status %d: %q", code, event.Get("reason").String())
	}
	return errors.New("the connection failed; check the address, the certificate, and that the relay allows this page's origin")
}

func (c *conn) on(name string, handle func(event js.Value)) {
	c.handlers[name] = js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	c.ws.Set(name, c.handlers[name])
}

// send also moves the backlog on. The client pings often enough for that.
func (c *conn) send(datagram []byte) {
	c.out.Put(datagram, "")
	for c.ws.Get("bufferedAmount").Int() < maxBuffered {
		n, _, err := c.out.ReceiveFrom(c.buf[:])
		if err != nil {
			return
		}
		js.CopyBytesToJS(c.bytes, c.buf[:n])
		c.ws.Call("send", c.bytes.Call("subarray", 0, n))
	}
}

func (c *conn) close() {
	c.timeout.Stop()
	for name, handler := range c.handlers {
		c.ws.Set(name, js.Null())
		handler.Release()
	}
	c.ws.Call("close")
}
