package relayhub

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/rollback/rollback/internal/relay/relayclient"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

var (
	seeds     = flag.Uint64("seeds", 40, "how many schedules the simulator runs")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first")
)

const (
	step         = 25 * time.Millisecond
	chaosTime    = 40 * time.Second
	settleTime   = 75 * time.Second // the longest that a seat is held
	relayAddr    = "192.0.2.1:7777"
	strangerAddr = "203.0.113.66:66"
)

var testLimits = Limits{
	Rooms: 100, Links: 1000, LinksPerAddress: 100, JoinAttemptsPerMinute: 60, SeatBytesPerSecond: 1 << 20,
	LobbyTimeout: time.Hour, MatchTimeout: time.Hour, ArbitratedRooms: 100, ArbiterBytes: 1 << 20,
}

func seeded(seed uint64) secure.Random {
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], seed)
	source := rand.NewChaCha8(key)
	return func(b []byte) { _, _ = source.Read(b) }
}

// sim runs the real hub and the real clients over a bad network, from a seed.
type sim struct {
	now      time.Duration
	dice     *rand.Rand
	random   secure.Random
	network  *socket.Network
	sock     *socket.MemorySocket
	stranger *socket.MemorySocket // sends copies of what the clients send
	hub      *Hub                 // nil while the relay is down
	upAt     time.Duration
	actors   []*actor
	hosts    int
	oracle   oracle
	plant    func(*sim) // a fault, called in every step
	// endings is for chat and ballots, which leave the rest of a seed's schedule as it is.
	endings   *rand.Rand
	summarize func(room.Summary)
	buf       [secure.MaxDatagram]byte
}

// actor is one process of one player.
type actor struct {
	*relayclient.Machine
	id        int
	enter     relaywire.Enter
	sock      *socket.MemorySocket
	host      int
	sent      uint32
	dead      bool
	offTil    time.Duration // until then it neither hears nor is heard
	asleep    bool          // and does not even run
	successor time.Duration // when a dead one's ticket is used, if ever
	facts                   // for the oracle
}

func newSim(seed uint64) *sim {
	s := &sim{dice: rand.New(rand.NewPCG(seed, 1)), random: seeded(seed), oracle: newOracle()}
	s.endings = rand.New(rand.NewPCG(seed, 2))
	s.summarize = s.oracle.summarized
	s.network = socket.NewNetwork(seed, func() time.Time { return time.Time{}.Add(s.now) })
	s.sock, s.stranger = must(s.network.Listen(relayAddr)), must(s.network.Listen(strangerAddr))
	s.setConditions(socket.Conditions{
		Delay: s.upTo(100 * time.Millisecond), Jitter: s.upTo(100 * time.Millisecond),
		Loss: 0.2 * s.dice.Float64(), BurstLoss: 0.005, Duplicate: 0.05, Reorder: 0.05, ReorderDelay: 300 * time.Millisecond, Corrupt: 0.02,
	})
	s.boot()
	return s
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *sim) setConditions(c socket.Conditions)  { must(0, s.network.SetConditions(c)) }
func (s *sim) upTo(d time.Duration) time.Duration { return time.Duration(s.dice.Int64N(int64(d))) }

func (s *sim) boot() {
	s.oracle.boots++
	s.hub = New(Config{
		Key: [32]byte{1}, Limits: testLimits, Random: s.random, Logger: slog.New(slog.DiscardHandler), Send: s.fromRelay,
		Clock: func() time.Time { return time.Time{}.Add(s.now) }, Summarize: func(m room.Summary) { s.summarize(m) },
	})
}

func (s *sim) fromRelay(datagram []byte, to Endpoint) {
	if to.Name == strangerAddr {
		s.oracle.toStranger(len(datagram))
	}
	_ = s.sock.SendTo(datagram, socket.Addr(to.Name))
}

