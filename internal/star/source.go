package star

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/parity"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/star/journal"
)

// maxRejected is how many snapshots in a row may be of no use.
const maxRejected = 4

// origin says whether the game has the state that the log is played onto.
type origin uint8

const (
	unstarted origin = iota // the arbiter has not said which that is
	awaiting                // a snapshot is on its way
	decoded                 // it has come, and load will request it
	holding                 // it has
)

// source is the log as far as it has come, and the state that it starts from. Its errors are
// as for client.blameIf.
type source struct {
	cfg    *contract.Config
	terms  *wire.Terms
	host   session.Host
	game   contract.Game
	driver *driver.Driver
	link   *session.Link

	origin origin
	// start is the newest Start. started is set if it came on the present endpoint.
	start   wire.Start
	started bool
	// log is nil while unstarted. cursor is the place up to which it is read.
	log    *journal.Log
	cursor journal.Ledger
	// pieces is what has come of it, with the bytes after a gap.
	pieces parity.Receiver
	// clock is the arbiter's, as last read.
	clock wire.ClockReading
	// told is the last acknowledgement that was sent.
	told wire.LogAck
	// acksEveryTick has one sent although it is the same.
	acksEveryTick bool

	// ledger is what has come of that for the next Start.
	ledger []byte
	// from is the frame at which the present catching up began. It is over once caughtUp.
	from     base.Frame
	caughtUp bool
	rejected int
	// newsFrom is the position before which comings and goings are history, and not told.
	newsFrom wire.Position
	// vouches is set unless an earlier session in our seat may have held more of the log that verified a frame.
	// That is no longer so once one is verified after enteredAt, the log's end at our first Start, or once
	// we hold that much of a log that was whole.
	vouches, enteredWhole bool
	enteredAt             wire.Position
}

func (s *source) hasState() bool { return s.origin == holding }

// behind is the number of frames that have arrived and are not yet played.
func (s *source) behind() int {
	if !s.hasState() {
		return 0
	}
	end := s.log.Tip.Complete()
	if pause := &s.log.Tip.Pause; pause.Holds() {
		end = min(end, pause.Frame)
	}
	return max(int(end-s.driver.Current()), 0)
}

// level reports whether we hold the log as it was at the last Start.
func (s *source) level() bool { return s.started && s.log.Tip.Position >= s.start.End }

// nearTip reports whether the game has played all of that, but for the frames that it may lag.
func (s *source) nearTip() bool { return s.level() && s.behind() <= s.cfg.MaxBehind }

// noteCaughtUp ends the catching up that a late Start began, if it is nearTip.
func (s *source) noteCaughtUp() { s.caughtUp = s.caughtUp || s.nearTip() }

// played is how much of that catching up is done, from 0 to 1.
func (s *source) played() float64 {
	if !s.hasState() {
		return 0
	}
	if s.caughtUp || s.nearTip() {
		return 1
	}
	return s.arrears().Played
}

// detach forgets what belonged to an endpoint that is gone.
func (s *source) detach() {
	s.started = false
	s.ledger = nil
	if s.log != nil {
		s.log.DropPartial()
		s.pieces.Reset(s.log.End())
	}
	if s.origin != holding {
		s.origin = unstarted
	}
}

func (s *source) hearLedger(part []byte) error {
	if len(s.ledger)+len(part) > journal.MaxLedger {
		return fmt.Errorf("%w: its ledger is too long", codec.ErrMalformed)
	}
	s.ledger = append(s.ledger, part...)
	return nil
}

// hearStart takes the arbiter's word on where our log starts. first says that we have not played yet.
func (s *source) hearStart(body []byte, first bool) error {
	start, err := wire.ParseStart(body)
	if err != nil {
		return err
	}
	from := journal.NewLedger(s.terms)
	switch start.Origin {
	case wire.FromHeld:
		if !s.hasState() {
			return fmt.Errorf("%w: it takes us to hold a log", codec.ErrMalformed)
		}
	case wire.FromZero:
		if s.driver.Current() > 0 {
			return fmt.Errorf("%w: %s has only the inputs to give, and the game has played other frames; start again from a fresh state", base.ErrSerialization, s.link)
		}
		s.open(from, holding)
	case wire.FromSnapshot:
		if from, _, err = journal.ParseLedger(s.ledger, s.terms); err != nil {
			return err
		}
		s.open(from, awaiting)
	}
	// A session that was away is told what it missed, and so is a spectator that sees it from frame 0.
	if start.Late && first && start.Origin != wire.FromHeld && (!s.cfg.Local.Empty() || start.Origin == wire.FromSnapshot) {
		s.newsFrom = start.End
	}
	if start.Origin != wire.FromHeld {
		s.vouches = !start.Late
		s.enteredAt = start.End
		s.enteredWhole = start.Whole
	}
	s.start = start
	s.started = true
	s.ledger = nil
	s.from = s.driver.Current()
	s.caughtUp = !start.Late
	return nil
}

