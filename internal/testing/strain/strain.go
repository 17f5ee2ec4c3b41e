// Package strain makes up how long a simulated game takes over its requests, so that its frame budget is
// kept busy: it adds delay, gives it back, and changes how often it saves, among the simulator's other faults.
package strain

import (
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback"
)

// Budget is the frame budget of a strained game.
const Budget = 8 * time.Millisecond

// spell is how long one load lasts: a little more than a budget needs to give its delay back.
const spell = 2700 * time.Millisecond

// loads is what a save, a load and a step may take.
var loads = [...][3]time.Duration{
	{},
	{},
	{0, 0, 3 * time.Millisecond},
	{0, 0, 9 * time.Millisecond},
	{time.Millisecond, time.Millisecond, 0},
	{2 * time.Millisecond, 2 * time.Millisecond, 500 * time.Microsecond},
}

// A Session is told what its requests took.
type Session interface {
	Spent(kind rollback.RequestKind, d time.Duration)
}

// Report tells the session of one process what some requests have taken. No virtual time passes.
func Report[I, S any](s Session, requests []rollback.Request[I, S], seed uint64, process int, now time.Duration) {
	// Each process's spells begin at another time.
	shifted := now + spell*time.Duration(process%4+1)/5
	load := loads[rand.NewPCG(seed, uint64(process)<<32|uint64(shifted/spell)).Uint64()%uint64(len(loads))]
	for i := range requests {
		s.Spent(requests[i].Kind, load[requests[i].Kind])
	}
}
