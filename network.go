package rollback

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/tools/lag"
	"github.com/rollback/rollback/internal/tools/report/collector"
	"github.com/rollback/rollback/socket"
)

// maxPacketsAPoll bounds the work of one poll. The rest wait in the socket.
const maxPacketsAPoll = 1024

// topology is a session of package mesh or star. A poll is Begin, Handle for each
// packet, then Poll or Advance.
type topology interface {
	Begin(now time.Duration)
	Handle(packet []byte, from contract.Addr)
	Poll()
	Advance() error
	// Finish says that the driver has just finished.
	Finish()
	End(cause error)

	Phase() *session.Phase
	Driver() *driver.Driver
	State() session.State
	Err() error
	Result() result.Result
	TickInterval() time.Duration
	Progress() (received, played float64)
	Opening() *session.Opening

	// Awaited and Sample are for a timeline: whose input is latest, and how the links stand.
	Awaited() base.Handle
	Sample(r *lag.Recorder)
}

// network connects a topology to a socket, a clock and the game. It implements
// contract.Host, and is what P2PSession and SpectatorSession have in common.
type network[I, S any] struct {
	topology topology
	// phase and driver are the topology's, which a tick reads many times.
	phase  *session.Phase
	driver *driver.Driver
	cfg    *contract.Config
	// opener is nil once the game stands at the match's first frame.
	opener *opener

	game    *game[I, S]
	sock    socket.NonBlockingSocket
	report  reporter
	events  eventQueue
	reports *collector.Collector

	clock   func() time.Time
	last    time.Time
	elapsed time.Duration

	// toldOfEnd is set once a call that advances has found the session ended.
	toldOfEnd bool

	socketErrors uint64
	socketClosed error
	buf          [socket.MaxPacketSize]byte
}

// attach gives the network its topology. verified is the last frame on which all agree.
func (n *network[I, S]) attach(t topology, verified func() base.Frame) {
	n.topology = t
	n.phase = t.Phase()
	n.driver = t.Driver()
	n.game.onFinish = n.finish
	n.opener = &opener{Opening: t.Opening()}
	n.watchOpening()
	if n.reports != nil {
		n.game.onCompared = func(f base.Frame, cell synclayer.Cell) { n.reports.Keep(f, cell, verified()) }
	}
}

func (n *network[I, S]) finish(f base.Frame, absent base.Set) bool {
	if n.ended() || !n.driver.Finish(f, absent) {
		return false
	}
	n.topology.Finish()
	return true
}

func (n *network[I, S]) result() (Result, bool) {
	if !n.ended() {
		return Result{Frame: NullFrame}, false
	}
	return publicResult(n.topology.Result()), true
}

func (n *network[I, S]) ended() bool { return *n.phase == session.Ended }

func (n *network[I, S]) Send(packet []byte, to contract.Addr) error {
	err := n.sock.SendTo(packet, socket.Addr(to))
	if err != nil {
		n.socketFailed(err)
	}
	return err
}

func (n *network[I, S]) Event(e contract.Event) {
	n.reports.Observe(&e, n.elapsed)
	e.Evidence = contract.Evidence{} // the queue would keep it alive
	e.Frame = n.cfg.Shown(e.Frame)
	n.tell(e)
}

// tell takes an event whose frame is as the game counts.
func (n *network[I, S]) tell(e contract.Event) {
	n.report.event(&e)
	n.events.Push(e)
}

func (n *network[I, S]) Violation(v contract.Violation) {
	n.report.fromTopology(v, n.game.shown(n.driver.Current()))
}

func (n *network[I, S]) socketFailed(err error) {
	n.socketErrors++
	if errors.Is(err, net.ErrClosed) {
		n.socketClosed = err
	}
}

// readClock counts only the clock's forward steps, so no duration is ever negative.
func (n *network[I, S]) readClock() time.Duration {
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
	n.last = t
	n.elapsed += min(max(step, 0), longestStep)
	return n.elapsed
}

// listening reports whether the session still has a use for its socket. One that
// failed goes on answering, so that its peers learn why. One that was closed
// does not, since the socket may belong to a rematch by now.
func (n *network[I, S]) listening() bool {
	return !n.ended() || n.topology.Err() != nil && n.socketClosed == nil && n.sock != nil
}

func (n *network[I, S]) receive() {
	n.topology.Begin(n.readClock())
	for i := 0; i < maxPacketsAPoll && n.sock != nil && n.socketClosed == nil; i++ {
		size, from, err := n.sock.ReceiveFrom(n.buf[:])
		switch {
		case err == nil && size >= 0 && size <= len(n.buf):
			n.topology.Handle(n.buf[:size], contract.Addr(from))
		case err == socket.ErrNoPacket, errors.Is(err, socket.ErrNoPacket): //nolint:errorlint // The first is the quick way.
			return
		default:
			n.socketFailed(err)
		}
	}
}

// checkFailures ends the session if its socket or its state cannot be used, and moves the reports along.
func (n *network[I, S]) checkFailures() {
	if n.socketClosed != nil || n.game.vault.Err() != nil || n.opener != nil || n.reports != nil {
		n.attend()
	}
}

// attend is the rare part of that.
func (n *network[I, S]) attend() {
	if n.socketClosed != nil {
		n.topology.End(fmt.Errorf("%w: %w", ErrSocket, n.socketClosed))
	}
	if err := n.game.vault.Err(); err != nil {
		n.topology.End(stateError(err))
	}
	if n.opener != nil {
		n.watchOpening()
	}
	if n.reports != nil {
		n.reports.Poll(n.elapsed, n.ended(), n)
	}
}

func (n *network[I, S]) poll() {
	if n.listening() {
		n.receive()
		n.topology.Poll()
		n.checkFailures()
	}
}

// endedError is nil until the session has ended.
func (n *network[I, S]) endedError() error {
	if !n.ended() {
		return nil
	}
	return endedError(n.topology.Err())
}

// lastError is endedError for a call that advances. The first such call after the result has come does not fail.
func (n *network[I, S]) lastError() error {
	first := !n.toldOfEnd
	n.toldOfEnd = true
	if first && n.topology.Err() == nil && n.topology.Result().Outcome != Abandoned {
		return session.ErrFinishing
	}
	return n.endedError()
}

func (n *network[I, S]) advance() ([]Request[I, S], error) {
	if n.game.vault.Carrying() {
		n.game.vault.CheckCarried()
	}
	n.checkFailures()
	if n.ended() {
		n.poll()
		return nil, n.lastError()
	}
	if err := n.game.closeRequests(); err != nil {
		n.poll()
		return nil, err
	}
	n.game.begin()
	var stateWas SessionState
	if n.opener != nil {
		stateWas = n.state()
	}
	n.receive()
	err := n.topology.Advance()
	if n.game.imageWaits {
		n.game.showFirst()
	}
	n.checkFailures()
	if n.opener != nil {
		n.advanceOpening(stateWas)
	}
	switch {
	case n.ended():
		return nil, n.lastError()
	case len(n.game.requests) > 0:
		return n.game.requests, nil
	}
	return nil, err
}

func (n *network[I, S]) close() error {
	if !n.ended() {
		n.topology.Begin(n.readClock())
		n.topology.Poll() // hands the recorder and the spectators the frames that the last call confirmed
		n.topology.End(nil)
	}
	n.sock = nil
	n.reports.Close(n)
	return n.game.writes.Wait()
}
