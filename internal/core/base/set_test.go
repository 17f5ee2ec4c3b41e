package base

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSet(t *testing.T) {
	s := SetOf(0).With(17).With(SetWidth - 1)
	assert.Equal(t, []Handle{0, 17, SetWidth - 1}, slices.Collect(s.All()))
	assert.Equal(t, "[0 17 63]", s.String())
	assert.Equal(t, 3, s.Len())
	assert.EqualValues(t, 17, s.Without(0).First())
	assert.False(t, s.Has(1) || s.Has(SetWidth) || s.Empty())
	assert.Equal(t, SetOf(0), s.Intersect(SetBelow(17)))
	assert.Equal(t, s.Without(0), s.Minus(SetBelow(17)))
	assert.Equal(t, SetBelow(SetWidth), s.Union(SetBelow(SetWidth-1)))
	assert.Equal(t, SetOf(0), SetFrom16(s.Low16()))
	assert.True(t, SetBelow(0).Empty())
}
