package workload

import (
	"errors"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Rejoin is a match of three over a 100 ms round trip, in which the last player
// crashes, is dropped, and starts again. The other two play throughout.
type Rejoin struct {
	// StateBytes of the state cannot be compressed.
	StateBytes int
	Loss       float64
	// Uplink, if set, limits the sponsor's bytes a second.
	Uplink int
	Seed   uint64
}

// RejoinResult is what came of a Rejoin.
type RejoinResult struct {
	// Took is the time from the restart until the player's input is taken.
	Took time.Duration
	// DepthBefore and DepthDuring are the bystander's mean distance from its
	// confirmed frame, before the crash and during the transfer.
	DepthBefore, DepthDuring float64
	// Stalls counts the bystander's during the transfer.
	Stalls uint64
}

type bulkyState struct {
	State
	Ballast string
}

type rejoiner struct {
	session *rollback.P2PSession[Input, bulkyState]
	state   bulkyState
	pad     Pad
	// loaded is set once it has had a snapshot, and playing once its input is taken.
	loaded, playing bool
}

func (p *rejoiner) tick() error {
	err := rollback.Tick(p.session, &p.state, func(rollback.PlayerHandle) Input {
		p.playing = true
		return p.pad.At(p.session.CurrentFrame())
	}, func(s *bulkyState, r rollback.Request[Input, bulkyState]) {
		s.Step(rollback.Request[Input, State]{Inputs: r.Inputs})
	})
	for _, event := range p.session.Events() {
		switch event.(type) {
		case rollback.SnapshotLoadedEvent:
			p.loaded = true
		case rollback.DesyncDetectedEvent:
			return errors.New(event.String())
		}
	}
	return err
}

type rejoinMatch struct {
	now   time.Duration
	peers [3]*rejoiner
	socks [3]*socket.MemorySocket
}

func (m *rejoinMatch) clock() time.Time { return time.Unix(0, int64(m.now)) }

func (m *rejoinMatch) start(i int, ballast string) (err error) {
	p := &rejoiner{state: bulkyState{Ballast: ballast}, pad: NewPad(i)}
	m.peers[i] = p
	p.session, err = seated[bulkyState](len(m.peers), i).WithClock(m.clock).
		WithSeatToken(rollback.SeatToken{byte(i + 1)}).StartP2PSession(m.socks[i])
	return err
}

// play ticks the first so many peers until done, and returns the second one's mean depth.
func (m *rejoinMatch) play(peers int, done func() bool) (depth float64, err error) {
	ticks := 0
	for ; !done() && err == nil; ticks++ {
		m.now += Tick
		if m.now > time.Minute {
			return 0, errors.New("the player did not get back in")
		}
		for _, p := range m.peers[:peers] {
			err = errors.Join(err, p.tick())
		}
		depth += float64(m.peers[1].session.CurrentFrame() - 1 - m.peers[1].session.ConfirmedFrame())
	}
	return depth / float64(max(ticks, 1)), err
}

// Run plays the match until the returned player's state has been verified.
func (r Rejoin) Run() (result RejoinResult, err error) {
	m := &rejoinMatch{}
	network, link := socket.NewNetwork(r.Seed, m.clock), socket.Conditions{Delay: 3 * Tick, Loss: r.Loss}
	err = network.SetConditions(link)
	link.Bandwidth = r.Uplink
	ballast, random := make([]byte, r.StateBytes), splitmix(r.Seed)
	for i := range ballast {
		ballast[i] = byte(random.next())
	}
	for i := 0; i < len(m.peers) && err == nil; i++ {
		if m.socks[i], err = network.Listen(addrOf(i)); err == nil {
			err = errors.Join(network.SetLink(addrOf(0), addrOf(i), link), m.start(i, string(ballast)))
		}
	}
	play := func(peers int, done func() bool) (depth float64) {
		if err == nil {
			depth, err = m.play(peers, done)
		}
		return depth
	}
	play(3, func() bool { return m.now >= time.Second })
	result.DepthBefore = play(3, func() bool { return m.now >= 3*time.Second })
	play(2, func() bool { return m.now >= 7*time.Second })
	if err != nil {
		return result, err
	}
	restarted, stalls := m.now, m.peers[1].session.Stats().Stalls
	err = m.start(2, "")
	result.DepthDuring = play(3, func() bool { return m.peers[2].loaded })
	result.Stalls = m.peers[1].session.Stats().Stalls - stalls
	play(3, func() bool { return m.peers[2].playing })
	result.Took = m.now - restarted
	play(3, func() bool { return m.peers[2].session.LastVerifiedFrame() > 0 })
	return result, err
}
