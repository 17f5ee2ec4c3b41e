package rollback

import (
	"log/slog"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/socket"
)

// SessionBuilder gathers the settings of a session for a game with input type I
// and state type S. Every method returns the builder, the order of calls does
// not matter, and the Start methods report all mistakes at once. A builder can
// start any number of sessions. Make one with [NewSessionBuilder].
//
// An input is a bool, a number, a string, or arrays, slices and structs of them.
// A state is any type without funcs, channels or unsafe pointers or, with
// [SessionBuilder.WithSaveInPlace], nearly any type at all.
type SessionBuilder[I, S any] struct {
	saving
	lobbySlot
	guests
	cfg     contract.Config
	players []participant

	preset          Preset
	window, delay   option[int]
	timeout, notify option[time.Duration]
	predictor       option[func(I) I]
	saveMode        option[SaveMode]
	frameBudget     time.Duration
	pacing          Pacing
	expiry          ReconnectExpiry
	checkDistance   int
	arbiter         option[socket.Addr]
	tolerance       time.Duration
	// hasPauses says that WithPauses has been called.
	hasPauses   bool
	otherHosts  []socket.Addr
	rewind      time.Duration
	runahead    int
	playDamaged bool

	report    reporter
	clock     func() time.Time
	recorder  *Recorder
	timeline  *Timeline
	reportDir string

	content   []byte
	startFrom string
	saves     SaveOptions
	repairSet bool
}

// These are embedded, so that package rollbacktest can read them, and package relay fill the lobby.
type (
	saving    = vault.Choice
	lobbySlot = contract.LobbySlot
	guests    = cast.Options
)

type participant struct {
	PlayerType
	handle PlayerHandle
}

// NewSessionBuilder returns a builder with the default settings.
func NewSessionBuilder[I, S any]() *SessionBuilder[I, S] {
	b := &SessionBuilder[I, S]{checkDistance: 2, clock: time.Now}
	b.cfg = contract.Config{FPS: 60, Repair: true, SyncTimeout: time.Minute, RejoinPause: liveness.MaxExtension, MaxBehind: 10, CatchupSpeed: 2, SnapshotLimit: snapshot.DefaultLimit}
	b.cfg.Players, b.cfg.QueueLength, b.cfg.SumInterval = 2, 128, 60
	return b
}

// WithNumPlayers sets the number of players, 1 to 16, or to 256 with
// [SessionBuilder.WithArbiter]. The default is 2.
func (b *SessionBuilder[I, S]) WithNumPlayers(players int) *SessionBuilder[I, S] {
	b.cfg.Players = players
	return b
}

// AddPlayer says where a participant is. A P2P session needs every handle from 0
// to one less than the number of players, each once and at least one of them
// local. Spectators take higher handles. Several handles may share an address.
func (b *SessionBuilder[I, S]) AddPlayer(player PlayerType, handle PlayerHandle) *SessionBuilder[I, S] {
	b.players = append(b.players, participant{player, handle})
	return b
}

// WithMaxPredictionWindow sets how many frames may be simulated past the last one
// for which every input has arrived, 0 to 128. 0 is lockstep. The default is 8.
func (b *SessionBuilder[I, S]) WithMaxPredictionWindow(frames int) *SessionBuilder[I, S] {
	b.window = option[int]{frames, true}
	return b
}

// WithInputDelay sets how many frames after it is given a local input is played,
// 0 to 128. Peers may differ. The default is 0.
func (b *SessionBuilder[I, S]) WithInputDelay(frames int) *SessionBuilder[I, S] {
	b.delay = option[int]{frames, true}
	return b
}

// WithAutoInputDelay lets the session keep the input delay between least and
// most, as low as it can while our inputs cause rollbacks no deeper than depth.
// It follows the measured round trip and jitter, changes rarely, and reports each
// change with an InputDelayChangedEvent. WithInputDelay gives the starting value.
// One-shot commands need a once field or [PredictDefault], or a rise would repeat the last. In
// lockstep they do not: a rise there waits a tick for each frame.
func (b *SessionBuilder[I, S]) WithAutoInputDelay(least, most, depth int) *SessionBuilder[I, S] {
	b.cfg.AutoDelay = &contract.DelayRange{Min: least, Max: most, Depth: depth}
	return b
}

// WithFPS sets the number of frames a second. The default is 60.
func (b *SessionBuilder[I, S]) WithFPS(fps int) *SessionBuilder[I, S] {
	b.cfg.FPS = fps
	return b
}

// WithSaveMode sets how often the state is saved. It has no effect in lockstep. Without it
// every frame is saved, unless a frame budget, or [Tick] for a large state, finds that fewer make shorter ticks.
func (b *SessionBuilder[I, S]) WithSaveMode(mode SaveMode) *SessionBuilder[I, S] {
	b.saveMode = option[SaveMode]{mode, true}
	return b
}

