package relay_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

// savedTally returns a save of a match with a level, and its frame.
func savedTally(t *testing.T, level []byte) (string, rollback.Frame) {
	m := newMatch(t, relay.Rollback, 2)
	m.changes = append(m.changes, func(b *tallyBuilder) { b.WithContent(level) })
	m.agree(m.start(m.players)...)
	file, g := filepath.Join(t.TempDir(), "save"), m.games[m.players[0]]
	require.NoError(t, g.Save(file))
	frame := g.ConfirmedFrame() + 1
	require.NoError(t, g.Close())
	return file, frame
}

func TestAMatchGoesOnFromASaveThoughItsNodesDie(t *testing.T) {
	level := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(level)
	file, saved := savedTally(t, level)
	for _, arbitrated := range []bool{false, true} {
		f := newFleet(t, server.Limits{})
		require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 3, Spectators: 2, Arbiter: arbitrated}))
		f.run(time.Second)
		built := 0
		f.changes = append(f.changes, func(b *tallyBuilder) {
			if built++; built == 2 {
				b.WithStartFrom(file)
			}
		})
		last := rollback.Frame(math.MaxInt32)
		f.rule = func(_ *peer, s *tally, r rollback.Request[uint8, tally]) {
			require.Equal(t, r.Frame+1, s.Frame)
			if r.Frame >= last {
				r.Finish()
			}
		}
		all := f.start(f.players)
		f.until("a part of the level", func() bool {
			received, _ := f.games[all[0]].Session.(*rollback.P2PSession[uint8, tally]).Progress()
			return received > 0.3
		})
		f.owner().dead = true
		f.agree(all...)
		f.owner().dead = true
		f.agree(all...)
		all[1] = f.rejoinGame(all[1]) // the successor has to ask a player for the level
		all = append(all, f.watch("ROOM", at(f.nodes...)))
		f.until("all play", func() bool {
			return !slices.ContainsFunc(all, func(p *peer) bool { return f.games[p] == nil || f.games[p].ConfirmedFrame() < saved })
		})
		f.agree(all...)
		for _, p := range all {
			opening, _ := f.games[p].Opening()
			assert.True(t, opening.Frame == saved && bytes.Equal(level, opening.Content))
		}
		last = f.games[all[0]].CurrentFrame() + 60
		f.until("the room's result", func() bool { return f.room(all[0]).Result != nil })
		assert.Equal(t, last, f.room(all[0]).Result.Frame)
	}
}
