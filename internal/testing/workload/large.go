package workload

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walkbench"
	"github.com/rollback/rollback/internal/testing/cputime"
)

// Large is a state, with the ways to change it a little and to copy it by hand.
type Large[S any] struct {
	New    func() *S
	Step   func(state *S, choice uint64)
	ByHand func(dst, src *S)
}

// The standard large states.
var (
	Tiles  = Large[walkbench.Tiles]{func() *walkbench.Tiles { return walkbench.NewTiles(4_000_000) }, (*walkbench.Tiles).Step, walkbench.CopyTiles}
	Troops = Large[walkbench.Troops]{newTroops, (*walkbench.Troops).Step, walkbench.CopyTroops}
	// RestlessTroops changes a reference in every frame.
	RestlessTroops = Large[walkbench.Troops]{newTroops, (*walkbench.Troops).Retarget, walkbench.CopyTroops}
)

func newTroops() *walkbench.Troops { return walkbench.NewTroops(20_000) }

type largePeer[S any] struct {
	session *rollback.P2PSession[Input, S]
	state   *S
	pad     Pad
}

func (l Large[S]) step(state *S, r rollback.Request[Input, S]) {
	choice := splitmix(r.Frame)
	for _, in := range r.Inputs {
		choice = choice*multiplier + splitmix(in.Input.Buttons)
	}
	l.Step(state, choice.next())
}

func (l Large[S]) tick(p *largePeer[S]) error {
	err := rollback.Tick(p.session, p.state, func(rollback.PlayerHandle) Input { return p.pad.At(p.session.CurrentFrame()) }, l.step)
	for _, event := range p.session.Events() {
		if e, ok := event.(rollback.DesyncDetectedEvent); ok {
			return errors.New(e.String())
		}
	}
	return err
}

// SlowTick plays the steady workload through Tick, saving in place. It returns the 99th
// percentile of a tick's time, over the median of a copy by hand that is made between the ticks.
func (l Large[S]) SlowTick(ticks int) (float64, error) {
	const warmUp = 200
	net := network{delay: 3 * Tick}
	net.setTime(0)
	peers := make([]*largePeer[S], 2)
	for i := range peers {
		session, err := seated[S](len(peers), i).WithSaveInPlace(true).WithClock(func() time.Time { return net.clock }).StartP2PSession(net.listen())
		if err != nil {
			return 0, err
		}
		peers[i] = &largePeer[S]{session, l.New(), NewPad(i)}
	}
	var times, copies []time.Duration
	var err error
	copied := new(S)
	for i := 0; i < warmUp+ticks && err == nil; i++ {
		net.setTime(net.now + Tick)
		for _, p := range peers {
			times = append(times, cputime.Of(func() { err = errors.Join(err, l.tick(p)) }))
		}
		copies = append(copies, cputime.Of(func() { l.ByHand(copied, peers[0].state) }))
	}
	if verified := int(peers[0].session.LastVerifiedFrame()); err != nil || verified < ticks {
		return 0, errors.Join(err, fmt.Errorf("%d of %d frames were verified", verified, ticks))
	}
	return float64(percentile(times[len(peers)*warmUp:], 99)) / float64(percentile(copies[warmUp:], 50)), nil
}

func percentile(times []time.Duration, percent int) time.Duration {
	slices.Sort(times)
	return times[len(times)*percent/100]
}

// ChecksumOverSave saves a second of frames in place, takes the checksum of the one that a session
// would, and does that so many times. It returns the median checksum over the median save.
func (l Large[S]) ChecksumOverSave(turns int) (float64, error) {
	v, err := vault.New[S](vault.Choose(true))
	if err != nil {
		return 0, err
	}
	var cells [4]*vault.Cell[S]
	for i := range cells {
		cells[i] = v.NewCell()
	}
	var saves, sums []time.Duration
	state, choice := l.New(), splitmix(1)
	for f := 1; f <= 60*turns && err == nil; f++ {
		l.Step(state, choice.next())
		saves = append(saves, cputime.Of(func() { cells[f%len(cells)].Save(state) }))
		if f%60 == 0 {
			sums = append(sums, cputime.Of(func() { _, err = cells[(f+1)%len(cells)].Checksum() }))
		}
	}
	return float64(percentile(sums, 50)) / float64(percentile(saves, 50)), errors.Join(err, v.Err())
}

// LargeFigures times the standard large states.
func LargeFigures() (figures []Figure, err error) {
	const ticks, turns = 1500, 21
	add := func(name string, target float64, measure func(int) (float64, error), length int) {
		value, failure := measure(length)
		figures = append(figures, Figure{name, value, target})
		err = errors.Join(err, failure)
	}
	add("4 million tiles: 99% tick over a copy", 3.5, Tiles.SlowTick, ticks)
	add("20,000 units: 99% tick over a copy", 3.5, Troops.SlowTick, ticks)
	add("20,000 units: checksum over a save", 1.5, Troops.ChecksumOverSave, turns)
	add("20,000 units, retargeted: 99% tick over a copy", NoTarget, RestlessTroops.SlowTick, ticks)
	add("20,000 units, retargeted: checksum over a save", NoTarget, RestlessTroops.ChecksumOverSave, turns)
	return figures, err
}
