// Package session is the machines that every networked session needs, whatever its
// topology: the phase, the clock, a link with its snapshots, messages, and leaving. Packages
// mesh and star each call them from a tick of their own.
//
// None has a socket, clock or goroutine. They see inputs as encoded bytes and
// states as cell numbers.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
)

// Host is a session's way out, with two ways to report a violation.
type Host struct{ contract.Host }

// Warn tells the game of something unexpected that was handled.
func (h Host) Warn(topic contract.Topic, format string, args ...any) {
	h.Violation(violation(topic, false, format, args))
}

// Fail tells the game that something which it asked for was not done.
func (h Host) Fail(topic contract.Topic, format string, args ...any) {
	h.Violation(violation(topic, true, format, args))
}

func violation(topic contract.Topic, severe bool, format string, args []any) contract.Violation {
	_, file, line, _ := runtime.Caller(2)
	return contract.Violation{Topic: topic, Severe: severe, Message: fmt.Sprintf(format, args...), Location: fmt.Sprintf("%s:%d", file, line)}
}

// Explain adds to an error that blames a silent peer what is wrong at our own end, if
// anything is: that the lobby is out of reach, or that the socket refuses to send.
func Explain(err error, lobby contract.Lobby, sendFailure error) error {
	if cause := cmp.Or(lobby.Outage(), sendFailure); cause != nil && BlamesSilence(err) {
		return fmt.Errorf("%w; %w", err, cause)
	}
	return err
}

// BlamesSilence reports whether an error says that some peer did not answer.
func BlamesSilence(err error) bool {
	silences := []error{base.ErrSyncTimeout, base.ErrReconnectTimeout, base.ErrHostLost, base.ErrMatchGone}
	return slices.ContainsFunc(silences, func(silence error) bool { return errors.Is(err, silence) })
}

// GoodbyeReason is the reason that a player gives its peers when it ends in a phase, with err.
// A join that fails may be tried again, so the others go on waiting.
func GoodbyeReason(phase Phase, err error) base.Reason {
	if phase == Joining && err != nil {
		return base.Restarted
	}
	return base.Left
}

// CheckLocal returns a handle that is played here, and refuses any other.
func CheckLocal(cfg *contract.Config, handle int) (base.Handle, error) {
	if handle < 0 || handle >= cfg.Players || !cfg.Local.Has(base.Handle(handle)) {
		return 0, fmt.Errorf("%w: %d is not a local player; those are %v", base.ErrInvalidPlayerHandle, handle, cfg.Local)
	}
	return base.Handle(handle), nil
}

// CheckRemote returns a handle that is played elsewhere, and refuses any other.
func CheckRemote(cfg *contract.Config, handle int) (base.Handle, error) {
	switch {
	case handle < 0 || handle >= cfg.Players:
		return 0, fmt.Errorf("%w: %d is neither a player (0 to %d) nor a spectator of this session", base.ErrInvalidPlayerHandle, handle, cfg.Players-1)
	case cfg.Local.Has(base.Handle(handle)):
		return 0, fmt.Errorf("%w: player %d is local, and a remote one is needed", base.ErrInvalidPlayerHandle, handle)
	}
	return base.Handle(handle), nil
}
