// Package star is the topology with an arbiter, as a session sees it: one link, on which
// local input goes up and the log comes down. It implements peer.Authority, for players and
// spectators. The arbiter itself is in package server.
package star

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// Star is one session's side of an arbitrated match.
type Star struct {
	peer.Parts
	terms wire.Terms
	link  *peer.Link

	dialer
	source
	outbox outbox
	clock  clock

	board wire.Board
	// silent is the players whose Interrupted event has had no NetworkResumed.
	silent base.Set
	// kicks is the players that we have asked to remove.
	kicks base.Set

	notices []peer.Notice
}

var _ peer.Authority = (*Star)(nil)

// New starts shaking hands with the arbiter.
func New(parts peer.Parts) *Star {
	cfg, settings := parts.Config, &parts.Links.Local.Settings
	s := &Star{Parts: parts, outbox: newOutbox(cfg)}
	s.terms = wire.Terms{
		Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval,
		GameVersion: cfg.GameVersion, InputShape: settings.InputShape, ShapeHash: settings.ShapeHash,
		Zero: string(cfg.Zero), Variable: cfg.Format.Size == inputlog.Variable, Commands: cfg.Commands,
	}
	// To the game the link stands for all the others.
	handles := s.everyone().Minus(cfg.Local)
	if handles.Empty() {
		handles = cfg.Local
	}
	s.link = parts.Links.Dial(cfg.Arbiter, peer.Member, handles.List(), base.Set{})
	s.link.SetRider(s)
	for handle := range s.everyone().All() {
		s.board.Lines[handle].Seat = handle
	}
	return s
}

func (s *Star) everyone() base.Set { return base.SetBelow(s.Config.Players) }

func (s *Star) watches() bool { return s.Config.Local.Empty() }

// begin starts a new list of notices.
func (s *Star) begin() { s.notices = s.notices[:0] }

func (s *Star) notify(n peer.Notice) { s.notices = append(s.notices, n) }

func (s *Star) fail(err error) { s.notify(peer.Notice{Kind: peer.Failed, Err: err, Reason: base.Left}) }

// tell reports on some players, with the address that the game gave for them.
func (s *Star) tell(handles base.Set, e contract.Event) {
	e.Handles = handles.List()
	e.Addr = s.remote(handles.First()).Addr
	s.notify(peer.Notice{Kind: peer.Tell, Event: e})
}

// remote is what the game has said of a player, if anything.
func (s *Star) remote(handle base.Seat) contract.SeatConfig {
	if i := slices.IndexFunc(s.Config.Remotes, func(r contract.SeatConfig) bool { return r.Handles.Has(handle) }); i >= 0 {
		return s.Config.Remotes[i]
	}
	return contract.SeatConfig{}
}

// group is the handles that are played together with one.
func (s *Star) group(handle base.Seat) base.Set {
	group := base.SetOf(handle)
	for other := range s.everyone().All() {
		if s.board.Lines[other].Seat == s.board.Lines[handle].Seat {
			group = group.With(other)
		}
	}
	return group
}

// Receive implements peer.Topology.
func (s *Star) Receive(l *peer.Link, p *wire.Packet) []peer.Notice {
	s.begin()
	if p.Has&wire.HasLog != 0 && s.started {
		s.clock.hear(p.Log.Beat, s.Clock.Arrival())
		if err := s.store(&p.Log); err != nil {
			s.blame(err)
		} else if !s.outbox.open && !s.watches() && s.level() {
			s.outbox.resume(l, &s.log.Tip)
		}
	}
	if news, ok := l.TakeNews(); ok {
		s.readBoard(news)
	}
	if p.Has&wire.HasFarewell != 0 {
		s.hearFarewell(p.Farewell)
	}
	return s.notices
}

func (s *Star) readBoard(news []byte) {
	if len(news) == 0 {
		return
	}
	if err := s.board.Parse(news, s.Config.Players); err != nil {
		s.blame(err)
		return
	}
	// A spectator sees the match later, and is not told ahead of it.
	if s.watches() {
		return
	}
	silent := s.board.Silent.Minus(s.Config.Local)
	for handle := range s.everyone().All() {
		switch group := s.group(handle).Minus(s.Config.Local); {
		case silent.Has(handle) && !s.silent.Has(handle):
			s.silent = s.silent.Union(group)
			s.tell(group, contract.Event{Kind: contract.Interrupted, Remaining: s.Config.Timeout - s.Config.Notify})
		case !silent.Has(handle) && s.silent.Has(handle):
			s.silent = s.silent.Minus(group)
			if s.board.Present.Has(handle) {
				s.tell(group, contract.Event{Kind: contract.NetworkResumed})
			}
		}
	}
}

