package blackbox_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestFramesAndHandles(t *testing.T) {
	assert.True(t, rollback.NullFrame.IsNull())
	assert.False(t, rollback.NullFrame.IsValid())
	assert.True(t, rollback.Frame(0).IsValid())
	assert.False(t, rollback.Frame(-2).IsNull() || rollback.Frame(-2).IsValid())
	for h, want := range map[rollback.PlayerHandle][2]bool{-1: {}, 0: {true, false}, 1: {true, false}, 2: {false, true}} {
		assert.Equal(t, want, [2]bool{h.IsValidPlayerFor(2), h.IsSpectatorFor(2)}, h)
	}
}

func checkNames[E interface {
	~uint8
	fmt.Stringer
}](t *testing.T, last E) {
	seen := map[string]bool{}
	for e := range last + 1 {
		assert.Regexp(t, `^\D+$`, e.String())
		seen[e.String()] = true
	}
	assert.Len(t, seen, int(last)+1)
	assert.Contains(t, E(200).String(), "200")
}

func TestEveryEnumValueHasItsOwnName(t *testing.T) {
	checkNames(t, rollback.StateEnded)
	checkNames(t, rollback.InputDisconnected)
	checkNames(t, rollback.AdvanceFrame)
	checkNames(t, rollback.SaveSparse)
	checkNames(t, rollback.PaceManually)
	checkNames(t, rollback.PresetHighLatency)
	checkNames(t, rollback.PlayOn)
	checkNames(t, rollback.DisconnectIncompatible)
	checkNames(t, rollback.SyncDesynced)
	checkNames(t, rollback.ViolationInvariant)
	checkNames(t, rollback.SeverityCritical)
}

func TestChecksumSeesValuesAndNothingElse(t *testing.T) {
	type state struct {
		items  []int
		byName map[string]*int
		ratio  float64
		art    *artwork `rollback:"shared"`
		cache  int      `rollback:"-"`
	}
	sum := func(s state) uint64 {
		sum, err := rollback.Checksum(&s)
		require.NoError(t, err)
		return sum
	}
	a := state{items: []int{1}, byName: map[string]*int{"a": new(int), "b": nil}, ratio: math.NaN()}
	b := state{append(make([]int, 0, 9), 1), map[string]*int{"b": nil, "a": new(int)}, math.Float64frombits(0xfff8 << 48), &artwork{"x"}, 4}
	assert.Equal(t, sum(a), sum(b))
	*b.byName["a"] = 1
	assert.NotEqual(t, sum(a), sum(b))
}

func TestSeatTokenTravelsAsTextAndStaysOutOfLogs(t *testing.T) {
	token := rollback.NewSeatToken()
	text, err := token.MarshalText()
	require.NoError(t, err)
	var read rollback.SeatToken
	require.NoError(t, read.UnmarshalText(append(text, '\n')))
	wide := strings.Join(strings.Split(string(text)+"\r\n", ""), "\x00")
	for _, saved := range []string{"\ufeff" + string(text) + "\r\n", "\xff\xfe" + wide + "\x00", "\xfe\xff\x00" + wide} {
		read = rollback.SeatToken{}
		require.NoError(t, read.UnmarshalText([]byte(saved)), "as Notepad saves it")
		assert.Equal(t, token, read)
	}
	assert.Error(t, read.UnmarshalText(text[2:]))
	assert.Error(t, read.UnmarshalText(append(text, "00"...)))
	assert.Equal(t, token, read, "a failed read changes nothing")
	assert.NotContains(t, fmt.Sprintf("%v %s %x", token, token, token), string(text))
	assert.Equal(t, token.String(), fmt.Sprintf("%#v", token))

	var key rollback.SeatKey
	require.NoError(t, key.UnmarshalText([]byte(token.Key().String())))
	assert.Equal(t, token.Key(), key)
	assert.NotEqual(t, key, rollback.NewSeatToken().Key())
}
