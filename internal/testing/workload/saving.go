package workload

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/state/walkbench"
)

// Saving is the ways to save one state.
type Saving struct {
	Name string
	// Target is the most that Library may take, in units of ByHand.
	Target                    float64
	Library, ByHand, Checksum func()
}

// NewSaving returns the ways to save state: through a session's cell, and with
// a hand-written copy that reuses its storage too.
func NewSaving[S any](name string, target float64, state *S, byHand func(dst, src *S)) (Saving, error) {
	session, err := rollback.NewSessionBuilder[Input, S]().WithNumPlayers(1).AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	if err != nil {
		return Saving{}, err
	}
	inputErr := session.AddLocalInput(0, Input{})
	requests, err := session.AdvanceFrame()
	_, sumErr := rollback.Checksum(state)
	if err = errors.Join(inputErr, err, sumErr); err != nil {
		return Saving{}, err
	}
	cell, copied := requests[0].Cell, new(S)
	return Saving{
		Name: name, Target: target,
		Library:  func() { cell.Save(state) },
		ByHand:   func() { byHand(copied, state) },
		Checksum: func() { _, _ = rollback.Checksum(state) }, // it has just succeeded
	}, nil
}

// Savings returns the standard states.
func Savings() ([]Saving, error) {
	const n = walkbench.Entities
	flat, flatErr := NewSaving("flat 64 KiB", 1.2, walkbench.NewFlat(), walkbench.CopyFlat)
	slices, slicesErr := NewSaving("10,000 entities in slices", 1.5, walkbench.NewSlices(n), walkbench.CopySlices)
	graph, graphErr := NewSaving("10,000 behind pointers and maps", 3, walkbench.NewGraph(n), walkbench.CopyGraph)
	nested, nestedErr := NewSaving("10,000 that each own a slice", 3.5, walkbench.NewNested(n), walkbench.CopyNested)
	return []Saving{flat, slices, graph, nested}, errors.Join(flatErr, slicesErr, graphErr, nestedErr)
}

// NewHashing returns the checksum of 10,000 entities with padding, and the
// xxHash64 of a buffer that is as large as they are.
func NewHashing() (checksum, plain func(), err error) {
	state := walkbench.NewArmy(walkbench.Entities)
	// Pages that were never written would all be one page, which is always in the cache.
	buffer := bytes.Repeat([]byte{1}, walkbench.Entities*int(reflect.TypeFor[walkbench.Soldier]().Size()))
	_, err = rollback.Checksum(state)
	return func() { _, _ = rollback.Checksum(state) }, func() { xxhash.Sum64(buffer) }, err
}
