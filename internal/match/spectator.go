package match

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

var errHostLate = fmt.Errorf("%w: for the host's next frame", base.ErrPredictionThreshold)

// Spectator is a peer that watches one host's confirmed log.
type Spectator struct {
	node
	link *link
	// redial looks for a restarted host, while the one that we know is silent.
	redial   *protocol.UdpProtocol
	follower follower
	seats    [base.MaxPlayers]base.Set
	absent   base.Set // the seats that were empty in the last frame played
	hostWait base.Set // the seats that the host waits for

	expected []uint64 // a ring, by frame, of the host's checksums
	health   Health
	tries    relapses
	asked    bool // for a snapshot

	// gone is why the host is, once it is. The frames that it sent still play.
	gone base.Reason
}

// NewSpectator returns a session at time zero, which dials host when polled.
func NewSpectator(cfg contract.Config, hostAddr contract.Addr, host contract.Host, game contract.Game) *Spectator {
	cfg.Window, cfg.Delay, cfg.Token, cfg.BroadcastDelay = 0, 0, nil, 0
	cfg.QueueLength = cfg.CatchupSpeed + synclayer.QueueSlack
	s := &Spectator{expected: make([]uint64, cfg.CatchupSpeed), health: Health{Frame: base.NullFrame}}
	s.init(cfg, host, game)
	s.follower = newFollower(&s.node)
	s.follower.rows.Reserve(2 * cfg.MaxBehind)
	s.link = s.addLink(hostAddr, roleGuide, nil)
	s.link.ep = protocol.Dial(&s.local, s.link, 0, 0)
	return s
}

// State returns the stage of the session.
func (s *Spectator) State() State {
	switch {
	case s.ended:
		return StateEnded
	case !s.follower.ready:
		return StateSynchronizing
	case s.pause.active && s.follower.behind() == 0:
		return StatePaused
	}
	return StateRunning
}

// Confirmed is the last frame played.
func (s *Spectator) Confirmed() base.Frame { return s.layer.Confirmed() }

// Behind is the number of frames that have arrived and are not yet played.
func (s *Spectator) Behind() int { return s.follower.behind() }

// Health is the outcome of comparing our checksums with the host's.
func (s *Spectator) Health() Health { return s.health }

// LinkStats returns the condition of the link to the host.
func (s *Spectator) LinkStats() (LinkStats, error) {
	stats, err := s.linkStats(s.link)
	if err == nil {
		stats.LocalBehind, stats.RemoteBehind = s.Behind(), -s.Behind()
	}
	return stats, err
}

// Handle takes one packet.
func (s *Spectator) Handle(packet []byte, from contract.Addr) {
	l := s.find(from)
	if wire.IsHello(packet) {
		s.handleHello(l, packet)
		return
	}
	p, err := s.receive(l, packet)
	if p != nil {
		err = s.follower.receive(l, p)
	}
	switch {
	case err != nil:
		s.misbehaved(err)
	case p != nil && p.Has&wire.HasFarewell != 0:
		s.loseHost(p.Farewell.Reason, true)
	}
}

// Poll runs the timers and sends what is due.
func (s *Spectator) Poll() {
	s.update()
	s.flush(false)
}

func (s *Spectator) update() {
	if s.ended {
		return
	}
	s.collect()
	switch l := s.link; {
	case s.ended:
	case l.running():
		if l.talking {
			if err := s.listen(l, s); err != nil {
				s.misbehaved(err)
			}
		}
		s.watchHost()
	case s.gone != base.Present:
		s.finish()
	case s.syncExpired():
		s.End(fmt.Errorf("%w after %v: the host %s", base.ErrSyncTimeout, s.cfg.SyncTimeout, unanswered(l)))
	}
}

// seatEvent reports on a player. A spectator knows only its host's address.
func (s *Spectator) seatEvent(id base.Seat, e contract.Event) {
	if e.Handles = handleList(s.seats[id]); s.link.ep.Peer.Claims.Has(id) {
		e.Addr = s.link.addr
	}
	s.host.Event(e)
}

// Advance ends a poll by making the requests for the frames that are due.
func (s *Spectator) Advance() error {
	s.update()
	s.flush(true)
	frames := 1
	switch behind := s.follower.behind(); {
	case s.ended:
		return nil
	case !s.follower.ready:
		return errShakingHands
	case s.follower.load(s.link):
		s.asked = false
		return nil
	case behind == 0:
		return errHostLate
	case behind > s.cfg.MaxBehind:
		frames = min(s.cfg.CatchupSpeed, behind)
	}
	for range frames {
		f := s.follower.cursor.Frame
		s.follower.play(true)
		s.expected[int(f)%len(s.expected)] = s.follower.row.Sum
		s.noticeSeats(f)
	}
	return nil
}

// noticeSeats reports the players who left or joined with frame f.
func (s *Spectator) noticeSeats(f base.Frame) {
	for i, reason := range s.follower.row.Absent {
		id := base.Seat(i)
		if absent := reason != base.Present; s.seats[id] == 0 || absent == s.absent.Has(id) {
			continue
		}
		if s.absent ^= base.SetOf(id); reason == base.Present {
			s.seatEvent(id, contract.Event{Kind: contract.Joined, Frame: f})
		} else {
			s.seatEvent(id, contract.Event{Kind: contract.Disconnected, Frame: f - 1, Reason: reason})
		}
	}
}

// collect checks and records the frames that the game has played.
func (s *Spectator) collect() {
	for !s.ended && s.layer.Collected() <= s.layer.Confirmed() && s.game.Fulfilled() {
		f, cell, _ := s.layer.Collect()
		s.row.Sum = s.expected[int(f)%len(s.expected)]
		if cell != synclayer.NoCell {
			if err := s.collectState(f, cell); err != nil {
				s.End(err)
			}
		}
		if s.cfg.Recorder != nil {
			s.cfg.Recorder.Row(f, s.finalRow(f))
		}
	}
}

func (s *Spectator) collectState(f base.Frame, cell synclayer.Cell) error {
	if s.layer.Compared(f) {
		sum, err := s.game.Checksum(cell)
		if err != nil {
			return err
		}
		s.updateHealth(s.link, &s.health, Health{Frame: f, LocalSum: sum, RemoteSum: s.row.Sum})
		if sum != s.row.Sum && s.cfg.Repair && !s.asked && s.link.running() && s.canRepair(f) {
			if err := s.tries.add(&s.cfg, f, s.link); err != nil {
				return err
			}
			s.asked = true
			s.link.say(msgRequest, wire.AppendFrame(nil, f))
		}
	}
	return s.recordKeyframe(f, cell)
}

// TickInterval is the length of a frame.
func (s *Spectator) TickInterval() time.Duration { return s.local.Tick }

func (*Spectator) expectsSnapshot(*link) bool { return true }

func (s *Spectator) onSnapshot(l *link, p parcel) {
	if p.purpose == forFollowing {
		if err := s.follower.restart(l, p); err != nil {
			s.End(err)
		}
	}
}

func (s *Spectator) onBadSnapshot(_ *link, err error) { s.End(err) }

func (*Spectator) onMessage(*link, messageKind, *wire.Reader) error { return nil }
