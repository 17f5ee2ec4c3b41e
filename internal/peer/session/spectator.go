package session

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/follower"
	"github.com/rollback/rollback/internal/peer/verifier"
)

// Spectator is a session that watches one host's confirmed log. It is Starting
// until it has a state, and Leaving while it plays what a host that is gone has sent.
type Spectator struct {
	common
	// stride, unless 0, is the most frames that a call plays, however far behind it is.
	stride int

	link  *peer.Link
	heirs heirs
	// redial looks for a restarted host. It is nil unless the one we know is silent.
	redial *protocol.UdpProtocol
	// gone is why the host is, or Present.
	gone base.Reason
	// hostEnd is the first frame that the host had not confirmed when it said goodbye, or 0.
	hostEnd base.Frame

	follower *follower.Follower
	// hurrying is set from a whole log's arrival until it has been played.
	hurrying bool
	audit    *verifier.Audit
	// expected is a ring, by frame, of the host's checksums for the frames not yet collected.
	expected []uint64
	// unsaved is the frame before which the game may have skipped a save, or 0.
	unsaved base.Frame

	// seats is the handles of each, as the host groups them.
	seats [base.MaxSeats]base.Set
	// absent is the seats that were empty in the last frame played.
	absent base.Set
	// mourned is the seats of earlier hosts, whose going the game was told of before its frame.
	mourned base.Set
	// hostAwaits is the seats that the host last said it waits for.
	hostAwaits base.Set
	countdown  peer.Countdown
	// outageAt is when we were last seen to be out of touch with the lobby, or 0.
	outageAt time.Duration
	// successorAt is when a session with the silent host's key was last heard, or 0.
	// excused is how much of this silence it has spent rejoining.
	successorAt, excused time.Duration
}

// NewSpectator returns a session at time zero, which dials its host when polled.
func NewSpectator(cfg contract.Config, hostAddr contract.Addr, host contract.Host, game contract.Game) *Spectator {
	watchOnly(&cfg)
	parts := peer.NewParts(cfg, host, game)
	s := &Spectator{
		common: common{Parts: parts}, link: parts.Links.Dial(hostAddr, peer.Guide, nil, base.Set{}),
		follower: follower.New(parts), audit: verifier.NewAudit(parts), expected: make([]uint64, cfg.MaxStride()),
	}
	s.follower.Rows().Reserve(max(2*cfg.MaxBehind, cfg.Rewind+cfg.Frames(driver.Backlog)))
	return s
}

// watchOnly takes out of a configuration what only a player has.
func watchOnly(cfg *contract.Config) {
	cfg.Window = 0
	cfg.Delay = 0
	cfg.Token = nil
	cfg.Local = base.Set{}
	cfg.BroadcastDelay = 0
	cfg.QueueLength = cfg.MaxStride() + synclayer.QueueSlack
}

// SetStride makes each call play so many frames, however far behind it is, or lifts that
// with 0. It is at most Config.MaxStride.
func (s *Spectator) SetStride(frames int) { s.stride = frames }

// End ends the session at once, with a best-effort goodbye.
func (s *Spectator) End(err error) { s.end(err, base.Left) }

// endIf ends the session if there is an error.
func (s *Spectator) endIf(err error) {
	if err != nil {
		s.End(err)
	}
}

// State returns the stage of the session.
func (s *Spectator) State() State {
	switch phase := *s.Phase; {
	case phase == peer.Ended:
		return StateEnded
	case !phase.Started():
		return StateSynchronizing
	case phase == peer.Paused && s.Behind() == 0:
		return StatePaused
	}
	return StateRunning
}

// Behind is the number of frames that have arrived and are not yet played.
func (s *Spectator) Behind() int { return s.follower.Behind() }

// HostSeat is the first of the host's handles.
func (s *Spectator) HostSeat() base.Seat { return s.link.Peer.Claims.First() }

// Progress is as for a Player.
func (s *Spectator) Progress() (received, played float64) {
	switch {
	case !s.Phase.Started():
		return s.received(0), 0
	case s.hurrying || s.Behind() > s.Config.MaxBehind:
		return s.received(1), s.follower.Played()
	}
	return s.received(1), 1
}

// Health is the outcome of comparing our checksums with the host's.
func (s *Spectator) Health() verifier.Health { return s.audit.Health() }

// LinkStats returns the condition of the link to the host.
func (s *Spectator) LinkStats() (LinkStats, error) { return s.linkStats(s.link, -s.Behind()) }

// TickInterval is the length of a frame.
func (s *Spectator) TickInterval() time.Duration { return s.Links.Local.Tick }

