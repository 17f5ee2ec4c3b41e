package synclayer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
)

// script writes requests down: S saves, C saves for a checksum, L loads, and A
// advances, or R again, with player 1's input and ? for a guess or ! for an absence.
type script struct {
	*SyncLayer
	words []string
}

func newScript(cfg Config) *script {
	cfg.Players, cfg.QueueLength, cfg.Zero = 2, 32, []byte("0")
	return &script{SyncLayer: New(cfg)}
}

type scribe struct{ *script }

func (s scribe) note(format string, args ...any) {
	s.words = append(s.words, fmt.Sprintf(format, args...))
}

func (s scribe) Save(f base.Frame, _ Cell, compared bool) {
	s.note("%s%d", map[bool]string{false: "S", true: "C"}[compared], f)
}

func (s scribe) Load(f base.Frame, _ Cell) { s.note("L%d", f) }

func (s scribe) Advance(f base.Frame, inputs Inputs, again bool) {
	inputs.Input(0, f)
	input, status := inputs.Input(1, f)
	s.note("%s%d=%s%s", map[bool]string{false: "A", true: "R"}[again], f, input, []string{"", "?", "!"}[status])
}

// tick receives player 1's inputs, a character each, and returns the requests
// of one advance.
func (s *script) tick(remote string) string {
	for i := range remote {
		s.Add(1, []byte{remote[i]})
	}
	for ok := true; ok; {
		_, _, ok = s.Collect()
	}
	if s.Next(0) == s.Current() {
		s.Add(0, []byte("x"))
	}
	if s.words = nil; !s.CanAdvance() {
		return "stall"
	}
	s.Advance(scribe{s})
	return strings.Join(s.words, " ")
}

func TestRequests(t *testing.T) {
	next := func(buf, last []byte) []byte { return append(buf, last[0]+1) }
	for name, c := range map[string]struct {
		cfg   Config
		ticks [][2]string
	}{
		"a right guess": {Config{Window: 4, SumInterval: 2}, [][2]string{
			{"a", "C0 A0=a"}, {"", "S1 A1=a?"}, {"a", "C2 A2=a?"},
		}},
		"a wrong guess": {Config{Window: 4}, [][2]string{
			{"", "S0 A0=0?"}, {"", "S1 A1=0?"}, {"", "S2 A2=0?"}, {"0b", "L1 S1 R1=b S2 R2=b? S3 A3=b?"},
		}},
		"a full window": {Config{Window: 2}, [][2]string{
			{"", "S0 A0=0?"}, {"", "S1 A1=0?"}, {"", "stall"}, {"a", "L0 S0 R0=a S1 R1=a? S2 A2=a?"}, {"", "stall"},
		}},
		"lockstep": {Config{SumInterval: 2, Sparse: true}, [][2]string{
			{"", "stall"}, {"ab", "C0 A0=a"}, {"", "A1=b"}, {"", "stall"}, {"c", "C2 A2=c"},
		}},
		"sparse": {Config{Window: 8, Sparse: true}, [][2]string{
			{"", "S0 A0=0?"}, {"0", "A1=0?"}, {"", "A2=0?"}, {"b", "L0 R0=0 S1 R1=b R2=b? A3=b?"},
		}},
		"sparse goes back for a checksum": {Config{Window: 8, Sparse: true, SumInterval: 2}, [][2]string{
			{"", "C0 A0=0?"}, {"0", "A1=0?"}, {"0", "A2=0?"}, {"0", "L0 R0=0 R1=0 C2 R2=0 A3=0?"},
		}},
		"a predictor": {Config{Window: 4, Predictor: next}, [][2]string{
			{"a", "S0 A0=a"}, {"", "S1 A1=b?"}, {"b", "S2 A2=c?"},
		}},
	} {
		s := newScript(c.cfg)
		for i, tick := range c.ticks {
			assert.Equal(t, tick[1], s.tick(tick[0]), "%s, tick %d", name, i)
		}
	}
}