// open starts the log afresh.
func (s *source) open(from journal.Ledger, o origin) {
	s.origin = o
	s.cursor = from.Clone()
	s.log = journal.NewLog(from)
	s.pieces.Reset(s.log.End())
}

func (s *source) takeSnapshot(p *wire.Snapshot) error {
	if s.origin != awaiting {
		return nil
	}
	s.from = p.Frame
	if p.Purpose != wire.ForRepair || p.Frame < s.cursor.Reach(base.SetBelow(s.cfg.Players)) {
		return s.rejectSnapshot(s.link.BadSnapshot(codec.ErrMalformed))
	}
	if err := s.game.Decode(p.State); err != nil {
		if s.link.AskForLog(err, s.driver.Current()) {
			s.origin = unstarted
			return nil
		}
		return s.rejectSnapshot(s.link.BadSnapshot(err))
	}
	s.origin = decoded
	s.rejected = 0
	return nil
}

// rejectSnapshot asks for a newer one, which comes from another player.
func (s *source) rejectSnapshot(cause error) error {
	if s.origin != awaiting {
		return nil
	}
	s.rejected++
	if s.rejected == maxRejected {
		return cause
	}
	s.host.Warn(contract.AboutState, "%v; asking for another", cause)
	s.origin = unstarted
	s.link.Say(wire.FrameMessage(wire.MsgRestart, base.MaxFrame-1))
	return nil
}

var errNoSuchLog = errors.New("that part of the log is no longer kept")

// handOver gives a part of our log to a successor of the arbiter that wrote it.
func (s *source) handOver(body []byte) error {
	asked, err := wire.ParseHandOver(body)
	if err != nil || s.log == nil {
		return err
	}
	if part, ok := s.log.AppendPart(nil, asked.From, asked.Until); ok {
		s.link.Offer(wire.ForRepair, 0, part)
	} else {
		s.link.Say(wire.NoSnapshot(errNoSuchLog))
	}
	return nil
}

// load requests the load of a snapshot to start from, if one has come. That is then the
// call's only request.
func (s *source) load() bool {
	if s.origin != decoded {
		return false
	}
	s.origin = holding
	s.driver.StartFrom(s.from, s.cursor.Seated())
	s.link.Tell(contract.Event{Kind: contract.SnapshotLoaded, Frame: s.from})
	return true
}

// store takes some bytes of the log.
func (s *source) store(p *wire.LogPiece) error {
	s.clock = p.Clock
	if s.log.End()-s.cursor.Position > driver.MaxHistoryBytes {
		return nil
	}
	s.pieces.Add(p.Position, p.Data)
	return s.extend()
}

// mayVouch reports whether the log, up to a tip, has every frame that our seat has voted on to verify it.
func (s *source) mayVouch(tip wire.Tip) bool {
	return s.vouches || s.enteredWhole && tip.Position >= s.enteredAt
}

// repair finds lost bytes of the log from the parity that has come.
func (s *source) repair() error {
	s.pieces.Repair()
	return s.extend()
}

func (s *source) extend() error {
	if fresh := s.pieces.Take(); len(fresh) > 0 {
		return s.log.Append(fresh)
	}
	return nil
}

func (s *source) ack() wire.LogAck {
	return wire.LogAck{Generation: s.start.Generation, Position: s.log.End()}
}

// Fresh implements protocol.Piggyback.
func (s *source) Fresh(time.Duration) bool {
	return s.started && (s.acksEveryTick || s.ack() != s.told)
}

// AddTo implements protocol.Piggyback.
func (s *source) AddTo(now time.Duration, b *wire.Builder) (more bool) {
	if s.started {
		s.told = s.ack()
		ack := s.told
		ack.Loss = wire.Loss(s.link.Rates(now).Scattered * math.MaxUint8) // no parity gets past an outage
		b.LogAck(ack)
	}
	return false
}