// Hear implements peer.Topology.
func (s *Star) Hear(l *peer.Link, m peer.Message) []peer.Notice {
	s.begin()
	var err error
	switch m.Kind {
	case wire.MsgRefusal:
		err = s.hearRefusal(m.Body)
	case wire.MsgLedger:
		err = s.hearLedger(m.Body)
	case wire.MsgStart:
		err = s.hearStart(m.Body)
	case wire.MsgSnapshot:
		s.takeSnapshot(&m.Parcel)
	case wire.MsgNoSnapshot:
		s.rejectSnapshot(m.Cause)
	case wire.MsgHandOver:
		if s.log != nil {
			l.Offer(wire.ForRepair, 0, s.log.AppendAll(nil))
		}
	case wire.MsgText:
		err = s.hearText(m.Body)
	}
	if err != nil {
		s.blame(err)
	}
	return s.notices
}

func (s *Star) hearText(body []byte) error {
	from, text, err := wire.ParseText(body, s.Config.Players)
	if err == nil {
		s.tell(s.group(from), contract.Event{Kind: contract.Message, Text: text})
	}
	return err
}

func (s *Star) blame(cause error) {
	s.Blame(s.link, cause)
	s.giveUp()
}

// Expel implements peer.Topology.
func (s *Star) Expel(*peer.Link) []peer.Notice {
	s.begin()
	s.giveUp()
	return s.notices
}

func (s *Star) giveUp() { s.fail(fmt.Errorf("%w: %s broke the protocol", base.ErrHostLost, s.link)) }

// Kick implements peer.Topology. Only the host may.
func (s *Star) Kick(handle base.Seat) ([]peer.Notice, error) {
	var absent base.Reason
	if s.log != nil {
		absent = s.log.Tip.Columns[handle].Absent
	}
	switch addr := s.remote(handle).Addr; {
	case addr != "" && s.Config.Lobby.Departure(addr) != base.Present, absent == base.Left:
		return nil, nil // the game passes on what it has been told
	case s.kicks.Has(handle) || absent == base.Kicked || absent == base.Misbehaved:
		return nil, errors.New("has been removed already")
	case !s.Config.Local.Has(s.board.Host):
		return nil, fmt.Errorf("can be removed only by the host, who is player %d", s.board.Host)
	}
	// The arbiter does not know who plays together with one that has not come yet.
	handles := s.group(handle).Union(s.remote(handle).Handles)
	s.kicks = s.kicks.Union(handles)
	if s.started {
		s.sendKicks(handles)
	}
	return nil, nil
}

func (s *Star) sendKicks(handles base.Set) {
	for handle := range handles.All() {
		s.link.Say(wire.Kick(handle))
	}
}

// Arbiter implements peer.Authority.
func (s *Star) Arbiter() *peer.Link { return s.link }

// Link implements peer.Topology.
func (s *Star) Link(base.Seat) *peer.Link { return s.link }

// Line implements peer.Authority.
func (s *Star) Line(handle base.Seat) (line wire.Line, present bool) {
	return s.board.Lines[handle], s.board.Present.Has(handle)
}

// Tolerance implements peer.Authority.
func (s *Star) Tolerance() time.Duration { return s.start.Tolerance }

// An arbitrated match never waits for a player, and has no carriers.

// Paused implements peer.Topology.
func (*Star) Paused() bool { return false }

// Awaits implements peer.Topology.
func (*Star) Awaits() base.Set { return base.Set{} }

// Admit implements peer.Topology.
func (*Star) Admit() []peer.Notice { return nil }

// Unwrap implements peer.Topology.
func (*Star) Unwrap(*peer.Link, *wire.Carried) (*peer.Link, contract.Addr, bool) {
	return nil, "", false
}

// Publish implements peer.Topology.
func (*Star) Publish() (from, next base.Frame, notices []peer.Notice) { return 0, 0, nil }

// CatchUp implements peer.Topology.
func (*Star) CatchUp() {}
