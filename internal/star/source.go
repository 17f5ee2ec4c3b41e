package star

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/star/journal"
)

// Where a session's log starts, and how its bytes come in.

const (
	// maxEarly bounds the pieces that are kept because one before them is missing.
	maxEarly = 256
	// maxRejected is how many snapshots in a row may be of no use.
	maxRejected = 4
)

// origin says whether the game has the state that the log is played onto.
type origin uint8

const (
	unstarted origin = iota // the arbiter has not said which that is
	awaiting                // a snapshot is on its way
	decoded                 // it has come, and Load will request it
	holding                 // it has
)

type source struct {
	origin origin
	// start is the newest Start. started is set if it came on the present endpoint.
	start   wire.Start
	started bool
	// log is nil while unstarted. reader is the place up to which its cells are settled.
	log    *journal.Log
	reader journal.Ledger
	early  []wire.LogPiece
	// told is the last acknowledgement that was sent.
	told wire.LogAck

	// ledger is what has come of that for the next Start.
	ledger []byte
	// from is the frame at which the present catching up began. It is over once caughtUp.
	from     base.Frame
	caughtUp bool
	rejected int
	// newsFrom is the position before which comings and goings are history, and not told.
	newsFrom wire.Position
	// replaced is, for each local player, the inputs that the Read in hand has found replaced.
	replaced [base.MaxPlayers]struct {
		first base.Frame
		count int
	}
}

// HasState implements peer.Topology.
func (s *Star) HasState() bool { return s.origin == holding }

// Behind implements peer.Authority.
func (s *Star) Behind() int {
	if !s.HasState() {
		return 0
	}
	return max(int(s.log.Tip.Complete()-s.Timeline.Current()), 0)
}

// level reports whether we hold the log as it was at the last Start.
func (s *Star) level() bool { return s.started && s.log.Tip.Position >= s.start.End }

// Played implements peer.Topology. It is below 1 from a late Start until we have caught up.
func (s *Star) Played() float64 {
	if !s.HasState() {
		return 0
	}
	if s.caughtUp = s.caughtUp || s.level() && s.Behind() <= s.Config.MaxBehind; s.caughtUp {
		return 1
	}
	played := max(float64(s.Timeline.Current()-s.from), 0)
	return played / (played + float64(s.Behind()) + 1)
}

// detach forgets what belonged to an endpoint that is gone.
func (s *source) detach() {
	s.started = false
	s.ledger = nil
	s.early = nil
	if s.log != nil {
		s.log.DropPartial()
	}
	if s.origin != holding {
		s.origin = unstarted
	}
}

func (s *Star) hearLedger(part []byte) error {
	if len(s.ledger)+len(part) > journal.MaxLedger {
		return fmt.Errorf("%w: its ledger is too long", codec.ErrMalformed)
	}
	s.ledger = append(s.ledger, part...)
	return nil
}

func (s *Star) hearStart(body []byte) error {
	start, err := wire.ParseStart(body)
	if err != nil {
		return err
	}
	from := journal.NewLedger(&s.terms)
	switch start.Origin {
	case wire.FromHeld:
		if !s.HasState() {
			return fmt.Errorf("%w: it takes us to hold a log", codec.ErrMalformed)
		}
	case wire.FromZero:
		if s.Timeline.Current() > 0 {
			s.fail(fmt.Errorf("%w: %s has only the inputs to give, and the game has played other frames; start again from a fresh state", base.ErrSerialization, s.link))
			return nil
		}
		s.open(from, holding, &start)
	case wire.FromSnapshot:
		if from, _, err = journal.ParseLedger(s.ledger, &s.terms); err != nil {
			return err
		}
		s.open(from, awaiting, &start)
	}
	s.start = start
	s.started = true
	s.ledger = nil
	s.from = s.Timeline.Current()
	s.caughtUp = !start.Late
	s.clock.restart()
	s.announceStart()
	return nil
}

