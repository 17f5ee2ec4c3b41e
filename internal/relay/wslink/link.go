// Package wslink carries the relay's datagrams over one WebSocket connection,
// one to a binary message. The relay and the native client both use it.
package wslink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// grace is how long the last datagrams and the reason may take to leave.
	grace = 250 * time.Millisecond
	// sendBuffer keeps a backlog out of the system, where it could not be dropped.
	sendBuffer = 32 << 10
)

// LimitBuffer shrinks the system's send buffer, if conn is TCP or TLS over it.
func LimitBuffer(conn net.Conn) {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer) // the default works too
	}
}

// Run sends what is put in out and delivers what arrives, until ctx ends or
// the connection does, and returns why. If the cause of ctx is a
// [websocket.CloseError], the other side is told that. No goroutine outlives it.
func Run(ctx context.Context, conn *websocket.Conn, out *Outbox, deliver func(datagram []byte)) error {
	ctx, stop := context.WithCancelCause(ctx)
	// Cancelling a read or a write cuts the connection, so theirs ends later.
	wire, cut := context.WithCancel(context.WithoutCancel(ctx))
	var work sync.WaitGroup
	work.Go(func() {
		stop(read(wire, conn, deliver, stop))
	})
	work.Go(func() {
		<-ctx.Done()
		timer := time.NewTimer(grace)
		defer timer.Stop()
		select {
		case <-timer.C:
			cut()
		case <-wire.Done():
		}
	})
	stop(write(wire, ctx.Done(), conn, out))
	why := websocket.CloseError{Code: websocket.StatusGoingAway}
	errors.As(context.Cause(ctx), &why)
	_ = conn.Close(why.Code, why.Reason) // it is closed either way
	cut()
	work.Wait()
	return context.Cause(ctx)
}

func write(wire context.Context, stop <-chan struct{}, conn *websocket.Conn, out *Outbox) error {
	buf := make([]byte, secure.MaxDatagram)
	for last := false; !last; {
		select {
		case <-out.wake:
		case <-stop:
			last = true
		}
		for n, _, err := out.waiting.ReceiveFrom(buf); err == nil; n, _, err = out.waiting.ReceiveFrom(buf) {
			if err = conn.Write(wire, websocket.MessageBinary, buf[:n]); err != nil {
				return err
			}
		}
	}
	return nil
}

// read goes on after a fault, without delivering, until the other side has
// answered the closing frame.
func read(wire context.Context, conn *websocket.Conn, deliver func([]byte), fault func(error)) error {
	conn.SetReadLimit(-1) // buf is the limit
	buf := make([]byte, secure.MaxDatagram+1)
	for sound := true; ; {
		kind, message, err := conn.Reader(wire)
		n := 0
		for err == nil && n < len(buf) {
			var more int
			more, err = message.Read(buf[n:])
			n += more
		}
		if message == nil || err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is the connection's, not the message's
			return err
		}
		if why := check(kind, buf[:n]); why != nil {
			sound = false
			fault(why)
		}
		if sound {
			deliver(buf[:n])
		} else if err == nil {
			if _, err = io.Copy(io.Discard, message); err != nil {
				return err
			}
		}
	}
}

func check(kind websocket.MessageType, datagram []byte) error {
	switch known, _ := secure.Peek(datagram); {
	case kind != websocket.MessageBinary:
		return websocket.CloseError{Code: websocket.StatusUnsupportedData, Reason: "messages must be binary"}
	case len(datagram) > secure.MaxDatagram:
		return websocket.CloseError{
			Code: websocket.StatusMessageTooBig, Reason: fmt.Sprintf("a message may have at most %d bytes", secure.MaxDatagram),
		}
	case known < secure.KindInit || known > secure.KindData:
		return websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "a message is not a datagram of the relay's protocol"}
	}
	return nil
}
