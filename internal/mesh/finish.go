package mesh

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// How a player gets its result: from the witness if there is one, and else from the members' ballots.

// resultWithin is how long a player that has finished waits for one, beyond the time that the
// others may be silent for.
const resultWithin = 10 * time.Second

// Finish says that the driver has just finished.
func (p *Player) Finish() {
	p.phase.Finish()
	p.ending.Begin()
	p.endStall()
	p.serviceAt = session.AtOnce
}

// Result is how the match ended for us.
func (p *Player) Result() result.Result { return p.ending.Result(p.members.Absent()) }

// conclude casts our ballot, counts the others', and leaves once there is a result that they all have too.
func (p *Player) conclude() {
	claimed := p.members.Claimed()
	if claimed == base.NullFrame && p.phase == session.Playing && p.witness == nil && !p.members.Paused() {
		return
	}
	ballot := p.ending.Ballot(claimed)
	if p.phase.Started() {
		ballot.Doubted = ballot.Stage == result.Finished && p.verifier.Doubted()
		p.members.Cast(ballot)
		p.tellWitness(ballot)
	}
	if p.driver.Finished() || claimed >= p.driver.Collected() {
		p.serviceAt = session.AtOnce
	}
	// The last frame waits for nobody whose input it has.
	p.phase.SetPaused(p.members.Paused() && !p.driver.Reaches(claimed))
	overdue := p.driver.Finished() && p.ending.Waited() >= p.cfg.Timeout+p.cfg.ReconnectWindow+resultWithin
	if p.witness != nil {
		p.askWitness(ballot)
	} else if counted, complete := p.members.Result(); complete || overdue && ballot.Stage == result.Finished {
		p.ending.Decide(counted)
	}
	if p.ending.Decided() && p.members.AllDeclared() || overdue {
		p.leaveWithResult()
	}
}

func (p *Player) tellWitness(ballot result.Ballot) {
	if p.witness != nil && ballot != p.witnessed {
		p.witnessed = ballot
		p.witness.Cast(p.cfg.MatchID, ballot)
	}
}

// askWitness takes its word. A player who is merely slower than the others first gets the time to play the end.
func (p *Player) askWitness(ballot result.Ballot) {
	told, ok := p.witness.Result(p.cfg.MatchID)
	if !ok {
		p.undecidedAt = p.clock.Now()
		return
	}
	p.serviceAt = session.AtOnce
	present := p.phase.Started() && told.Absent.Intersect(p.cfg.Local).Empty()
	onTheWay := ballot.Stage == result.Playing && (p.driver.Finished() || present && p.driver.Collected() <= told.Frame)
	if !onTheWay || p.clock.Now()-p.undecidedAt >= 2*p.cfg.Timeout {
		p.ending.Decide(told)
		p.members.StopWaiting()
	}
}

func (p *Player) leaveWithResult() {
	if p.phase.Departing() {
		return
	}
	ours := p.Result()
	for _, l := range p.members.Latecomers(ours.Frame) {
		if l.Running() && ours.Outcome != result.Abandoned {
			l.DropTransfers()
			l.Say(wire.Outcome(ours))
		}
	}
	p.beginExit()
}

// hearOutcome takes a member's word that we have come back too late. An error means that it broke the protocol.
func (p *Player) hearOutcome(l *links.Link, body []byte) error {
	told, err := wire.ParseOutcome(body)
	if err == nil && p.witness == nil && p.phase == session.Joining && (told.Outcome.Trusted() || p.members.Joins(l)) {
		p.ending.Decide(told)
	}
	return err
}

// lastWord settles the result of a session that is ending with cause, and returns the error that remains.
func (p *Player) lastWord(cause error) error {
	if p.witness == nil {
		return cause
	}
	// Whatever else has gone wrong, as with a match that is gone, it no longer matters.
	if told, ok := p.witness.Result(p.cfg.MatchID); ok && !p.phase.SaidGoodbye() && session.BlamesSilence(cause) {
		p.ending.Decide(told)
		return nil
	}
	// A join that fails may be tried again.
	if p.Result().Outcome == result.Abandoned && session.GoodbyeReason(p.phase, cause) == base.Left {
		p.tellWitness(result.Ballot{Stage: result.Withdrew})
	}
	return cause
}
