package relay_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

// The default builder asks for repair, rejoins and late spectators, all of which take snapshots.
func TestTheDefaultBuilderPlaysAStateWithoutSnapshots(t *testing.T) {
	type scripted struct {
		Sum uint64
		Add func(uint8)
	}
	step := func(s *scripted, r rollback.Request[uint8, scripted]) { s.Add(r.Inputs[0].Input + r.Inputs[1].Input) }
	w := newWorld(t, server.Config{})
	var sessions []*rollback.P2PSession[uint8, scripted]
	var states [2]scripted
	var violations rollback.CollectingObserver
	for i, p := range w.start(w.lobby(relay.Settings{Players: 2})) {
		builder, err := relay.NewSessionBuilder[uint8, scripted](p.Client)
		require.NoError(t, err)
		session, err := builder.WithSaveInPlace(true).WithViolationObserver(&violations).StartP2PSession(p.Client)
		require.NoError(t, err)
		sessions = append(sessions, session)
		states[i].Add = func(n uint8) { states[i].Sum = states[i].Sum*31 + uint64(n) }
	}
	w.each = func() {
		for i, session := range sessions {
			input := func(rollback.PlayerHandle) uint8 { return uint8(session.CurrentFrame()) }
			require.NoError(t, rollback.Tick(session, &states[i], input, step))
		}
	}
	w.until("frame 180 is verified", func() bool { return sessions[0].LastVerifiedFrame() >= 180 })
	assert.NotZero(t, states[0].Sum)
	assert.Empty(t, violations.Violations())
}
