package star

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// players is what the arbiter says of the match's players, and what the game has been told of them.
type players struct {
	cfg  *contract.Config
	host session.Host

	wire.ArbiterNews
	lines []wire.Line
	// changed is set from a new ArbiterNews to the next reportSilence.
	changed bool
	// interrupted is those whose Interrupted event has had no NetworkResumed.
	interrupted base.Set
}

func newPlayers(cfg *contract.Config, host session.Host) *players {
	p := &players{cfg: cfg, host: host, lines: make([]wire.Line, cfg.Players)}
	p.Claimed = base.NullFrame
	for handle := range p.all().All() {
		p.Seats = append(p.Seats, handle)
	}
	return p
}

func (p *players) all() base.Set { return base.SetBelow(p.cfg.Players) }

// update takes a new ArbiterNews. An error means that the arbiter broke the protocol.
func (p *players) update(news []byte) error {
	err := p.Parse(news)
	p.changed = err == nil
	return err
}

// added is what the game has said of a remote player, if anything.
func (p *players) added(handle base.Handle) contract.SeatConfig {
	if i := slices.IndexFunc(p.cfg.Remotes, func(r contract.SeatConfig) bool { return r.Handles.Has(handle) }); i >= 0 {
		return p.cfg.Remotes[i]
	}
	return contract.SeatConfig{}
}

// group is the handles that are played together with one.
func (p *players) group(handle base.Handle) base.Set {
	group := base.SetOf(handle)
	for other := range p.all().All() {
		if p.Seats[other] == p.Seats[handle] {
			group = group.With(other)
		}
	}
	return group
}

// duel reports whether the match has one seat besides ours.
func (p *players) duel() bool {
	others := p.all().Minus(p.cfg.Local)
	return !p.cfg.Local.Empty() && !others.Empty() && p.group(others.First()) == others
}

// tell reports on some players, with the address that the game gave for them.
func (p *players) tell(handles base.Set, e contract.Event) {
	e.Handles = handles.List()
	e.Addr = p.added(handles.First()).Addr
	p.host.Event(e)
}

// reportSilence tells the game whom the arbiter has stopped hearing, and hears again.
func (p *players) reportSilence() {
	if !p.changed {
		return
	}
	p.changed = false
	silent := p.Silent.Minus(p.cfg.Local)
	for handle := range p.all().All() {
		switch {
		case silent.Has(handle) && !p.interrupted.Has(handle):
			group := p.group(handle).Minus(p.cfg.Local)
			p.interrupted = p.interrupted.Union(group)
			p.tell(group, contract.Event{Kind: contract.Interrupted, Remaining: p.cfg.Timeout - p.cfg.Notify})
		case !silent.Has(handle) && p.interrupted.Has(handle):
			group := p.group(handle).Minus(p.cfg.Local)
			p.interrupted = p.interrupted.Minus(group)
			if p.Present.Has(handle) {
				p.tell(group, contract.Event{Kind: contract.NetworkResumed})
			}
		}
	}
}
