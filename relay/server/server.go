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

	bound    string // the UDP address
	node     *node  // nil outside a fleet
	recorder *recorder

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
	s.recorder = newRecorder(cfg.Record, cfg.Logger)
	hub := relayhub.Config{Key: cfg.Key.secret, Limits: limits, Random: secure.System, Logger: cfg.Logger, Send: s.send, Clock: now, InPlayer: cfg.InPlayer}
	hub.SeatKey = func(token [32]byte) [32]byte { return rollback.SeatToken(token).Key() }
	if cfg.Admit != nil {
		hub.Admit = s.ask
	}
	if cfg.Record != nil {
		hub.Summarize = s.recorder.add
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
		Packets: h.Forwarded, Bytes: h.ForwardedBytes, Reconnects: h.Reconnects, Refusals: h.Refusals, Requeued: h.Requeued,
		OtherNodes: h.Peers, Redirects: h.Redirects, RoomsIn: h.RoomsIn, RoomsOut: h.RoomsOut, DirectoryErrors: h.DirectoryErrors,
		Arbiters: ArbiterStats{
			Rooms: a.Rooms, Matches: a.Matches, Players: a.Players, Spectators: a.Spectators, MemoryBytes: a.Bytes,
			PacketsIn: h.Arbitrated.PacketsIn, BytesIn: h.Arbitrated.BytesIn, PacketsOut: h.Arbitrated.PacketsOut, BytesOut: h.Arbitrated.BytesOut,
			Inputs: a.Inputs, Filled: a.Filled, Refused: a.Refused, Expelled: a.Expelled, Snapshots: a.Snapshots, Desyncs: a.Desyncs,
			Evicted: a.Evicted,
		},
		Records: s.recorder.counts(),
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
// must not call it. It gives [Config.Record] up to 10 s for the last records, and fails if
// some were not taken.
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
	return errors.Join(err, s.recorder.close(recordTimeout))
}
