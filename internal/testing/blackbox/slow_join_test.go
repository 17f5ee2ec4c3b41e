package blackbox_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/arbiter"
	"github.com/rollback/rollback/socket"
)

// A join by the log that takes minutes: how it is told, and who waits for it.

// brew holds a closure that is made in mid-match, which no snapshot can carry.
type brew struct {
	Sum  uint64
	Stir func(uint64) uint64
}

type stick [8]byte

func (b *brew) step(r rollback.Request[stick, brew]) {
	if b.Stir == nil {
		factor := 31 + 2*uint64(r.Frame)
		b.Stir = func(n uint64) uint64 { return n*factor + 7 }
	}
	for _, in := range r.Inputs {
		b.Sum = b.Stir(b.Sum) + uint64(in.Input[0]) + uint64(in.Input[7])<<8
	}
}

// kitchen runs sessions at a pace of their own: one whose steps have taken time misses its ticks until that has passed.
type kitchen struct {
	t       *testing.T
	now     time.Time
	net     *socket.Network
	arbiter *arbiter.Arbiter
	cooks   []*cook
	// fps is low where only the clock matters, and each seat has hands handles.
	fps, seats, hands int
	random            *rand.ChaCha8
	configure         func(*rollback.SessionBuilder[stick, brew])
}

type cook struct {
	rollback.Session[stick, brew]
	state     brew
	sock      *socket.MemorySocket
	stepTakes time.Duration
	busyUntil time.Time
	reports   []bulletin
	joinedAt  time.Time
}

type bulletin struct {
	rollback.CatchingUpEvent
	at time.Time
}

func newKitchen(t *testing.T, fps, seats, hands int, arbitrated bool) *kitchen {
	k := &kitchen{t: t, now: time.Unix(1e9, 0), fps: fps, seats: seats, hands: hands, random: rand.NewChaCha8([32]byte{1})}
	k.net = socket.NewNetwork(1, k.clock)
	require.NoError(t, k.net.SetConditions(socket.Conditions{Delay: 25 * time.Millisecond, Loss: 0.01}))
	if arbitrated {
		sock, err := k.net.Listen("arbiter")
		require.NoError(t, err)
		k.arbiter, err = arbiter.New(sock, arbiter.Config{Players: seats * hands, Open: true, Spectators: 1, Clock: k.clock})
		require.NoError(t, err)
	}
	return k
}

func (k *kitchen) clock() time.Time { return k.now }

func kitchenAddr(seat int) socket.Addr { return socket.Addr(rune('a' + seat)) }

// start starts a seat's player or, beyond the seats, a spectator of the first.
func (k *kitchen) start(seat int, stepTakes time.Duration) *cook {
	sock, err := k.net.Listen(kitchenAddr(seat))
	require.NoError(k.t, err)
	c := &cook{sock: sock, stepTakes: stepTakes}
	b := rollback.NewSessionBuilder[stick, brew]().WithNumPlayers(k.seats * k.hands).WithFPS(k.fps).WithSaveInPlace(true).
		WithClock(k.clock).WithReconnectWindow(15 * time.Second)
	if k.arbiter != nil {
		b.WithArbiter("arbiter")
	} else {
		b.WithLateSpectators(1)
	}
	if k.configure != nil {
		k.configure(b)
	}
	for handle := 0; handle < k.seats*k.hands && seat < k.seats; handle++ {
		player := rollback.Remote(kitchenAddr(handle / k.hands))
		if handle/k.hands == seat {
			player = rollback.Local()
		}
		b.AddPlayer(player, rollback.PlayerHandle(handle))
	}
	if seat < k.seats {
		c.Session, err = b.WithSeatToken(tokenOf(seat)).StartP2PSession(sock)
	} else {
		c.Session, err = b.StartSpectatorSession(kitchenAddr(0), sock)
	}
	require.NoError(k.t, err)
	k.cooks = append(k.cooks, c)
	return c
}

func (k *kitchen) crash(c *cook) {
	require.NoError(k.t, c.sock.Close())
	c.busyUntil = k.now.Add(24 * time.Hour)
}

func (k *kitchen) input(rollback.PlayerHandle) (in stick) {
	_, _ = k.random.Read(in[:]) // it never fails
	return in
}

// run plays for a time, or until a session has joined.
func (k *kitchen) run(d time.Duration, joiner *cook) {
	for end := k.now.Add(d); k.now.Before(end) && (joiner == nil || joiner.joinedAt.IsZero()); {
		k.now = k.now.Add(time.Second / time.Duration(k.fps))
		if k.arbiter != nil {
			k.arbiter.Poll()
		}
		for _, c := range k.cooks {
			if !k.now.Before(c.busyUntil) {
				k.tick(c)
			}
		}
	}
}

func (k *kitchen) tick(c *cook) {
	before := c.CurrentFrame()
	if err := rollback.Tick(c.Session, &c.state, k.input, (*brew).step); err != nil {
		k.t.Fatal(err)
	}
	c.busyUntil = k.now.Add(time.Duration(c.CurrentFrame()-before) * c.stepTakes)
	for _, event := range c.Events() {
		switch e := event.(type) {
		case rollback.CatchingUpEvent:
			c.reports = append(c.reports, bulletin{e, k.now})
		case rollback.JoinedEvent:
			c.joinedAt = k.now
		case rollback.DesyncDetectedEvent:
			k.t.Fatal(e)
		}
	}
}

