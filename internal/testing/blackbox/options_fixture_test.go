package blackbox_test

import (
	"io"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/rollback/rollback"
)

// sessionKind is a way to start a builder. Sets of them are bit masks.
type sessionKind uint8

const (
	meshPlayer sessionKind = 1 << iota
	meshSpectator
	starPlayer
	starSpectator
	syncTester
	replayViewer

	anyPlayer    = meshPlayer | starPlayer
	anySpectator = meshSpectator | starSpectator
	networked    = anyPlayer | anySpectator
	anyKind      = networked | syncTester | replayViewer
)

// A setting is one call on a builder.
type setting[I, S any] struct {
	method string
	apply  func(*rollback.SessionBuilder[I, S])
	// refusedBy is the kinds that cannot honour it. Their error has the words in it.
	refusedBy sessionKind
	words     string
}

func calling[I, S, V any](set func(*rollback.SessionBuilder[I, S], V) *rollback.SessionBuilder[I, S], value V) func(*rollback.SessionBuilder[I, S]) {
	return func(b *rollback.SessionBuilder[I, S]) { set(b, value) }
}

type observerFunc func(rollback.Violation)

func (f observerFunc) OnViolation(v rollback.Violation) { f(v) }

// goodSettings go together in any combination, unless a kind is named.
func goodSettings[I, S any](reportDir string) []setting[I, S] {
	type b = rollback.SessionBuilder[I, S]
	return []setting[I, S]{
		{method: "WithMaxPredictionWindow", apply: calling((*b).WithMaxPredictionWindow, 100)},
		{method: "WithInputDelay", apply: calling((*b).WithInputDelay, 5)},
		{method: "WithAutoInputDelay", apply: func(b *b) { b.WithAutoInputDelay(1, 6, 2) }},
		{method: "WithFPS", apply: calling((*b).WithFPS, 60)},
		{"WithSaveMode", calling((*b).WithSaveMode, rollback.SaveSparse), syncTester, "SaveSparse"},
		{method: "WithDesyncDetection", apply: calling((*b).WithDesyncDetection, 1)},
		{method: "WithDesyncDiagnosis", apply: calling((*b).WithDesyncDiagnosis, true)},
		{method: "WithDesyncRepair", apply: calling((*b).WithDesyncRepair, true)},
		{method: "WithDesyncReports", apply: calling((*b).WithDesyncReports, reportDir)},
		{method: "WithPacing", apply: calling((*b).WithPacing, rollback.PaceByInterval)},
		{method: "WithPacing", apply: calling((*b).WithPacing, rollback.PaceManually)},
		{method: "WithDisconnectTimeout", apply: calling((*b).WithDisconnectTimeout, 30*24*time.Hour)},
		{method: "WithDisconnectNotifyStart", apply: calling((*b).WithDisconnectNotifyStart, 200*time.Millisecond)},
		{method: "WithReconnectWindow", apply: calling((*b).WithReconnectWindow, 24*time.Hour)},
		{method: "WithPauses", apply: calling((*b).WithPauses, rollback.PauseRules{Who: rollback.NobodyPauses, Count: 255, Longest: 24 * time.Hour})},
		{method: "WithRejoinPause", apply: calling((*b).WithRejoinPause, 0)},
		{method: "WithReconnectExpiry", apply: calling((*b).WithReconnectExpiry, rollback.PlayOn)},
		{method: "WithSeatToken", apply: func(b *b) { b.WithSeatToken(rollback.NewSeatToken()) }},
		{method: "WithProfile", apply: func(b *b) { b.WithProfile(0, "Al", make([]byte, rollback.MaxArrivalData)) }},
		{method: "WithOpenWorld", apply: func(b *b) { b.WithOpenWorld(24 * time.Hour).WithSeatToken(rollback.NewSeatToken()) }},
		{"WithLateSpectators", calling((*b).WithLateSpectators, 256), starPlayer, "WithLateSpectators"},
		{"WithOtherHosts", func(b *b) { b.WithOtherHosts(addrOf(1)) }, starSpectator, "WithOtherHosts"},
		{method: "WithBroadcastDelay", apply: calling((*b).WithBroadcastDelay, 100*time.Millisecond)},
		{method: "WithSnapshotLimit", apply: calling((*b).WithSnapshotLimit, math.MaxInt32)},
		{method: "WithSnapshotRate", apply: calling((*b).WithSnapshotRate, math.MaxInt32)},
		{method: "WithSyncTimeout", apply: calling((*b).WithSyncTimeout, 0)},
		{method: "WithSyncTimeout", apply: calling((*b).WithSyncTimeout, math.MaxInt64)},
		{method: "WithInputQueueLength", apply: calling((*b).WithInputQueueLength, 4096)},
		{method: "WithInputPredictor", apply: calling((*b).WithInputPredictor, rollback.PredictDefault[I])},
		{method: "WithInputTolerance", apply: calling((*b).WithInputTolerance, 500*time.Millisecond)},
		{method: "WithCheckDistance", apply: calling((*b).WithCheckDistance, 0)},
		{method: "WithMaxFramesBehind", apply: calling((*b).WithMaxFramesBehind, 1)},
		{method: "WithCatchupSpeed", apply: calling((*b).WithCatchupSpeed, 1024)},
		{method: "WithPreset", apply: calling((*b).WithPreset, rollback.PresetLAN)},
		{method: "WithGameVersion", apply: calling((*b).WithGameVersion, strings.Repeat("v", 128))},
		{method: "WithMatchID", apply: calling((*b).WithMatchID, 0)},
		{method: "WithViolationObserver", apply: calling[I, S, rollback.ViolationObserver]((*b).WithViolationObserver, nil)},
		{method: "WithLogger", apply: calling((*b).WithLogger, slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelDebug})))},
		{method: "WithRunahead", apply: calling((*b).WithRunahead, 16)},
		{method: "WithFrameBudget", apply: calling((*b).WithFrameBudget, time.Millisecond)},
		{method: "WithRewind", apply: calling((*b).WithRewind, time.Minute)},
		{method: "WithDamagedReplays", apply: calling((*b).WithDamagedReplays, true)},
		{method: "WithTimeline", apply: func(b *b) { b.WithTimeline(rollback.NewTimeline(time.Nanosecond)) }},
		{method: "WithContent", apply: calling((*b).WithContent, []byte("a level"))},
		{method: "WithStartFrom", apply: calling((*b).WithStartFrom, "")},
		{method: "WithSaves", apply: calling((*b).WithSaves, rollback.SaveOptions{Metadata: make([]byte, 1<<20)})},
		{method: "WithRecorder", apply: nil}, // the test has to close it
	}
}

