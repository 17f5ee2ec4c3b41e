package play

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

// How a Match plays one match.

const (
	// longestHitch is the most time that is made up for. The session catches up on the rest.
	longestHitch = 200 * time.Millisecond
	// afterRoom is how long a session has to end by itself, once the room has moved on.
	afterRoom = 5 * time.Second
	// The input delay stays within these, and as low as keeps rollbacks this shallow.
	leastDelay, mostDelay, rollbackDepth = 1, 4, 4
	// Lockstep runs at full speed only with a delay that covers the trip.
	leastLockstepDelay, firstLockstepDelay, mostLockstepDelay = 2, 3, 20
)

// round is one match of the room's.
type round[I, S any] struct {
	// id is the match's, and again says that it needs another session, as after we were dropped.
	id    uint64
	again bool

	session  rollback.Session[I, S]
	stopPoll func()
	state    *S
	result   rollback.Result
	// tickAt is when the next frame is due, and measureAt when the pings are.
	tickAt, measureAt time.Time
	// currentAt is when the room was last seen to be in this match.
	currentAt time.Time

	recorder *rollback.Recorder
	file     io.Closer
}

func (m *Match[I, S]) startSession() error {
	builder, err := relay.NewSessionBuilder[I, S](m.client)
	if room, _ := m.client.Room(); room.MatchID != m.room.MatchID || !room.Started {
		return nil // it has moved on since its last events
	}
	if err != nil {
		return err
	}
	var sock socket.NonBlockingSocket = m.client
	if m.options.Wrap != nil {
		if sock, err = m.options.Wrap(m.client); err != nil {
			return err
		}
	}
	setup := setupOf(&m.room)
	m.round = round[I, S]{id: m.room.MatchID}
	m.cast.fromLineup(&m.room)
	m.cast.fromRoom(&m.room, true, m.id)
	builder.WithAutoInputDelay(leastDelay, mostDelay, rollbackDepth)
	if m.room.Netcode == relay.Lockstep {
		builder.WithInputDelay(firstLockstepDelay).WithAutoInputDelay(leastLockstepDelay, mostLockstepDelay, 0)
	}
	m.game.configure(m.record(builder, setup))
	if m.way == watching {
		session, err := builder.StartSpectatorSession(m.room.Host.Addr(), sock)
		if err != nil {
			return err
		}
		return m.begin(session, setup)
	}
	session, err := builder.StartP2PSession(sock)
	if err != nil {
		return err
	}
	return m.begin(session, setup)
}

func setupOf(room *relay.Room) Setup {
	setup := Setup{Seed: room.Seed, Data: room.Data, Names: make([]string, room.Players), Choices: make([]string, room.Players)}
	for _, member := range room.Lineup {
		for _, handle := range room.Handles(member.Seat) {
			setup.Names[handle] = member.Name
			setup.Choices[handle] = member.Data
		}
	}
	tellApart(setup.Names)
	return setup
}

func (m *Match[I, S]) startOffline() error {
	players := m.game.players()
	builder := rollback.NewSessionBuilder[I, S]().WithNumPlayers(players).WithClock(m.now)
	for handle := range rollback.PlayerHandle(min(players, base.MaxPlayers)) {
		builder.AddPlayer(rollback.Local(), handle)
	}
	m.round = round[I, S]{}
	setup := Setup{Seed: rand.Uint64(), Data: m.settings().Data, Names: make([]string, min(max(players, 1), base.MaxPlayers))}
	setup.Choices = slices.Clone(setup.Names)
	setup.Names[0] = m.options.Name
	tellApart(setup.Names)
	session, err := m.game.configure(m.record(builder, setup)).StartP2PSession(nil)
	if err != nil {
		m.dropSession(false)
		return err
	}
	m.cast.fromSetup(setup, true)
	return m.begin(session, setup)
}

func (m *Match[I, S]) record(builder *rollback.SessionBuilder[I, S], setup Setup) *rollback.SessionBuilder[I, S] {
	if m.options.Record == nil {
		return builder
	}
	file, err := m.options.Record()
	if err != nil {
		m.warn(fmt.Errorf("this match is not recorded: %w", err))
		return builder
	}
	metadata, _ := json.Marshal(setup) // it has only strings, bytes and a number
	m.recorder = rollback.NewRecorder(file, rollback.RecorderOptions{Metadata: metadata})
	m.file = file
	return builder.WithRecorder(m.recorder)
}

func (m *Match[I, S]) begin(session rollback.Session[I, S], setup Setup) error {
	m.session = session
	m.state = m.game.New(setup)
	if m.state == nil {
		return invalid("Game.New has returned nil")
	}
	if m.options.Clock == nil && !m.options.NoKeepAlive && m.client != nil {
		m.stopPoll = rollback.KeepAlive(session, &m.busy)
	}
	m.tickAt = m.now()
	m.currentAt = m.tickAt
	m.phase = Loading
	m.err = nil
	m.cast.tell(Event{Kind: EventStarted})
	return nil
}

