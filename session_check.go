package rollback

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"golang.org/x/exp/constraints"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/bounds"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/mesh/liveness"
)

// mistakes gathers everything that is wrong with a builder.
type mistakes []error

func (m *mistakes) add(format string, args ...any) {
	*m = append(*m, fmt.Errorf("%w: %w", ErrInvalidRequest, fmt.Errorf(format, args...)))
}

// addAs adds a mistake that also matches a more specific error.
func (m *mistakes) addAs(also error, format string, args ...any) {
	m.add(format, args...)
	last := &(*m)[len(*m)-1]
	*last = alsoError{*last, also}
}

func (m *mistakes) addHandle(format string, args ...any) {
	m.addAs(ErrInvalidPlayerHandle, format, args...)
}

func (m *mistakes) addPlayers(players int) {
	m.add("the number of players is %d; it must be 1 to %d, or to %d with WithArbiter", players, base.MaxSeats, base.MaxPlayers)
}

type alsoError struct {
	error
	also error
}

func (e alsoError) Unwrap() []error { return []error{e.error, e.also} }

func within[T constraints.Integer](found *mistakes, name string, value, least, most T) bool {
	err := bounds.Check(ErrInvalidRequest, name, value, least, most)
	if err != nil {
		*found = append(*found, err)
	}
	return err == nil
}

// mostDelay is the largest input delay that a queue has room for.
func mostDelay(window, queueLength int) int {
	return min(queueLength-window-synclayer.QueueSlack, base.MaxDelay)
}

func (b *SessionBuilder[I, S]) check(cfg *contract.Config, found *mistakes) {
	const day = 24 * time.Hour
	if cfg.Players < 1 || cfg.Players > base.MaxPlayers {
		found.addPlayers(cfg.Players)
	}
	within(found, "the FPS", cfg.FPS, 1, 10_000)
	within(found, "the desync detection interval", cfg.SumInterval, 0, 1<<20)
	within(found, "the check distance", b.checkDistance, 0, base.MaxWindow-1)
	within(found, "the spectator's max frames behind", cfg.MaxBehind, 1, 1<<16)
	within(found, "the spectator's catch-up speed", cfg.CatchupSpeed, 1, 1<<10)
	within(found, "the number of late spectators", cfg.LateSpectators, 0, 256)
	within(found, "the snapshot limit", cfg.SnapshotLimit, 1, math.MaxInt32)
	if cfg.SnapshotRate != 0 {
		within(found, "the snapshot rate", cfg.SnapshotRate, reliable.MinRate, math.MaxInt32)
	}
	within(found, "the length of the game version", len(cfg.GameVersion), 0, base.MaxGameVersion)
	within(found, "the size of a save's metadata", len(b.saves.Metadata), 0, replay.MaxMetadata)
	within(found, "the sync timeout", cfg.SyncTimeout, 0, math.MaxInt64)
	within(found, "the rejoin pause", cfg.RejoinPause, 0, liveness.MaxExtension)
	within(found, "the reconnect window", cfg.ReconnectWindow, 0, day)
	within(found, "the broadcast delay", cfg.BroadcastDelay, 0, contract.MaxBroadcastDelay)
	if b.tolerance != 0 {
		within(found, "the input tolerance", b.tolerance, time.Millisecond, contract.MaxTolerance)
	}
	if within(found, "the disconnect timeout", cfg.Timeout, 2*time.Millisecond, 30*day) {
		within(found, "the disconnect notify start", cfg.Notify, time.Millisecond, cfg.Timeout)
	}
	within(found, "the save mode", b.saveMode.value, SaveEveryFrame, SaveSparse)
	if b.frameBudget != 0 {
		within(found, "the frame budget", b.frameBudget, 10*time.Microsecond, time.Minute)
	}
	within(found, "the pacing", b.pacing, PaceBySkipping, PaceManually)
	within(found, "the preset", b.preset, PresetDefault, PresetHighLatency)
	within(found, "the reconnect expiry", b.expiry, EndMatch, PlayOn)
	if err := cfg.Pauses.Check(ErrInvalidRequest); err != nil {
		*found = append(*found, err)
	}
	checkQueue(cfg, found)
	if cfg.Token != nil && *cfg.Token == (SeatToken{}) {
		found.add("the seat token is all zeros; make one with NewSeatToken")
	}
	if b.recorder != nil && b.recorder.writer == nil {
		*found = append(*found, b.recorder.Err())
	}
	if b.clock == nil {
		found.add("the clock is nil; leave out WithClock to use time.Now")
	}
	if b.predictor.set && b.predictor.value == nil {
		found.add("the input predictor is nil; leave out WithInputPredictor to repeat the last input")
	}
	if b.report.observer != nil && isNil(b.report.observer) {
		found.add("the violation observer is a nil %T", b.report.observer)
	}
}

// checkNetworked is for the options that only a player or a spectator has a use for.
func (b *SessionBuilder[I, S]) checkNetworked(cfg *contract.Config, found *mistakes) {
	if (cfg.Diagnose || cfg.Repair && b.repairSet || b.reportDir != "") && cfg.SumInterval == 0 {
		found.add("desync diagnosis, repair or reports are on, but detection is off; give WithDesyncDetection an interval")
	}
	cfg.Repair = cfg.Repair && cfg.SumInterval > 0
	if !b.arbiter.set && cfg.Players > base.MaxSeats && cfg.Players <= base.MaxPlayers {
		found.addPlayers(cfg.Players)
	}
	b.timeline.check(found)
}

func checkQueue(cfg *contract.Config, found *mistakes) {
	valid := within(found, "the prediction window", cfg.Window, 0, base.MaxWindow)
	valid = within(found, "the input delay", cfg.Delay, 0, base.MaxDelay) && valid
	valid = within(found, "the input queue length", cfg.QueueLength, synclayer.QueueSlack, base.MaxQueueLength) && valid
	delay := cfg.Delay
	if auto := cfg.AutoDelay; auto != nil {
		valid = within(found, "the least automatic input delay", auto.Min, 0, base.MaxDelay) &&
			within(found, "the most automatic input delay", auto.Max, auto.Min, base.MaxDelay) && valid
		valid = valid && within(found, "the rollback depth for automatic input delay", auto.Depth, 0, cfg.Window)
		delay = auto.Max
	}
	if valid && delay > mostDelay(cfg.Window, cfg.QueueLength) {
		found.add("the input queue length is %d; with a prediction window of %d and an input delay of %d it must be at least %d",
			cfg.QueueLength, cfg.Window, delay, cfg.Window+delay+synclayer.QueueSlack)
	}
}

// isNil also sees a nil pointer or func inside an interface.
func isNil(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil()
}
