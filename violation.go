package rollback

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/rollback/rollback/internal/core/contract"
)

// ViolationSeverity says how much a [Violation] matters.
type ViolationSeverity uint8

// The severities.
const (
	SeverityWarning  ViolationSeverity = iota // handled; the session is sound
	SeverityError                             // something that the game wanted did not happen
	SeverityCritical                          // the session cannot be trusted
)

// String returns the severity in words.
func (s ViolationSeverity) String() string { return enumName(s, "warning", "error", "critical") }

// ViolationKind says which part of a session a [Violation] concerns.
type ViolationKind uint8

// The kinds of violation.
const (
	ViolationFrameSync ViolationKind = iota
	ViolationInputQueue
	ViolationStateManagement
	ViolationNetworkProtocol
	ViolationChecksumMismatch
	ViolationSynchronization
	ViolationConfiguration
	ViolationInternalError
	ViolationInvariant
)

// String returns the kind in words.
func (k ViolationKind) String() string {
	return enumName(k, "frame sync", "input queue", "state management", "network protocol",
		"checksum mismatch", "synchronization", "configuration", "internal error", "invariant")
}

// Violation is something unexpected that is no error of the call in hand, such
// as a peer that breaks the protocol.
type Violation struct {
	Severity ViolationSeverity
	Kind     ViolationKind
	Message  string
	// Frame is where the session was.
	Frame Frame
	// Location is the file and line in this library that noticed.
	Location string
}

// String returns the violation on one line.
func (v Violation) String() string {
	return fmt.Sprintf("%v (%v) at frame %d: %s", v.Severity, v.Kind, v.Frame, v.Message)
}

// ViolationObserver is told of violations, inside the session call that meets
// them. It must not call the session.
type ViolationObserver interface{ OnViolation(v Violation) }

// CollectingObserver gathers violations for a test, up to the first 10,000. Its
// zero value is ready, and several goroutines may share it.
type CollectingObserver struct {
	mu         sync.Mutex
	violations []Violation
}

const maxCollected = 10_000

// OnViolation implements [ViolationObserver].
func (o *CollectingObserver) OnViolation(v Violation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.violations) < maxCollected {
		o.violations = append(o.violations, v)
	}
}

// Violations returns a copy of what has been gathered.
func (o *CollectingObserver) Violations() []Violation {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.violations)
}

// HasViolation reports whether one of this kind has been gathered.
func (o *CollectingObserver) HasViolation(kind ViolationKind) bool {
	return slices.ContainsFunc(o.Violations(), func(v Violation) bool { return v.Kind == kind })
}

// reporter passes violations to whichever of the two the game gave.
type reporter struct {
	observer ViolationObserver
	logger   *slog.Logger
}

func (r reporter) report(v Violation) {
	if r.observer != nil {
		r.observer.OnViolation(v)
	}
	if r.logger != nil {
		level := slog.LevelError
		if v.Severity == SeverityWarning {
			level = slog.LevelWarn
		}
		r.logger.Log(context.Background(), level, v.Message, "kind", v.Kind.String(), "frame", int(v.Frame), "location", v.Location)
	}
}

func (r reporter) event(e *contract.Event) {
	if r.logger != nil && r.logger.Enabled(context.Background(), slog.LevelDebug) {
		r.logger.Debug(publicEvent(e).String())
	}
}

func (r reporter) here(severity ViolationSeverity, kind ViolationKind, f Frame, message string) {
	_, file, line, _ := runtime.Caller(1)
	r.report(Violation{severity, kind, message, f, fmt.Sprintf("%s:%d", file, line)})
}

func (r reporter) fromTopology(v contract.Violation, f Frame) {
	kinds := [...]ViolationKind{
		contract.AboutProtocol: ViolationNetworkProtocol, contract.AboutChecksum: ViolationChecksumMismatch,
		contract.AboutState: ViolationStateManagement, contract.AboutHandshake: ViolationSynchronization,
		contract.AboutSettings: ViolationConfiguration,
	}
	severity := SeverityWarning
	if v.Severe {
		severity = SeverityError
	}
	r.report(Violation{severity, kinds[v.Topic], v.Message, f, v.Location})
}
