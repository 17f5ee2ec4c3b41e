// Package relayhub is the relay without its sockets: links, limits, forwarding
// and arbiters, round a table of rooms.
//
// A Hub is a state machine for one goroutine at a time. Datagrams and the time
// go in, and datagrams come out through Config.Send. Times are durations from
// zero on.
package relayhub

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// TickInterval is how often the owner should call Tick.
	TickInterval = 20 * time.Millisecond

	sweepInterval = 100 * time.Millisecond
	mergeInterval = time.Second
	// nudgeAfter is the silence of a client that has missed two pings. It is short of
	// the second after which that client would think its link dead.
	nudgeAfter = 600 * time.Millisecond
	// stall is a gap between ticks that shows that the relay itself slept.
	stall = time.Second
)

// Limits bound a Hub. Every field must be above zero.
type Limits struct {
	Rooms, Links                  int
	LinksPerAddress               int
	JoinAttemptsPerMinute         int // that fail, from one address
	SeatBytesPerSecond            int
	LobbyTimeout, MatchTimeout    time.Duration
	ArbitratedRooms, ArbiterBytes int
}

// Config sets up a Hub. Its functions must not call the Hub.
type Config struct {
	Key    [secure.KeySize]byte
	Limits Limits
	Random secure.Random
	Logger *slog.Logger
	// Send sends a datagram, and does not keep it.
	Send func(datagram []byte, to Endpoint)
	// Admit, if set, is told of each request for a new seat. The owner refuses it
	// at once, or returns nil and answers later with Hub.Admitted.
	Admit func(Admission) *relaywire.Error
	// SeatKey returns the public half of a session's seat token.
	SeatKey func(token [32]byte) [32]byte
	// Clock dates the matches' summaries, and times nothing.
	Clock func() time.Time
	// Summarize, if set, takes those, and must not wait.
	Summarize func(room.Summary)
	// Fleet is nil for a relay that is alone.
	Fleet *Fleet
	// InPlayer is as in room.Config.
	InPlayer bool
}

// invite derives an open seat's token from the relay's key, so that no record has to hold it.
func (cfg Config) invite(matchID uint64, seat relaywire.Seat) (token, key [32]byte) {
	mac := hmac.New(sha256.New, cfg.Key[:])
	fmt.Fprintf(mac, "rollback open seat %d of match %d", seat, matchID)
	token = [32]byte(mac.Sum(nil))
	return token, cfg.SeatKey(token)
}

// Drop is a reason to drop a datagram.
type Drop uint8

// The reasons.
const (
	DropMalformed   Drop = iota // not of this protocol
	DropUnknownLink             // for a link that is gone
	DropForged                  // failed authentication
	DropReplayed                // seen before
	DropNoRoute                 // to or from nobody with a seat
	DropSeatRate                // above the seat's bytes a second
	DropHandshake               // above a limit on links
	NumDrops
)

// Stats counts what a Hub holds and has done.
type Stats struct {
	Rooms, Seats, Links, Addresses int
	Forwarded, ForwardedBytes      uint64
	Requeued                       uint64
	Reconnects, Refusals           uint64
	Arbitrated                     ArbiterTraffic
	Drops                          [NumDrops]uint64

	Redirects, RoomsIn, RoomsOut, DirectoryErrors uint64
	Peers                                         int
	Draining, CutOff                              bool
}

// Hub is a relay.
type Hub struct {
	cfg      Config
	boot     uint64
	listener *secure.Listener
	table    *room.Table
	stats    Stats

	fleet        *fleet // nil without one
	peersVersion uint32 // counts changes of the fleet's nodes
	draining     bool

	links    map[secure.LinkID]*link
	all      []*link // in no order that depends on a map
	greeting map[greeting]*link
	sources  map[Endpoint]*source
	busy     []*link // whose reliable channel has work, now or on a timer
	touched  []*link // those to serve before returning to the owner

	now, tickedAt, sweepAt time.Duration
	mergeAt                time.Duration
	excused                bool // sweepAt has been put off once
	buf                    relaywire.Buffer
	strangersSTUN          ratelimit.Bucket
	name                   []byte // scratch for an endpoint's bytes
}

