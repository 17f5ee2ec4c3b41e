// Package peer holds what the machines of a session work on, whatever its
// topology: the phase, the clock and the links. The machines are in the folders
// below it, and package session runs them.
//
// None has a socket, clock or goroutine. They see inputs as encoded bytes and
// states as cell numbers.
package peer

import (
	"fmt"
	"runtime"
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
)

// Parts is the layers under a session's machines. It leads to no machine and not
// to the session, so whoever holds it can only call downwards.
type Parts struct {
	Config   *contract.Config
	Host     contract.Host
	Game     contract.Game
	Timeline *driver.Driver
	Links    *Links
	// Only the session moves Clock and Phase.
	Clock *Clock
	Phase *Phase
}

// NewParts returns the parts of a session at time zero.
func NewParts(cfg contract.Config, host contract.Host, game contract.Game) Parts {
	p := Parts{Config: &cfg, Host: host, Game: game, Clock: newClock(cfg.Timeout), Phase: new(Phase)}
	p.Timeline = driver.New(p.Config, game)
	p.Links = newLinks(p.Config, host, p.Clock)
	return p
}

// SyncExpired reports whether the handshake, begun at time zero, has taken too long.
func (p *Parts) SyncExpired() bool {
	return p.Config.SyncTimeout > 0 && p.Clock.Passed(p.Config.SyncTimeout)
}

// Warn tells the game of something unexpected that was handled.
func (p *Parts) Warn(topic contract.Topic, format string, args ...any) {
	p.Host.Violation(violation(topic, false, format, args))
}

// Fail tells the game that something which it asked for was not done.
func (p *Parts) Fail(topic contract.Topic, format string, args ...any) {
	p.Host.Violation(violation(topic, true, format, args))
}

func violation(topic contract.Topic, severe bool, format string, args []any) contract.Violation {
	_, file, line, _ := runtime.Caller(2)
	return contract.Violation{Topic: topic, Severe: severe, Message: fmt.Sprintf(format, args...), Location: fmt.Sprintf("%s:%d", file, line)}
}

// Silence returns for how long a running link's peer has not been heard, as far
// as it is fair to say. It tells the game when that passes the notify time, and
// when it ends.
func (p *Parts) Silence(l *Link) time.Duration {
	silence := p.Clock.Now() - l.LastHeard()
	quiet := silence >= p.Config.Notify
	switch {
	case quiet && !l.interrupted && p.Clock.MayJudge():
		l.interrupted = true
		l.Tell(contract.Event{Kind: contract.Interrupted, Remaining: max(p.Timeout(l)-silence, 0)})
		if err := l.SendFailure(); err != nil {
			p.Warn(contract.AboutHandshake, "%s is silent, and every send to it fails: %v", l, err)
		}
	case !quiet && l.interrupted:
		l.interrupted = false
		l.Tell(contract.Event{Kind: contract.NetworkResumed})
	}
	if !p.Clock.MayJudge() && !l.interrupted {
		return 0
	}
	return silence
}

// Timeout is the silence after which a peer has timed out. A spectator gives its
// host as long as the host gives a player.
func (p *Parts) Timeout(l *Link) time.Duration {
	if p.Config.Local.Empty() {
		return max(p.Config.Timeout, l.Peer.Timeout)
	}
	return p.Config.Timeout
}

// Blame counts and reports a packet with a valid check and impossible content.
// The caller drops its sender.
func (p *Parts) Blame(l *Link, cause error) {
	p.Links.Drops.Malformed++
	p.Warn(contract.AboutProtocol, "dropping %s, which broke the protocol: %v", l, cause)
}
