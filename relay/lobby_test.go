package relay_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

func TestEveryoneGetsTheHostsSettingsAndTheSameStart(t *testing.T) {
	w := newWorld(t, server.Config{})
	settings := relay.Settings{Players: 16, Spectators: 2, Netcode: relay.Lockstep, Data: []byte("map=ice")}
	players := w.lobby(settings)
	settings.Code = w.room(players[0]).Code
	assert.Regexp(t, "^[2-9A-HJKMNP-Z]{8}$", settings.Code)
	early := w.watch(settings.Code)

	for _, p := range players[1:] {
		p.SetReady(true)
	}
	w.run(time.Second)
	require.Equal(t, relay.StateLobby, players[1].State(), "the host is not ready")
	w.start(players)
	late := w.watch(settings.Code)
	w.run(time.Second)

	want := w.room(players[0])
	assert.Equal(t, settings, want.Settings)
	assert.Len(t, want.Members, 18)
	assert.NotZero(t, want.MatchID)
	assert.NotEqual(t, want.MatchID, want.Seed)
	seats := map[*peer]relay.Seat{early: 256, late: 257}
	for handle, p := range players {
		seats[p] = relay.Seat(handle)
	}
	for p, seat := range seats {
		want.Self = seat
		assert.Equal(t, want, w.room(p))
	}
	assert.True(t, w.reaches(players[15], late))
	assert.True(t, w.reaches(late, players[0]))
	assert.False(t, w.reaches(late, early), "spectators reach players only")
	assert.InDelta(t, 60*time.Millisecond, late.Ping(), float64(20*time.Millisecond), "20 ms each way, and the ticks")
}

func TestEventsTellTheLobbysStory(t *testing.T) {
	w := newWorld(t, server.Config{})
	players := w.lobby(relay.Settings{Players: 2})
	for _, ready := range []bool{true, false, true} {
		players[1].SetReady(ready)
	}
	w.run(time.Second)
	w.start(players)
	players[0].Leave()
	require.NoError(t, w.closed(players[0]))
	w.run(time.Second)
	assert.Equal(t, []string{
		`entered: seat 1 "peer 1"`, `member joined: seat 0 "peer 0"`,
		`member ready: seat 1 "peer 1"`, `member not ready: seat 1 "peer 1"`, `member ready: seat 1 "peer 1"`,
		`member ready: seat 0 "peer 0"`, "started", `member left: seat 0 "peer 0"`, `host changed: seat 1 "peer 1"`,
	}, players[1].story())
}

func TestACodeMayBeTypedAnyWay(t *testing.T) {
	w := newWorld(t, server.Config{})
	host := w.create(relay.Settings{Players: 16, Code: "cool-room 10"})
	require.Equal(t, "COOLROOM10", w.room(host).Code)
	for _, typed := range []string{"coolroom10", " C00L R00M 1O\r\n", "co0i–room_lo", "ＣＯＯＬ\u3000ＲＯＯＭ１０", "\ufeffcool\u00a0room10"} {
		assert.Equal(t, "COOLROOM10", w.room(w.join(typed)).Code, typed)
	}
}

