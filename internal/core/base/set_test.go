package base

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSet(t *testing.T) {
	s := SetOf(0).With(17).With(SetWidth - 1)
	assert.Equal(t, []Handle{0, 17, SetWidth - 1}, slices.Collect(s.All()))
	assert.Equal(t, "[0 17 255]", s.String())
	assert.Equal(t, 3, s.Len())
	assert.EqualValues(t, 17, s.Without(0).First())
	assert.False(t, s.Has(1) || s.Has(17+64) || s.Empty())
	assert.Equal(t, SetOf(0), s.Intersect(SetBelow(17)))
	assert.Equal(t, s.Without(0), s.Minus(SetBelow(17)))
	assert.Equal(t, SetBelow(SetWidth), s.Union(SetBelow(SetWidth-1)))
	assert.Equal(t, SetOf(0), SetFrom16(s.Low16()))
	assert.True(t, SetBelow(0).Empty())
}

func TestEveryHandleHasItsOwnPlaceInASet(t *testing.T) {
	for i := range SetWidth {
		s := SetOf(i)
		assert.Equal(t, []int{i}, s.List())
		assert.EqualValues(t, i, s.First())
		assert.Equal(t, s, SetBelow(i+1).Minus(SetBelow(i)))
		assert.Equal(t, SetBelow(i), SetBelow(SetWidth).Lowest(i))
		assert.True(t, s.Has(Handle(i)) && !SetBelow(SetWidth).Without(Handle(i)).Has(Handle(i)))
	}
	assert.True(t, SetOf(-1).Empty() && SetOf(SetWidth).Empty())
}

func TestASetIsStoredAsTheNumberOfItsBits(t *testing.T) {
	for text, want := range map[string]Set{"0": {}, "9223372036854775809": SetOf(63).With(0), "18446744073709551616": SetOf(64)} {
		var got Set
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got)
		encoded, err := json.Marshal(want)
		require.NoError(t, err)
		assert.Equal(t, text, string(encoded))
	}
	var got Set
	encoded, _ := json.Marshal(SetBelow(SetWidth))
	require.NoError(t, json.Unmarshal(encoded, &got))
	assert.Equal(t, SetBelow(SetWidth), got)
	for _, text := range []string{"-1", "1.5", `"1"`, "[]", strings.Repeat("9", 78), strings.Repeat("9", 1000)} {
		assert.Error(t, json.Unmarshal([]byte(text), &got), text)
	}
}
