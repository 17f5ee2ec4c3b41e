package feed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

func newFeed(adjust func(*contract.Config)) (*sessiontest.Bench, *Feed, *links.Link) {
	cfg := sessiontest.Config()
	cfg.Spectators = []contract.SpectatorConfig{{Addr: "p3", Handles: []int{3}}}
	adjust(&cfg)
	b := sessiontest.New(cfg)
	b.Phase.Start()
	_, _ = b.Links.Opening.Start(nil) // there is no parcel to wait for
	return b, New(b.Config, b.Host, b.Notes, b.Driver, b.Links, b.Clock, b.Phase), b.Link(links.Spectator, 3)
}

// standing is a reader's state in a word.
func standing(f *Feed, l *links.Link) string {
	switch fed := l.Stream(wire.SourceFeed) != nil; {
	case l.Closed():
		return "dropped"
	case f.Owes(l) && fed:
		return "mending"
	case f.Owes(l):
		return "waiting"
	case fed:
		return "fed"
	}
	return "new"
}

func TestEachReaderWithEachInput(t *testing.T) {
	type input func(*sessiontest.Bench, *Feed, *links.Link)
	serve := func(doubt base.Frame, spent bool) input {
		return func(_ *sessiontest.Bench, f *Feed, l *links.Link) { polls(f, l, doubt, spent) }
	}
	states := []string{"fed", "waiting", "mending"}
	for name, c := range map[string]struct {
		input    input
		outcomes [3]string
	}{
		"a request":      {func(_ *sessiontest.Bench, f *Feed, l *links.Link) { f.Request(l, 0) }, [3]string{"mending", "waiting", "mending"}},
		"its turn":       {serve(session.Trusted, false), [3]string{"fed", "fed", "fed"}},
		"a spent poll":   {serve(session.Trusted, true), [3]string{"fed", "waiting", "mending"}},
		"a doubt":        {serve(0, false), [3]string{"fed", "waiting", "mending"}},
		"a new session":  {func(_ *sessiontest.Bench, f *Feed, _ *links.Link) { f.RestartSpectators() }, [3]string{"waiting", "waiting", "waiting"}},
		"silence":        {func(b *sessiontest.Bench, f *Feed, _ *links.Link) { b.Pass(2 * time.Second); f.Watch() }, [3]string{"dropped", "dropped", "dropped"}},
		"a lost backlog": {func(b *sessiontest.Bench, f *Feed, _ *links.Link) { b.Play(5000); f.Watch() }, [3]string{"dropped", "waiting", "dropped"}},
	} {
		for i, from := range states {
			b, f, l := newFeed(func(*contract.Config) {})
			b.Play(5)
			f.Welcome(l)
			switch from {
			case "waiting":
				f.Restart(l)
			case "mending":
				f.Request(l, 0)
			}
			require.Equal(t, from, standing(f, l))
			c.input(b, f, l)
			assert.Equal(t, c.outcomes[i], standing(f, l), "%s for one that is %s", name, from)
		}
	}
}

func TestADelayHoldsBackFramesAndStatesUntilWeLeave(t *testing.T) {
	b, f, l := newFeed(func(c *contract.Config) { c.BroadcastDelay, c.LateSpectators = 20*time.Second, 1 })
	assert.Equal(t, session.AtOnce, f.Deadline())
	for range 3000 {
		b.Play(1)
		f.Archive()
	}
	assert.LessOrEqual(t, len(f.archive.states), archiveStates+2)
	f.Restart(l)
	polls(f, l, session.Trusted, false)
	stream := l.Stream(wire.SourceFeed)
	assert.EqualValues(t, 2000, stream.Until)
	assert.InDelta(t, 2000-125, int(stream.Acked.Frame), 125, "it starts from a state of the last 5 s that it may see")
	b.Phase.Leave()
	f.Watch()
	assert.EqualValues(t, 3000, stream.Until)
}

func TestWhoMayWatchLate(t *testing.T) {
	b, f, invited := newFeed(func(c *contract.Config) { c.LateSpectators = 1 })
	admit := func(from contract.Addr) wire.Status {
		refusal, _ := f.Admit(&wire.Hello{Nonce: 5, Echo: 6}, from)
		return refusal
	}
	assert.Zero(t, admit("a"))
	assert.Equal(t, []int{4}, b.Links.At("a").Handles)
	assert.Equal(t, wire.StatusFull, admit("b"))
	assert.Zero(t, admit("a"), "one that restarts keeps its place")
	assert.Equal(t, wire.StatusRunning, admit(b.Link(links.Member, 1).Addr))
	f.Drop(invited, wire.Goodbye{Reason: base.Kicked})
	assert.Equal(t, wire.StatusBarred, admit(invited.Addr))
}

// polls serves a link as often as a small snapshot needs.
func polls(f *Feed, l *links.Link, doubt base.Frame, spent bool) {
	for range 3 {
		f.Serve(l, doubt, spent)
	}
}
