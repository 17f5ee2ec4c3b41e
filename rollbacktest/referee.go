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
	if f < m.judged || f >= m.frames {
		m.Step(p.state, request)
		return nil
	}
	o := p.outcomes[f]
	if last := len(m.spare) - 1; o == nil && last >= 0 {
		o, m.spare = m.spare[last], m.spare[:last]
	} else if o == nil {
		o = new(outcome[S])
	}
	p.outcomes[f], o.inputs = o, m.appendRow(o.inputs[:0], request)
	m.Step(p.state, request)
	if err := m.walker.Save(&o.after, p.state); err != nil {
		return fmt.Errorf("the state cannot be saved: %w", err)
	}
	return nil
}

// confirmedByAll reports whether the next frame to judge is final everywhere.
func (m *match[I, S]) confirmedByAll() bool {
	return !slices.ContainsFunc(m.peers, func(p *peer[I, S]) bool { return int(p.session.ConfirmedFrame()) < m.judged })
}

// judge steps the referee by one frame, and compares every peer with it.
func (m *match[I, S]) judge() error {
	f := m.judged
	host := m.peers[0].outcomes[f]
	if host == nil {
		return fmt.Errorf("player 0 confirmed frame %d without simulating it", f)
	}
	m.Step(m.referee, m.request(f, host.inputs))
	for _, p := range m.peers {
		o := p.outcomes[f]
		if o == nil {
			continue // a snapshot took it past this frame
		}
		if !slices.Equal(o.inputs, host.inputs) {
			return fmt.Errorf("on frame %d, %s confirmed %s, and player 0 confirmed %s", f, p.name, m.describeRow(o.inputs), m.describeRow(host.inputs))
		}
		differences, err := m.differences(m.referee, &o.after.Value)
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
		m.spare = append(m.spare, o)
	}
	m.judged++
	return nil
}
