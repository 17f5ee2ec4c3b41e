package release_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

var create = flag.Bool("create", false, "write the golden snapshots of a protocol version that has none")

// tally is too small to be compressed, so its bytes do not depend on zstd's release.
type tally struct {
	Frames int32
	Sums   []uint16
	Name   string
}

func (s *tally) step(r rollback.Request[uint8, tally]) {
	s.Frames++
	for player, in := range r.Inputs {
		s.Sums[player] += uint16(in.Input)
	}
}

// peer is a session, and the socket that overhears what it sends.
type peer struct {
	*socket.MemorySocket
	session *rollback.P2PSession[uint8, tally]
	state   tally
	events  []rollback.Event
	packets [][]byte
}

func (p *peer) SendTo(packet []byte, to socket.Addr) error {
	p.packets = append(p.packets, bytes.Clone(packet))
	return p.MemorySocket.SendTo(packet, to)
}

// said returns the messages that p has sent on its one reliable channel.
func (p *peer) said(t *testing.T) (messages [][]byte) {
	channel := reliable.New(reliable.Config{})
	for _, b := range p.packets {
		var packet wire.Packet
		if wire.IsHello(b) {
			continue
		}
		require.NoError(t, packet.Parse(b))
		const data = 1 // the other kinds of datagram acknowledge
		if packet.Has&wire.HasReliable != 0 && packet.Reliable[0] == data {
			require.NoError(t, channel.Handle(0, packet.Reliable))
		}
		for m, ok := channel.Receive(); ok; m, ok = channel.Receive() {
			messages = append(messages, bytes.Clone(m))
		}
	}
	return messages
}

// duel is a lockstep match of two on a perfect network. Nothing in it is left to
// timing, so that tuning a session does not change which frames are sent.
type duel struct {
	t       *testing.T
	now     time.Time
	network *socket.Network
	peers   [2]*peer
}

func newDuel(t *testing.T) *duel {
	d := &duel{t: t}
	d.network = socket.NewNetwork(1, func() time.Time { return d.now })
	d.start(0, "peer0")
	d.start(1, "peer1")
	return d
}

func (d *duel) start(me rollback.PlayerHandle, addr socket.Addr) {
	sock, err := d.network.Listen(addr)
	require.NoError(d.t, err)
	p := &peer{MemorySocket: sock, state: tally{Sums: make([]uint16, 2), Name: "duel"}}
	p.session, err = rollback.NewSessionBuilder[uint8, tally]().
		WithClock(func() time.Time { return d.now }).
		WithMaxPredictionWindow(0).WithPacing(rollback.PaceManually).
		WithDesyncDetection(20).WithDesyncDiagnosis(true).WithDesyncRepair(false).
		WithReconnectWindow(time.Minute).WithSeatToken(rollback.SeatToken{byte(me) + 1}).
		AddPlayer(rollback.Local(), me).
		AddPlayer(rollback.Remote(socket.Addr(fmt.Sprint("peer", 1-me))), 1-me).
		StartP2PSession(p)
	require.NoError(d.t, err)
	d.peers[me] = p
}

// play runs for ten seconds, in which no input is given for frame end or later.
func (d *duel) play(end rollback.Frame) {
	for range 600 {
		d.now = d.now.Add(time.Second / 60)
		for me, p := range d.peers {
			if f := p.session.CurrentFrame(); f < end {
				d.check(p.session.AddLocalInput(rollback.PlayerHandle(me), uint8(f)+uint8(100*me)))
			}
			requests, err := p.session.AdvanceFrame()
			d.check(err)
			rollback.Fulfill(requests, &p.state, (*tally).step)
			p.events = append(p.events, p.session.Events()...)
		}
	}
}

func (d *duel) check(err error) {
	if !rollback.IsWaiting(err) && !errors.Is(err, rollback.ErrMissingInput) {
		require.NoError(d.t, err)
	}
}

// transcript is all messages of both peers, one a line. Peer 1's nonces, which
// are random, are replaced by bytes of 0xAA.
func (d *duel) transcript(name string) string {
	var text strings.Builder
	for me, p := range d.peers {
		for _, m := range p.said(d.t) {
			for _, b := range d.peers[1].packets {
				if hello, ok := wire.ParseHello(b, 0); ok && hello.Nonce != 0 {
					m = bytes.ReplaceAll(m, binary.LittleEndian.AppendUint64(nil, uint64(hello.Nonce)), bytes.Repeat([]byte{0xAA}, 8))
				}
			}
			fmt.Fprintf(&text, "%s peer%d %x\n", name, me, m)
		}
	}
	return text.String()
}

func had[E rollback.Event](p *peer) bool {
	for _, e := range p.events {
		if _, ok := e.(E); ok {
			return true
		}
	}
	return false
}

// TestGoldenSnapshots pins what real sessions send for a rejoin, a diagnosis and
// a repair: whole snapshots, and every message round them. Peers of one version must
// agree, so a new format needs a new wire.Version, whose file replaces this one.
func TestGoldenSnapshots(t *testing.T) {
	d := newDuel(t)
	d.play(21)
	d.start(1, "moved") // the old process is never heard again
	d.play(30)
	require.True(t, had[rollback.JoinedEvent](d.peers[1]), "%v", d.peers[1].events)
	require.Equal(t, d.peers[0].state, d.peers[1].state)
	text := d.transcript("rejoin")

	d = newDuel(t)
	d.peers[1].state.Name = "dual"
	d.play(21)
	require.True(t, had[rollback.DesyncDiagnosedEvent](d.peers[1]), "%v", d.peers[1].events)
	require.NoError(t, d.peers[1].session.RequestResync())
	d.play(30)
	require.Equal(t, d.peers[0].state, d.peers[1].state)
	text += d.transcript("desync")

	path := fmt.Sprintf("testdata/snapshots-v%d.hex", wire.Version)
	if _, err := os.Stat(path); *create && errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	golden, err := os.ReadFile(path)
	require.NoError(t, err, "for a new version, run this test with -create")
	require.Equal(t, strings.ReplaceAll(string(golden), "\r\n", "\n"), text, "the format has changed, so raise wire.Version")
}