func TestSpacingLeavesOutSaves(t *testing.T) {
	for spacing, ticks := range map[int][][2]string{
		1: {{"", "S0 A0=0?"}, {"", "S1 A1=0?"}, {"", "S2 A2=0?"}, {"", "S3 A3=0?"}, {"0bb", "L1 R1=b R2=b S3 R3=b? S4 A4=b?"}},
		3: {
			{"", "S0 A0=0?"}, {"", "A1=0?"}, {"", "A2=0?"}, {"", "S3 A3=0?"}, {"0b", "L0 R0=0 R1=b R2=b? S3 R3=b? A4=b?"},
			{"bbc", "L3 R3=b R4=c A5=c?"}, {"", "S6 A6=c?"},
		},
	} {
		s := newScript(Config{Window: 8})
		s.SetSpacing(spacing)
		for i, tick := range ticks {
			assert.Equal(t, tick[1], s.tick(tick[0]), "spacing %d, tick %d", spacing, i)
		}
	}
}

func TestASpacedSaveWaitsForTheTickAfterAChecksum(t *testing.T) {
	s := newScript(Config{Window: 8, SumInterval: 30})
	s.SetSpacing(3)
	for _, want := range []string{"C0 A0=0?", "A1=0?", "A2=0?"} {
		assert.Equal(t, want, s.tick(""))
	}
	s.Add(1, []byte("0"))
	s.Confirm()
	assert.Equal(t, "A3=0?", s.tick(""))
	assert.Equal(t, "S4 A4=0?", s.tick(""))
}

func TestSpacingBeginsWithASaveIfTheLastIsOfAForgottenFrame(t *testing.T) {
	s := newScript(Config{Window: 8})
	assert.Equal(t, "S0 A0=0", s.tick("0"))
	assert.Equal(t, "S1 A1=0", s.tick("0"))
	for ok := true; ok; {
		_, _, ok = s.Collect()
	}
	s.SetSpacing(MaxSpacing)
	assert.Equal(t, "S2 A2=0?", s.tick(""))
	assert.Equal(t, "A3=0?", s.tick(""))
	assert.Equal(t, "L2 R2=1 R3=1? A4=1?", s.tick("1"))
}

func TestAFrameIsConfirmedOnlyOnceCorrected(t *testing.T) {
	s := newScript(Config{Window: 4})
	for range 3 {
		s.tick("")
	}
	s.Add(1, []byte("0"))
	s.Add(1, []byte("b"))
	s.Confirm()
	assert.EqualValues(t, 0, s.Confirmed())
	assert.Equal(t, 1, s.Slowest())
	s.tick("")
	assert.EqualValues(t, 1, s.Confirmed())
}

func TestCutAndRevive(t *testing.T) {
	s := newScript(Config{Window: 4})
	s.tick("0")
	s.tick("")
	s.Cut(1, base.Left)
	assert.Equal(t, "L1 S1 R1=0! S2 A2=0!", s.tick(""), "an absence is no zero input")
	assert.EqualValues(t, 2, s.Confirmed())

	s.Revive(1, 4)
	assert.Equal(t, "S3 A3=0!", s.tick(""))
	_, reason := s.Final(1, 3)
	assert.Equal(t, base.Left, reason)
	assert.Equal(t, "S4 A4=0?", s.tick(""))
	assert.Equal(t, "L4 S4 R4=b S5 A5=b?", s.tick("b"))
}

func TestResumeLoadsNothing(t *testing.T) {
	s := newScript(Config{Window: 4})
	s.tick("a")
	s.tick("")
	s.Resume()
	assert.Equal(t, "S1 R1=a? S2 A2=a?", s.tick(""))
}

func TestAChangeOfDelayNeitherDoublesNorLosesACommand(t *testing.T) {
	zero := func(buf, _ []byte) []byte { return append(buf, '0') }
	s := newScript(Config{Window: 4, Predictor: zero})
	s.Lead(1, 1)
	var played strings.Builder
	for i, delay := range []int{1, 3, 0, 0, 0, 0, 0, 0, 0} {
		s.AddLocal(1, []byte{"abc0d00e0"[i]}, delay)
		_, input, _ := strings.Cut(s.tick(""), "=")
		played.WriteString(input)
	}
	require.Equal(t, "0a00bcde0", played.String())
}
