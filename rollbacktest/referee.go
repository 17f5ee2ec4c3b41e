package rollbacktest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback"
)

// step steps a peer, and keeps the outcome for the referee.
func (m *match[I, S]) step(p *peer[I, S], request rollback.Request[I, S]) error {
	f := int(request.Frame)
	if f < m.checked || f >= m.frames {
		m.Step(p.state, request)
		return nil
	}
	o := p.outcomes[f]
	if last := len(p.spare) - 1; o == nil && last >= 0 {
		o, p.spare = p.spare[last], p.spare[:last]
	} else if o == nil {
		o = &outcome[S]{after: p.keeper.NewCell()}
	}
	p.outcomes[f], o.inputs = o, m.appendRow(o.inputs[:0], request)
	m.Step(p.state, request)
	return p.keeper.save(o.after, p.state, request.Frame+1+m.first)
}

// confirmedByAll reports whether the next frame to check is final everywhere.
func (m *match[I, S]) confirmedByAll() bool {
	return m.allPresent(func(p *peer[I, S]) bool { return int(p.session.ConfirmedFrame()) >= m.checked })
}

// check steps the referee by one frame, and compares every peer with it.
func (m *match[I, S]) check() error {
	f := m.checked
	host := m.peers[0].outcomes[f]
	if host == nil {
		return fmt.Errorf("player 0 confirmed frame %d without simulating it", f)
	}
	m.noteTurns(host.inputs)
	m.Step(m.referee, m.request(f, host.inputs))
	want, _, err := m.observeSum(0, m.referee, f+1)
	if err != nil {
		return err
	}
	for _, p := range m.peers {
		o := p.outcomes[f]
		if o == nil || int(p.session.ConfirmedFrame()) < f {
			continue // a snapshot took it past this frame, or it is coming or going
		}
		if !slices.Equal(o.inputs, host.inputs) {
			return fmt.Errorf("on frame %d, %s confirmed %s, and player 0 confirmed %s", f, p.name, m.describeRow(o.inputs), m.describeRow(host.inputs))
		}
		differences, err := cellDifferences(want, o.after)
		if err != nil {
			return err
		}
		if differences != nil {
			var text strings.Builder
			fmt.Fprintf(&text, "%s desynced in a match\nThe first difference is %s:\n", p.name, when(f))
			writeDifferences(&text, differences, "without rollbacks", "at "+p.name)
			fmt.Fprintf(&text, "That frame had %s. SyncTest can name the cause.", m.describeRow(o.inputs))
			return errors.New(text.String())
		}
		delete(p.outcomes, f)
		p.spare = append(p.spare, o)
	}
	m.checked++
	return nil
}
