// Package server is the relay that package relay's clients meet at. It needs no
// database, and knows nothing of any game.
//
// [Listen] runs one on a UDP port. [New] puts one on any socket and clock, for
// tests on virtual time. [Server.WebSocketHandler] lets browsers in, and
// [Fleet] joins several relays into one. The command "rollback relay serve" is a
// few lines over this package.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/internal/relay/udpbatch"
	"github.com/rollback/rollback/relay"
)

// Server is a running relay. It is safe for use from several goroutines.
type Server struct {
	cfg    Config
	limits relayhub.Limits
	now    func() time.Time
	epoch  time.Time
	ctx    context.Context // ends with the server
	cancel context.CancelFunc
	work   sync.WaitGroup

	// Exactly one of these is set.
	batches *udpbatch.Conn // under the lock
	polled  *polled

	bound string // the UDP address
	node  *node  // nil outside a fleet

	mu           sync.Mutex
	hub          *relayhub.Hub
	streams      streams
	udp          *net.UDPConn  // the socket of batches, or nil while the reader polls
	batching     bool          // datagrams are queued until the lock is freed
	readDeadline time.Duration // the socket's read deadline
	sendFailed   uint64
	checking     int // admission checks that have not returned
	closed       bool
}

func newServer(cfg Config, now func() time.Time, bound string) (*Server, error) {
	limits, err := cfg.Limits.compile()
	if err != nil {
		return nil, err
	}
	if cfg.Fleet.Directory != nil && cfg.Key == (Key{}) {
		return nil, errors.New("relay server: a fleet needs a Key, the same at every node")
	}
	cfg.Key = cmp.Or(cfg.Key, NewKey())
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	s := &Server{cfg: cfg, limits: limits, bound: bound, now: now, epoch: now(), readDeadline: relayhub.Never}
	hub := relayhub.Config{Key: cfg.Key.secret, Limits: limits, Random: secure.System, Logger: cfg.Logger, Send: s.send}
	hub.SeatKey = func(token [32]byte) [32]byte { return rollback.SeatToken(token).Key() }
	if cfg.Admit != nil {
		hub.Admit = s.ask
	}
	if cfg.Fleet.Directory != nil {
		s.node = &node{wake: make(chan struct{}, 1)}
		hub.Fleet, err = s.newFleet(bound)
		if err != nil {
			return nil, err
		}
	}
	s.hub = relayhub.New(hub)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

func (s *Server) elapsed() time.Duration { return s.now().Sub(s.epoch) }

// send is called with the lock held.
func (s *Server) send(datagram []byte, to relayhub.Endpoint) {
	var err error
	switch {
	case strings.HasPrefix(to.Name, streamPrefix):
		err = s.streams.send(datagram, to)
	case s.polled != nil:
		err = s.polled.send(datagram, to)
	case s.batching || s.udp == nil:
		s.batching = true
		s.batches.Queue(datagram, to.IP)
	default:
		_, err = s.udp.WriteToUDPAddrPort(datagram, to.IP)
	}
	if err != nil {
		s.sendFailed++
	}
}

// PublicKey returns the key that clients can pin.
func (s *Server) PublicKey() relay.PublicKey { return s.cfg.Key.Public() }

// Stats returns the relay's counts.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, a := s.hub.Stats(), s.hub.ArbiterStats()
	return Stats{
		Rooms: h.Rooms, Seats: h.Seats, Links: h.Links,
		Packets: h.Forwarded, Bytes: h.ForwardedBytes, Reconnects: h.Reconnects, Refusals: h.Refusals,
		OtherNodes: h.Peers, Redirects: h.Redirects, RoomsIn: h.RoomsIn, RoomsOut: h.RoomsOut, DirectoryErrors: h.DirectoryErrors,
		Arbiters: ArbiterStats{
			Rooms: a.Rooms, Matches: a.Matches, Players: a.Players, Spectators: a.Spectators, MemoryBytes: a.Bytes,
			PacketsIn: h.Arbitrated.PacketsIn, BytesIn: h.Arbitrated.BytesIn, PacketsOut: h.Arbitrated.PacketsOut, BytesOut: h.Arbitrated.BytesOut,
			Inputs: a.Inputs, Filled: a.Filled, Refused: a.Refused, Expelled: a.Expelled, Snapshots: a.Snapshots, Desyncs: a.Desyncs,
			Evicted: a.Evicted,
		},
		Dropped: DroppedPackets{
			Malformed:   h.Drops[relayhub.DropMalformed],
			UnknownLink: h.Drops[relayhub.DropUnknownLink],
			Forged:      h.Drops[relayhub.DropForged],
			Duplicate:   h.Drops[relayhub.DropReplayed],
			NoRoute:     h.Drops[relayhub.DropNoRoute],
			SeatRate:    h.Drops[relayhub.DropSeatRate],
			Handshake:   h.Drops[relayhub.DropHandshake],
			SendFailed:  s.sendFailed,
			SlowReader:  s.streams.dropped,
		},
	}
}

