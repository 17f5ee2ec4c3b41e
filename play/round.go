package play

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/relay"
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

// heading is where a player goes once its session has said goodbye.
type heading uint8

const (
	nowhere heading = iota
	toLobby
	toExit
)

var matchOver = Event{Kind: EventFinished, Text: "The match is over"}

// round is one match of the room's.
type round[I, S any] struct {
	// id is the match's, and again says that it needs another session, as after we were dropped.
	id    uint64
	again bool
	// steppedOut says that the session was closed because the game's loop had stopped.
	steppedOut bool
	// fromAutosave says that we have brought that.
	fromAutosave bool
	heading      heading
	// pause is nil unless a player has paused the match.
	pause *Pause

	session  rollback.Session[I, S]
	stopPoll func()
	pads     *pads[I]
	// state is nil until the opening has come. It is built from that and setup.
	state *S
	setup Setup
	// autosaveAt is when the next is due, and zero until the match is played.
	autosaveAt time.Time
	result     rollback.Result
	// tickAt is when the next frame is due, and needlessAt when a stopped loop was last seen to hold up nobody.
	tickAt, needlessAt time.Time
	received           float64
	stats              Stats
	// totals are those at the start of this second.
	totals rollback.Stats
	// currentAt is when the room was last seen to be in this match.
	currentAt time.Time

	recorder *rollback.Recorder
	file     io.Closer
}

func newRound[I, S any](id uint64) round[I, S] {
	return round[I, S]{id: id, pads: newPads[I](), stats: Stats{Verified: rollback.NullFrame}}
}

func (m *Match[I, S]) startSession() error {
	builder, err := relay.NewSessionBuilder[I, S](m.client)
	if room, _ := m.client.Room(); room.MatchID != m.room.MatchID || !room.Started {
		return nil // it has moved on since its last events
	}
	if err != nil {
		return err
	}
	if m.sock == nil && m.options.Wrap == nil {
		m.sock = m.client
	} else if m.sock == nil {
		if m.sock, err = m.options.Wrap(m.client); err != nil {
			return err
		}
	}
	setup := setupOf(&m.room)
	m.round = newRound[I, S](m.room.MatchID)
	m.cast.fromLineup(&m.room)
	m.cast.fromRoom(&m.room, true, m.id)
	builder.WithAutoInputDelay(leastDelay, mostDelay, rollbackDepth)
	if m.room.Netcode == relay.Lockstep {
		builder.WithInputDelay(firstLockstepDelay).WithAutoInputDelay(leastLockstepDelay, mostLockstepDelay, 0)
	}
	m.prepare(builder, setup)
	if m.way == watching {
		session, err := builder.StartSpectatorSession(m.room.Host.Addr(), m.sock)
		if err != nil {
			return err
		}
		return m.begin(session, setup)
	}
	session, err := builder.StartP2PSession(m.sock)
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
	players := m.settings().Players
	builder := rollback.NewSessionBuilder[I, S]().WithNumPlayers(players).WithClock(m.now).
		WithPauses(cmp.Or(m.options.Room.Pauses, m.game.Pauses, offlinePauses))
	for handle := range rollback.PlayerHandle(min(players, base.MaxPlayers)) {
		builder.AddPlayer(rollback.Local(), handle)
	}
	m.round = newRound[I, S](0)
	setup := blankSetup(min(max(players, 1), base.MaxPlayers), fitName(m.options.Name))
	setup.Seed = rand.Uint64()
	setup.Data = m.options.Room.Data
	for handle, name := range setup.Names {
		builder.WithProfile(rollback.PlayerHandle(handle), name, []byte(setup.Choices[handle]))
	}
	session, err := m.prepare(builder, setup).StartP2PSession(nil)
	if err != nil {
		m.dropSession(false)
		return err
	}
	m.cast.fromSetup(setup, true)
	return m.begin(session, setup)
}

// prepare gives a builder all that does not depend on the room.
func (m *Match[I, S]) prepare(builder *rollback.SessionBuilder[I, S], setup Setup) *rollback.SessionBuilder[I, S] {
	metadata, _ := json.Marshal(setup) // it has only strings, bytes and a number
	m.bring(builder, metadata)
	m.record(builder, metadata)
	return m.game.configure(builder)
}

func (m *Match[I, S]) record(builder *rollback.SessionBuilder[I, S], metadata []byte) {
	if m.options.Record == nil {
		return
	}
	file, err := m.options.Record()
	if err != nil {
		m.warn(fmt.Errorf("this match is not recorded: %w", err))
		return
	}
	m.recorder = rollback.NewRecorder(file, rollback.RecorderOptions{Metadata: metadata})
	m.file = file
	builder.WithRecorder(m.recorder)
}

func (m *Match[I, S]) begin(session rollback.Session[I, S], setup Setup) error {
	m.session = session
	m.setup = setup
	m.tickAt = m.now()
	m.currentAt = m.tickAt
	m.phase = Loading
	m.err = nil
	m.cast.tell(Event{Kind: EventStarted, Text: "The match starts"})
	if m.client == nil {
		return m.build()
	}
	if m.options.Clock == nil {
		m.stopPoll = m.keepAlive()
	}
	return nil
}

// build makes the state of frame 0, if the opening has come.
func (m *Match[I, S]) build() error {
	opening, ok := m.session.Opening()
	if !ok {
		return nil
	}
	setup, err := setupFrom(opening, m.setup)
	if err != nil {
		return err
	}
	if !m.nextChanged {
		m.next = start{content: opening.Content}
	}
	if m.stopPoll != nil { // a level may take long to build, and the session is polled meanwhile
		m.busy.Unlock()
		defer m.busy.Lock()
	}
	if m.state = m.game.New(setup); m.state == nil {
		return invalid("Game.New has returned nil")
	}
	return nil
}

