package rollback

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/rewind"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
)

// game is the typed half of a session. The layers below deal in encoded inputs
// and cell numbers, and it turns those into requests. It implements contract.Game.
type game[I, S any] struct {
	vault   *vault.Vault[S]
	codec   *walk.InputCodec[I]
	players int

	cells    []*vault.Cell[S]
	slots    []*vault.Cell[S] // a spectator's, to rewind to
	snapshot *vault.Cell[S]
	unsaved  []pendingSave[S] // the last call's saves
	// imageWaits is set once a snapshot has come that needs frame 0 to be seen first.
	imageWaits bool

	requests []Request[I, S]
	inputs   []PlayerInput[I]

	// frames is the frame that each of cells was last asked to hold.
	frames []base.Frame
	// onCompared, if set, sees the final state of each frame whose checksum is taken.
	onCompared func(f base.Frame, cell synclayer.Cell)
	// onFinish takes the game's call of Finish in a frame, and reports whether the rest of the call is void.
	onFinish func(f base.Frame, absent base.Set) bool
	timing

	// first is the game's number for the session's frame 0. opening is zero until opened.
	first     base.Frame
	opening   replay.Opening
	opened    bool
	recording *recording // may be nil
	saver[S]

	input   I // scratch, so that a caller's input need not move to the heap
	encoded []byte
	scratch []byte // an encoded state
}

// pendingSave is a save that the game has been asked for.
type pendingSave[S any] struct {
	cell  *vault.Cell[S]
	frame base.Frame
}

// newGame checks both types, and reports what is wrong with either.
func newGame[I, S any](players int, how vault.Choice) (*game[I, S], error) {
	codec, inputErr := newInputCodec[I]()
	states, stateErr := vault.New[S](how)
	if err := errors.Join(inputErr, stateError(stateErr)); err != nil {
		return nil, err
	}
	return &game[I, S]{vault: states, codec: codec, players: players}, nil
}

func newInputCodec[I any]() (*walk.InputCodec[I], error) {
	codec, err := walk.NewInputCodec[I]()
	if err != nil {
		return nil, fmt.Errorf("%w the input type: %w", ErrSerialization, err)
	}
	return codec, nil
}

func (g *game[I, S]) format() inputlog.Format {
	if size, fixed := g.codec.Size(); fixed {
		return inputlog.Format{Size: min(size, MaxInputSize)}
	}
	return inputlog.Format{Size: inputlog.Variable}
}

func (g *game[I, S]) zeroInput() []byte { return g.codec.Append(nil, new(I)) }

// encodeInput returns bytes that are valid until its next call.
func (g *game[I, S]) encodeInput(handle PlayerHandle, input I) ([]byte, error) {
	g.input = input
	g.encoded = g.codec.Append(g.encoded[:0], &g.input)
	if size := len(g.encoded); size > MaxInputSize {
		g.encoded = nil
		return nil, fmt.Errorf("%w the input of player %d: it takes %d bytes, and at most %d are allowed", ErrSerialization, handle, size, MaxInputSize)
	}
	return g.encoded, nil
}

// predictor wraps the game's own, and clears the once fields. A guess too large to send becomes the zero input.
func (g *game[I, S]) predictor(predict func(I) I) synclayer.Predictor {
	if predict == nil && !g.codec.HasOnce() {
		return nil
	}
	if predict == nil {
		predict = PredictRepeatLast[I]
	}
	zero := g.zeroInput()
	return func(buf, last []byte) []byte {
		_ = g.codec.Decode(last, &g.input) // checked on its way in
		g.input = predict(g.input)
		g.codec.ClearOnce(&g.input)
		buf = g.codec.Append(buf, &g.input)
		if len(buf) > MaxInputSize {
			return append(buf[:0], zero...)
		}
		return buf
	}
}

// reserve makes room for the requests of a rollback of this depth.
func (g *game[I, S]) reserve(depth int) {
	g.requests = make([]Request[I, S], 0, 2*depth+4)
	g.inputs = make([]PlayerInput[I], 0, (depth+1)*g.players)
	g.unsaved = make([]pendingSave[S], 0, depth+2)
}

// closeRequests ends the last call's list, unless the game has skipped a save in it.
func (g *game[I, S]) closeRequests() error {
	for _, save := range g.unsaved {
		if !save.cell.Filled() {
			return fmt.Errorf("%w: the SaveGameState request for frame %d was skipped; carry out every request, in order, before the next AdvanceFrame", ErrInvalidRequest, g.shown(save.frame))
		}
	}
	g.unsaved = g.unsaved[:0]
	return nil
}