// Close ends every room, tells the clients, and frees the port. In a fleet the
// rooms go on at other nodes. It waits for admission checks to return, so one
// must not call it.
func (s *Server) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return net.ErrClosed
	}
	s.closed = true
	s.hub.Shutdown()
	s.unlock()
	s.cancel()
	var err error
	if s.batches != nil {
		err = s.closeUDP()
	}
	s.work.Wait()
	if s.node != nil {
		s.resign()
	}
	return err
}

// maxChecks bounds the goroutines of an admission check that hangs.
const maxChecks = 1024

// ask is called by the hub, with the lock held.
func (s *Server) ask(a relayhub.Admission) *relaywire.Error {
	if s.checking == maxChecks {
		return relaywire.Refuse(relaywire.CauseRelayFull, "its admission check is busy; try again")
	}
	s.checking++
	if s.polled != nil {
		s.polled.asked = append(s.polled.asked, a)
	} else {
		s.work.Go(func() { s.admit(a) })
	}
	return nil
}

func (s *Server) admit(a relayhub.Admission) {
	refusal := s.check(a)
	s.mu.Lock()
	defer s.unlock()
	s.checking--
	if !s.closed {
		s.hub.Admitted(s.elapsed(), a, refusal)
	}
}

// check runs the operator's code on a stranger's bytes, so a panic in it costs
// that stranger a seat and not everyone their match.
func (s *Server) check(a relayhub.Admission) (refusal *relaywire.Error) {
	e := a.Enter
	code, err := relaywire.ParseCode(e.Code)
	if err != nil && e.Code != "" {
		return relaywire.Refuse(relaywire.CauseBadRequest, "%v", err)
	}
	defer func() {
		if r := recover(); r != nil {
			s.cfg.Logger.Error("the admission check panicked", "panic", r)
			refusal = relaywire.Refuse(relaywire.CauseDenied, "the relay's admission check failed")
		}
	}()
	ctx, cancel := context.WithTimeout(s.ctx, relaywire.AdmitTimeout)
	defer cancel()
	err = s.cfg.Admit(ctx, requestOf(a, code))
	if err != nil {
		return relaywire.Refuse(relaywire.CauseDenied, "%v", err)
	}
	return nil
}

func requestOf(a relayhub.Admission, code string) Request {
	e := a.Enter
	r := Request{
		Addr: unmapped(a.From.IP), Code: string(relaywire.KeyOf(code)), GameVersion: e.GameVersion, Name: e.Name, Credential: e.Credential,
		Players: int(e.Settings.Players), Spectators: int(e.Settings.Spectators), Public: e.Settings.Public, LocalPlayers: 1 + int(e.Guests),
		Arbiter: e.Settings.Arbiter,
	}
	switch e.Intent {
	case relaywire.IntentJoin:
		r.Action = Join
	case relaywire.IntentWatch:
		r.Action = Watch
	case relaywire.IntentList:
		r.Action, r.Code = List, ""
	case relaywire.IntentQuick:
		r.Public, r.QuickMatch = true, true
	}
	return r
}
