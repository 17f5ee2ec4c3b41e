package mesh

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/parcel"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/follower"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/mesh/verifier"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/tools/lag"
)

var errHostLate = fmt.Errorf("%w: for the host's next frame", base.ErrPredictionThreshold)

// Spectator is a session that watches one host's confirmed log. It is Starting
// until it has a state, and Leaving while it plays what a host that is gone has sent.
type Spectator struct {
	cfg  *contract.Config
	host session.Host
	game contract.Game

	phase session.Phase
	// err is nil unless the session has Ended, and not in good order.
	err error

	clock    *session.Clock
	driver   *driver.Driver
	links    *links.Table
	playback *session.Playback
	ending   *session.Ending
	pause    *session.Pause
	// heldBack is the frames of the host's broadcast delay.
	heldBack int

	link     *links.Link
	failover failover
	// redial looks for a restarted host. It is nil unless the one we know is silent.
	redial *protocol.UdpProtocol
	// gone is why the host is, or Present.
	gone base.Reason
	// hostEnd is the first frame that the host had not confirmed when it said goodbye, or 0.
	hostEnd base.Frame
	// hostResult is in that goodbye too.
	hostResult result.Result

	follower *follower.Follower
	// hurrying is set from a whole log's arrival until it has been played.
	hurrying bool
	meter    session.CatchUpMeter
	audit    *verifier.Audit
	// expected is a ring, by frame, of the host's checksums for the frames not yet collected.
	expected []uint64

	// seats is the handles of each, as the host groups them.
	seats [base.MaxSeats]base.Set
	// absent is the seats that were empty in the last frame played.
	absent base.Set
	// reported is the seats of earlier hosts, whose going the game was told of before its frame.
	reported base.Set
	// hostAwaits is the seats that the host last said it waits for.
	hostAwaits base.Set
	countdown  liveness.Countdown
	// outageAt is when we were last seen to be out of touch with the lobby, or 0.
	outageAt time.Duration
	// successorAt is when a session with the silent host's key was last heard, or 0.
	// extended is how much of this silence it has spent rejoining.
	successorAt, extended time.Duration
}

// NewSpectator returns a session at time zero, which dials its host when polled.
func NewSpectator(cfg *contract.Config, hostAddr contract.Addr, host contract.Host, game contract.Game) *Spectator {
	session.WatchOnly(cfg)
	s := &Spectator{cfg: cfg, host: session.Host{Host: host}, game: game, clock: session.NewClock(cfg.Timeout), driver: driver.New(cfg, game)}
	s.links = links.NewTable(cfg, s.host, s.clock)
	s.link = s.links.Dial(hostAddr, links.Upstream, nil, base.Set{})
	s.playback = session.NewPlayback(cfg, s.host, s.driver)
	s.pause = session.NewPause(cfg, s.driver, s.clock, s.tell)
	s.ending = session.NewEnding(s.driver, s.clock)
	s.audit = verifier.NewAudit(cfg, s.host, game)
	s.expected = make([]uint64, cfg.MaxStride())
	s.follower = follower.New(cfg, game, s.driver)
	s.follower.Rows().Reserve(max(2*cfg.MaxBehind, cfg.Rewind+cfg.Frames(driver.Backlog)))
	return s
}

// Phase is the session's. Only the session changes it.
func (s *Spectator) Phase() *session.Phase { return &s.phase }

// Driver is the session's frames. Only the session changes them.
func (s *Spectator) Driver() *driver.Driver { return s.driver }

// Playback is how fast it plays them.
func (s *Spectator) Playback() *session.Playback { return s.playback }

// Err is why the session ended, or nil.
func (s *Spectator) Err() error { return s.err }

// End ends the session at once, with a best-effort goodbye.
func (s *Spectator) End(err error) {
	if s.phase != session.Ended {
		s.phase.End()
		s.err = s.links.End(err, base.Left)
	}
}

// endIf ends the session if there is an error.
func (s *Spectator) endIf(err error) {
	if err != nil {
		s.End(err)
	}
}

// State returns the stage of the session.
func (s *Spectator) State() session.State {
	switch phase := s.phase; {
	case phase == session.Ended:
		return session.StateEnded
	case !phase.Started():
		return session.StateSynchronizing
	case phase == session.Paused && s.Behind() == 0:
		return session.StatePaused
	}
	return s.pause.Shown(session.StateRunning)
}

// Behind is the number of frames that have arrived and are not yet played.
func (s *Spectator) Behind() int { return s.follower.Behind() }

// Awaited is whom a spectator waits for: the first of the host's handles.
func (s *Spectator) Awaited() base.Handle { return s.link.Peer.Claims.First() }

// Progress is as for a Player.
func (s *Spectator) Progress() (received, played float64) {
	switch {
	case !s.phase.Started():
		return s.links.Downloaded(0), 0
	case s.hurrying || s.Behind() > s.cfg.MaxBehind:
		return s.links.Downloaded(1), s.follower.Played()
	}
	return s.links.Downloaded(1), 1
}

// Health is the outcome of comparing our checksums with the host's.
func (s *Spectator) Health() desync.Health { return s.audit.Health() }

// LinkStats returns the condition of the link to the host.
func (s *Spectator) LinkStats() (session.LinkStats, error) { return s.link.Stats(-s.Behind()) }

// Sample tells a timeline how the links stand.
func (s *Spectator) Sample(r *lag.Recorder) { s.links.Sample(r) }

// TickInterval is the length of a frame.
func (s *Spectator) TickInterval() time.Duration { return s.links.Local.Tick }

// Begin starts a poll. The time never decreases.
func (s *Spectator) Begin(now time.Duration) { s.clock.Begin(now) }

