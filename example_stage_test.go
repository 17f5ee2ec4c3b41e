package rollback_test

import (
	"errors"
	"log"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// stage runs the game loops of the examples' peers, on a network in memory with
// a round trip of 60 ms and a virtual clock.
type stage struct {
	*socket.Network
	now   time.Time
	loops map[socket.Addr]func()
	order []socket.Addr
}

// actor is what a game keeps beside its session.
type actor struct {
	race   Race
	events []rollback.Event
}

type racer struct {
	*rollback.P2PSession[Pad, Race]
	actor
}

type viewer struct {
	*rollback.SpectatorSession[Pad, Race]
	actor
}

func orExit(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func newStage() *stage {
	s := &stage{loops: map[socket.Addr]func(){}}
	s.Network = socket.NewNetwork(1, s.clock)
	orExit(s.SetConditions(socket.Conditions{Delay: 30 * time.Millisecond}))
	return s
}

func (s *stage) clock() time.Time { return s.now }

func (s *stage) listen(addr socket.Addr) *socket.MemorySocket {
	sock, err := s.Listen(addr)
	orExit(err)
	return sock
}

// builder returns the settings of player me, given every player's address.
func (s *stage) builder(me rollback.PlayerHandle, players ...socket.Addr) *rollback.SessionBuilder[Pad, Race] {
	b := rollback.NewSessionBuilder[Pad, Race]().WithNumPlayers(len(players)).AddPlayer(rollback.Local(), me)
	for i, addr := range players {
		if handle := rollback.PlayerHandle(i); handle != me {
			b.AddPlayer(rollback.Remote(addr), handle)
		}
	}
	return b.WithClock(s.clock)
}

// play starts a player at addr.
func (s *stage) play(addr socket.Addr, b *rollback.SessionBuilder[Pad, Race]) *racer {
	session, err := b.StartP2PSession(s.listen(addr))
	orExit(err)
	r := &racer{P2PSession: session}
	s.run(addr, session, &r.actor)
	return r
}

// watch starts a spectator of a match of two at addr.
func (s *stage) watch(addr, host socket.Addr) *viewer {
	session, err := rollback.NewSessionBuilder[Pad, Race]().WithClock(s.clock).StartSpectatorSession(host, s.listen(addr))
	orExit(err)
	v := &viewer{SpectatorSession: session}
	s.run(addr, session, &v.actor)
	return v
}

func (s *stage) run(addr socket.Addr, session rollback.Session[Pad, Race], a *actor) {
	if s.loops[addr] == nil {
		s.order = append(s.order, addr)
	}
	s.loops[addr] = func() {
		if err := rollback.Tick(session, &a.race, readPad, (*Race).Step); !errors.Is(err, rollback.ErrSessionEnded) {
			orExit(err)
		}
		a.events = append(a.events, session.Events()...)
	}
}

// crash stops the game at addr without a goodbye.
func (s *stage) crash(addr socket.Addr) { s.loops[addr] = func() {} }

// tick lets one frame's time pass, and runs every game loop once.
func (s *stage) tick() {
	s.now = s.now.Add(time.Second / 60)
	if s.now.Sub(time.Time{}) > 10*time.Minute {
		panic("the example is stuck")
	}
	for _, addr := range s.order {
		s.loops[addr]()
	}
}

func (s *stage) until(done func() bool) {
	for !done() {
		s.tick()
	}
}

// waitForEvent plays on until a peer has had an event of type E, and takes it.
func waitForEvent[E rollback.Event](s *stage, events *[]rollback.Event) E {
	for {
		for i, event := range *events {
			if e, ok := event.(E); ok {
				*events = slices.Delete(*events, i, i+1)
				return e
			}
		}
		s.tick()
	}
}
