package rollbacktest

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/socket"
)

// patience is the virtual time for which a match may stand still.
const patience = 5 * time.Minute

// Result is the outcome of a [Match].
type Result[S any] struct {
	// State is what every peer had after the last frame, and Checksum its checksum.
	State    *S
	Checksum uint64
	// Finished reports whether the game called Finish, and every peer ended with that result.
	Finished bool
	// Stats is by player.
	Stats []rollback.Stats
}

// Match plays a whole match with one peer for each player, through real sessions
// over a simulated bad network, in virtual time. On every frame, each peer's final
// state must be that of a referee who steps once with the confirmed inputs. It also
// fails if a peer is lost or a session ends without an agreed result, or if the checksum never changes.
// The players pause it now and then, as far as the game's rules allow, and no state may change meanwhile.
// In an open world the last player leaves now and then, and a stranger joins in its place.
// They meet in a mesh, unless they are more than 16 or the option [Arbiter] is given.
func Match[I, S any](t testing.TB, game Game[I, S], options ...Option) Result[S] {
	t.Helper()
	m := &match[I, S]{rig: newFaithfulRig(t, game, options)}
	var err error
	if c := guard(func() { err = m.play() }); c != nil {
		err = fmt.Errorf("the game panicked in a match: %v", c)
	}
	finished := m.finished()
	for _, p := range m.peers {
		_ = p.session.Close() // only a sync test's can fail
	}
	if err != nil {
		t.Fatalf("rollbacktest: %v\n%s", err, m.origin(m.searchSeed))
	}
	result := Result[S]{State: m.referee, Finished: finished}
	result.Checksum, _ = m.observed[0].Checksum() // the referee has just hashed it
	for _, p := range m.peers {
		if player, ok := p.session.(*rollback.P2PSession[I, S]); ok {
			result.Stats = append(result.Stats, player.Stats())
		}
	}
	return result
}

type match[I, S any] struct {
	*rig[I, S]
	now     time.Duration
	peers   []*peer[I, S] // the players, then the spectators
	inputs  *source[I, S]
	arbiter *arbiter.Arbiter // nil in a mesh

	net     *socket.Network
	pauses  pauses
	visits  int // counts the strangers
	referee *S
	checked int // the frames before it were the same everywhere
}

type peer[I, S any] struct {
	name     string
	session  rollback.Session[I, S]
	state    *S
	due      time.Duration
	presence presence
	// outcomes is the newest simulation of each frame that is not yet checked.
	outcomes map[int]*outcome[S]
	spare    []*outcome[S]
	keeper   keeper[I, S] // of the outcomes
	desync   rollback.Event
	// pausedAt is the frame at which it was paused in its last tick, or 0, and pausedSum the checksum that it had.
	pausedAt  rollback.Frame
	pausedSum uint64
}

// outcome is what a peer stepped a frame with, and what came of it.
type outcome[S any] struct {
	inputs row
	after  *vault.Cell[S]
}

func (m *match[I, S]) clock() time.Time { return time.Unix(0, 0).Add(m.now) }

func (m *match[I, S]) play() (err error) {
	m.inputs = m.newSource(m.searchSeed, false)
	m.referee, err = m.start()
	if err != nil {
		return err
	}
	if _, _, err := m.observeSum(0, m.referee, 0); err != nil {
		return err
	}
	if err := m.connect(); err != nil {
		return err
	}
	for moved := m.now; m.checked < m.frames && !m.finished(); {
		next := m.peers[0]
		for _, p := range m.peers {
			if p.due < next.due {
				next = p
			}
		}
		m.now, next.due = next.due, next.due+next.session.TickInterval()
		if m.arbiter != nil {
			m.arbiter.Poll()
		}
		if err := m.tick(next); err != nil {
			return fmt.Errorf("%s, at frame %d: %w", next.name, next.session.CurrentFrame(), err)
		}
		if err := m.visitIfDue(next); err != nil {
			return err
		}
		for m.checked < m.frames && m.confirmedByAll() {
			if err := m.check(); err != nil {
				return err
			}
			moved = m.now
		}
		if m.now-moved > patience {
			return fmt.Errorf("the match stood still at frame %d for %v of virtual time", m.checked, patience)
		}
	}
	for _, p := range m.peers {
		if p.desync != nil {
			return fmt.Errorf("%s: %v", p.name, p.desync)
		}
	}
	return m.checkedSomething()
}

// finished reports whether every peer has ended with the agreed result.
func (m *match[I, S]) finished() bool {
	return len(m.peers) > 0 && m.allPresent(func(p *peer[I, S]) bool {
		got, _ := p.session.Result()
		return got.Outcome == rollback.Agreed
	})
}

// ending reports whether player 0 has the result.
func (m *match[I, S]) ending() bool {
	_, over := m.peers[0].session.Result()
	return over
}

