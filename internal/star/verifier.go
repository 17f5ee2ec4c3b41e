package star

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/star/journal"
)

const (
	// maxVotes bounds those that wait for their frames to be played.
	maxVotes = 4 * driver.MaxStride
	// evidenceFor is how long after its vote a state may be asked for.
	evidenceFor = 3 * time.Second
)

// verifier compares our checksums with the outcome of each vote that the arbiter has counted.
type verifier struct {
	cfg      *contract.Config
	host     session.Host
	players  *players
	game     contract.Game
	driver   *driver.Driver
	link     *session.Link
	sums     *desync.Checksums
	evidence *desync.Evidence
	repair   *desync.Repair

	// from is the first checksum that the arbiter wants.
	from  protocol.SumIndex
	votes []journal.Vote
	// verified is the last frame whose checksum was the majority's.
	verified  base.Frame
	health    desync.Health
	diagnosis desync.Diagnosis
	// credit is what the votes make of our state. While it is Copied a mismatch is the donor's fault, and is
	// repaired whatever the settings.
	credit wire.Credit
	// lostAt is the frame at which we became Outvoted, and mendedAt the first since our last repair.
	lostAt, mendedAt base.Frame
	// doubted is set from a difference to the next checksum that we share with a majority. Nothing is verified meanwhile.
	doubted bool
	// tiedAtStart is set while that difference is one at frame 0, in which our side won a tie.
	tiedAtStart bool
	// summed is the last frame that we have a checksum of, and shared the last on which more than one player voted.
	summed, shared base.Frame
	leavers
}

func newVerifier(cfg *contract.Config, players *players, game contract.Game, d *driver.Driver, l *session.Link, repair *desync.Repair) *verifier {
	host := players.host
	return &verifier{
		cfg: cfg, host: host, players: players, game: game, driver: d, link: l, repair: repair, verified: base.NullFrame, health: desync.Unknown(),
		sums: desync.NewChecksums(cfg.SumInterval, game, d), evidence: desync.NewEvidence(cfg.Build, host, game),
	}
}

// attach starts sending our checksums from an index on. It is called for each new endpoint.
func (v *verifier) attach(from protocol.SumIndex) {
	v.from = from
	v.holdLandmarks()
	if v.sums.Log != nil && !v.cfg.Local.Empty() {
		v.link.ExchangeSums(v.sums.Log, v.cfg.SumInterval, from)
	}
	v.repair.AskAgain()
	v.tellMended()
}

// restart goes on from a snapshot of the arbiter's, which has just been loaded.
func (v *verifier) restart() {
	v.sums.Restart(v.driver.Current())
	v.evidence.Forget(base.MaxFrame)
	v.repair.Done()
	v.votes = v.votes[:0]
	v.leavers = leavers{}
	v.credit = wire.Copied
	v.attach(v.from)
}

// mend goes on from the snapshot of a repair, which has just been loaded.
func (v *verifier) mend() {
	v.mendedAt = v.driver.Collected()
	v.suspect = desync.Comparison{}
	if v.credit == wire.Outvoted {
		v.credit = wire.Outranked
	}
	v.tellMended()
}

func (v *verifier) tellMended() {
	if v.mendedAt > 0 && v.credit != wire.Outvoted && v.link.Running() {
		v.link.Say(wire.FrameMessage(wire.MsgMended, v.mendedAt))
	}
}

// Check implements driver.Checker.
func (v *verifier) Check(final driver.Final) error {
	v.summed = final.Frame
	if err := v.sums.Add(final); err != nil || !v.cfg.Diagnose {
		return err
	}
	return v.evidence.Keep(final)
}

// add takes the outcome of a vote. They come in order.
func (v *verifier) add(vote journal.Vote) {
	if len(v.votes) < maxVotes {
		v.votes = append(v.votes, vote)
	}
}

// compare looks at the votes on the frames that we have played, and moves any repair
// along. An error means that the session cannot go on.
func (v *verifier) compare() (err error) {
	v.compareLasts()
	done := 0
	for ; done < len(v.votes) && v.sums.Frame(protocol.SumIndex(v.votes[done].Index)) < v.driver.Collected() && err == nil; done++ {
		err = v.compareWith(v.votes[done])
	}
	v.votes = slices.Delete(v.votes, 0, done)
	v.repair.Pursue(v.link)
	// With nobody else to go on with, the winner of a tie has no more of a match than the losers.
	if err == nil && v.tiedAtStart && v.cfg.Repair && !v.driver.Finished() && (v.players.duel() || v.alone()) {
		return desync.DifferentStart(v.link)
	}
	if err == nil && v.stranded() {
		return fmt.Errorf("%w: frame %d differs from the majority's, and none of them is left to give a state", base.ErrMismatchedChecksum, v.cfg.Shown(v.lostAt))
	}
	return err
}