// WithSaveInPlace makes a save remember the bytes of every object that the state
// reaches, and a load put them back at the same addresses, instead of copying the
// state. Pointers then stay valid, so the state may hold funcs, closures over its
// own objects, maps with pointer keys, and other people's physics worlds, ECSs and
// script engines. A variable that only a closure captures cannot be saved.
//
// A snapshot of such a state is loaded into the objects that the reader built for
// frame 0. One with a closure that was made later has no snapshot: it is joined from
// frame 0, and a desync cannot be repaired. It is off by default, and peers whose
// state a copy could take may differ.
func (b *SessionBuilder[I, S]) WithSaveInPlace(on bool) *SessionBuilder[I, S] {
	b.saving = vault.Choose(on)
	return b
}

// WithDesyncDetection sets the number of frames between the checksums that
// peers compare. 0 turns it off. The default is 60.
func (b *SessionBuilder[I, S]) WithDesyncDetection(interval int) *SessionBuilder[I, S] {
	b.cfg.SumInterval = interval
	return b
}

// WithDesyncDiagnosis makes peers that both have it exchange their states of a
// frame on which they disagree, for a DesyncDiagnosedEvent that names the fields.
// It costs encoding and keeping each compared state.
func (b *SessionBuilder[I, S]) WithDesyncDiagnosis(on bool) *SessionBuilder[I, S] {
	b.cfg.Diagnose = on
	return b
}

// WithDesyncRepair makes a peer in the minority load the majority's state and
// replay the log from there. On a tie, the side with the longest-standing player
// is right. A spectator is repaired from its host. A desync that no snapshot can repair,
// or that returns after three repairs, ends that peer's session with ErrMismatchedChecksum.
// It is on by default. Turned off, the peers play on in their different worlds.
func (b *SessionBuilder[I, S]) WithDesyncRepair(on bool) *SessionBuilder[I, S] {
	b.cfg.Repair = on
	b.repairSet = true
	return b
}

// WithPacing sets how peers are kept level. The default is PaceBySkipping.
func (b *SessionBuilder[I, S]) WithPacing(pacing Pacing) *SessionBuilder[I, S] {
	b.pacing = pacing
	return b
}

// WithDisconnectTimeout sets the silence after which a peer is lost. The default is 2 s.
func (b *SessionBuilder[I, S]) WithDisconnectTimeout(timeout time.Duration) *SessionBuilder[I, S] {
	b.timeout = option[time.Duration]{timeout, true}
	return b
}

// WithDisconnectNotifyStart sets the silence before a NetworkInterruptedEvent, at
// most the disconnect timeout. The default is 500 ms, or half that timeout if less.
func (b *SessionBuilder[I, S]) WithDisconnectNotifyStart(silence time.Duration) *SessionBuilder[I, S] {
	b.notify = option[time.Duration]{silence, true}
	return b
}

// WithReconnectWindow makes the match pause for this long when a player times
// out or restarts. With the default, 0, it plays on without that player. All
// players must set the same.
func (b *SessionBuilder[I, S]) WithReconnectWindow(window time.Duration) *SessionBuilder[I, S] {
	b.cfg.ReconnectWindow = window
	return b
}

// WithReconnectExpiry sets what happens when the reconnect window runs out. The
// default is EndMatch. All players must set the same.
func (b *SessionBuilder[I, S]) WithReconnectExpiry(expiry ReconnectExpiry) *SessionBuilder[I, S] {
	b.expiry = expiry
	return b
}

// WithRejoinPause sets how long a match with a reconnect window stays paused for a restarted player who is back, and
// catching up, as one whose state has no snapshot does from frame 0. Once that has taken so long, or is estimated
// to, the others play on until it has caught up. The default is the most, 10 minutes. If players differ the
// shortest counts. With an arbiter they always play on.
func (b *SessionBuilder[I, S]) WithRejoinPause(longest time.Duration) *SessionBuilder[I, S] {
	b.cfg.RejoinPause = longest
	return b
}

// WithSeatToken gives the secret of our seat. A session that is started with
// the same settings and token while the match is running, from any address, takes
// the seat back: it loads a snapshot, catches up, and gets a JoinedEvent. A
// [Reserved] seat is taken in the same way.
func (b *SessionBuilder[I, S]) WithSeatToken(token SeatToken) *SessionBuilder[I, S] {
	b.cfg.Token = (*[32]byte)(&token)
	return b
}

// WithLateSpectators lets up to so many spectators that were not added watch
// at once, at most 256. They start from a snapshot, and any spectator that falls too
// far behind gets one too. Anyone who knows our address and the match ID can watch.
func (b *SessionBuilder[I, S]) WithLateSpectators(limit int) *SessionBuilder[I, S] {
	b.cfg.LateSpectators = limit
	return b
}

