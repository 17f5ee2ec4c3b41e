package follower

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

// feed delivers the row of frame 0 or 9, whichever the follower is at, on a stream.
func feed(t *testing.T, b *sessiontest.Bench, f *Follower, l *links.Link, generation int32) error {
	row := append([]byte{5, 6, 0, 0, 0, byte(base.Left)}, make([]byte, 8)...)
	p, err := b.Deliver(l, func(w *wire.Builder) {
		w.Run(wire.Stream{Source: wire.SourceFeed, Generation: generation}, codec.Short(f.Frame()), codec.AppendDelta([]byte{0}, nil, row))
	})
	require.NoError(t, err)
	return f.Receive(&l.Link, p)
}

func TestEachStateWithEachInput(t *testing.T) {
	type outcome struct {
		state  State
		behind int
	}
	// From Waiting, Loading and Following.
	for input, outcomes := range map[string][3]outcome{
		"begin":        {{Following, 0}, {Loading, 0}, {Following, 0}},
		"snapshot":     {{Loading, 0}, {Loading, 0}, {Loading, 0}},
		"bad snapshot": {{Waiting, 0}, {Loading, 0}, {Following, 0}},
		"load":         {{Waiting, 0}, {Following, 0}, {Following, 0}},
		"row":          {{Waiting, 0}, {Loading, 1}, {Following, 1}},
		"older feed":   {{Waiting, 0}, {Loading, 0}, {Following, 0}},
		"forgotten":    {{Waiting, 0}, {Loading, 0}, {Following, 0}},
	} {
		for from, want := range outcomes {
			b := sessiontest.New(sessiontest.Config())
			f, l, snap := New(b.Config, b.Notes, b.Driver), b.Link(links.Upstream, 1), &wire.Snapshot{Frame: 9, Generation: 1}
			if State(from) > Waiting {
				require.NoError(t, f.Restart(&l.Link, snap))
			}
			if State(from) > Loading {
				f.Load(&l.Link)
			}
			switch input {
			case "begin":
				f.Begin()
			case "snapshot":
				assert.NoError(t, f.Restart(&l.Link, snap))
			case "bad snapshot":
				b.Refuse = errors.New("no")
				assert.ErrorIs(t, f.Restart(&l.Link, snap), base.ErrSerialization)
			case "load":
				assert.Equal(t, State(from) == Loading, f.Load(&l.Link))
			case "row":
				assert.NoError(t, feed(t, b, f, l, 1))
			case "older feed":
				assert.NoError(t, feed(t, b, f, l, 0))
			case "forgotten":
				f.ForgetFeed()
				assert.NoError(t, feed(t, b, f, l, 1))
			}
			assert.Equal(t, want, outcome{f.State(), f.Behind()}, "%s in state %d", input, from)
		}
	}
}

func TestRowsAreCheckedAndThenPlayed(t *testing.T) {
	b := sessiontest.New(sessiontest.Config())
	f, l := New(b.Config, b.Notes, b.Driver), b.Link(links.Upstream, 1)
	f.Begin()
	b.Refuse = errors.New("not an input")
	assert.ErrorIs(t, feed(t, b, f, l, 0), b.Refuse)
	b.Refuse = nil
	require.NoError(t, feed(t, b, f, l, 0))
	f.Play(false)
	assert.Equal(t, "S0 A0[5 6 0-]", b.Requests())
}
