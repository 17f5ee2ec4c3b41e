package play

import (
	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/state/walk"
)

// pads reads an input with once fields just one time in each Update, however many frames are due.
// So a key that has just been pressed is neither missed by a fast loop nor doubled by a slow one.
type pads[I any] struct {
	codec *walk.InputCodec[I]
	held  map[rollback.PlayerHandle]*pad[I]
	// give is made once, so that an Update allocates nothing.
	give func(rollback.PlayerHandle) I
}

type pad[I any] struct {
	input I
	// refused is a press that the session had no room for. Nothing is read until it has.
	refused *I
}

// newPads returns nil for an input without such fields.
func newPads[I any]() *pads[I] {
	codec, err := walk.NewInputCodec[I]()
	if err != nil || !codec.HasOnce() { // the session reports a type that is wrong
		return nil
	}
	p := &pads[I]{codec: codec, held: map[rollback.PlayerHandle]*pad[I]{}}
	p.give = func(handle rollback.PlayerHandle) I { return p.held[handle].input }
	return p
}

// readPads gives the session each press at once, and returns what stands in for input in this Update's ticks.
func (m *Match[I, S]) readPads(input func(rollback.PlayerHandle) I) func(rollback.PlayerHandle) I {
	p := m.pads
	if p == nil || input == nil {
		return input
	}
	for _, handle := range m.session.LocalPlayerHandles() {
		if p.held[handle] == nil {
			p.held[handle] = new(pad[I])
		}
		if err := m.readPad(handle, p.held[handle], input); err != nil {
			m.shut(err)
			break
		}
	}
	return p.give
}

func (m *Match[I, S]) readPad(handle rollback.PlayerHandle, p *pad[I], input func(rollback.PlayerHandle) I) error {
	codec := m.pads.codec
	if p.refused != nil {
		p.input = *p.refused
		p.refused = nil
	} else {
		p.input = input(handle)
	}
	var err error
	if m.phase == Playing && m.session.CurrentState() == rollback.StateRunning && codec.IsPress(&p.input) {
		err = m.session.AddLocalInput(handle, p.input)
	}
	if rollback.IsWaiting(err) {
		p.refused = new(p.input)
		err = nil
	}
	codec.ClearOnce(&p.input)
	return err
}
