package rollback

// RequestKind says what a [Request] asks of the game.
type RequestKind uint8

// The kinds of request.
const (
	SaveGameState RequestKind = iota // put the state into Cell
	LoadGameState                    // replace the state with the one in Cell
	AdvanceFrame                     // step the state once, with Inputs
)

// String returns the name of the kind.
func (k RequestKind) String() string {
	return enumName(k, "SaveGameState", "LoadGameState", "AdvanceFrame")
}

// Request is one thing that a session asks of the game. The game carries out
// requests in order, all of them before it calls AdvanceFrame again.
type Request[I, S any] struct {
	Kind RequestKind
	// Frame is the frame to save, to load, or to advance from.
	Frame Frame
	// Cell is where to save, or what to load.
	Cell *GameStateCell[S]
	// NeedsChecksum is set on the save of a frame that may be compared. Only a
	// game that calls SetChecksum needs to look.
	NeedsChecksum bool
	// Inputs is indexed by player handle, on an advance.
	Inputs []PlayerInput[I]
	// Arrivals is the players who enter in this frame, with their first input, and Departures those who
	// are gone for good from it on. Both are in the order of the handles, and no handle is in both. Those who
	// start a match arrive in its first frame. One who is only away is InputDisconnected, and has not departed.
	// Like inputs, they are the same at every peer in the end, and a guess may be rolled back.
	Arrivals   []Arrival
	Departures []PlayerHandle
	// Resimulated is set on the advance of a frame that was simulated before,
	// perhaps with other inputs. It must not change the resulting state.
	Resimulated bool
	// FromSnapshot is set on the load of a state from another peer or a replay.
	// It lacks the fields that are tagged shared or local, and Cell.Load keeps the live state's
	// where it can. The game may attach others before the next call.
	// Such a load is the only request of its call.
	FromSnapshot bool

	game *game[I, S] // nil unless a session made the request
}

// Fulfill carries out requests on state, calling step for each advance.
func Fulfill[I, S any](requests []Request[I, S], state *S, step func(*S, Request[I, S])) {
	if state == nil || step == nil {
		return // the session reports the saves that were skipped
	}
	if len(requests) == 0 || requests[0].game == nil || !requests[0].game.timed {
		fulfill(requests, state, step)
		return
	}
	t := &requests[0].game.timing
	start := t.clock()
	for i := range requests {
		fulfill(requests[i:i+1], state, step)
		end := t.clock()
		t.spent(requests[i].Kind, end.Sub(start))
		start = end
	}
}

func fulfill[I, S any](requests []Request[I, S], state *S, step func(*S, Request[I, S])) {
	for i := range requests {
		switch r := &requests[i]; r.Kind {
		case SaveGameState:
			r.Cell.Save(state)
		case LoadGameState:
			r.Cell.Load(state)
		case AdvanceFrame:
			step(state, *r)
		}
	}
	if n := len(requests); n > 0 && requests[n-1].game != nil {
		requests[n-1].game.noteFulfilled(&requests[n-1], state)
	}
}
