package webrtc

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	pion "github.com/pion/webrtc/v4"

	"github.com/rollback/rollback/socket"
)

// link is one peer connection and its one channel.
type link struct {
	ctx  context.Context // its cause is why the link ended
	end  context.CancelCauseFunc
	open atomic.Bool

	// busy is held over each step of the negotiation, and so is the connection
	// never closed during one: a browser would leave its promise pending for ever.
	busy    sync.Mutex
	pc      *pion.PeerConnection
	channel *pion.DataChannel // set before open is
	offered bool              // and no answer has been accepted
}

// failure keeps only the text of its causes. One that matched net.ErrClosed would
// end the session, where only a link is lost.
func failure(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %.300s", kind, fmt.Sprintf(format, args...))
}

func (l *link) err() error {
	switch {
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case !l.open.Load():
		return ErrConnecting
	}
	return nil
}

func (l *link) send(packet []byte) error {
	switch err := l.err(); {
	case err != nil:
		return err
	case len(packet) > maxPacket:
		return errTooLong
	case l.channel.BufferedAmount() > maxBuffered:
		return errCongested
	}
	if err := l.channel.Send(packet); err != nil {
		return failure(ErrLinkFailed, "%v", err)
	}
	return nil
}

// step runs part of the negotiation, and ends the link if that fails.
func (l *link) step(kind error, do func() error) error {
	l.busy.Lock()
	defer l.busy.Unlock()
	if l.ctx.Err() == nil {
		if err := do(); err != nil {
			l.end(failure(kind, "%v", err))
		}
	}
	return context.Cause(l.ctx)
}

// releaseAtEnd is the link's own goroutine.
func (l *link) releaseAtEnd() {
	<-l.ctx.Done()
	l.busy.Lock()
	defer l.busy.Unlock()
	if l.pc != nil {
		release(l.pc, l.channel)
	}
}

// connect makes the connection. Both sides declare the channel, which saves the
// round trip that would open it.
func (l *link) connect(s *Socket, peer socket.Addr) (err error) {
	l.pc, err = s.api.NewPeerConnection(pion.Configuration{ICEServers: s.servers})
	if err != nil {
		return err
	}
	l.channel, err = l.pc.CreateDataChannel("rollback", &pion.DataChannelInit{
		Ordered: new(false), MaxRetransmits: new(uint16(0)), Negotiated: new(true), ID: new(uint16(0)),
	})
	if err != nil {
		return err
	}
	prepareChannel(l.channel)
	l.pc.OnConnectionStateChange(l.changed)
	l.pc.OnDataChannel(func(*pion.DataChannel) { l.end(failure(ErrLinkFailed, "the peer opened a second channel")) })
	l.channel.OnOpen(func() { l.open.Store(true) })
	l.channel.OnClose(func() { l.changed(pion.PeerConnectionStateClosed) })
	l.channel.OnMessage(func(m pion.DataChannelMessage) {
		switch {
		case m.IsString:
			l.end(failure(ErrLinkFailed, "the peer sent text"))
		case len(m.Data) > maxPacket:
			l.end(failure(ErrLinkFailed, "the peer sent %d bytes, and the most is %d", len(m.Data), maxPacket))
		case l.ctx.Err() == nil:
			s.in.Put(m.Data, peer)
		}
	})
	return nil
}

func (l *link) changed(state pion.PeerConnectionState) {
	switch {
	case state == pion.PeerConnectionStateClosed:
		l.end(failure(ErrLinkFailed, "the peer closed it"))
	case state != pion.PeerConnectionStateFailed:
	case l.open.Load():
		l.end(failure(ErrLinkFailed, "the peer stopped answering"))
	default:
		l.end(failure(ErrLinkFailed, "no way to the peer was found; across NATs it takes a STUN server, and across some a TURN server"))
	}
}