// run returns the oracle's first complaint.
func (s *sim) run() error {
	for s.now < chaosTime {
		if s.dice.IntN(8) == 0 {
			s.act()
		}
		s.step(step)
	}
	s.setConditions(socket.Conditions{Delay: step})
	for s.now < chaosTime+settleTime {
		s.step(4 * step)
	}
	s.outwaitHosts()
	s.oracle.settled(s.actors, s.hub.Stats())
	s.oracle.settledTexts(s.actors)
	s.oracle.settledResults(s.actors)
	s.probe()
	for _, a := range s.actors {
		a.dead = true
	}
	for range 100 + relaywire.HostHold/time.Second {
		s.step(time.Second)
	}
	s.oracle.empty(s.hub)
	s.oracle.allSummarized()
	return s.oracle.err
}

// outwaitHosts goes on while a lobby's host has its seat held, and until the others have heard of its end.
func (s *sim) outwaitHosts() {
	for calmAt := s.now + time.Second; s.now < min(calmAt, chaosTime+settleTime+relaywire.HostHold); s.step(20 * step) {
		if s.holdsSeats() {
			calmAt = s.now + 2*time.Second
		}
	}
}

func (s *sim) holdsSeats() bool {
	held := s.hub.Stats().Seats
	for _, a := range s.actors {
		if a.seated() {
			held--
		}
	}
	return held > 0
}

func (s *sim) probe() {
	for _, from := range s.actors {
		for _, to := range s.actors {
			if from.seated() && to.seated() && from != to && from.room == to.room && !from.Room().Self.IsSpectator() {
				s.oracle.expect(s.sendGame(from, to.Room().Self))
			}
		}
	}
	for range 4 {
		s.step(step)
	}
	s.oracle.arrived()
}

func (s *sim) step(d time.Duration) {
	s.now += d
	if s.hub == nil && s.now >= s.upAt {
		s.boot()
	}
	for n, from, err := s.sock.ReceiveFrom(s.buf[:]); err == nil; n, from, err = s.sock.ReceiveFrom(s.buf[:]) {
		if from == strangerAddr {
			s.oracle.strangerSent += n
		}
		if s.hub != nil {
			s.hub.Handle(s.now, Endpoint{IP: netip.MustParseAddrPort(string(from)), Name: string(from)}, s.buf[:n])
		}
	}
	if s.hub != nil {
		if s.hub.Tick(s.now); s.plant != nil {
			s.plant(s)
		}
	}
	for _, a := range s.actors {
		s.runActor(a)
	}
}

func (s *sim) runActor(a *actor) {
	if a.successor != 0 && s.now >= a.successor {
		a.successor = 0
		s.inherit(a)
	}
	if a.dead || a.End() != nil || a.asleep && s.now < a.offTil {
		return
	}
	for n, _, err := a.sock.ReceiveFrom(s.buf[:]); err == nil; n, _, err = a.sock.ReceiveFrom(s.buf[:]) {
		if s.now < a.offTil {
			continue
		}
		packet, from, ok := a.Handle(s.now, s.buf[:n])
		if s.oracle.observe(a); ok {
			s.oracle.received(a, s.actors, from, packet)
		}
	}
	a.Tick(s.now)
	s.oracle.observe(a)
	if a.seated() && s.now < chaosTime && !a.quit {
		s.talk(a)
		s.vote(a)
	}
	if a.seated() && s.now < chaosTime && s.dice.IntN(4) == 0 {
		s.sendGame(a, []relaywire.Seat{0, 1, 2, 256, 257}[s.dice.IntN(5)])
	}
}

func (a *actor) seated() bool { return !a.dead && a.End() == nil && a.Room() != nil }

func (s *sim) sendGame(a *actor, to relaywire.Seat) string {
	a.sent++
	packet := binary.BigEndian.AppendUint32([]byte{byte(a.id), byte(relaywire.GameFrame(to))}, a.sent)
	a.SendGame(to, packet)
	return string(packet)
}

func (s *sim) spawn(e relaywire.Enter) *actor {
	a := &actor{id: len(s.actors), enter: e}
	s.move(a, true)
	a.Machine = relayclient.New(relayclient.Config{Enter: e, Random: s.random, Addresses: []string{"relay"}, Send: func(datagram []byte, _ string) {
		if s.now < a.offTil {
			return
		}
		if bytes.Contains(datagram, e.Token[:]) {
			s.oracle.fail("a token is on the wire")
		}
		if _ = a.sock.SendTo(datagram, relayAddr); s.now < chaosTime && s.dice.IntN(10) == 0 {
			_ = s.stranger.SendTo(datagram, relayAddr) // which may well arrive first
		}
	}})
	s.actors = append(s.actors, a)
	return a
}

