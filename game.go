package rollback

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/core/walk"
)

// game is the typed half of a session. The layers below deal in encoded inputs
// and cell numbers, and it turns those into requests. It implements contract.Game.
type game[I, S any] struct {
	vault   vault[S]
	codec   *walk.InputCodec[I]
	players int

	cells    []*GameStateCell[S]
	snapshot *GameStateCell[S]
	unsaved  []*GameStateCell[S] // those of the last call's saves

	requests []Request[I, S]
	inputs   []PlayerInput[I]

	input   I // scratch, so that a caller's input need not move to the heap
	encoded []byte
}

// newGame checks both types, and reports what is wrong with either.
func newGame[I, S any](players int) (*game[I, S], error) {
	codec, inputErr := newInputCodec[I]()
	walker, stateErr := walk.New[S]()
	if err := errors.Join(inputErr, stateError(stateErr)); err != nil {
		return nil, err
	}
	return &game[I, S]{vault: vault[S]{walker: walker}, codec: codec, players: players}, nil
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

// predictor wraps the game's own. A guess too large to send becomes the zero input.
func (g *game[I, S]) predictor(predict func(I) I) synclayer.Predictor {
	if predict == nil {
		return nil
	}
	zero := g.zeroInput()
	return func(buf, last []byte) []byte {
		_ = g.codec.Decode(last, &g.input) // checked on its way in
		g.input = predict(g.input)
		if buf = g.codec.Append(buf, &g.input); len(buf) > MaxInputSize {
			return append(buf[:0], zero...)
		}
		return buf
	}
}

// reserve makes room for the requests of a rollback of this depth.
func (g *game[I, S]) reserve(depth int) {
	g.requests = make([]Request[I, S], 0, 2*depth+4)
	g.inputs = make([]PlayerInput[I], 0, (depth+1)*g.players)
	g.unsaved = make([]*GameStateCell[S], 0, depth+2)
}

// skippedSave returns the error for a save that the game has not made, or nil.
func (g *game[I, S]) skippedSave() error {
	for _, cell := range g.unsaved {
		if !cell.filled {
			return fmt.Errorf("%w: the SaveGameState request for frame %d was skipped; carry out every request, in order, before the next AdvanceFrame", ErrInvalidRequest, cell.frame)
		}
	}
	g.unsaved = g.unsaved[:0]
	return nil
}

// begin starts a new list of requests.
func (g *game[I, S]) begin() { g.requests, g.inputs = g.requests[:0], g.inputs[:0] }

func (g *game[I, S]) cell(number synclayer.Cell) *GameStateCell[S] {
	for int(number) >= len(g.cells) {
		g.cells = append(g.cells, &GameStateCell[S]{vault: &g.vault})
	}
	return g.cells[number]
}

// request appends a request, and leaves its other fields zero.
func (g *game[I, S]) request(kind RequestKind, f base.Frame) *Request[I, S] {
	g.requests = append(g.requests, Request[I, S]{})
	r := &g.requests[len(g.requests)-1]
	r.Kind, r.Frame = kind, Frame(f)
	return r
}

func (g *game[I, S]) Save(f base.Frame, number synclayer.Cell, compared bool) {
	cell := g.cell(number)
	// A cell that this call loads first must stay filled until then.
	cell.filled = cell.filled && len(g.requests) > 0 && g.requests[len(g.requests)-1].Cell == cell
	cell.frame = Frame(f)
	g.unsaved = append(g.unsaved, cell)
	r := g.request(SaveGameState, f)
	r.Cell, r.NeedsChecksum = cell, compared
}

func (g *game[I, S]) Load(f base.Frame, number synclayer.Cell) {
	g.request(LoadGameState, f).Cell = g.cells[number]
}

func (g *game[I, S]) Advance(f base.Frame, from synclayer.Inputs, resimulated bool) {
	start, end := len(g.inputs), len(g.inputs)+g.players
	if end > cap(g.inputs) {
		g.inputs = slices.Grow(g.inputs, g.players)
	}
	g.inputs = g.inputs[:end]
	inputs, codec := g.inputs[start:end:end], g.codec
	for player := range inputs {
		data, status := from.Input(player, f)
		inputs[player].Status = InputStatus(status)
		// Decoding anew means that a game which changes a slice in an input
		// cannot change what is simulated again.
		_ = codec.Decode(data, &inputs[player].Input) // checked on its way in
	}
	r := g.request(AdvanceFrame, f)
	r.Inputs, r.Resimulated = inputs, resimulated
}

func (g *game[I, S]) Fulfilled() bool {
	for _, cell := range g.unsaved {
		if !cell.filled {
			return false
		}
	}
	g.unsaved = g.unsaved[:0]
	return true
}

func (g *game[I, S]) CheckInput(input []byte) error { return g.codec.Decode(input, &g.input) }

func (g *game[I, S]) Checksum(number synclayer.Cell) (uint64, error) {
	sum, err := g.cells[number].checksum()
	return sum, stateError(err)
}

// Encode puts the fingerprint of the state's type before the state, so that a
// build with another type is told apart from damage.
func (g *game[I, S]) Encode(buf []byte, number synclayer.Cell, _ contract.Use) ([]byte, error) {
	buf = binary.LittleEndian.AppendUint64(buf, g.vault.walker.Shape())
	buf, err := g.vault.walker.Encode(buf, &g.cells[number].store.Value)
	return buf, stateError(err)
}

func (*game[I, S]) Sendable() error { return nil }

func (g *game[I, S]) decode(state []byte) (*GameStateCell[S], error) {
	const shapeSize = 8
	if len(state) < shapeSize || binary.LittleEndian.Uint64(state) != g.vault.walker.Shape() {
		return nil, errors.New("it is of another state type")
	}
	cell := &GameStateCell[S]{vault: &g.vault, filled: true}
	return cell, g.vault.walker.Decode(state[shapeSize:], &cell.store)
}

func (g *game[I, S]) Decode(state []byte) error {
	cell, err := g.decode(state)
	if err == nil {
		g.snapshot = cell
	}
	return err
}

func (g *game[I, S]) LoadSnapshot(f base.Frame) {
	r := g.request(LoadGameState, f)
	r.Cell, r.FromSnapshot, g.snapshot = g.snapshot, true, nil
}

func (g *game[I, S]) Diff(local, remote []byte) ([]contract.Difference, error) {
	ours, ourErr := g.decode(local)
	theirs, theirErr := g.decode(remote)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return nil, err
	}
	return g.diff(ours, theirs)
}

func (g *game[I, S]) diff(ours, theirs *GameStateCell[S]) ([]contract.Difference, error) {
	found, err := g.vault.walker.Diff(&ours.store.Value, &theirs.store.Value, maxDifferences)
	differences := make([]contract.Difference, len(found))
	for i, d := range found {
		differences[i] = contract.Difference{Path: d.Path, Ours: d.A, Theirs: d.B}
	}
	return differences, err
}

func publicDifferences(found []contract.Difference) []Difference {
	differences := make([]Difference, len(found))
	for i, d := range found {
		differences[i] = Difference(d)
	}
	return differences
}
