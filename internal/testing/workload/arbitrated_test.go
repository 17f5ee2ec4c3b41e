package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestArbiterFiguresMeetTheirTargets(t *testing.T) {
	figures, err := ArbiterFigures()
	require.NoError(t, err)
	for _, f := range figures {
		t.Log(f.Name, f.Value)
		if f.Target == NoTarget {
			assert.Positive(t, f.Value, "%s, or the workload does nothing", f.Name)
		} else {
			assert.LessOrEqual(t, f.Value, f.Target, f.Name)
		}
	}
}