// toldTruly checks that a session was told of a join all along, with an estimate that came true.
func toldTruly(t *testing.T, reports []bulletin, began, ended time.Time) {
	t.Helper()
	took := ended.Sub(began)
	require.Greater(t, len(reports), int(took.Seconds()/2))
	for i, r := range reports[len(reports)/10 : len(reports)*9/10] {
		left := ended.Sub(r.at)
		require.InDelta(t, left.Seconds(), r.Remaining.Seconds(), 0.15*left.Seconds()+3, "report %d", i)
	}
	assert.InDelta(t, 0.55, reports[len(reports)/2].Played, 0.15)
}

func (k *kitchen) verified(cooks ...*cook) {
	k.t.Helper()
	from := cooks[0].CurrentFrame()
	k.run(20*time.Second, nil)
	for _, c := range cooks {
		assert.Greater(k.t, c.Session.(*rollback.P2PSession[stick, brew]).LastVerifiedFrame(), from)
	}
}

func TestAJoinByTheLogIsToldTrulyToEveryone(t *testing.T) {
	const fps, stepTakes = 10, 25 * time.Millisecond
	for _, c := range []struct {
		name       string
		arbitrated bool
		pause, age time.Duration
		waits      bool
	}{
		{"the others wait", false, 10 * time.Minute, 5 * time.Minute, true},
		{"the game has them play on", false, 0, 5 * time.Minute, false},
		{"one that would take over 10 minutes ends no match", false, 10 * time.Minute, 50 * time.Minute, false},
		{"with an arbiter", true, 10 * time.Minute, 5 * time.Minute, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := newKitchen(t, fps, 3, 1, c.arbitrated)
			k.configure = func(b *rollback.SessionBuilder[stick, brew]) { b.WithRejoinPause(c.pause) }
			first, second, victim, watcher := k.start(0, 0), k.start(1, 0), k.start(2, 0), k.start(3, 0)
			k.run(c.age, nil)
			k.crash(victim)
			began, from := k.now, first.CurrentFrame()
			back := k.start(2, stepTakes)
			k.run(c.age, back)
			require.False(t, back.joinedAt.IsZero())
			t.Logf("joined after %v", k.now.Sub(began))

			played := time.Duration(first.CurrentFrame()-from) * time.Second / fps
			if c.waits {
				assert.Less(t, played, 3*time.Second)
			} else {
				assert.Greater(t, played, k.now.Sub(began)-10*time.Second)
			}
			told := []*cook{back, first, second, watcher}
			if c.arbitrated {
				told = told[:3]
			}
			for _, listener := range told {
				toldTruly(t, listener.reports, began, k.now)
				assert.Equal(t, []rollback.PlayerHandle{2}, listener.reports[0].Handles)
			}
			k.verified(first, second, back)
		})
	}
}

func TestASlowJoinOutlivesItsSponsorAndItsOwnCrash(t *testing.T) {
	k := newKitchen(t, 10, 3, 1, false)
	k.configure = func(b *rollback.SessionBuilder[stick, brew]) { b.WithRejoinPause(0) }
	first, second, victim := k.start(0, 0), k.start(1, 0), k.start(2, 0)
	k.run(4*time.Minute, nil)
	k.crash(victim)
	victim = k.start(2, 25*time.Millisecond)
	k.run(20*time.Second, nil)
	k.crash(victim)
	back := k.start(2, 25*time.Millisecond)
	k.run(30*time.Second, nil)
	require.NoError(t, first.Close())
	k.crash(first)
	k.run(3*time.Minute, back)
	require.False(t, back.joinedAt.IsZero())
	k.verified(second, back)
}

func TestALateSpectatorIsToldHowLongTheLogTakes(t *testing.T) {
	for _, arbitrated := range []bool{false, true} {
		k := newKitchen(t, 10, 2, 1, arbitrated)
		first, _ := k.start(0, 0), k.start(1, 0)
		k.run(5*time.Minute, nil)
		began, watcher := k.now, k.start(2, 25*time.Millisecond)
		for watcher.CurrentFrame() < first.CurrentFrame()-20 {
			require.Less(t, k.now.Sub(began), 5*time.Minute)
			k.run(time.Second, nil)
		}
		toldTruly(t, watcher.reports, began, k.now)
		k.run(5*time.Second, nil)
		watcher.reports = nil
		k.run(5*time.Second, nil)
		assert.Empty(t, watcher.reports)
	}
}

// Each player's 8 bytes are random in every frame, so nothing could compress them.
func TestARoomOf64IsJoinedByTheLogAfterAnHour(t *testing.T) {
	long(t)
	k := newKitchen(t, 60, 2, 32, true)
	k.configure = func(b *rollback.SessionBuilder[stick, brew]) { b.WithMaxPredictionWindow(0) }
	first, victim := k.start(0, 0), k.start(1, 0)
	k.run(time.Hour, nil)
	t.Logf("the arbiter holds %d MiB at frame %d", k.arbiter.Stats().Bytes>>20, first.CurrentFrame())
	require.Greater(t, k.arbiter.Stats().Bytes, 64*8*60*3600)
	k.crash(victim)
	began, back := k.now, k.start(1, 0)
	k.run(10*time.Minute, back)
	require.False(t, back.joinedAt.IsZero())
	t.Logf("joined after %v", k.now.Sub(began))
	toldTruly(t, back.reports, began, k.now)
	k.verified(first, back)
}