// WithOtherHosts gives a spectator the addresses of players that take late
// spectators. If its host leaves or is lost, it goes on through one of them, from a
// snapshot. If none answers within the disconnect timeout, it ends as it would have.
func (b *SessionBuilder[I, S]) WithOtherHosts(players ...socket.Addr) *SessionBuilder[I, S] {
	b.otherHosts = slices.Clone(players)
	return b
}

// WithBroadcastDelay holds back what our spectators see, by up to 10 minutes of play.
func (b *SessionBuilder[I, S]) WithBroadcastDelay(delay time.Duration) *SessionBuilder[I, S] {
	b.cfg.BroadcastDelay = delay
	return b
}

// WithSnapshotLimit sets the size of the largest encoded state that is accepted
// from a peer or a replay. The default is 64 MiB.
func (b *SessionBuilder[I, S]) WithSnapshotLimit(bytes int) *SessionBuilder[I, S] {
	b.cfg.SnapshotLimit = bytes
	return b
}

// WithSnapshotRate bounds the bytes a second, headers included, at which the session
// sends snapshots, to all peers together. It is for a path that drops what is over an
// allowance, as a relay does. The least is 6,000. The default is 0, for as fast as the line allows.
func (b *SessionBuilder[I, S]) WithSnapshotRate(bytesPerSecond int) *SessionBuilder[I, S] {
	b.cfg.SnapshotRate = bytesPerSecond
	return b
}

// WithSyncTimeout sets when to give up on the handshake, or on a join whose
// snapshot is not arriving. 0 waits for ever. The default is 60 s.
func (b *SessionBuilder[I, S]) WithSyncTimeout(timeout time.Duration) *SessionBuilder[I, S] {
	b.cfg.SyncTimeout = timeout
	return b
}

// WithInputQueueLength sets how many frames of each player's input are held, at
// most 4,096. It must be at least the window plus the delay plus 4. The default is 128.
func (b *SessionBuilder[I, S]) WithInputQueueLength(frames int) *SessionBuilder[I, S] {
	b.cfg.QueueLength = frames
	return b
}

// WithInputPredictor sets how a player's missing inputs are guessed from the
// last one that arrived. The default is [PredictRepeatLast]. The guess also fills
// in for a local player whose delay rises, and for an input that is late at an arbiter.
// A field of the input that is tagged `rollback:"once"` is zero in every guess.
func (b *SessionBuilder[I, S]) WithInputPredictor(predict func(last I) I) *SessionBuilder[I, S] {
	b.predictor = option[func(I) I]{predict, true}
	return b
}

// WithCheckDistance sets how far a sync test rolls back every frame. It must be
// below the prediction window, or 0 for no rollbacks. The default is 2.
func (b *SessionBuilder[I, S]) WithCheckDistance(frames int) *SessionBuilder[I, S] {
	b.checkDistance = frames
	return b
}

// WithMaxFramesBehind sets how far a spectator may lag before it catches up. The default is 10.
func (b *SessionBuilder[I, S]) WithMaxFramesBehind(frames int) *SessionBuilder[I, S] {
	b.cfg.MaxBehind = frames
	return b
}

// WithCatchupSpeed sets how many frames a call a spectator plays while it catches
// up. The default is 2.
func (b *SessionBuilder[I, S]) WithCatchupSpeed(frames int) *SessionBuilder[I, S] {
	b.cfg.CatchupSpeed = frames
	return b
}

// WithPreset chooses other defaults for the delay, the window and the timeouts.
func (b *SessionBuilder[I, S]) WithPreset(preset Preset) *SessionBuilder[I, S] {
	b.preset = preset
	return b
}

// WithGameVersion sets a text of up to 128 bytes that all peers must share.
func (b *SessionBuilder[I, S]) WithGameVersion(version string) *SessionBuilder[I, S] {
	b.cfg.GameVersion = version
	return b
}

// WithMatchID sets a number that all peers must share. Packets of another match
// are ignored, so a rematch with a new ID can reuse the socket.
func (b *SessionBuilder[I, S]) WithMatchID(id uint64) *SessionBuilder[I, S] {
	b.cfg.MatchID = id
	return b
}

// WithViolationObserver sets who is told of violations.
func (b *SessionBuilder[I, S]) WithViolationObserver(observer ViolationObserver) *SessionBuilder[I, S] {
	b.report.observer = observer
	return b
}

// WithLogger sets where violations are logged, and events at debug level. By
// default the library prints nothing.
func (b *SessionBuilder[I, S]) WithLogger(logger *slog.Logger) *SessionBuilder[I, S] {
	b.report.logger = logger
	return b
}

// WithClock sets the session's only source of time. The default is time.Now.
// Play may run ahead of it, but resends, snapshots and timeouts wait for it.
func (b *SessionBuilder[I, S]) WithClock(now func() time.Time) *SessionBuilder[I, S] {
	b.clock = now
	return b
}
