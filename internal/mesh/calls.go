package mesh

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/tools/lag"
)

// What the game may ask of a player, besides its tick.

// seatOf returns the seat of a remote player, and refuses any other handle.
func (p *Player) seatOf(handle int) (base.Handle, error) {
	remote, err := session.CheckRemote(p.cfg, handle)
	return p.links.Local.Settings.SeatOf(remote), err
}

// Send queues a text for the other players and the spectators. It leaves with the next poll.
func (p *Player) Send(text string) error {
	for _, l := range p.links.All() {
		if l.Role != links.Spectator && !l.HasRoomForText() {
			return fmt.Errorf("%w: %s has yet to take too many of our messages", base.ErrRateLimited, l)
		}
	}
	if err := p.chat.Accept(p.clock.Now(), p.pause.AsSeated(p.phase), text); err != nil {
		return err
	}
	p.serviceAt = session.AtOnce
	for _, l := range p.links.All() {
		l.SayText(p.cfg.Local.First(), text)
	}
	return nil
}

// SetDelay changes a local player's input delay, to a value that the queue has
// room for. It ends any automatic delay.
func (p *Player) SetDelay(handle base.Handle, frames int) {
	p.driver.LowerDelay(p.pacer.Lag())
	p.pacer.SetLag(0)
	p.wantedLag = 0
	p.driver.SetDelay(base.SetOf(handle), frames)
	p.pacer.FixDelay()
	p.owedDelay = 0
}

// Kick removes a remote player, with all who share its address, or a spectator.
func (p *Player) Kick(handle int) error {
	if l := p.feed.Spectator(handle); l != nil {
		if l.Closed() {
			return fmt.Errorf("%w: spectator %d is already disconnected", base.ErrInvalidRequest, handle)
		}
		p.feed.Drop(l, wire.Goodbye{Reason: base.Kicked})
		return nil
	}
	seat, err := p.seatOf(handle)
	switch {
	case err != nil:
		return err
	case p.departed(seat):
		return nil
	case p.phase == session.Joining:
		return fmt.Errorf("%w: player %d cannot be removed before we have joined", base.ErrNotSynchronized, handle)
	case p.phase.Departing():
		return fmt.Errorf("%w: player %d cannot be removed after Leave", base.ErrInvalidRequest, handle)
	}
	notices, err := p.members.Kick(seat)
	if err != nil {
		return fmt.Errorf("%w: player %d %w", base.ErrInvalidRequest, handle, err)
	}
	p.serviceAt = session.AtOnce
	p.apply(notices)
	return nil
}

// departed reports whether the lobby has told us of a seat's departure, and we have
// acted on it. A game may well pass the same news on.
func (p *Player) departed(seat base.Handle) bool {
	l := p.members.Link(seat)
	return l != nil && (l.Closed() || p.phase == session.Joining) && p.cfg.Lobby.Departure(l.Addr) != base.Present
}

// Resync replaces our state with that of the longest-standing other member.
func (p *Player) Resync() error {
	p.serviceAt = session.AtOnce
	return p.repair.Resync(p.verifier.Senior())
}

// TickInterval is how long the game should take over this tick.
func (p *Player) TickInterval() time.Duration { return p.pacer.Interval() }

// FramesAhead is how far we run ahead of the slowest peer.
func (p *Player) FramesAhead() int { return p.pacer.FramesAhead() }

// Verified is the last frame whose checksum matched with every peer.
func (p *Player) Verified() base.Frame { return p.verifier.Verified() }

// Health returns the outcome of comparing checksums with a remote player.
func (p *Player) Health(handle int) (desync.Health, error) {
	if p.feed.Spectator(handle) != nil {
		return desync.Health{}, fmt.Errorf("%w: %d is a spectator, which compares checksums at its own end", base.ErrInvalidPlayerHandle, handle)
	}
	seat, err := p.seatOf(handle)
	if err != nil {
		return desync.Unknown(), err
	}
	return p.verifier.Health(seat), nil
}

// Progress is the share that has come of the state which we wait for, and the share
// that has been played of the frames after it.
func (p *Player) Progress() (received, played float64) {
	switch {
	case p.phase == session.Joining && p.members.HasState():
		return 1, p.members.Played()
	case !p.phase.Started():
		return p.links.Downloaded(0), 0
	}
	return p.repair.Progress()
}

// Stats counts what the session has done.
func (p *Player) Stats() *session.Stats { return &p.stats }

// Drops counts the packets that it has not used.
func (p *Player) Drops() session.Drops { return p.links.Drops }

// LinkStats returns the condition of the link to a player or spectator.
func (p *Player) LinkStats(handle int) (session.LinkStats, error) {
	if l := p.feed.Spectator(handle); l != nil {
		return l.Stats(0)
	}
	seat, err := p.seatOf(handle)
	if err != nil {
		return session.LinkStats{}, err
	}
	l := p.members.Link(seat)
	if l == nil {
		return session.LinkStats{}, fmt.Errorf("%w: nobody plays handle %d yet", base.ErrNotSynchronized, handle)
	}
	return l.Stats(p.pacer.AheadOf(seat))
}

// SpectatorHandles lists the spectators that are connected or still expected.
func (p *Player) SpectatorHandles() []int {
	var handles []int
	for l := range p.feed.Spectators() {
		if !l.Closed() {
			handles = append(handles, l.Handles...)
		}
	}
	slices.Sort(handles)
	return handles
}

// HandlesAt lists the players or spectators at an address. The caller must not change it.
func (p *Player) HandlesAt(addr contract.Addr) []int {
	if l := p.links.At(addr); l != nil {
		return l.Handles
	}
	return nil
}

// Awaited is the seat whose inputs reach least far.
func (p *Player) Awaited() base.Handle { return p.links.Local.Settings.SeatOf(p.driver.Slowest()) }

// Sample tells a timeline how the links stand.
func (p *Player) Sample(r *lag.Recorder) { p.links.Sample(r) }

// Opening is how the session comes by the match's save or content.
func (p *Player) Opening() *session.Opening { return &p.links.Opening }