// badSettings are each refused by some kinds, whatever else is set.
func badSettings[I, S any]() []setting[I, S] {
	type b = rollback.SessionBuilder[I, S]
	adding := func(p rollback.PlayerType, h rollback.PlayerHandle) func(*b) {
		return func(b *b) { b.AddPlayer(p, h) }
	}
	unchecked := func(set func(*b)) func(*b) {
		return func(b *b) { set(b.WithDesyncDetection(0)) }
	}
	return []setting[I, S]{
		{"WithNumPlayers", calling((*b).WithNumPlayers, math.MinInt), anyKind, "number of players"},
		{"WithNumPlayers", calling((*b).WithNumPlayers, math.MaxInt), anyKind, "number of players"},
		{"AddPlayer", adding(rollback.PlayerType{}, 70), anyPlayer | syncTester, "handle 70"},
		{"AddPlayer", adding(rollback.Local(), math.MinInt), anyPlayer | syncTester, "handle -"},
		{"AddPlayer", adding(rollback.Reserved(rollback.SeatKey{}), 0), anyPlayer | syncTester, "handle 0"},
		{"WithArbiter", calling((*b).WithArbiter, " "), networked, "the address of the arbiter is empty"},
		{"WithMaxPredictionWindow", calling((*b).WithMaxPredictionWindow, math.MinInt), anyKind, "prediction window"},
		{"WithInputDelay", calling((*b).WithInputDelay, math.MaxInt), anyKind, "input delay"},
		{"WithAutoInputDelay", func(b *b) { b.WithAutoInputDelay(-1, -2, -3) }, anyKind, "automatic input delay"},
		{"WithFPS", calling((*b).WithFPS, 0), anyKind, "FPS"},
		{"WithFPS", calling((*b).WithFPS, math.MaxInt), anyKind, "FPS"},
		{"WithSaveMode", calling((*b).WithSaveMode, 255), anyKind, "save mode"},
		{"WithDesyncDetection", calling((*b).WithDesyncDetection, -1), anyKind, "detection"},
		{"WithDesyncDetection", unchecked(calling((*b).WithDesyncDiagnosis, true)), networked, "detection"},
		{"WithDesyncDetection", unchecked(calling((*b).WithDesyncRepair, true)), networked, "detection"},
		{"WithDesyncDetection", unchecked(calling((*b).WithDesyncReports, "never made")), networked, "detection"},
		{"WithPacing", calling((*b).WithPacing, 255), anyKind, "pacing"},
		{"WithDisconnectTimeout", calling((*b).WithDisconnectTimeout, 0), anyKind, "disconnect timeout"},
		{"WithDisconnectTimeout", calling((*b).WithDisconnectNotifyStart, math.MaxInt64), anyKind, "disconnect"},
		{"WithReconnectWindow", calling((*b).WithReconnectWindow, math.MaxInt64), anyKind, "reconnect window"},
		{"WithPauses", calling((*b).WithPauses, rollback.PauseRules{Count: -1}), anyKind, "count of pauses"},
		{"WithRejoinPause", calling((*b).WithRejoinPause, time.Hour), anyKind, "rejoin pause"},
		{"WithReconnectExpiry", calling((*b).WithReconnectExpiry, 255), anyKind, "expiry"},
		{"WithSeatToken", calling((*b).WithSeatToken, rollback.SeatToken{}), anyKind, "seat token"},
		{"WithLateSpectators", calling((*b).WithLateSpectators, -1), anyKind, "late spectators"},
		{"WithOtherHosts", func(b *b) { b.WithOtherHosts("") }, anySpectator, "host"},
		{"WithBroadcastDelay", calling((*b).WithBroadcastDelay, math.MinInt64), anyKind, "broadcast delay"},
		{"WithSnapshotLimit", calling((*b).WithSnapshotLimit, -1), anyKind, "snapshot limit"},
		{"WithSnapshotRate", calling((*b).WithSnapshotRate, 1), anyKind, "snapshot rate"},
		{"WithSyncTimeout", calling((*b).WithSyncTimeout, -1), anyKind, "sync timeout"},
		{"WithInputQueueLength", calling((*b).WithInputQueueLength, 0), anyKind, "queue length"},
		{"WithInputPredictor", calling((*b).WithInputPredictor, nil), anyKind, "predictor"},
		{"WithInputTolerance", calling((*b).WithInputTolerance, -1), anyKind, "tolerance"},
		{"WithCheckDistance", calling((*b).WithCheckDistance, -1), anyKind, "check distance"},
		{"WithMaxFramesBehind", calling((*b).WithMaxFramesBehind, 0), anyKind, "frames behind"},
		{"WithCatchupSpeed", calling((*b).WithCatchupSpeed, math.MinInt), anyKind, "catch-up speed"},
		{"WithPreset", calling((*b).WithPreset, 255), anyKind, "preset"},
		{"WithGameVersion", calling((*b).WithGameVersion, strings.Repeat("v", 129)), anyKind, "game version"},
		{"WithViolationObserver", calling[I, S, rollback.ViolationObserver]((*b).WithViolationObserver, (*rollback.CollectingObserver)(nil)), anyKind, "observer"},
		{"WithViolationObserver", calling[I, S, rollback.ViolationObserver]((*b).WithViolationObserver, observerFunc(nil)), anyKind, "observer"},
		{"WithClock", calling((*b).WithClock, nil), anyKind, "clock"},
		{"WithRunahead", calling((*b).WithRunahead, -1), anyKind, "runahead"},
		{"WithFrameBudget", calling((*b).WithFrameBudget, 12), anyKind, "frame budget"},
		{"WithRewind", calling((*b).WithRewind, math.MaxInt64), anySpectator, "rewind"},
		{"WithTimeline", calling((*b).WithTimeline, new(rollback.Timeline)), networked, "timeline"},
		{"WithRecorder", calling((*b).WithRecorder, new(rollback.Recorder)), anyKind, "recorder"},
		{"WithRecorder", calling((*b).WithRecorder, rollback.NewRecorder(nil, rollback.RecorderOptions{})), anyKind, "recorder"},
	}
}
