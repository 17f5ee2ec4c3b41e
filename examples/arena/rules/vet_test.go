package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/testing/proctest"
)

func TestRollbackvetFindsNothing(t *testing.T) {
	assert.Empty(t, proctest.Go(t, ".", "vet", "-vettool="+proctest.Build(t, "../../../cmd/rollbackvet"), "."))
}
