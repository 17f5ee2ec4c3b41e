package rollback

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/session"
	"github.com/rollback/rollback/socket"
)

// maxPacketsAPoll bounds the work of one poll. The rest wait in the socket.
const maxPacketsAPoll = 1024

// engine is the state machine behind a session that uses the network.
type engine interface {
	Begin(now time.Duration)
	Handle(packet []byte, from contract.Addr)
	Poll()
	Advance() error
	State() session.State
	Current() base.Frame
	Confirmed() base.Frame
	TickInterval() time.Duration
	End(cause error)
	Ended() bool
	Err() error
}

// network connects an engine to a socket, a clock and the game. It implements
// contract.Host, and is what P2PSession and SpectatorSession have in common.
type network[I, S any] struct {
	engine  engine
	game    *game[I, S]
	sock    socket.NonBlockingSocket
	report  reporter
	events  eventQueue
	reports *desyncReports[I, S]

	clock   func() time.Time
	last    time.Time
	elapsed time.Duration

	socketErrors uint64
	socketClosed error
	ended        error
	buf          [socket.MaxPacketSize]byte
}

// attach gives the network its engine. verified is the last frame on which all agree.
func (n *network[I, S]) attach(e engine, parts *peer.Parts, verified func() base.Frame) {
	n.engine = e
	n.game.timeline.begin(parts, n.clock)
	if n.reports != nil {
		n.reports.history.verified = verified
	}
}

func (n *network[I, S]) Send(packet []byte, to contract.Addr) error {
	err := n.sock.SendTo(packet, socket.Addr(to))
	if err != nil {
		n.socketFailed(err)
	}
	return err
}

func (n *network[I, S]) Event(e contract.Event) {
	n.reports.observe(&e, n.elapsed)
	e.Evidence = contract.Evidence{} // the queue would keep it alive
	n.report.event(&e)
	n.events.push(e)
}

func (n *network[I, S]) Violation(v contract.Violation) {
	n.report.fromEngine(v, Frame(n.engine.Current()))
}

func (n *network[I, S]) socketFailed(err error) {
	if n.socketErrors++; errors.Is(err, net.ErrClosed) {
		n.socketClosed = err
	}
}

// now counts only the clock's forward steps, so no duration is ever negative.
func (n *network[I, S]) now() time.Duration {
	const longestStep = 24 * time.Hour
	t := n.clock()
	if t == n.last { //nolint:staticcheck // Only an identical reading can be skipped.
		return n.elapsed
	}
	// Sub is quick between monotonic readings, and slow between a simulation's.
	step := time.Duration(t.Nanosecond() - n.last.Nanosecond())
	if t != t.Round(0) || t.Unix() != n.last.Unix() {
		step = t.Sub(n.last)
	}
	n.last, n.elapsed = t, n.elapsed+min(max(step, 0), longestStep)
	return n.elapsed
}

// listening reports whether the session still has a use for its socket. One that
// failed goes on answering, so that its peers learn why. One that was closed
// does not, since the socket may belong to a rematch by now.
func (n *network[I, S]) listening() bool {
	return !n.engine.Ended() || n.engine.Err() != nil && n.socketClosed == nil && n.sock != nil
}

func (n *network[I, S]) receive() {
	n.engine.Begin(n.now())
	for i := 0; i < maxPacketsAPoll && n.sock != nil && n.socketClosed == nil; i++ {
		size, from, err := n.sock.ReceiveFrom(n.buf[:])
		switch {
		case err == nil && size >= 0 && size <= len(n.buf):
			n.engine.Handle(n.buf[:size], contract.Addr(from))
		case err == socket.ErrNoPacket, errors.Is(err, socket.ErrNoPacket): //nolint:errorlint // The first is the quick way.
			return
		default:
			n.socketFailed(err)
		}
	}
}

// checkFailures ends the session if its socket or its state cannot be used, and moves the reports along.
func (n *network[I, S]) checkFailures() {
	if n.socketClosed != nil || n.game.vault.Err() != nil {
		n.fail()
	}
	if n.reports != nil {
		n.reports.poll(n.elapsed, n.engine.Ended(), n)
	}
}

func (n *network[I, S]) fail() {
	if n.socketClosed != nil {
		n.engine.End(fmt.Errorf("%w: %w", ErrSocket, n.socketClosed))
	}
	if err := n.game.vault.Err(); err != nil {
		n.engine.End(stateError(err))
	}
}

func (n *network[I, S]) poll() {
	if n.listening() {
		n.receive()
		n.engine.Poll()
		n.checkFailures()
	}
}

// endedError is nil until the session has ended.
func (n *network[I, S]) endedError() error {
	if n.ended == nil && n.engine.Ended() {
		n.ended = endedError(n.engine.Err())
	}
	return n.ended
}

func (n *network[I, S]) advance() ([]Request[I, S], error) {
	n.checkFailures()
	if n.engine.Ended() {
		n.poll()
		return nil, n.endedError()
	}
	if err := n.game.skippedSave(); err != nil {
		n.poll()
		return nil, err
	}
	n.game.begin()
	n.receive()
	err := n.engine.Advance()
	n.checkFailures()
	switch {
	case n.engine.Ended():
		return nil, n.endedError()
	case len(n.game.requests) > 0:
		return n.game.requests, nil
	}
	return nil, err
}

func (n *network[I, S]) close() error {
	if !n.engine.Ended() {
		n.engine.Begin(n.now())
		n.engine.Poll() // hands the recorder and the spectators the frames that the last call confirmed
		n.engine.End(nil)
	}
	n.sock = nil
	n.reports.close(n)
	return nil
}