// advance polls until the state can be built, and from then on ticks.
func (m *Match[I, S]) advance(input func(rollback.PlayerHandle) I) error {
	if m.state == nil {
		m.session.PollRemoteClients()
		if err := m.build(); err != nil || m.state == nil {
			return err
		}
	}
	return rollback.Tick(m.session, m.state, input, m.game.Step)
}

// playDue makes the ticks that are due. The first may come half a tick early, so that a loop at the
// game's own rate gets one each time, whatever its jitter.
func (m *Match[I, S]) playDue(now time.Time, input func(rollback.PlayerHandle) I) {
	if now.Sub(m.tickAt).Abs() > longestHitch+m.session.TickInterval() {
		m.tickAt = now
	}
	for early := m.session.TickInterval() / 2; m.session != nil && !now.Add(early).Before(m.tickAt); early = 0 {
		m.tickAt = m.tickAt.Add(m.session.TickInterval())
		m.tick(now, input)
		// A tick that catches up takes all the time that it can, and the game must still draw.
		if m.phase == Loading && m.session != nil && m.now().Sub(now) > m.session.TickInterval() {
			m.tickAt = now
			return
		}
	}
}

func (m *Match[I, S]) tick(now time.Time, input func(rollback.PlayerHandle) I) {
	err := m.advance(input)
	for _, event := range m.session.Events() {
		if refused := m.hearSession(now, event); refused != nil {
			m.shut(refused)
			return
		}
	}
	if m.client == nil || m.room.Started && m.room.MatchID == m.id {
		m.currentAt = now
	}
	switch state := m.session.CurrentState(); {
	case state == rollback.StateEnded && m.heading == nowhere && (m.steppedOut || m.lostOnlyItsHost(now)):
		m.again = true
		m.dropSession(false)
		m.phase = Loading
	case state == rollback.StateEnded || now.Sub(m.currentAt) > afterRoom,
		m.way == watching && m.phase == Loading && !m.currentAt.Equal(now):
		m.finish()
	case err != nil:
		m.shut(err)
	case m.again && m.heading == nowhere:
		m.dropSession(false)
		m.phase = Loading
	case state == rollback.StatePaused:
		m.phase = Paused
	// A session that is catching up may say that it runs.
	case state == rollback.StateRunning && m.caughtUp() || m.phase == Paused:
		if m.phase == Loading {
			m.autosaved = m.autosaved || m.fromAutosave || m.returning
			m.cast.forgetProgress(now) // of those who have loaded beside us
		}
		m.phase = Playing
	}
}

// progressing is a session with peers.
type progressing interface {
	Progress() (received, played float64)
}

// caughtUp reports whether the game has a state of the present.
func (m *Match[I, S]) caughtUp() bool {
	if s, ok := m.session.(progressing); ok && m.phase == Loading {
		if _, played := s.Progress(); played < 1 {
			return false
		}
	}
	return m.session.ConfirmedFrame() >= 0
}

// lostOnlyItsHost reports whether a spectator's session has ended while the room's match goes on.
func (m *Match[I, S]) lostOnlyItsHost(now time.Time) bool {
	result, _ := m.session.Result()
	cause := m.session.Err()
	return m.way == watching && m.currentAt.Equal(now) && m.client.State() == relay.StateStarted && m.room.Result == nil &&
		result.Outcome == rollback.Abandoned && (cause == nil || errors.Is(cause, rollback.ErrHostLost))
}

// hearSession returns the game's refusal of a state.
func (m *Match[I, S]) hearSession(now time.Time, event rollback.Event) error {
	wasPaused := m.cast.paused
	m.cast.hearSession(now, event)
	m.hearPause(now, event)
	if m.cast.paused && !wasPaused {
		m.stats.Pauses++
	}
	switch e := event.(type) {
	case rollback.SnapshotLoadedEvent:
		if m.game.Attach == nil {
			break
		}
		if err := m.game.Attach(m.state); err != nil {
			return fmt.Errorf("%w: the game refuses the state of frame %d: %w", rollback.ErrSerialization, e.Frame, err)
		}
	case rollback.DisconnectedEvent:
		// The others have gone on without us, as after a long outage, so we rejoin.
		m.again = m.again || e.Reason == rollback.DisconnectDroppedUs && m.way != watching
	}
	return nil
}

func (m *Match[I, S]) finish() {
	cause := m.session.Err()
	if m.session.CurrentState() != rollback.StateEnded { // or it would only wait for the disk
		m.warn(m.session.Close())
	}
	m.result, _ = m.session.Result()
	if m.result.Outcome == rollback.Abandoned && m.heading == nowhere && !errors.Is(cause, rollback.ErrMismatchedChecksum) {
		m.autosaveNow()
	}
	m.dropSession(false)
	switch m.heading {
	case toExit:
		m.giveUpSeat()
	case toLobby:
		m.again = false
		m.dropAutosave()
		m.toLobby()
	default:
		m.conclude(cause)
	}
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
	}
	if m.result.Outcome != rollback.Abandoned {
		m.autosaved = m.autosaved || m.returning
		m.dropAutosave()
	}
	m.err = m.game.explain(cause)
	m.phase = Finished
	m.cast.tell(matchOver)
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