func TestEachRefusalNamesItsCause(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{Rooms: 2}})
	w.lobby(relay.Settings{Players: 2, Code: "FULL"})
	w.start(w.lobby(relay.Settings{Players: 1, Code: "GOING"}))
	refused := func(p *peer, kind error, text string) {
		t.Helper()
		require.ErrorIs(t, p.Err(), kind)
		assert.ErrorContains(t, p.Err(), text)
		_, err := p.WaitRoom(t.Context())
		assert.ErrorIs(t, err, kind)
		assert.Equal(t, []relay.Event{{Kind: relay.EventClosed, Err: p.Err()}}, p.events)
	}
	refused(w.join("nope"), relay.ErrNoSuchRoom, "no such room: NOPE")
	refused(w.join("full"), relay.ErrRoomFull, "takes 2 players")
	refused(w.watch("full"), relay.ErrRoomFull, "takes 0 spectators")
	refused(w.join("going"), relay.ErrMatchStarted, "match started")
	refused(w.join("full", func(c *relay.Config) { c.GameVersion = "game 2" }), relay.ErrOtherVersion, `plays "game 1", and this is "game 2"`)
	refused(w.create(relay.Settings{Players: 2}), relay.ErrRelayFull, "another room")
	refused(w.join("full", func(c *relay.Config) { c.Address = "192.0.2.2:1" }), relay.ErrUnreachable, "192.0.2.2:1")
	refused(w.join("full", func(c *relay.Config) { c.Key = server.NewKey().Public() }), relay.ErrWrongKey, w.server.PublicKey().String())

	w.startRelay(server.Config{})
	pin := func(c *relay.Config) { c.Key = w.server.PublicKey() }
	require.NoError(t, w.create(relay.Settings{Players: 2, Code: "R00M"}, pin).Err())
	refused(w.create(relay.Settings{Players: 2, Code: "room"}), relay.ErrCodeTaken, "ROOM")
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, err := relay.Create(
		relay.Config{Name: "a\x1b[2J", GameVersion: strings.Repeat("v", 129), Credential: make([]byte, 4097)},
		relay.Settings{Players: 17, Spectators: -1, Netcode: 2, Code: "a!", Data: make([]byte, 1025)})
	require.ErrorIs(t, err, relay.ErrInvalidRequest)
	for _, text := range []string{"Address", "Name", "GameVersion", "Credential", "Players is 17", "Spectators", "Netcode", "'!'", "Data"} {
		assert.ErrorContains(t, err, text)
	}
	_, err = relay.Join(relay.Config{Address: "localhost"}, "CODE")
	assert.ErrorContains(t, err, "host:port")
	_, err = relay.Rejoin(relay.Config{}, relay.Ticket{})
	assert.ErrorContains(t, err, "ticket is empty")
}

func TestTheLargestRequestAndRoomFit(t *testing.T) {
	w := newWorld(t, server.Config{})
	long := func(c *relay.Config) {
		c.Name, c.GameVersion, c.Credential = strings.Repeat("n", 64), strings.Repeat("v", 128), make([]byte, 4096)
		c.Key = w.server.PublicKey()
	}
	code := strings.Repeat("C", 32)
	last := w.create(relay.Settings{Players: 16, Spectators: 64, Code: code, Data: make([]byte, 1024)}, long)
	for range 15 {
		w.join(code, long)
	}
	for range 64 {
		last = w.watch(code, long)
	}
	assert.Len(t, w.room(last).Members, 80)
}

func TestOnlyTheHostKicks(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 3, Code: "ROOM"})
	assert.ErrorIs(t, p[1].Kick(2), relay.ErrNotHost)
	for _, seat := range []relay.Seat{0, 3, -1, 257} {
		assert.ErrorIs(t, p[0].Kick(seat), relay.ErrInvalidRequest)
	}
	p[2].story()
	require.NoError(t, p[0].Kick(1))
	assert.ErrorIs(t, w.closed(p[1]), relay.ErrKicked)
	assert.Equal(t, []string{`member left: seat 1 "peer 1": relay: kicked`}, p[2].story())

	_, _, err := p[1].ReceiveFrom(nil)
	assert.ErrorIs(t, err, net.ErrClosed)
	assert.ErrorIs(t, err, relay.ErrKicked)
	assert.ErrorIs(t, w.rejoin(w.ticket(p[1])).Err(), relay.ErrSeatLost)
	assert.Equal(t, relay.Seat(1), w.room(w.join("ROOM")).Self)
}

func TestADelayedKickSparesTheSeatsNextHolder(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 2, Code: "ROOM"})
	w.cut(p[0])
	require.NoError(t, p[0].Kick(1))
	require.NoError(t, p[1].Close())
	next := w.join("ROOM")
	w.heal(p[0])
	w.run(3 * time.Second)
	assert.Equal(t, relay.StateLobby, next.State())
}

