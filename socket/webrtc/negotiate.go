package webrtc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	pion "github.com/pion/webrtc/v4"

	"github.com/rollback/rollback/socket"
)

const (
	// gatherTimeout is how long a description waits for ICE servers.
	gatherTimeout = 3 * time.Second
	// connectTimeout runs from the peer's description on. A browser that has no
	// address to try would wait for ever.
	connectTimeout = 30 * time.Second
)

// Offer begins a link, in place of any earlier one to the peer, and returns the
// text for the peer's [Socket.Answer]. It is SDP, and shows this machine's addresses.
//
// Offer, Answer and Accept wait, the first two up to 3 s for ICE servers. Call
// them from a goroutine: not from the game loop, nor from a page's callback.
func (s *Socket) Offer(ctx context.Context, peer socket.Addr) (offer string, err error) {
	l, err := s.begin(peer)
	if err != nil {
		return "", err
	}
	return s.describe(ctx, l, func() (pion.SessionDescription, error) {
		l.offered = true
		return l.pc.CreateOffer(nil)
	})
}

// Answer takes a peer's offer, in place of any earlier link to it, and returns
// the text for the peer's [Socket.Accept], which must come within 20 s.
func (s *Socket) Answer(ctx context.Context, peer socket.Addr, offer string) (answer string, err error) {
	l, err := s.begin(peer)
	if err == nil {
		err = s.take(l, pion.SDPTypeOffer, offer)
	}
	if err != nil {
		return "", err
	}
	return s.describe(ctx, l, func() (pion.SessionDescription, error) { return l.pc.CreateAnswer(nil) })
}

// Accept takes the answer to the latest offer to a peer. The link then opens in
// the background: see [Socket.PeerErr]. A second answer is refused, and harmless.
func (s *Socket) Accept(peer socket.Addr, answer string) error {
	l, err := s.find(peer)
	if err != nil {
		return err
	}
	l.busy.Lock()
	offered := l.offered
	l.offered = false
	l.busy.Unlock()
	if !offered {
		return fmt.Errorf("%w: no offer to %q awaits an answer", ErrBadDescription, peer)
	}
	return s.take(l, pion.SDPTypeAnswer, answer)
}

func (s *Socket) begin(peer socket.Addr) (*link, error) {
	l, err := s.add(peer)
	if err != nil {
		return nil, err
	}
	return l, l.step(ErrLinkFailed, func() error { return l.connect(s, peer) })
}

func (s *Socket) add(peer socket.Addr) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch old := s.links[peer]; {
	case s.closed:
		return nil, net.ErrClosed
	case peer == "":
		return nil, errors.New("webrtc: a peer needs a name")
	case old != nil:
		old.end(failure(ErrLinkFailed, "a newer one has replaced it"))
	case len(s.links) == maxPeers:
		return nil, fmt.Errorf("webrtc: a socket has at most %d peers; Disconnect those who are gone", maxPeers)
	}
	l := new(link)
	l.ctx, l.end = context.WithCancelCause(context.Background())
	s.links[peer] = l
	s.work.Go(l.releaseAtEnd)
	return l, nil
}

func (s *Socket) take(l *link, kind pion.SDPType, sdp string) error {
	if err := checkDescription(sdp); err != nil {
		l.end(err)
		return err
	}
	timeout := time.AfterFunc(connectTimeout, func() {
		if !l.open.Load() {
			l.changed(pion.PeerConnectionStateFailed)
		}
	})
	context.AfterFunc(l.ctx, func() { timeout.Stop() })
	return l.step(ErrBadDescription, func() error {
		return l.pc.SetRemoteDescription(pion.SessionDescription{Type: kind, SDP: filterDescription(sdp, s.allow)})
	})
}

// describe returns a description with the addresses that were found in time.
func (s *Socket) describe(ctx context.Context, l *link, create func() (pion.SessionDescription, error)) (sdp string, err error) {
	var gathered <-chan struct{}
	err = l.step(ErrLinkFailed, func() error {
		description, err := create()
		if err != nil {
			return err
		}
		gathered = pion.GatheringCompletePromise(l.pc)
		return l.pc.SetLocalDescription(description)
	})
	if err != nil {
		return "", err
	}
	select {
	case <-gathered:
	case <-time.After(gatherTimeout):
	case <-l.ctx.Done():
	case <-ctx.Done():
	}
	if err = ctx.Err(); err != nil {
		l.end(failure(ErrLinkFailed, "%v", err))
		return "", err
	}
	err = l.step(ErrLinkFailed, func() error {
		description := l.pc.LocalDescription()
		if description == nil {
			return errors.New("the connection has no description")
		}
		sdp = filterDescription(description.SDP, s.allow)
		if s.allow != nil && !hidesAddresses && !strings.Contains(sdp, "\na=candidate") {
			return errors.New("none of this machine's addresses passes Config.AllowIP, and no ICE server has found one that does")
		}
		return nil
	})
	return sdp, err
}