// playDue makes the ticks that are due. The first may come half a tick early, so that a loop at the
// game's own rate gets one each time, whatever its jitter.
func (m *Match[I, S]) playDue(input func(rollback.PlayerHandle) I) {
	now := m.now()
	if now.Sub(m.tickAt).Abs() > longestHitch+m.session.TickInterval() {
		m.tickAt = now
	}
	for early := m.session.TickInterval() / 2; m.session != nil && !now.Add(early).Before(m.tickAt); early = 0 {
		m.tickAt = m.tickAt.Add(m.session.TickInterval())
		m.tick(now, input)
	}
	if player, ok := m.session.(*rollback.P2PSession[I, S]); ok && m.phase == Playing && now.After(m.measureAt) {
		m.measureAt = now.Add(time.Second)
		m.cast.measure(m.client, player.NetworkStats)
	}
}

func (m *Match[I, S]) tick(now time.Time, input func(rollback.PlayerHandle) I) {
	err := rollback.Tick(m.session, m.state, input, m.game.Step)
	events := m.session.Events()
	for _, event := range events {
		m.hearSession(now, event)
	}
	if m.game.Ticked != nil {
		m.game.Ticked(m.session, events)
	}
	if m.client == nil || m.room.Started && m.room.MatchID == m.id {
		m.currentAt = now
	}
	switch state := m.session.CurrentState(); {
	case state == rollback.StateEnded && m.lostOnlyItsHost(now):
		m.again = true
		m.dropSession(false)
		m.phase = Loading
	case state == rollback.StateEnded || now.Sub(m.currentAt) > afterRoom,
		m.way == watching && m.phase == Loading && !m.currentAt.Equal(now):
		m.finish()
	case err != nil:
		m.shut(err)
	case m.again:
		m.dropSession(false)
		m.phase = Loading
	case state == rollback.StatePaused:
		m.phase = Paused
	// A session that is catching up may say that it runs.
	case state == rollback.StateRunning && m.session.ConfirmedFrame() >= 0 || m.phase == Paused:
		m.phase = Playing
	}
}

// lostOnlyItsHost reports whether a spectator's session has ended while the room's match goes on.
func (m *Match[I, S]) lostOnlyItsHost(now time.Time) bool {
	result, _ := m.session.Result()
	cause := m.session.Err()
	return m.way == watching && m.currentAt.Equal(now) && m.client.State() == relay.StateStarted && m.room.Result == nil &&
		result.Outcome == rollback.Abandoned && (cause == nil || errors.Is(cause, rollback.ErrHostLost))
}

func (m *Match[I, S]) hearSession(now time.Time, event rollback.Event) {
	m.cast.hearSession(now, event)
	switch e := event.(type) {
	case rollback.SnapshotLoadedEvent:
		if m.game.Attach != nil {
			m.game.Attach(m.state)
		}
	case rollback.DisconnectedEvent:
		// The others have gone on without us, as after a long outage, so we rejoin.
		m.again = m.again || e.Reason == rollback.DisconnectDroppedUs && m.way != watching
	}
}

func (m *Match[I, S]) finish() {
	cause := m.session.Err()
	m.warn(m.session.Close())
	m.result, _ = m.session.Result()
	m.dropSession(false)
	m.conclude(cause)
}

func (m *Match[I, S]) conclude(cause error) {
	m.again = false
	switch {
	case errors.Is(cause, rollback.ErrSocket):
		m.shut(cmp.Or(m.client.Err(), cause))
		return
	case m.result.Outcome == rollback.Abandoned && m.room.Result != nil && !errors.Is(cause, rollback.ErrMismatchedChecksum):
		m.result = *m.room.Result
		m.result.Away = true
		cause = nil
	case m.result.Outcome == rollback.Forfeited && m.own != nil && !m.cast.allLeft(m.result.Absent):
		m.result.Outcome = rollback.Unconfirmed // our own relay cannot say whose line it was
	}
	m.err = m.game.explain(cause)
	m.phase = Finished
	m.cast.tell(Event{Kind: EventFinished})
}

// dropSession stops using the session, and has its replay closed.
func (m *Match[I, S]) dropSession(sayGoodbye bool) {
	if m.stopPoll != nil {
		m.stopPoll()
	}
	if m.session != nil && (sayGoodbye || m.client == nil) {
		m.warn(m.session.Close())
	}
	if recorder, file := m.recorder, m.file; recorder != nil {
		m.writing.Go(func() { m.noteWritten(errors.Join(recorder.Close(), file.Close())) })
	}
	m.session = nil
	m.stopPoll = nil
	m.recorder = nil
}

func (m *Match[I, S]) noteWritten(err error) {
	if err != nil {
		err = fmt.Errorf("a replay is not whole: %w", err)
		m.unwritten.Store(&err)
	}
}
