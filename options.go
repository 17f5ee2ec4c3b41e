package rollback

import "time"

// SaveMode says how often a session asks for the state to be saved.
type SaveMode uint8

// The save modes.
const (
	// SaveEveryFrame makes rollbacks as short as they can be.
	SaveEveryFrame SaveMode = iota
	// SaveSparse saves only confirmed frames. It suits a state that costs more to
	// save than to step: there are fewer saves, and more and longer rollbacks.
	SaveSparse
)

// String returns the name of the mode.
func (m SaveMode) String() string { return enumName(m, "SaveEveryFrame", "SaveSparse") }

// Pacing says how a peer that runs ahead is kept level with the others, so that
// rollbacks are not one-sided.
type Pacing uint8

// The ways of pacing.
const (
	// PaceBySkipping suits a fixed-rate loop and needs no code: now and then
	// AdvanceFrame waits one tick, never two running.
	PaceBySkipping Pacing = iota
	// PaceByInterval skips no tick. The game sleeps TickInterval between them.
	PaceByInterval
	// PaceManually leaves it to the game, which gets WaitRecommendationEvent.
	PaceManually
)

// String returns the name of the way.
func (p Pacing) String() string {
	return enumName(p, "PaceBySkipping", "PaceByInterval", "PaceManually")
}

// Preset is a set of defaults for a kind of link. Explicit options override it.
type Preset uint8

// The presets.
const (
	// PresetDefault is no delay, a window of 8, and a timeout of 2 s announced after 500 ms.
	PresetDefault Preset = iota
	// PresetLAN is no delay, a window of 6, and a timeout of 1 s announced after 300 ms.
	PresetLAN
	// PresetInternet is a delay of 2, a window of 8, and a timeout of 5 s announced after 750 ms.
	PresetInternet
	// PresetHighLatency is a delay of 4, a window of 12, and a timeout of 10 s announced after 1.5 s.
	PresetHighLatency
)

// String returns the name of the preset.
func (p Preset) String() string {
	return enumName(p, "PresetDefault", "PresetLAN", "PresetInternet", "PresetHighLatency")
}

var presets = [...]struct {
	delay, window   int
	timeout, notify time.Duration
}{
	PresetDefault:     {0, 8, 2 * time.Second, 500 * time.Millisecond},
	PresetLAN:         {0, 6, time.Second, 300 * time.Millisecond},
	PresetInternet:    {2, 8, 5 * time.Second, 750 * time.Millisecond},
	PresetHighLatency: {4, 12, 10 * time.Second, 1500 * time.Millisecond},
}

// ReconnectExpiry says what happens when the reconnect window runs out.
type ReconnectExpiry uint8

// What can happen.
const (
	// EndMatch ends every session with ErrReconnectTimeout.
	EndMatch ReconnectExpiry = iota
	// PlayOn resumes without the peer, which may still rejoin with its token.
	PlayOn
)

// String returns the name of the choice.
func (e ReconnectExpiry) String() string { return enumName(e, "EndMatch", "PlayOn") }

// option is a setting whose default depends on others.
type option[T any] struct {
	value T
	set   bool
}

func (o option[T]) or(fallback T) T {
	if o.set {
		return o.value
	}
	return fallback
}
