package star

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/tools/lag"
)

// What the game may ask of a player, besides its tick.

var errNoLink = fmt.Errorf("%w: a player cannot send messages before it has shaken hands with the arbiter", base.ErrNotSynchronized)

// Send queues a text for everyone. It leaves with the next poll.
func (p *Player) Send(text string) error {
	switch {
	case !p.met && !p.phase.Departing():
		return cmp.Or(session.CheckText(text), errNoLink)
	case p.said.full():
		return cmp.Or(session.CheckText(text), errChatFull)
	}
	err := p.chat.Accept(p.clock.Now(), p.phase, text)
	if err == nil {
		p.said.add(p.cfg.Local.First(), text)
	}
	return err
}

// SetDelay changes the input delay, which all local players share. It ends any automatic delay.
func (p *Player) SetDelay(_ base.Handle, frames int) {
	p.pacer.setDelay(frames)
	p.driver.SetDelay(p.cfg.Local, p.pacer.delay())
}

// AddDelay puts so many frames on top of the input delay, and takes as many off each rollback.
func (p *Player) AddDelay(frames int) {
	p.pacer.added = frames
	p.driver.SetDelay(p.cfg.Local, p.pacer.delay())
}

// AddedDelay is what AddDelay was last given.
func (p *Player) AddedDelay() int { return p.pacer.added }

// Kick removes a remote player, with all who share its session. Only the host may.
func (p *Player) Kick(handle int) error {
	remote, err := session.CheckRemote(p.cfg, handle)
	if err != nil {
		return err
	}
	var absent base.Reason
	if p.source.log != nil {
		absent = p.source.log.Tip.Columns[remote].Absent
	}
	added := p.players.added(remote)
	switch {
	case p.phase.Departing():
		return fmt.Errorf("%w: player %d cannot be removed after Leave", base.ErrInvalidRequest, handle)
	case added.Addr != "" && p.cfg.Lobby.Departure(added.Addr) != base.Present, absent == base.Left:
		return nil // the game passes on what it has been told
	case p.kicks.Has(remote) || absent == base.Kicked || absent == base.Misbehaved:
		return fmt.Errorf("%w: player %d has been removed already", base.ErrInvalidRequest, handle)
	case !p.cfg.Local.Has(p.players.Host):
		return fmt.Errorf("%w: player %d can be removed only by the host, who is player %d", base.ErrInvalidRequest, handle, p.players.Host)
	}
	// The arbiter does not know who plays together with one that has not come yet.
	handles := p.players.group(remote).Union(added.Handles)
	p.kicks = p.kicks.Union(handles)
	if p.source.started {
		p.sendKicks(handles)
	}
	return nil
}

func (p *Player) sendKicks(handles base.Set) {
	for handle := range handles.All() {
		p.link.Say(wire.Kick(handle))
	}
}

// Resync replaces our state with one that the arbiter gets from the majority.
func (p *Player) Resync() error { return p.repair.Resync(p.link) }

// TickInterval is how long the game should take over this tick.
func (p *Player) TickInterval() time.Duration { return p.pacer.interval() }

// FramesAhead is how far we run ahead of the arbiter's clock.
func (p *Player) FramesAhead() int { return p.pacer.framesAhead() }

// Verified is the last frame whose checksum was the majority's.
func (p *Player) Verified() base.Frame {
	if p.cfg.SumInterval == 0 {
		return p.driver.Confirmed()
	}
	return p.verifier.verified
}

// Health returns the outcome of comparing with the majority, for any remote player.
func (p *Player) Health(handle int) (desync.Health, error) {
	if _, err := session.CheckRemote(p.cfg, handle); err != nil {
		return desync.Unknown(), err
	}
	return p.verifier.health, nil
}

// Progress is the share that has come of the state which we wait for, and the share
// that has been played of the frames after it.
func (p *Player) Progress() (received, played float64) {
	if p.phase == session.Joining && p.source.hasState() {
		return 1, p.source.played()
	}
	return p.progress()
}

// Stats counts what the session has done.
func (p *Player) Stats() *session.Stats { return &p.stats }

// Drops counts the packets that it has not used.
func (p *Player) Drops() session.Drops { return p.port.Drops }

// LinkStats is the condition of our link, with the figures of one player's.
func (p *Player) LinkStats(handle int) (session.LinkStats, error) {
	if handle < 0 || handle >= p.cfg.Players {
		return session.LinkStats{}, fmt.Errorf("%w: %d is not a player (0 to %d)", base.ErrInvalidPlayerHandle, handle, p.cfg.Players-1)
	}
	stats, err := p.link.Stats(p.pacer.framesAhead())
	line, local := p.players.lines[handle], p.cfg.Local.Has(base.Handle(handle))
	switch {
	case err != nil:
		return stats, err
	case !p.players.Present.Has(base.Handle(handle)) && !local:
		return session.LinkStats{}, fmt.Errorf("%w: nobody plays handle %d just now", base.ErrNotSynchronized, handle)
	case !local:
		stats.Ping = line.Ping
	}
	stats.Filled = line.Filled
	stats.RemoteFPS = session.FPS(p.cfg.FPS, line.Shortfall)
	return stats, nil
}

// HandlesAt lists the players that an address stands for. The caller must not change it.
func (p *Player) HandlesAt(addr contract.Addr) []int {
	if addr != p.link.Addr {
		return nil
	}
	return p.link.Handles
}

// Sample tells a timeline how our link stands, and what the arbiter says of each player's.
func (p *Player) Sample(r *lag.Recorder) {
	p.client.Sample(r)
	for handle := range p.players.Present.All() {
		line := &p.players.lines[handle]
		r.SetLink(int(handle), lag.Sample{Ping: line.Ping, Shortfall: line.Shortfall, Filled: line.Filled})
	}
}