func TestTheRoomOutlivesItsHostButNotItsLastPlayer(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 3, Spectators: 1, Code: "ROOM"})
	spectator := w.watch("ROOM")
	require.NoError(t, p[0].Close())
	newcomer := w.join("ROOM")
	assert.Equal(t, relay.Seat(0), w.room(newcomer).Self)
	assert.Equal(t, relay.Seat(1), w.room(newcomer).Host)
	require.NoError(t, p[1].Kick(0))
	w.run(time.Second)

	require.NoError(t, p[1].SendTo([]byte("last"), w.room(spectator).Self.Addr()))
	p[1].Leave()
	p[2].Leave()
	assert.ErrorIs(t, w.closed(spectator), relay.ErrRoomClosed)
	buf := make([]byte, 8)
	n, _, _ := spectator.ReceiveFrom(buf)
	assert.Equal(t, "last", string(buf[:n]))
	_, _, err := spectator.ReceiveFrom(buf)
	assert.ErrorIs(t, err, socket.ErrNoPacket, "so that its session plays what it holds")
	w.run(time.Second)
	stats := w.server.Stats()
	assert.Zero(t, stats.Rooms+stats.Seats+stats.Links)
}

func TestRoomsExpire(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{LobbyTimeout: 10 * time.Second, MatchTimeout: 30 * time.Second}})
	idle, playing := w.create(relay.Settings{Players: 2}), w.start(w.lobby(relay.Settings{Players: 1}))[0]
	assert.ErrorContains(t, w.closed(idle), "did not start within 10s")
	w.run(15 * time.Second)
	assert.Equal(t, relay.StateStarted, playing.State())
	assert.ErrorIs(t, w.closed(playing), relay.ErrRoomClosed)
	assert.Zero(t, w.server.Stats().Rooms)
}

func TestUndrainedEventsAreBounded(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 2, Code: "ROOM", Spectators: 1})
	lazy, err := relay.Watch(relay.Config{Address: relayAddr, GameVersion: "game 1", Socket: w.listen("lazy"), Clock: w.now}, "ROOM")
	require.NoError(t, err)
	w.each = lazy.Poll
	for i := range 400 {
		p[0].SetReady(i%2 == 0)
		w.run(time.Second / 8)
	}
	events := lazy.Events()
	assert.Len(t, events, 256)
	assert.Equal(t, relay.EventEntered, events[0].Kind)
}

func TestAdmissionCheck(t *testing.T) {
	var asked []server.Request
	w := newWorld(t, server.Config{Admit: func(_ context.Context, r server.Request) error {
		asked = append(asked, r)
		switch string(r.Credential) {
		case "good":
			return nil
		case "panic":
			panic("a bug of the operator's")
		}
		return errors.New("buy the\ngame")
	}})
	host := w.create(relay.Settings{Players: 2, Code: "room"}, w.showing("good"))
	require.NoError(t, host.Err())
	assert.EqualError(t, w.join("room").Err(), "relay: admission denied: buy the game")
	assert.ErrorIs(t, w.watch("room", w.showing("panic")).Err(), relay.ErrDenied)
	require.NoError(t, w.rejoin(w.ticket(host)).Err())

	require.Len(t, asked, 3, "a ticket is not checked again")
	assert.Equal(t, []server.Action{server.Create, server.Join, server.Watch}, []server.Action{asked[0].Action, asked[1].Action, asked[2].Action})
	assert.Equal(t, "198.51.100.0:5000", asked[0].Addr.String())
	assert.Equal(t, "R00M", asked[0].Code)
	assert.Equal(t, 2, asked[0].Players)
}

