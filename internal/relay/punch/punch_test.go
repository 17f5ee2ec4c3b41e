package punch

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// end is a machine whose datagrams all get lost.
type end struct {
	*Machine
	seen    netip.AddrPort
	signals []relaywire.Punch
	sent    map[socket.Addr]int
	open    map[Port]bool
	opened  int
}

func (e *end) Send(_ []byte, way Way) { e.sent[way.Addr]++ }
func (e *end) Close(port Port)        { delete(e.open, port) }

func (e *end) Open() (Port, bool) {
	e.opened++
	e.open[Port(e.opened)] = true
	return Port(e.opened), true
}

// pair is two of them, and a relay that takes no time.
type pair struct {
	ends    [2]*end
	players uint16
	now     time.Duration
	// tamper may change each message on its way.
	tamper func(*relaywire.Punch)
}

func newPair(seen [2]string, own ...string) *pair {
	p, dice := &pair{players: 2, tamper: func(*relaywire.Punch) {}}, rand.NewChaCha8([32]byte{})
	for i := range p.ends {
		e := &end{seen: netip.MustParseAddrPort(seen[i]), sent: map[socket.Addr]int{}, open: map[Port]bool{}}
		cfg := Config{Random: func(b []byte) { _, _ = dice.Read(b) }, Sockets: e, Port: 5000}
		cfg.Signal = func(m relaywire.Punch) {
			m.Body = slices.Clone(m.Body)
			e.signals = append(e.signals, m)
		}
		for _, ip := range own {
			cfg.Own = append(cfg.Own, netip.MustParseAddr(ip))
		}
		e.Machine = New(cfg)
		p.ends[i] = e
	}
	return p
}

func (p *pair) run(d time.Duration) {
	for until := p.now + d; p.now < until; p.now += 16 * time.Millisecond {
		for i, e := range p.ends {
			other := p.ends[1-i]
			e.Tick(p.now, &relaywire.RoomState{
				Settings: relaywire.Settings{Players: p.players, Direct: true}, Started: true, Self: relaywire.Seat(i),
				Members: []relaywire.Member{{Seat: 0, Serial: 1}, {Seat: 1, Serial: 2}},
			}, 0)
			for _, m := range e.signals {
				m.Seat = relaywire.Seat(i)
				if m.Reveal {
					m.Sender, m.Receiver = e.seen, other.seen
				}
				p.tamper(&m)
				other.Hear(p.now, m)
			}
			e.signals = nil
		}
	}
}

func TestOnlyAddressesThatCanBeThePeersAreShownOrProbed(t *testing.T) {
	own := []string{"127.0.0.1", "10.0.0.2", "203.0.113.7", "fe80::1", "fd00::1", "2001:db8::1", "224.0.0.1"}
	for theirs, want := range map[string][]socket.Addr{
		"198.51.100.2:5000": {"198.51.100.2:5000", "[2001:db8::1]:5000"},
		"198.51.100.1:6000": {"198.51.100.1:6000", "10.0.0.2:5000", "[fd00::1]:5000", "[2001:db8::1]:5000"},
		"127.0.0.1:5000":    {"[2001:db8::1]:5000"},
	} {
		for _, lies := range []bool{false, true} {
			p := newPair([2]string{"198.51.100.1:5000", theirs}, own...)
			shown := 0
			p.tamper = func(m *relaywire.Punch) {
				if m.Body[0] != kindAddresses || m.Seat != 1 {
					return
				}
				shown = max(shown, (len(m.Body)-addressesHeader)/16)
				if lies {
					m.Body = m.Body[:addressesHeader]
					for _, ip := range own {
						m.Body = append(m.Body, netip.AddrFrom16(netip.MustParseAddr(ip).As16()).AsSlice()...)
					}
				}
			}
			p.run(2 * time.Second)
			var probed []socket.Addr
			for addr := range p.ends[0].sent {
				probed = append(probed, addr)
			}
			assert.ElementsMatch(t, want, probed, theirs)
			assert.Equal(t, max(len(want)-1, 1), shown, theirs)
		}
	}
}

func TestGuessesAreBoundedAndTheirSocketsClosed(t *testing.T) {
	for players, attempts := range map[uint16]int{2: maxMisses, largestRoom + 1: 0} {
		p := newPair([2]string{"198.51.100.1:5000", "198.51.100.2:40000"})
		p.players = players
		p.run(10 * time.Minute)
		kept, changed := p.ends[0], p.ends[1]
		assert.Zero(t, kept.opened)
		assert.InDelta(t, attempts*guesses, len(kept.sent), guesses/10)
		assert.Equal(t, attempts*spareSockets, changed.opened)
		assert.Len(t, changed.sent, 1)
		assert.Empty(t, changed.open)
		require.ErrorIs(t, kept.Why(1), errNoWay)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add([]byte{kindAsk, 0, 0, 0, 1, 2}, uint8(0))
	f.Add([]byte{kindAddresses, 0, 0, 0, 1, 2, 3}, uint8(3))
	f.Add([]byte{byte(reply), 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, at uint8) {
		p := newPair([2]string{"198.51.100.1:5000", "198.51.100.2:5000"})
		p.tamper = func(m *relaywire.Punch) {
			if at--; at == 0 {
				m.Body = data
			}
		}
		p.run(time.Second / 2)
		if l := p.ends[1].peers[0].link; l != nil && len(data) <= relaywire.MaxPacket {
			p.ends[0].Handle(p.now, l.session.Seal(append(l.begin(0)[:len(l.begin(0))-1], data...)), Way{Addr: "198.51.100.2:5000"})
		}
		p.run(4 * time.Second)
		assert.Error(t, p.ends[0].Why(1), "no datagram has come back")
	})
}