func (m *match[I, S]) address(handle int) socket.Addr {
	if handle < m.Players {
		return socket.Addr(fmt.Sprintf("player %d", handle))
	}
	return socket.Addr(fmt.Sprintf("spectator %d", handle-m.Players))
}

func (m *match[I, S]) connect() error {
	m.net = socket.NewNetwork(m.searchSeed, m.clock)
	if err := m.net.SetConditions(m.network); err != nil {
		return err
	}
	if err := m.startArbiter(); err != nil {
		return err
	}
	peers := m.Players + m.spectators
	for handle := range peers {
		p, err := m.newPeer(handle, m.address(handle))
		if err != nil {
			return err
		}
		// Real peers do not tick at the same instant.
		p.due = p.session.TickInterval() * time.Duration(handle) / time.Duration(peers)
		m.peers = append(m.peers, p)
	}
	return nil
}

func (m *match[I, S]) newPeer(handle int, addr socket.Addr) (*peer[I, S], error) {
	p := &peer[I, S]{name: string(addr), outcomes: map[int]*outcome[S]{}}
	sock, err := m.net.Listen(addr)
	if err != nil {
		return nil, err
	}
	p.state, err = m.start()
	if err != nil {
		return nil, err
	}
	p.keeper, err = m.newKeeper()
	if err != nil {
		return nil, err
	}
	p.session, err = m.startSession(handle, sock)
	if err != nil {
		return nil, fmt.Errorf("%s cannot start: %w", p.name, err)
	}
	return p, nil
}

const arbiterAddress socket.Addr = "arbiter"

func (m *match[I, S]) startArbiter() error {
	if m.Players <= base.MaxSeats && !m.arbitrated {
		return nil
	}
	sock, err := m.net.Listen(arbiterAddress)
	if err == nil {
		m.arbiter, err = arbiter.New(sock, arbiter.Config{Players: m.Players, Open: true, Spectators: m.spectators, Clock: m.clock})
	}
	return err
}

func (m *match[I, S]) startSession(own int, sock socket.NonBlockingSocket) (rollback.Session[I, S], error) {
	builder := m.nextBuilder().WithClock(m.clock)
	if m.arbiter != nil {
		builder.WithArbiter(arbiterAddress)
	}
	if own >= m.Players {
		return builder.StartSpectatorSession(m.address(0), sock)
	}
	if m.guests.Open {
		builder.WithSeatToken(rollback.SeatToken{1, byte(own), byte(m.visits), byte(m.visits >> 8)})
	}
	if m.visits > 0 {
		m.introduce(builder, own)
	}
	for handle := range m.Players + m.spectators {
		switch addr := m.address(handle); {
		case handle == own:
			builder.AddPlayer(rollback.Local(), rollback.PlayerHandle(handle))
		case handle < m.Players:
			builder.AddPlayer(rollback.Remote(addr), rollback.PlayerHandle(handle))
		case own == 0 && m.arbiter == nil:
			builder.AddPlayer(rollback.Spectator(addr), rollback.PlayerHandle(handle))
		}
	}
	return builder.StartP2PSession(sock)
}

// tick runs one turn of a peer's game loop.
func (m *match[I, S]) tick(p *peer[I, S]) error {
	switch got, ended := p.session.Result(); {
	case got.Outcome == rollback.Agreed, p.presence != present && p.session.CurrentState() == rollback.StateEnded:
		return nil
	case ended:
		return fmt.Errorf("the match is %v; Finish must depend on nothing but the state and the inputs", got.Outcome)
	}
	m.pauseIfDue(p)
	var failed error
	input := func(handle rollback.PlayerHandle) I {
		data, err := m.inputs.next(int(p.session.CurrentFrame()), int(handle), p.state)
		failed = cmp.Or(failed, err)
		return m.decode(data)
	}
	step := func(_ *S, request rollback.Request[I, S]) { failed = cmp.Or(failed, m.step(p, request)) }
	_, err := m.rig.tick(p.session, p.state, input, step)
	if p.presence == leaving || p.presence == vacated || p.presence == arriving && m.ending() {
		return failed
	}
	if err != nil || failed != nil {
		return cmp.Or(failed, err)
	}
	for _, event := range p.session.Events() {
		switch e := event.(type) {
		case rollback.SnapshotLoadedEvent:
			m.Attach(p.state)
		case rollback.JoinedEvent:
			if p.presence == arriving {
				p.presence = present
			}
		case rollback.DesyncDetectedEvent:
			p.desync = event // the referee is about to say more
		case rollback.DisconnectedEvent:
			// One that leaves has finished where we have not, and its result will say so.
			if e.Reason != rollback.DisconnectLeft {
				return fmt.Errorf("%v", e)
			}
		}
	}
	return m.notePause(p)
}