// stranded reports whether our state is known to be wrong, and can no longer be repaired.
func (v *verifier) stranded() bool {
	return v.credit == wire.Outvoted && v.cfg.Repair && v.alone() && !v.repair.Active() && !v.driver.Finished()
}

// alone reports whether we play, and nobody else does.
func (v *verifier) alone() bool {
	return !v.cfg.Local.Empty() && v.players.Present.Minus(v.cfg.Local).Empty()
}

func (v *verifier) compareWith(vote journal.Vote) error {
	index := protocol.SumIndex(vote.Index)
	ours, held := v.sums.Log.Get(index)
	if !held {
		return nil
	}
	f, theirs := v.sums.Frame(index), vote.Sum
	v.weighSuspect(f, vote)
	if ours == vote.Sum && vote.Tied {
		theirs = vote.Rival
	}
	// A vote can come after a leaver's checksum of a later frame, and says nothing of that.
	if ours == theirs && v.health.Status == desync.Desynced && f < v.health.Frame {
		return nil
	}
	onlyOurs := vote.Alone && ours == theirs && v.health.Status == desync.Desynced && v.alone()
	if !onlyOurs && v.health.Record(v.host, v.link, f, ours, theirs) && v.cfg.Diagnose {
		v.evidence.TakeOurs(&v.diagnosis, v.link, f)
	}
	v.evidence.Forget(f - base.Frame(v.cfg.Frames(evidenceFor)))
	switch {
	case ours != vote.Sum:
		return v.lose(f, vote)
	case vote.Tied:
		v.doubted = true
	case !vote.Alone:
		v.doubted = false
	}
	v.credit = wire.Believed
	if !v.doubted && !vote.Unsafe {
		v.verified = max(v.verified, f)
	}
	v.tiedAtStart = f == 0 && vote.Tied || v.tiedAtStart && v.doubted
	return nil
}

// lose takes a vote that went against us.
func (v *verifier) lose(f base.Frame, vote journal.Vote) error {
	v.doubted = true
	switch {
	case v.credit == wire.Copied:
		return v.repair.Outvoted(f, v.link)
	case f < v.mendedAt || v.credit == wire.Outvoted:
	case vote.Tied || vote.Alone:
		v.credit = wire.Outranked
	default:
		v.credit = wire.Outvoted
		v.lostAt = f
	}
	if v.cfg.Repair {
		return v.repair.Outvoted(f, v.link)
	}
	return nil
}

// sendEvidence gives the arbiter our state of a compared frame, for a player who differs there.
func (v *verifier) sendEvidence(f base.Frame) {
	if !v.evidence.Send(v.link, f) {
		v.link.Say(wire.NoSnapshot(errors.New("its state is no longer kept")))
	}
}

// takeSnapshot takes another player's, for a diagnosis or a repair. The arbiter does not look
// inside them, so a donor can pass off one kind as the other.
func (v *verifier) takeSnapshot(p *wire.Snapshot) {
	awaited := v.repair.Awaits(v.link)
	switch evidence := p.Purpose == wire.ForDiagnosis && v.cfg.Diagnose; {
	case evidence && (!awaited || p.Frame < v.repair.From()):
		v.evidence.TakeTheirs(&v.diagnosis, v.link, p)
	case awaited && p.Purpose != wire.ForRepair:
		v.repair.Miss(v.link, v.link.BadSnapshot(fmt.Errorf("%w: it is not for a repair", codec.ErrMalformed)))
	default:
		v.repair.Take(v.link, p)
	}
}

// doubt is the first frame from which the arbiter should not have our state just now. It
// knows best whose is right, so we hold back only while ours is being replaced.
func (v *verifier) doubt() base.Frame {
	if v.repair.Stage() == desync.Decoded || v.driver.Mode() == driver.Replaying {
		return base.NullFrame
	}
	return session.Trusted
}
