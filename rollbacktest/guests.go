package rollbacktest

import (
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// turn is a player's arrival or departure in one frame, if it has either.
type turn struct {
	arrives, departs bool
	profile          cast.Profile
}

func (inputs row) hasTurn() bool {
	return slices.ContainsFunc(inputs, func(e entry) bool { return e.turn != turn{} })
}

// withoutStarters is the script less the arrivals of its first frame, which go without saying.
func (inputs script) withoutStarters() script {
	if len(inputs) == 0 {
		return inputs
	}
	first := slices.Clone(inputs[0])
	for player := range first {
		first[player].turn = turn{departs: first[player].departs}
	}
	return slices.Concat(script{first}, inputs[1:])
}

// settle returns the row of frame f with the turns that follow from who is gone in it, and in the row before.
// That is nil at frame 0.
func (r *rig[I, S]) settle(f int, before, inputs row) row {
	settled := inputs
	for player, e := range inputs {
		wasGone := before == nil || before[player].gone
		e.gone = e.absent && (e.gone || wasGone)
		e.turn = turn{arrives: wasGone && !e.gone, departs: e.gone && !wasGone}
		if e.arrives {
			e.profile = r.guests.Profiles[player]
		}
		if e.arrives && r.guests.Open {
			e.profile = cast.VisitAt(base.Handle(player), base.Frame(f)).Profile(e.profile)
		}
		if e != inputs[player] {
			settled = slices.Clone(settled)
			settled[player] = e
		}
	}
	return settled
}

// settleAll is settle for a script that has been shrunk. A replay's turns stay as they were recorded.
func (r *rig[I, S]) settleAll(inputs script) script {
	if r.recorded != nil {
		return inputs
	}
	settled := make(script, len(inputs))
	var before row
	for f := range inputs {
		settled[f] = r.settle(f, before, inputs[f])
		before = settled[f]
	}
	return settled
}

// wrongRow is the row that is guessed i frames after frame f. It is that of a frame too early, with its turns if
// those can follow from the frames before f.
func wrongRow(inputs script, f, i int) row {
	early := inputs[(f+i+1)%len(inputs)]
	if f+i+1 < len(inputs) && !inputs[f].hasTurn() {
		return early
	}
	guess := slices.Clone(inputs[min(f+i, len(inputs)-1)])
	for player := range guess {
		if !guess[player].absent {
			guess[player].data = early[player].data
		}
		// The frame before has played the last row's already.
		if i > 0 && (f+i >= len(inputs) || !inputs[f].hasTurn()) {
			guess[player].turn = turn{}
		}
	}
	return guess
}

func addTurns[I, S any](request *rollback.Request[I, S], inputs row) {
	for player, e := range inputs {
		handle := rollback.PlayerHandle(player)
		if e.arrives {
			data := append([]byte(nil), e.profile.Data...)
			request.Arrivals = append(request.Arrivals, rollback.Arrival{Handle: handle, Name: e.profile.Name, Data: data})
		}
		if e.departs {
			request.Departures = append(request.Departures, handle)
		}
	}
}

// takeTurns is the reverse of addTurns.
func takeTurns[I, S any](inputs row, request *rollback.Request[I, S]) {
	for _, a := range request.Arrivals {
		inputs[a.Handle].turn = turn{arrives: true, profile: cast.Profile{Name: a.Name, Data: string(a.Data)}}
	}
	for _, handle := range request.Departures {
		inputs[handle].departs = true
	}
}
