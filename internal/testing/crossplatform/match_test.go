package crossplatform

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"hash"
	"os"
	"testing"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

var (
	recordTo = flag.String("record", "", "write the match's replay to this `file`")
	playFrom = flag.String("play", "", "play this `file`, from another platform, as well as the match's own replay")
)

// tap hashes what a session sends, apart from what its random nonce decides.
type tap struct {
	socket.NonBlockingSocket
	sum     hash.Hash
	packets *int
}

func (s tap) SendTo(packet []byte, to socket.Addr) error {
	const checkSize = 4
	if !wire.IsHello(packet) {
		*s.packets++
		fmt.Fprintf(s.sum, "%s %x\n", to, packet[checkSize:])
	}
	return s.NonBlockingSocket.SendTo(packet, to)
}

type peer struct {
	rollback.Session[pad, world]
	state *world
}

// table is a match on a bad network, in virtual time.
type table struct {
	t       *testing.T
	now     time.Time
	network *socket.Network
	tap     tap
	peers   []peer
}

func address(seat int) socket.Addr { return socket.Addr(fmt.Sprint("seat ", seat)) }

// join starts a player or, beyond their number, a spectator.
func (m *table) join(recorder *rollback.Recorder) {
	seat, sock := len(m.peers), m.tap
	var err error
	sock.NonBlockingSocket, err = m.network.Listen(address(seat))
	check(m.t, err)
	b := rollback.NewSessionBuilder[pad, world]().WithNumPlayers(players).WithMatchID(matchID).WithDesyncDetection(10).
		WithLateSpectators(1).WithRecorder(recorder).WithClock(func() time.Time { return m.now })
	for other := range players {
		kind := rollback.Remote(address(other))
		if other == seat {
			kind = rollback.Local()
		}
		b.AddPlayer(kind, rollback.PlayerHandle(other))
	}
	p := peer{state: newWorld()}
	if seat < players {
		p.Session, err = b.StartP2PSession(sock)
	} else {
		p.Session, err = b.StartSpectatorSession(address(0), sock)
	}
	check(m.t, err)
	m.peers = append(m.peers, p)
}

func (m *table) play(ticks int, dice *det.Rand) {
	input := func(rollback.PlayerHandle) pad {
		if dice.IntN(3) > 0 {
			return pad{Tilt: 0.5}
		}
		return pad{Fire: dice.IntN(2) == 0, Turn: dice.IntBetween(-1e9, 1e9), Chat: "gg"[:dice.IntN(3)], Marks: []uint16{uint16(dice.IntN(999))}}
	}
	for range ticks {
		m.now = m.now.Add(time.Second / 60)
		for _, p := range m.peers {
			check(m.t, rollback.Tick(p.Session, p.state, input, (*world).step))
			for _, event := range p.Events() {
				switch event.(type) {
				case rollback.DesyncDetectedEvent, rollback.DisconnectedEvent:
					m.t.Fatal(event)
				}
			}
		}
	}
}

func TestMatchAndReplay(t *testing.T) {
	m := &table{t: t, now: time.Unix(0, 0), tap: tap{sum: sha256.New(), packets: new(int)}}
	m.network = socket.NewNetwork(3, func() time.Time { return m.now })
	check(t, m.network.SetConditions(socket.Conditions{Delay: 40 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.1, Duplicate: 0.05}))
	var replay bytes.Buffer
	recorder, dice := rollback.NewRecorder(&replay, rollback.RecorderOptions{KeyframeInterval: 100}), det.NewRand(11)
	m.join(recorder)
	for range players - 1 {
		m.join(nil)
	}
	m.play(200, &dice)
	m.join(nil) // late, so that a snapshot is on the wire too
	m.play(200, &dice)
	for seat, p := range m.peers {
		if p.ConfirmedFrame() < 250 {
			t.Fatalf("seat %d reached only frame %d", seat, p.ConfirmedFrame())
		}
		check(t, p.Close())
	}
	check(t, recorder.Close())
	t.Logf("same traffic %d packets %x", *m.tap.packets, m.tap.sum.Sum(nil))

	data := replay.Bytes()
	if *recordTo != "" {
		check(t, os.WriteFile(*recordTo, data, 0o600))
	}
	own := playReplay(t, data)
	if *playFrom != "" {
		foreign, err := os.ReadFile(*playFrom)
		check(t, err)
		if result := playReplay(t, foreign); result != own {
			t.Fatalf("%s ends at %s, and the match here at %s", *playFrom, result, own)
		}
	}
	t.Logf("same replay %s", own)
}

// playReplay returns how a replay ends. The session checks each recorded checksum
// and keyframe on the way.
func playReplay(t *testing.T, data []byte) string {
	session, err := rollback.NewSessionBuilder[pad, world]().StartReplaySession(bytes.NewReader(data))
	check(t, err)
	var state world
	for session.CurrentState() != rollback.StateEnded {
		check(t, rollback.Tick(session, &state, nil, (*world).step))
	}
	if session.CurrentFrame() < 250 {
		t.Fatalf("the replay ends at frame %d", session.CurrentFrame())
	}
	sum, err := rollback.Checksum(&state)
	check(t, err)
	return fmt.Sprintf("frame %d checksum %016x", session.CurrentFrame(), sum)
}
