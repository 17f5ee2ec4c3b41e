package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	defaultLease = 3 * time.Second
	leastLease   = time.Second
	// mostLease leaves clients time to reclaim their seats within their 20 s.
	mostLease = 8 * time.Second
)

// Directory is where a fleet keeps its rooms. Package redisdir has one. Its
// methods are not for callers, and may change.
type Directory interface{ directory.Store }

// Fleet makes a relay one node of several that share a [Directory] and a [Key].
// A code then works at any node, and a room outlives its node.
type Fleet struct {
	Directory Directory
	// Address is the "host:port" at which clients reach this node and no other.
	// It may be left out if [Listen] is given an IP address that they can use.
	Address string
	// WebSocketURL is the same for WebSocket. Give every node one, or none.
	WebSocketURL string
	// Region names the nodes that are near each other, such as "eu-west": up to 32 letters, digits and dashes. In a fleet
	// with several, a quick match prefers near players, and a match starts in the region that is best for its
	// worst-placed player. Give every node one, or none.
	Region string
	// Lease is how long a silent node keeps its rooms, and so about how long their
	// matches pause when it dies: 3 s. It is from 1 to 8 s, and the same at every node.
	Lease time.Duration
}

// node is a server's side of its calls to the directory.
type node struct {
	wake  chan struct{}
	lease time.Duration
	turn  sync.Mutex // held for a call, and taken before the server's lock
	down  bool       // the last call failed
}

func (s *Server) newFleet(bound string) (*relayhub.Fleet, error) {
	cfg := s.cfg.Fleet
	cfg.Address, cfg.WebSocketURL = strings.TrimSpace(cfg.Address), strings.TrimSpace(cfg.WebSocketURL)
	if ip, err := netip.ParseAddrPort(bound); err == nil && !ip.Addr().IsUnspecified() {
		cfg.Address = cmp.Or(cfg.Address, bound)
	}
	address := relaywire.Address{UDP: cfg.Address, WebSocket: cfg.WebSocketURL}
	region := relaywire.Region(strings.ToLower(strings.TrimSpace(cfg.Region)))
	host, port, err := net.SplitHostPort(cfg.Address)
	s.node.lease = cmp.Or(cfg.Lease, defaultLease)
	switch {
	case cfg.Address == "":
		return nil, errors.New("relay server: a node of a fleet needs the address at which clients reach it")
	case err != nil || host == "" || strings.ContainsAny(host, " ,/") || !relaydial.IsPort(port) || net.ParseIP(host).IsUnspecified():
		return nil, fmt.Errorf(`relay server: the node's address is %q; write it like "relay1.example.com:7777"`, cfg.Address)
	case cfg.WebSocketURL != "" && !relaydial.IsWebSocketURL(cfg.WebSocketURL):
		return nil, fmt.Errorf(`relay server: the node's WebSocket URL is %q; write it like "wss://relay1.example.com"`, cfg.WebSocketURL)
	case !address.Valid():
		return nil, fmt.Errorf("relay server: a node's address must be printable text of at most %d bytes", relaywire.MaxAddress)
	case !region.Valid():
		return nil, fmt.Errorf(`relay server: the region is %q; write it like "eu-west", in at most %d letters, digits and dashes`, cfg.Region, relaywire.MaxRegion)
	case s.node.lease < leastLease || s.node.lease > mostLease:
		return nil, fmt.Errorf("relay server: the lease is %v; it must be from %v to %v", cfg.Lease, leastLease, mostLease)
	}
	return &relayhub.Fleet{
		ID: directory.NodeID(fmt.Sprintf("%016x", secure.System.Uint64())), Address: address, Region: region,
		Key: s.PublicKey().String(), Lease: s.node.lease,
		Wake: func() {
			select {
			case s.node.wake <- struct{}{}:
			default:
			}
		},
	}, nil
}

func (s *Server) syncLoop() {
	ticker := time.NewTicker(relayhub.TickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.node.wake:
		case <-ticker.C:
		}
		_ = s.sync() // it is logged, and the hub has been told
	}
}

// sync makes the call to the directory that is due, if any. It waits without the
// server's lock, so no packet waits for it.
func (s *Server) sync() error {
	n := s.node
	n.turn.Lock()
	defer n.turn.Unlock()
	var job *relayhub.Job
	s.ifOpen(func() { job = s.hub.StartJob(s.elapsed()) })
	if job == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, n.lease)
	defer cancel()
	reply, err := s.cfg.Fleet.Directory.Sync(ctx, job.Batch)
	answer := &reply
	if err != nil {
		answer = nil
	}
	s.ifOpen(func() { s.hub.Finish(s.elapsed(), job, answer) })
	switch {
	case err != nil && !n.down && s.ctx.Err() == nil:
		s.cfg.Logger.Error("the directory is down; matches go on, and new seats are refused", "error", err)
	case err == nil && n.down:
		s.cfg.Logger.Info("the directory is back")
	}
	n.down = err != nil
	return err
}

func (s *Server) ifOpen(work func()) {
	s.mu.Lock()
	defer s.unlock()
	if !s.closed {
		work()
	}
}

// resign gives up the lease of a server that has closed.
func (s *Server) resign() {
	s.node.turn.Lock()
	defer s.node.turn.Unlock()
	s.mu.Lock()
	batch := s.hub.LastBatch()
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), leastLease)
	defer cancel()
	_, _ = s.cfg.Fleet.Directory.Sync(ctx, batch) // otherwise the lease runs out
}

// Drain makes the relay take no new rooms, for good, and waits until it has
// none and [Config.Record] has taken their records, or ctx ends. In a fleet its rooms move to nodes with space, and their
// matches go on there. Otherwise they are played to their end. Call
// [Server.Close] afterwards. A relay from [New] must be polled meanwhile.
func (s *Server) Drain(ctx context.Context) error {
	s.ifOpen(s.hub.Drain)
	ticker := time.NewTicker(relayhub.TickInterval)
	defer ticker.Stop()
	// Links without a seat get only so long to read where to go: new ones keep coming.
	for grace := time.Second; ; {
		stats := s.Stats()
		if stats.Rooms == 0 && stats.Records.Waiting == 0 {
			grace -= relayhub.TickInterval
			if stats.Links == 0 || grace <= 0 {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ctx.Done():
			return net.ErrClosed
		case <-ticker.C:
		}
	}
}

// Ready returns nil if the relay should be sent new players, or the reason why
// not: it has closed, is draining, or cannot reach its fleet's directory.
func (s *Server) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch stats := s.hub.Stats(); {
	case s.closed:
		return errors.New("the relay has closed")
	case stats.Draining:
		return errors.New("the relay is draining")
	case stats.CutOff:
		return errors.New("the relay cannot reach its directory")
	}
	return nil
}