// open starts the log afresh.
func (s *Star) open(from journal.Ledger, o origin, start *wire.Start) {
	s.origin = o
	s.reader = from.Clone()
	s.log = journal.NewLog(from)
	s.early = nil
	// A session that was away missed these too, and is told of them as far as it still can be.
	if start.Late && *s.Phase == peer.Starting && (!s.watches() || o == awaiting) {
		s.newsFrom = start.End
	}
}

func (s *Star) announceStart() {
	s.notify(peer.Notice{Kind: peer.Attached, Link: s.link, Votes: protocol.SumIndex(s.start.Votes)})
	switch {
	case s.watches():
		if s.HasState() {
			s.notify(peer.Notice{Kind: peer.Begun})
		}
	case !s.HasState() || s.start.Late && *s.Phase == peer.Starting:
		s.notify(peer.Notice{Kind: peer.Overtaken})
	}
	s.sendKicks(s.kicks)
}

func (s *Star) takeSnapshot(p *wire.Parcel) {
	if s.origin != awaiting {
		return
	}
	s.from = p.Frame
	if p.Purpose != wire.ForRepair || p.Frame < s.reader.Reach(s.everyone()) {
		s.rejectSnapshot(s.link.BadSnapshot(codec.ErrMalformed))
	} else if err := s.Game.Decode(p.State); err != nil {
		s.rejectSnapshot(s.link.BadSnapshot(err))
	} else {
		s.origin = decoded
		s.rejected = 0
		if s.watches() {
			s.notify(peer.Notice{Kind: peer.Begun})
		}
	}
}

// rejectSnapshot asks for a newer one, which comes from another player.
func (s *Star) rejectSnapshot(cause error) {
	if s.origin != awaiting {
		return
	}
	if s.rejected++; s.rejected == maxRejected {
		s.fail(cause)
		return
	}
	s.Warn(contract.AboutState, "%v; asking for another", cause)
	s.origin = unstarted
	s.link.Say(wire.FrameMessage(wire.MsgRestart, base.MaxFrame-1))
}

// Load implements peer.Authority.
func (s *Star) Load() bool {
	if s.origin != decoded {
		return false
	}
	s.origin = holding
	s.Timeline.Begin(s.from)
	s.link.Tell(contract.Event{Kind: contract.SnapshotLoaded, Frame: s.from})
	return true
}

// store takes some bytes of the log. An error means that the arbiter broke the protocol.
func (s *Star) store(p *wire.LogPiece) error {
	switch {
	case len(p.Data) == 0 || s.log.End()-s.reader.Position > driver.MaxHistoryBytes:
		return nil
	case p.Position > s.log.End():
		known := func(e wire.LogPiece) bool { return e.Position == p.Position && len(e.Data) >= len(p.Data) }
		if len(s.early) < maxEarly && !slices.ContainsFunc(s.early, known) {
			s.early = append(s.early, wire.LogPiece{Position: p.Position, Data: slices.Clone(p.Data)})
		}
		return nil
	}
	err := s.extend(p)
	for err == nil {
		i := slices.IndexFunc(s.early, func(e wire.LogPiece) bool { return e.Position <= s.log.End() })
		if i < 0 {
			break
		}
		err = s.extend(&s.early[i])
		s.early = slices.Delete(s.early, i, i+1)
	}
	return err
}

func (s *Star) extend(p *wire.LogPiece) error {
	if held := s.log.End() - p.Position; held < wire.Position(len(p.Data)) {
		return s.log.Append(p.Data[held:])
	}
	return nil
}

func (s *Star) ack() wire.LogAck {
	return wire.LogAck{Generation: s.start.Generation, Position: s.log.End()}
}

// Fresh implements protocol.Rider. A player always sends, since the clock stands still for one who does not.
func (s *Star) Fresh(time.Duration) bool {
	return s.started && (s.clock.running && !s.watches() || s.ack() != s.told)
}

// Ride implements protocol.Rider.
func (s *Star) Ride(_ time.Duration, b *wire.Builder) (more bool) {
	if s.started {
		s.told = s.ack()
		b.LogAck(s.told)
	}
	return false
}