// forgetSaves lets the session go on without the saves that were skipped.
func (g *game[I, S]) forgetSaves() { g.unsaved = g.unsaved[:0] }

// savingFrame is the frame of the save that the game is making. Before the first
// of a call, that is a sync test's own save of the frame that the call ends with.
func (g *game[I, S]) savingFrame() Frame {
	for _, save := range slices.Backward(g.unsaved) {
		if save.cell.Filled() {
			return g.shown(save.frame)
		}
	}
	if last := len(g.requests) - 1; last >= 0 {
		return g.requests[last].Frame
	}
	return NullFrame
}

// shown is the game's number for a frame of the session's, and own the reverse.
func (g *game[I, S]) shown(f base.Frame) Frame { return Frame(f.After(g.first)) }
func (g *game[I, S]) own(f Frame) base.Frame   { return base.Frame(f) - g.first }

// begin starts a new list of requests.
func (g *game[I, S]) begin() {
	if !g.fulfilled && len(g.requests) > 0 {
		g.live = nil
	}
	g.fulfilled = false
	g.requests, g.inputs = g.requests[:0], g.inputs[:0]
}

func (g *game[I, S]) cell(number synclayer.Cell) *vault.Cell[S] {
	for int(number) >= len(g.cells) {
		g.cells = append(g.cells, g.vault.NewCell())
		g.frames = append(g.frames, base.NullFrame)
	}
	return g.cells[number]
}

// request appends a request, and leaves its other fields zero.
func (g *game[I, S]) request(kind RequestKind, f base.Frame) *Request[I, S] {
	g.requests = append(g.requests, Request[I, S]{})
	r := &g.requests[len(g.requests)-1]
	r.Kind = kind
	r.Frame = Frame(g.first + f)
	r.game = g
	return r
}

func (g *game[I, S]) Save(f base.Frame, number synclayer.Cell, compared bool) {
	g.saveIn(g.cell(number), f, compared)
	g.frames[number] = f
}

func (g *game[I, S]) saveIn(cell *vault.Cell[S], f base.Frame, compared bool) {
	// A cell that this call loads first must stay filled until then.
	if n := len(g.requests); n == 0 || g.requests[n-1].Cell.inner() != cell && g.requests[0].Cell.inner() != cell {
		cell.Empty()
	}
	g.unsaved = append(g.unsaved, pendingSave[S]{cell, f})
	r := g.request(SaveGameState, f)
	r.Cell = (*GameStateCell[S])(cell)
	r.NeedsChecksum = compared
}

func (g *game[I, S]) Load(f base.Frame, number synclayer.Cell) {
	g.request(LoadGameState, f).Cell = (*GameStateCell[S])(g.cells[number])
}

func (g *game[I, S]) SaveFirst(f base.Frame, slot rewind.Slot) {
	for int(slot) >= len(g.slots) {
		g.slots = append(g.slots, g.vault.NewCell())
	}
	g.saveIn(g.slots[slot], f, false)
	last := len(g.requests) - 1
	g.requests = slices.Insert(g.requests[:last], 0, g.requests[last])
}

func (g *game[I, S]) LoadSlot(f base.Frame, slot rewind.Slot) {
	g.request(LoadGameState, f).Cell = (*GameStateCell[S])(g.slots[slot])
}

func (g *game[I, S]) Advance(f base.Frame, from synclayer.Inputs, resimulated bool) {
	if f == 0 {
		g.showFirst()
	}
	start, end := len(g.inputs), len(g.inputs)+g.players
	if end > cap(g.inputs) {
		g.inputs = slices.Grow(g.inputs, g.players)
	}
	g.inputs = g.inputs[:end]
	inputs, codec := g.inputs[start:end:end], g.codec
	plain := codec.Plain()
	for player := range inputs {
		in := &inputs[player]
		data, status := from.Input(player, f)
		in.Status = InputStatus(status)
		if plain {
			walk.DecodePlain(data, &in.Input)
			continue
		}
		// Decoding anew means that a game which changes a slice in an input
		// cannot change what is simulated again.
		_ = codec.Decode(data, &in.Input) // checked on its way in
	}
	r := g.request(AdvanceFrame, f)
	r.Inputs, r.Resimulated = inputs, resimulated
	if layer, ok := from.(*synclayer.SyncLayer); ok && layer.CastIsSteady() {
		return
	}
	if turnover := from.Turnover(f); !turnover.Empty() {
		r.setTurnover(turnover)
	}
}

func (g *game[I, S]) Fulfilled() bool {
	for _, save := range g.unsaved {
		if !save.cell.Filled() {
			return false
		}
	}
	return true
}

func (g *game[I, S]) CheckInput(input []byte) error { return g.codec.Decode(input, &g.input) }