func TestACredentialGoesOnlyToAKnownRelay(t *testing.T) {
	w := newWorld(t, server.Config{})
	for i, address := range []string{relayAddr, "wss://127.0.0.1:1"} { // a socket of the game's may ignore the address
		cfg := relay.Config{Address: address, Credential: []byte("secret"), Socket: w.listen(socket.Addr(fmt.Sprint(i))), Clock: w.now}
		_, create := relay.Create(cfg, relay.Settings{Players: 2})
		_, join := relay.Join(cfg, "ROOM")
		_, watch := relay.Watch(cfg, "ROOM")
		_, quick := relay.QuickMatch(cfg, relay.Settings{Players: 2})
		_, list := relay.List(cfg, "")
		for _, err := range []error{create, join, watch, quick, list} {
			assert.ErrorIs(t, err, relay.ErrInvalidRequest)
			assert.ErrorContains(t, err, "set Config.Key")
		}
	}
}

func TestOpeningARoomByItsCodeIsAGuessToo(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{JoinAttemptsPerMinute: 3}})
	w.create(relay.Settings{Players: 2, Code: "TAKEN"})
	port := 0
	create := func(code string) error {
		port++
		return w.create(relay.Settings{Players: 2, Code: code}, w.from(socket.Addr(fmt.Sprint("203.0.113.1:", port)))).Err()
	}
	for _, code := range []string{"", "", "", "", "FREE1", "FREE2", "FREE3"} {
		require.NoError(t, create(code), code)
	}
	assert.ErrorIs(t, create("FREE4"), relay.ErrRateLimited)
	assert.ErrorIs(t, create("TAKEN"), relay.ErrRateLimited)
}

func TestGuessingCodesIsLimited(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{JoinAttemptsPerMinute: 3}})
	w.create(relay.Settings{Players: 16, Code: "ROOM"})
	var member *peer
	for _, addr := range []socket.Addr{"[2001:db8::a]:1", "[2001:db8::b]:1", "[2001:db8::c]:1", "[2001:db8::d]:1"} {
		member = w.join("ROOM", w.from(addr))
		require.NoError(t, member.Err(), "successes are free")
	}
	for _, addr := range []socket.Addr{"[2001:db8::1]:1", "[2001:db8::2]:1", "[2001:db8::3]:1"} {
		assert.ErrorIs(t, w.join("GUESS", w.from(addr)).Err(), relay.ErrNoSuchRoom)
	}
	assert.ErrorIs(t, w.join("ROOM", w.from("[2001:db8::4]:1")).Err(), relay.ErrRateLimited, "a right guess tells nothing now")
	assert.NoError(t, w.rejoin(w.ticket(member), w.from("[2001:db8::5]:1")).Err())
	assert.NoError(t, w.join("ROOM", w.from("[2001:db8:0:1::1]:1")).Err(), "another /64")
	w.run(20 * time.Second)
	assert.NoError(t, w.join("ROOM", w.from("[2001:db8::6]:1")).Err())
}

func TestOneAddressHasLimitedLinksAndRooms(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{LinksPerAddress: 2}})
	solo := relay.Settings{Players: 1}
	held := w.start([]*peer{w.create(solo, w.from("203.0.113.1:1")), w.create(solo, w.from("203.0.113.1:2"))})
	assert.ErrorContains(t, w.create(solo, w.from("203.0.113.1:3")).Err(), "too many links")
	require.NoError(t, held[0].Close())
	assert.ErrorContains(t, w.create(solo, w.from("203.0.113.1:4")).Err(), "2 rooms open")
	assert.NoError(t, w.create(solo).Err())
}

func TestASeatsBytesAreLimited(t *testing.T) {
	w := newWorld(t, server.Config{Limits: server.Limits{SeatBytesPerSecond: 10_540}})
	p := w.start(w.lobby(relay.Settings{Players: 2}))
	for range 50 {
		require.NoError(t, p[0].SendTo(make([]byte, 1000), relay.Seat(1).Addr()))
	}
	w.run(3 * tick)
	stats := w.server.Stats()
	assert.EqualValues(t, 10, stats.Packets, "of 1,054 bytes each")
	assert.EqualValues(t, 40, stats.Dropped.SeatRate)
	assert.True(t, w.reaches(p[1], p[0]))
}
