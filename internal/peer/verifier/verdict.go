package verifier

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// In an arbitrated match the arbiter counts the votes. It is the only member, and the senior.

const (
	// maxVerdicts bounds those that wait for their frames to be played.
	maxVerdicts = 4 * driver.MaxStride
	// witnessFor is how long after its verdict a state may be asked for.
	witnessFor = 3 * time.Second
)

// court is what a session knows of the arbiter's verdicts.
type court struct {
	// arbiter is nil in a mesh.
	arbiter *member
	// from is the first checksum that it wants.
	from     protocol.SumIndex
	verdicts []peer.Verdict
	// probation is set from a start by a snapshot to the first verdict that we match. Until
	// then a mismatch is the donor's fault, and is repaired whatever the settings.
	probation bool
}

// Attach starts sending our checksums to the arbiter, from an index on. It is called for each new endpoint.
func (v *Verifier) Attach(l *peer.Link, from protocol.SumIndex) {
	c := &v.court
	if c.arbiter == nil {
		c.arbiter = &member{Link: l, since: base.NullFrame, health: pending}
		v.members = []*member{c.arbiter}
		v.known[l.Seat()] = c.arbiter
	}
	c.from = from
	if v.sums != nil && !v.Config.Local.Empty() {
		l.ExchangeSums(v.sums, v.Config.SumInterval, from)
	}
	if v.repair.stage == asked {
		v.repair.stage = asking // the request was on the old one
	}
}

// Restart goes on from a snapshot of the arbiter's, which has just been loaded.
func (v *Verifier) Restart() {
	c, verified := &v.court, v.verified
	v.Start(v.Timeline.Current())
	v.verified = verified
	v.repair.promised = false
	c.verdicts = c.verdicts[:0]
	c.probation = true
	v.Attach(c.arbiter.Link, c.from)
}

// Judge takes a verdict. They come in order.
func (v *Verifier) Judge(verdict peer.Verdict) {
	if c := &v.court; len(c.verdicts) < maxVerdicts {
		c.verdicts = append(c.verdicts, verdict)
	}
}

// heed compares our checksums with the verdicts on the frames that we have played.
func (v *Verifier) heed() (err error) {
	c, done := &v.court, 0
	for ; done < len(c.verdicts) && c.verdicts[done].Frame < v.Timeline.Collected() && err == nil; done++ {
		err = v.heedOne(c.verdicts[done])
	}
	c.verdicts = slices.Delete(c.verdicts, 0, done)
	return err
}

func (v *Verifier) heedOne(verdict peer.Verdict) error {
	c, f := &v.court, verdict.Frame
	ours, held := v.sums.Get(v.index(f))
	if !held {
		return nil
	}
	theirs := verdict.Sum
	if ours == verdict.Sum && verdict.Tied {
		theirs = verdict.Rival
	}
	if c.arbiter.health.record(&v.Parts, c.arbiter.Link, f, ours, theirs) && v.Config.Diagnose {
		v.holdEvidence(c.arbiter, f)
		v.diagnose(c.arbiter)
	}
	v.evidence.forget(f - base.Frame(v.Config.Frames(witnessFor)))
	if ours != verdict.Sum && (v.Config.Repair || c.probation) {
		return v.outvoted(f, c.arbiter)
	}
	if ours == theirs {
		c.probation = false
		v.verified = max(v.verified, f)
	}
	return nil
}

// Testify sends the arbiter our state of a compared frame, for a player who differs there.
func (v *Verifier) Testify(l *peer.Link, f base.Frame) {
	state := v.evidence.find(f)
	if state == nil {
		l.Say(wire.NoSnapshot(errors.New("its state is no longer kept")))
		return
	}
	v.sendEvidence(l, frameState{f, state})
}

// mislabelled is the error for a snapshot that the arbiter passed on as a repair, and is none.
// It does not look inside them, so a donor can do that.
func (v *Verifier) mislabelled(l *peer.Link, p *wire.Parcel) error {
	evidence := p.Purpose == wire.ForDiagnosis && v.Config.Diagnose && p.Frame < v.repair.from
	if v.court.arbiter == nil || !v.repair.awaits(l) || p.Purpose == wire.ForRepair || evidence {
		return nil
	}
	return l.BadSnapshot(fmt.Errorf("%w: it is not for a repair", codec.ErrMalformed))
}

// Standing is the outcome of comparing with the arbiter's verdicts.
func (v *Verifier) Standing() Health {
	if v.court.arbiter == nil {
		return pending
	}
	return v.court.arbiter.health
}