func (s *sim) move(a *actor, newHost bool) {
	if s.hosts++; newHost {
		a.host = s.hosts
	}
	a.sock = must(s.network.Listen(socket.Addr(fmt.Sprintf("10.0.%d.%d:%d", a.host/256, a.host%256, s.hosts))))
}

// inherit starts a process with another's ticket.
func (s *sim) inherit(a *actor) {
	e := a.enter
	e.Intent, e.Code = relaywire.IntentRejoin, a.Room().Code
	successor := s.spawn(e)
	successor.facts = facts{seat: a.seat, mayExpire: a.mayExpire || a.quit, mayLoseRelay: a.mayLoseRelay || s.hub == nil}
	a.superseded = true
	a.seat.troubled = true
}

func (s *sim) newcomer() {
	e := relaywire.Enter{
		Intent: []relaywire.Intent{1, 2, 2, 2, 3}[s.dice.IntN(5)], Token: s.random.Key(),
		Code: []string{"ONE", "0ne", "TWO"}[s.dice.IntN(3)], Name: fmt.Sprint(len(s.actors)),
		// The data tells rooms of the same code apart.
		Settings: relaywire.Settings{Players: uint16(2 + s.dice.IntN(2)), Spectators: 2, Data: []byte{byte(len(s.actors))}},
	}
	a := s.spawn(e)
	a.seat, a.mayLoseRelay = &seatFacts{}, s.hub == nil
	s.oracle.byName[e.Name] = a.seat
}

// act does one thing that a player, a network or a machine can do.
func (s *sim) act() {
	var live []*actor
	for _, a := range s.actors {
		if !a.dead && a.End() == nil && !a.superseded {
			live = append(live, a)
		}
	}
	roll := s.dice.IntN(100)
	if len(live) == 0 || roll < 25 {
		s.newcomer()
		return
	}
	switch a := live[s.dice.IntN(len(live))]; {
	case roll < 62:
		ready := roll < 56
		a.seat.everReady, a.wantsReady = a.seat.everReady || ready, &ready
		a.SetReady(ready)
	case roll < 65:
		a.quit = true
		a.seat.troubled = true
		a.Leave()
	case roll < 67:
		a.quit = true
		a.seat.troubled = true
		a.Close()
	case roll < 73:
		s.kick(a)
	case s.now < a.offTil+3*time.Second || !a.seated() || a.Interrupted():
		// One trouble at a time, so that the oracle knows which are survivable.
	default:
		s.trouble(a, roll)
	}
}

func (s *sim) kick(a *actor) {
	if room := a.Room(); a.seated() && room.Self == room.Host {
		victim := room.Members[s.dice.IntN(len(room.Members))]
		a.Kick(victim.Seat, false)
		s.oracle.byName[victim.Name].kicked = victim.Seat != room.Self || s.oracle.byName[victim.Name].kicked
	}
}

func (s *sim) trouble(a *actor, roll int) {
	a.seat.troubled = true
	switch {
	case roll < 80:
		s.move(a, roll < 76)
	case roll < 90:
		a.offTil, a.asleep = s.now+s.upTo(11*time.Second), roll < 83
	case roll < 92:
		a.offTil, a.asleep, a.mayExpire = s.now+15*time.Second+s.upTo(10*time.Second), roll == 90, true
	case roll < 94:
		a.dead = true
	case roll < 98:
		a.dead, a.successor = true, s.now+time.Second+s.upTo(10*time.Second)
	case roll < 99:
		s.inherit(a) // while it still runs
	case s.dice.IntN(3) == 0:
		s.hub, s.upAt = nil, s.now+time.Second // longer than any datagram travels
		for _, a := range s.actors {
			a.mayLoseRelay = true
		}
	}
}
