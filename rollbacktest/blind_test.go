package rollbacktest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/failure"
	"github.com/rollback/rollback/rollbacktest"
)

func failsEveryCheck[S any](t *testing.T, g rollbacktest.Game[uint8, S], want string) {
	t.Setenv("ROLLBACKTEST_UPDATE", "1")
	path := filepath.Join(t.TempDir(), "golden")
	options := []rollbacktest.Option{rollbacktest.Frames(100), rollbacktest.GoldenFile(path)}
	undetected := g
	undetected.Configure = func(b *rollback.SessionBuilder[uint8, S]) { b.WithDesyncDetection(0) }
	for name, check := range map[string]func(testing.TB){
		"SyncTest":                 func(t testing.TB) { rollbacktest.SyncTest(t, g, options...) },
		"Match":                    func(t testing.TB) { rollbacktest.Match(t, g, options...) },
		"Match with detection off": func(t testing.TB) { rollbacktest.Match(t, undetected, options...) },
		"Golden":                   func(t testing.TB) { rollbacktest.Golden(t, g, options...) },
	} {
		assert.Contains(t, failure.Of(t, check), want, name)
	}
	_, err := os.Stat(path)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestACheckThatChecksNothingFails(t *testing.T) {
	type hidden struct {
		Chaos int `rollback:"unchecked"`
	}
	type padded struct {
		Level int
		hidden
	}
	calls := 0
	chaos := func() int {
		calls++
		return calls
	}
	failsEveryCheck(t, rollbacktest.Game[uint8, hidden]{
		Step: func(s *hidden, _ rollback.Request[uint8, hidden]) { s.Chaos = chaos() },
	}, "nothing in rollbacktest_test.hidden is checked")
	failsEveryCheck(t, rollbacktest.Game[uint8, padded]{
		Step: func(s *padded, _ rollback.Request[uint8, padded]) { s.Chaos = chaos() },
	}, "the checksum was the same in all 100 frames")
	failsEveryCheck(t, rollbacktest.Game[uint8, int]{
		Step: func(s *int, _ rollback.Request[uint8, int]) { *s = chaos() },
		Save: func(s *int, r rollback.Request[uint8, int]) {
			r.Cell.Save(s)
			r.Cell.SetChecksum(0)
		},
	}, "the checksum was the same in all 100 frames")
}