// Handle takes one packet.
func (s *Spectator) Handle(packet []byte, from contract.Addr) {
	l := s.links.Route(packet, from)
	if l != nil && l != s.link {
		s.handleOther(l, packet)
		return
	}
	if wire.IsHello(packet) {
		s.handleHello(l, packet)
		return
	}
	p, err := s.links.HandlePacket(l, packet)
	if p != nil {
		err = s.follower.Receive(&l.Link, p)
		if s.follower.Behind() > 0 {
			s.endIf(s.links.Opening.Followed(&l.Link))
		}
	}
	switch {
	case errors.Is(err, base.ErrSerialization):
		s.End(err)
	case err != nil:
		s.expelHost(err)
	case p != nil && p.Has&wire.HasGoodbye != 0:
		s.hostSaidGoodbye(p.Goodbye)
	}
}

// Poll runs the timers and sends what is due.
func (s *Spectator) Poll() {
	s.update()
	s.links.Flush(s.phase, false)
}

func (s *Spectator) update() {
	s.collect()
	if s.phase.Started() && s.game.Fulfilled() {
		s.pause.Update(s.heldBack)
	}
	if s.driver.Finished() && s.phase != session.Ended {
		s.conclude()
	}
	switch l := s.link; {
	case s.phase == session.Ended:
	case l.Running():
		s.listen()
		s.reportCatchUp()
		s.watchHost()
	case s.driver.Finished():
	case s.gone != base.Present:
		if !s.continueFailover() {
			s.phase.Leave()
			s.endOncePlayed()
		}
	case s.clock.Expired(s.cfg.SyncTimeout):
		s.End(fmt.Errorf("%w after %v: the host %s", base.ErrSyncTimeout, s.cfg.SyncTimeout, l.Unanswered()))
	}
	if s.phase != session.Ended {
		s.endIf(s.links.ShareOpening())
	}
}

func (s *Spectator) listen() {
	if !s.link.Talking() {
		return
	}
	for m, err := range s.link.Messages(true) {
		if err == nil {
			err = s.hearAside(s.link, &m)
		}
		switch {
		case err != nil:
			s.expelHost(err)
		case m.Kind == wire.MsgText:
			s.hearText(m.Body)
		case m.Kind == wire.MsgCatchUp:
			s.hearCatchUp(m.Body)
		case m.Kind == wire.MsgNoSnapshot:
			s.End(m.Cause)
		case m.Kind == wire.MsgSnapshot && m.Snapshot.Purpose.Feeds():
			s.restart(&m.Snapshot)
		}
	}
}

// hearAside takes a message that any player may send, whether or not it is our host yet. An error means that it broke the protocol.
func (s *Spectator) hearAside(l *links.Link, m *session.Message) error {
	switch {
	case m.Kind == wire.MsgTextKey:
		return l.HearTextKey(m.Body)
	case m.Kind == wire.MsgPause:
		return s.hearPause(m.Body)
	case parcel.Concerns(m.Kind):
		return s.links.Opening.Hear(&l.Link, m)
	}
	return nil
}

// Opening is how the session comes by the match's save or content.
func (s *Spectator) Opening() *session.Opening { return &s.links.Opening }

// hearText takes a player's text from the host.
func (s *Spectator) hearText(body []byte) {
	t, err := s.link.OpenText(body)
	if err != nil {
		s.expelHost(err)
		return
	}
	if t.Missed > 0 {
		s.tell(t.Seat, contract.Event{Kind: contract.MessagesMissed, Count: t.Missed})
	}
	s.tell(t.Seat, contract.Event{Kind: contract.Message, Text: t.Text})
}

// restart goes on from the host's snapshot, or from its whole log.
func (s *Spectator) restart(p *wire.Snapshot) {
	s.endIf(s.links.Opening.Followed(&s.link.Link))
	s.endIf(s.follower.Restart(&s.link.Link, p))
	if s.follower.State() == follower.Waiting {
		return // it has asked for the log
	}
	s.phase.Start()
	s.hurrying = s.follower.ByLog() && (s.hurrying || p.Purpose != wire.ForResuming)
}

// collect checks and records the frames that the game has played.
func (s *Spectator) collect() {
	for s.phase != session.Ended && s.driver.Uncollected() && s.game.Fulfilled() {
		final, _ := s.driver.Collect()
		theirs := s.expected[int(final.Frame)%len(s.expected)]
		if final.Compared && s.playback.Saved(final.Frame) {
			s.endIf(s.audit.Check(&s.link.Link, final, theirs))
		}
		s.driver.SetSum(theirs)
		s.endIf(s.driver.Commit(final))
	}
}

// Advance ends a poll by making the requests for the frames that are due.
func (s *Spectator) Advance() error {
	s.update()
	s.links.Flush(s.phase, true)
	behind := s.Behind()
	switch {
	case s.phase == session.Ended:
		return nil
	case !s.phase.Started():
		return session.ErrShakingHands
	case s.driver.Finished():
		s.driver.SaveFinal()
		return session.ErrFinishing
	case s.follower.Load(&s.link.Link):
		s.audit.Answered()
		return nil
	case behind == 0:
		return errHostLate
	}
	frames := min(s.playback.Frames(behind), behind)
	s.hurrying = s.hurrying && s.playback.Live()
	if s.hurrying {
		frames = s.follower.Share(s.clock.Now())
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
		seat := base.Handle(i)
		switch absent := reason != base.Present; {
		case s.seats[seat].Empty() || absent == s.absent.Has(seat):
		case absent && s.reported.Has(seat):
			s.absent = s.absent.With(seat)
			s.reported = s.reported.Without(seat)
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
func (s *Spectator) tell(seat base.Handle, e contract.Event) {
	e.Handles = s.seats[seat].List()
	if s.link.Peer.Claims.Has(seat) {
		e.Addr = s.link.Addr
	}
	s.host.Event(e)
}
