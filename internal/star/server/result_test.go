package server

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

var theEnd = result.Final{Frame: 5, Sum: 77}

// steadyMatch starts one in which every player gives its inputs.
func steadyMatch(t *testing.T, cfg Config) *bench {
	b := newBench(t, cfg, wire.Terms{Zero: "\x00"})
	for handle := range base.Handle(cfg.Players) {
		b.puppet(base.SetOf(handle)).steady = true
	}
	b.run(40)
	require.True(t, b.Stats().Running)
	return b
}

func (p *puppet) finish() { p.say(wire.Cast(result.Ballot{Stage: result.Finished, Final: theEnd})) }

func TestNobodyIsToldAResultUntilItIsKept(t *testing.T) {
	kept := false
	b := steadyMatch(t, Config{Players: 2, Keep: func(result.Result) bool { return kept }})
	b.puppets[0].finish()
	b.puppets[1].finish()
	b.run(20)
	assert.NotContains(t, b.puppets[0].heard, wire.MsgTold)
	kept = true
	b.run(5)
	assert.Contains(t, b.puppets[0].heard, wire.MsgTold)
	match, _ := b.Result()
	assert.Equal(t, result.Result{Outcome: result.Agreed, Final: theEnd}, match)
}

func TestSilenceIsAForfeitUnlessItMayBeTheArbitersOwn(t *testing.T) {
	for name, c := range map[string]struct {
		cfg     Config
		left    int
		outcome result.Outcome
	}{
		"apart":                  {Config{Players: 2}, 1, result.Forfeited},
		"hosted":                 {Config{Players: 2, Hosted: true}, 1, result.Abandoned},
		"hosted, most are lost":  {Config{Players: 5, Hosted: true}, 2, result.Abandoned},
		"hosted, most are heard": {Config{Players: 5, Hosted: true}, 3, result.Agreed},
	} {
		b := steadyMatch(t, c.cfg)
		b.puppets = b.puppets[:c.left]
		for _, p := range b.puppets {
			p.finish()
		}
		b.run(300)
		match, _ := b.Result()
		assert.Equal(t, c.outcome, match.Outcome, name)
	}
}

func TestASuccessorTellsWhatWasDecidedForAWhile(t *testing.T) {
	b := newBench(t, Config{Players: 2, Successor: true, Result: &result.Result{Outcome: result.Agreed, Final: theEnd}}, bytewise)
	p := b.puppet(base.SetOf(1))
	b.run(20)
	assert.Contains(t, p.heard, wire.MsgTold)
	assert.False(t, b.Done())
	b.run(int(leastIdleLimit / tick))
	assert.True(t, b.Done())
	assert.Nil(t, b.Replay())
}

func TestAReplayIsWholeOnlyWhenTheMatchIsOver(t *testing.T) {
	b := steadyMatch(t, Config{Players: 2, KeepLog: true})
	b.run(int((retention + retention/4) / tick))
	for _, whole := range []bool{false, true} {
		var out bytes.Buffer
		require.NoError(t, b.Replay().Write(&out))
		file, err := replay.Open(&out)
		require.NoError(t, err)
		assert.Equal(t, !whole, file.Truncated)
		assert.Equal(t, int(b.Stats().Frame), file.Frames())
		b.Close(b.time())
	}
}

func TestWithoutTheWholeLogAStateOverTheLimitIsRefusedWithTheCause(t *testing.T) {
	b := steadyMatch(t, Config{Players: 1, Spectators: 1, SnapshotLimit: 4})
	for range (retention + retention/4) / tick {
		b.clients[0].acked = b.log.End()
		b.run(1)
	}
	late := b.puppet(base.Set{})
	b.run(20)
	sender := snapshot.NewSender(1, 0, make([]byte, 100))
	require.True(t, sender.Work())
	first, _ := sender.Next([]byte{byte(wire.MsgSnapshot)})
	b.puppets[0].say(first)
	b.run(5)
	assert.Contains(t, late.refusal, "the limit is 4")
	assert.False(t, b.Replay().Whole)
}
