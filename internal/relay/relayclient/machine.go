// Package relayclient is the relay's client without its socket: it dials, takes
// a seat, mirrors the room, and gets the seat back when the link fails.
//
// A Machine is a state machine for one goroutine at a time. Datagrams and the
// time go in, and datagrams come out through Config.Send. Times are durations
// since any epoch.
package relayclient

import (
	"errors"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// redialAfter is the silence after which a second link is tried. The first
	// is kept meanwhile, so a guess that it is dead costs nothing.
	redialAfter = time.Second
	// probeInterval is the time between pings while a pong is overdue, so that
	// plain loss is seldom taken for a dead link.
	probeInterval = 50 * time.Millisecond
	// maxStep is the most that one gap between calls counts for. A process that
	// slept has not tried in that time, and must not give up because of it.
	maxStep = time.Second
)

// Config sets up a Machine.
type Config struct {
	// Enter is the request. The Machine fills in Process and Attempt.
	Enter relaywire.Enter
	// Key is the relay's public key. Zero trusts the first one seen.
	Key    [secure.KeySize]byte
	Random secure.Random
	// Addresses are those of the relay or its fleet, best first. There must be one.
	Addresses []string
	// Send sends a datagram to one of them, or to one that the relay has named,
	// and does not keep it.
	Send func(datagram []byte, to string)
	// Signal, if set, takes a signal from another player, and does not keep it.
	Signal func(packet []byte, from relaywire.Seat)
	// Punch, if set, does so for a message about a UDP path.
	Punch func(relaywire.Punch)
}

// Machine is one seat's client.
type Machine struct {
	route
	cfg  Config
	link *relaywire.Link
	buf  relaywire.Buffer

	outer, now time.Duration // the owner's clock, and ours, which skips sleep
	ticking    bool
	heardAt    time.Duration // on any link
	seatedAt   time.Duration // when the relay was last heard on a link with the seat
	pingAt     time.Duration
	ping       time.Duration

	boot, firstBoot uint64
	seated          bool // on this link
	interrupted     bool
	cameLate        bool
	quick           *relaywire.Settings // if it asked for a quick match
	departures      [relaywire.MaxPlayers]relaywire.Cause
	room            *relaywire.RoomState // nil before the first seat
	events          []Event
	texts           int                // how many of those are of kind Message
	speakers        map[uint32]speaker // by serial
	end             *relaywire.Error

	unnamed int              // spectators that the room's Members lack
	lineup  relaywire.Lineup // of the room's match
	ahead   ahead
	page    Page
	survey  survey

	requests
}

// New returns a machine that dials at its first Tick.
func New(cfg Config) *Machine {
	cfg.Enter.Process = cfg.Random.Uint64()
	m := &Machine{cfg: cfg, speakers: map[uint32]speaker{}}
	if cfg.Enter.Intent == relaywire.IntentQuick {
		m.quick = &cfg.Enter.Settings
	}
	return m
}

// Room returns the last known room, or nil. The caller must not change it.
func (m *Machine) Room() *relaywire.RoomState { return m.room }

// Key returns the relay's public key, once it is known.
func (m *Machine) Key() [secure.KeySize]byte { return m.cfg.Key }

// Ping returns the smoothed round trip to the relay, or zero before the first.
func (m *Machine) Ping() time.Duration { return m.ping }

// Interrupted reports whether the machine has had a seat, and is out of touch.
func (m *Machine) Interrupted() bool { return m.interrupted }

// CameLate reports whether the match had started when the machine got its seat.
func (m *Machine) CameLate() bool { return m.cameLate }

// Lineup returns who started the room's match. The caller must not change it.
func (m *Machine) Lineup() relaywire.Lineup { return m.lineup }

// Unnamed returns how many spectators the room has besides its Members.
func (m *Machine) Unnamed() int { return m.unnamed }

// Page is the answer to IntentList.
type Page struct {
	Rooms          []relaywire.Listed
	Complete, More bool
}

// Page returns the rooms. The machine ends when it is complete.
func (m *Machine) Page() Page { return m.page }

// Departure is why a player's seat was last given up, or 0 if that is not known.
func (m *Machine) Departure(seat relaywire.Seat) relaywire.Cause { return m.departures[seat] }

// End returns why the machine has stopped, or nil.
func (m *Machine) End() *relaywire.Error { return m.end }

func (m *Machine) advance(outer time.Duration) {
	if m.ticking {
		m.now += min(max(outer-m.outer, 0), maxStep)
	}
	m.outer, m.ticking = outer, true
}

func (m *Machine) send(datagram []byte) { m.cfg.Send(datagram, m.at) }

// SendGame sends a packet of at most relaywire.MaxPacket bytes, or loses it if
// there is no link with a seat. The receiver is InMesh, or ArbiterSeat.
func (m *Machine) SendGame(to relaywire.Seat, packet []byte) {
	if m.seated {
		m.send(m.link.SealGame(&m.buf, to, packet))
	}
}

// SendSignal is SendGame for a signal of at most relaywire.MaxSignal bytes.
func (m *Machine) SendSignal(to relaywire.Seat, packet []byte) {
	if m.seated {
		m.send(m.link.SealSignal(&m.buf, to, packet))
	}
}

// SendPunch is SendGame for such a message.
func (m *Machine) SendPunch(p relaywire.Punch) {
	if m.seated {
		m.send(m.link.SealPunch(&m.buf, p))
	}
}