// New returns a relay without rooms.
func New(cfg Config) *Hub {
	limits := cfg.Limits
	h := &Hub{
		cfg:      cfg,
		boot:     cfg.Random.Uint64(),
		listener: secure.NewListener(secure.RelayServer(cfg.Key), cfg.Random),
		table: room.NewTable(room.Config{
			MaxRooms:     limits.Rooms,
			MaxSeats:     limits.Links - limits.Links/10, // the rest is for those who reconnect
			SeatRate:     ratelimit.Rate{Count: limits.SeatBytesPerSecond, Period: time.Second},
			LobbyTimeout: limits.LobbyTimeout,
			MatchTimeout: limits.MatchTimeout,
			Random:       cfg.Random,
			Logger:       cfg.Logger,
			Invite:       cfg.invite,
			InPlayer:     cfg.InPlayer,

			MaxArbitrated: limits.ArbitratedRooms,
			ArbiterBytes:  limits.ArbiterBytes,
			LogKey:        cfg.logKey,

			Clock:     cfg.Clock,
			Summarize: cfg.Summarize,
		}),
		links:    map[secure.LinkID]*link{},
		greeting: map[greeting]*link{},
		sources:  map[Endpoint]*source{},
	}
	if cfg.Fleet != nil {
		h.fleet, h.boot = &fleet{Fleet: *cfg.Fleet}, 0
	}
	return h
}

// Stats returns the counts.
func (h *Hub) Stats() Stats {
	s := h.stats
	s.Rooms, s.Seats = h.table.Size()
	s.Links, s.Addresses, s.Reconnects = len(h.links), len(h.sources), h.table.Reclaims
	s.Draining, s.CutOff = h.draining, !h.leased()
	if h.fleet != nil {
		s.Peers = len(h.fleet.peers)
	}
	return s
}

// Handle takes one datagram, and uses its bytes as scratch. Forwarding a
// gameplay packet neither allocates nor copies.
func (h *Hub) Handle(now time.Duration, from Endpoint, datagram []byte) {
	h.now = max(h.now, now)
	switch kind, id := secure.Peek(datagram); {
	case kind == secure.KindData:
		h.handleData(from, id, datagram)
	case kind == secure.KindInit:
		h.handleInit(from, id, datagram)
	case isBindingRequest(datagram):
		h.answerSTUN(from, datagram)
	default:
		h.stats.Drops[DropMalformed]++
	}
	h.settle()
}

// Tick runs the timers, but for the arbiters'.
func (h *Hub) Tick(now time.Duration) {
	h.now = max(h.now, now)
	if h.now-h.tickedAt > stall && !h.excused { // read what is waiting before judging anyone
		h.sweepAt, h.excused = h.now+2*relaywire.PingInterval, true
	}
	h.tickedAt = h.now
	if h.now >= h.sweepAt {
		h.sweepAt, h.excused = h.now+sweepInterval, false
		h.sweep()
	}
	for _, l := range h.busy {
		l.busy = false
		l.touch()
	}
	clear(h.busy)
	h.busy = h.busy[:0]
	h.settle()
}

func (h *Hub) sweep() {
	introductions := 0
	for i := len(h.all) - 1; i >= 0; i-- {
		l := h.all[i]
		switch overdue := l.pending != nil && h.now-l.askedAt >= relaywire.AdmitTimeout; {
		case h.now-l.heardAt >= relaywire.LinkTimeout || l.member == nil && h.now >= l.deadline:
			h.drop(l)
		case overdue && l.locating:
			l.unavailable(directoryDown)
		case overdue:
			l.admitted(relaywire.Refuse(relaywire.CauseDenied, "the relay's admission check did not answer"))
		case l.member == nil:
		case h.fleet != nil:
			l.nudge()
			l.sweepFleet(&introductions)
		default:
			l.nudge()
		}
	}
	h.table.Sweep(h.now)
	h.merge()
	for key, o := range h.sources {
		if o.idle(h.now) {
			delete(h.sources, key)
		}
	}
}

// settle serves the touched links. Serving one can touch others, but only by
// way of a request, and those are limited.
func (h *Hub) settle() {
	for i := 0; i < len(h.touched); i++ {
		l := h.touched[i]
		h.touched[i] = nil
		l.serve()
	}
	h.touched = h.touched[:0]
	if f := h.fleet; f != nil && (len(f.asking) > 0 || h.table.Backlog() > 0 && h.leased()) {
		f.Wake()
	}
}

// Shutdown tells every client that its room is lost, or in a fleet to look for it
// elsewhere. The Hub is then of no use.
func (h *Hub) Shutdown() {
	h.table.Shutdown()
	cause := relaywire.CauseRoomLost
	if h.fleet != nil {
		cause = relaywire.CauseUnavailable
	}
	for range 2 { // nothing will be resent
		for _, l := range h.all {
			if l.reply == nil {
				h.cfg.Send(l.SealNumber(&h.buf, relaywire.FrameClose, uint64(cause)), l.at)
			}
		}
	}
}