// Handle takes one packet.
func (s *Spectator) Handle(packet []byte, from contract.Addr) {
	l := s.sender(packet, from)
	if l != nil && l != s.link {
		s.handleOther(l, packet)
		return
	}
	if wire.IsHello(packet) {
		s.handleHello(l, packet)
		return
	}
	p, err := s.Links.Receive(l, packet)
	if p != nil {
		err = s.follower.Receive(l, p)
	}
	switch {
	case errors.Is(err, base.ErrSerialization):
		s.End(err)
	case err != nil:
		s.expelHost(err)
	case p != nil && p.Has&wire.HasFarewell != 0:
		s.hostSaidGoodbye(p.Farewell)
	}
}

// Poll runs the timers and sends what is due.
func (s *Spectator) Poll() {
	s.update()
	s.flush(false)
}

func (s *Spectator) update() {
	s.collect()
	switch l := s.link; {
	case s.Ended():
	case l.Running():
		s.listen()
		s.watchHost()
	case s.gone != base.Present:
		if !s.pursueHeirs() {
			s.Phase.Leave()
			s.finish()
		}
	case s.SyncExpired():
		s.End(fmt.Errorf("%w after %v: the host %s", base.ErrSyncTimeout, s.Config.SyncTimeout, l.Unanswered()))
	}
}

func (s *Spectator) listen() {
	if !s.link.Talking() {
		return
	}
	for m, err := range s.Links.Messages(s.link, true) {
		switch {
		case err != nil:
			s.expelHost(err)
		case m.Kind == wire.MsgText:
			s.hearText(m.Body)
		case m.Kind == wire.MsgNoSnapshot:
			s.End(m.Cause)
		case m.Kind == wire.MsgSnapshot && m.Parcel.Purpose.Feeds():
			s.restart(&m.Parcel)
		}
	}
}

// restart goes on from the host's snapshot, or from its whole log.
func (s *Spectator) restart(p *wire.Parcel) {
	s.endIf(s.follower.Restart(s.link, p))
	s.Phase.Start()
	s.hurrying = s.follower.ByLog()
}

// SkippedSaves says that the game left out a save of the last call, whose frames
// are then not compared with the host's.
func (s *Spectator) SkippedSaves() { s.skipSaves(&s.unsaved) }

// collect checks and records the frames that the game has played.
func (s *Spectator) collect() {
	for !s.Ended() && s.Timeline.Uncollected() && s.Game.Fulfilled() {
		final, _ := s.Timeline.Collect()
		theirs := s.expected[int(final.Frame)%len(s.expected)]
		if final.Compared && final.Frame >= s.unsaved {
			s.endIf(s.audit.Check(s.link, final, theirs))
		}
		s.Timeline.SetSum(theirs)
		s.endIf(s.Timeline.Commit(final))
	}
}

// Advance ends a poll by making the requests for the frames that are due.
func (s *Spectator) Advance() error {
	s.update()
	s.flush(true)
	frames := 1
	switch behind := s.Behind(); {
	case s.Ended():
		return nil
	case !s.Phase.Started():
		return errShakingHands
	case s.follower.Load(s.link):
		s.audit.Answered()
		return nil
	case behind == 0:
		return errHostLate
	case s.stride > 0:
		frames = min(s.stride, behind)
		s.hurrying = false
	case s.hurrying:
		frames = s.follower.Share(s.Clock.Now())
	case behind > s.Config.MaxBehind:
		frames = min(s.Config.CatchupSpeed, behind)
	}
	for range frames {
		f := s.follower.Frame()
		row := s.follower.Play(s.hurrying)
		s.expected[int(f)%len(s.expected)] = row.Sum
		s.noticeSeats(f, row)
	}
	s.hurrying = s.hurrying && s.Behind() > 0
	return nil
}

// noticeSeats reports the players who left or joined with frame f.
func (s *Spectator) noticeSeats(f base.Frame, row *inputlog.Row) {
	for i, reason := range row.Absent {
		seat := base.Seat(i)
		switch absent := reason != base.Present; {
		case s.seats[seat].Empty() || absent == s.absent.Has(seat):
		case absent && s.mourned.Has(seat):
			s.absent = s.absent.With(seat)
			s.mourned = s.mourned.Without(seat)
		case absent:
			s.absent = s.absent.With(seat)
			s.tell(seat, contract.Event{Kind: contract.Disconnected, Frame: f - 1, Reason: reason})
		default:
			s.absent = s.absent.Without(seat)
			s.tell(seat, contract.Event{Kind: contract.Joined, Frame: f})
		}
	}
}

// tell reports on a player. A spectator knows only its host's address.
func (s *Spectator) tell(seat base.Seat, e contract.Event) {
	e.Handles = s.seats[seat].List()
	if s.link.Peer.Claims.Has(seat) {
		e.Addr = s.link.Addr
	}
	s.Host.Event(e)
}