// Handle takes one datagram, and uses its bytes as scratch. If it is a gameplay
// packet, Handle returns it, within those bytes. Call Tick after a batch.
func (m *Machine) Handle(now time.Duration, datagram []byte) (packet []byte, from relaywire.Seat, ok bool) {
	m.advance(now)
	kind, id := secure.Peek(datagram)
	if kind != secure.KindData {
		m.hearProbe(id)
		if i := slices.IndexFunc(m.dials, func(d dial) bool { return d.ID() == id }); i >= 0 {
			if m.link == nil {
				m.heardAt = m.now // each step of the first handshake gets the full wait
			}
			m.handleAnswer(m.dials[i].to, m.dials[i].Handle(datagram))
		}
		return nil, 0, false
	}
	if m.link == nil || id != m.link.ID() {
		return nil, 0, false
	}
	plain, _, err := m.link.Open(datagram)
	if err != nil || len(plain) == 0 {
		return nil, 0, false
	}
	frame := relaywire.Frame(plain[0])
	if from, ok := frame.GameSeat(); ok {
		return plain[1:], from, true
	}
	m.handleFrame(frame, plain)
	return nil, 0, false
}

func (m *Machine) handleFrame(frame relaywire.Frame, plain []byte) {
	n, hasNumber := relaywire.Number(plain)
	switch {
	case frame == relaywire.FrameControl:
		if err := m.link.Control.Handle(m.now, plain[1:]); errors.Is(err, reliable.ErrBroken) {
			m.stop(relaywire.Refuse(relaywire.CauseProtocolVersion, "%v", err))
		}
		m.readMessages()
	case frame == relaywire.FrameSignal:
		if from, packet, ok := relaywire.Signal(plain); ok && m.cfg.Signal != nil {
			m.cfg.Signal(packet, from)
		}
	case frame == relaywire.FramePunch:
		if p, ok := relaywire.ParsePunch(plain); ok && m.cfg.Punch != nil {
			m.cfg.Punch(p)
		}
	case !hasNumber:
	case frame == relaywire.FramePong:
		m.handlePong(time.Duration(n))
	case frame == relaywire.FrameChallenge:
		m.send(m.link.SealNumber(&m.buf, relaywire.FrameResponse, n))
	case frame == relaywire.FrameClose && relaywire.Cause(n) == relaywire.CauseRoomLost:
		m.stop(relaywire.Refuse(relaywire.CauseRoomLost, "it was shut down"))
	case frame == relaywire.FrameClose:
		m.link = nil
		m.follow(relaywire.Address{})
		m.interrupt()
	}
}

// handlePong is the only proof that a link works both ways.
func (m *Machine) handlePong(sentAt time.Duration) {
	if rtt := m.now - sentAt; sentAt >= 0 && rtt >= 0 {
		if m.ping == 0 {
			m.ping = rtt
		}
		m.ping += (min(rtt, 2*m.ping+relaywire.PingInterval) - m.ping) / 4
	}
	m.noteHeard()
}

func (m *Machine) noteHeard() {
	m.heardAt, m.dials = m.now, nil
	if !m.seated {
		return
	}
	m.seatedAt, m.home = m.now, m.at
	m.next, m.hops, m.declined, m.refusal = nil, 0, nil, nil
	if m.interrupted {
		m.interrupted = false
		m.emit(Event{Kind: Resumed})
	}
}

func (m *Machine) interrupt() {
	if m.room != nil && !m.interrupted {
		m.interrupted = true
		m.emit(Event{Kind: Interrupted})
	}
}

// adopt makes a new link the only one, and asks for the seat on it.
func (m *Machine) adopt(session *secure.Session) {
	link := relaywire.NewLink(session)
	link.Control.SeedRTT(m.ping)
	m.link, m.dials, m.seated = &link, nil, false
	m.heardAt, m.pingAt = m.now, m.now
	m.sent, m.unsent, m.ahead, m.page = sent{}, true, ahead{}, Page{}
	for _, v := range m.votes {
		v.sent = 0
	}
	m.cfg.Enter.Attempt++
	m.queue(&m.cfg.Enter)
}

func (m *Machine) queue(message relaywire.Message) bool {
	return m.link.Control.Send(relaywire.Encode(message)) == nil
}

// Tick runs the timers and sends what is due.
func (m *Machine) Tick(now time.Duration) {
	m.advance(now)
	if m.end != nil {
		return
	}
	if why := m.overdue(); why != nil {
		m.stop(why)
		return
	}
	m.tickSurvey()
	if !m.survey.choosing {
		m.redial()
	}
	m.Flush()
}

// Flush sends what is due, and runs no timer that could end the link.
func (m *Machine) Flush() {
	if m.link == nil {
		return
	}
	if m.unsent && m.seated {
		m.unsent = !m.tell()
	}
	for datagram := m.link.PollControl(m.now, &m.buf); datagram != nil; datagram = m.link.PollControl(m.now, &m.buf) {
		m.send(datagram)
	}
	if m.now >= m.pingAt {
		interval := relaywire.PingInterval
		if silence := m.now - m.heardAt; silence > interval+interval/2+m.ping && silence < relaywire.LinkTimeout {
			interval = probeInterval
		}
		m.pingAt = m.now + interval - min(m.now-m.pingAt, interval/2)
		m.send(m.link.SealNumber(&m.buf, relaywire.FramePing, uint64(m.now)))
	}
}

// Close stops the machine at once, and tells the relay if it can.
func (m *Machine) Close() { m.stop(&relaywire.Error{Cause: relaywire.CauseLeft}) }

func (m *Machine) stop(why *relaywire.Error) {
	if m.end != nil {
		return
	}
	var cause relaywire.Cause
	if m.leaving {
		cause, why = relaywire.CauseLeft, &relaywire.Error{Cause: relaywire.CauseLeft}
	}
	m.hangUp(cause)
	m.end, m.interrupted = why, false
	m.emit(Event{Kind: Closed})
}
