package workload

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/state/walkbench"
)

type (
	tilesBuilder = rollback.SessionBuilder[Input, walkbench.Tiles]
	tilesRequest = rollback.Request[Input, walkbench.Tiles]
)

// spy counts the lists of requests that a session makes, each spelt by the first letters of their kinds.
type spy struct {
	*rollback.P2PSession[Input, walkbench.Tiles]
	state *walkbench.Tiles
	pad   Pad
	lists map[string]int
}

func (s *spy) AdvanceFrame() ([]tilesRequest, error) {
	requests, err := s.P2PSession.AdvanceFrame()
	var list strings.Builder
	for _, r := range requests {
		list.WriteByte(r.Kind.String()[0])
	}
	s.lists[list.String()]++
	return requests, err
}

func (s *spy) input(rollback.PlayerHandle) Input { return s.pad.At(s.CurrentFrame()) }

func throughTick(s *spy) error { return rollback.Tick(s, s.state, s.input, Tiles.step) }

// byHand returns a loop that carries out its own requests, and says that a step takes so long unless that is negative.
func byHand(step time.Duration) func(*spy) error {
	return func(s *spy) error {
		handle := s.LocalPlayerHandles()[0]
		_ = s.AddLocalInput(handle, s.input(handle)) // AdvanceFrame says what is missing
		requests, err := s.AdvanceFrame()
		for _, r := range requests {
			switch r.Kind {
			case rollback.SaveGameState:
				r.Cell.Save(s.state)
			case rollback.LoadGameState:
				r.Cell.Load(s.state)
			case rollback.AdvanceFrame:
				Tiles.step(s.state, r)
				if step >= 0 {
					s.Spent(r.Kind, step)
				}
			}
		}
		if rollback.IsWaiting(err) {
			return nil
		}
		return err
	}
}

// playTiles plays the steady workload on a map, and returns the first player, with the lists of the last ticks.
func playTiles(t *testing.T, tiles int, loop func(*spy) error, adjust func(*tilesBuilder)) *spy {
	net := network{delay: 3 * Tick}
	net.setTime(0)
	spies := make([]*spy, 2)
	for i := range spies {
		b := seated[walkbench.Tiles](2, i).WithSaveInPlace(true).WithClock(func() time.Time { return net.clock })
		if adjust != nil && i == 0 {
			adjust(b)
		}
		session, err := b.StartP2PSession(net.listen())
		require.NoError(t, err)
		spies[i] = &spy{session, walkbench.NewTiles(tiles), NewPad(i), map[string]int{}}
	}
	for tick := range 330 {
		if tick == 150 {
			clear(spies[0].lists)
		}
		net.setTime(net.now + Tick)
		require.NoError(t, loop(spies[0]))
		require.NoError(t, throughTick(spies[1]))
	}
	require.GreaterOrEqual(t, spies[0].LastVerifiedFrame(), rollback.Frame(300))
	return spies[0]
}

func kindsOfList(s *spy) (lists []string) {
	for list := range s.lists {
		lists = append(lists, list)
	}
	return lists
}

func TestOnlyTickLeavesOutTheSavesThatCannotBeLoaded(t *testing.T) {
	assert.ElementsMatch(t, []string{"SA", "LSASASASA"}, kindsOfList(playTiles(t, 100, byHand(-1), nil)))
	assert.ElementsMatch(t, []string{"SA", "LASASASA"}, kindsOfList(playTiles(t, 100, throughTick, nil)))
}

func TestTickSpacesTheSavesOfALargeStateUnlessTheModeIsGiven(t *testing.T) {
	const tiles = 1 << 19
	spaced := playTiles(t, tiles, throughTick, nil)
	rollbacks := 0
	for list, count := range spaced.lists {
		assert.LessOrEqual(t, strings.Count(list, "S"), 1, list)
		rollbacks += count * strings.Count(list, "L")
	}
	assert.Greater(t, rollbacks, 10)
	assert.NotContains(t, fmt.Sprint(spaced.Events()), "budget")

	fixed := playTiles(t, tiles, throughTick, func(b *tilesBuilder) { b.WithSaveMode(rollback.SaveEveryFrame) })
	assert.ElementsMatch(t, []string{"SA", "LASASASA"}, kindsOfList(fixed))
}

func TestALoopOfItsOwnTellsTheBudgetWhatItSpends(t *testing.T) {
	for step, delay := range map[time.Duration]int{-1: 0, 0: 0, 5 * time.Millisecond: 2} {
		var violations rollback.CollectingObserver
		s := playTiles(t, 100, byHand(step), func(b *tilesBuilder) { b.WithFrameBudget(HeavyBudget).WithViolationObserver(&violations) })
		got, err := s.InputDelay(0)
		require.NoError(t, err)
		assert.Equal(t, delay, got)
		if delay > 0 {
			assert.Contains(t, s.Events(), rollback.InputDelayChangedEvent{Handles: []rollback.PlayerHandle{0}, Delay: delay})
		}
		if step < 0 {
			require.Len(t, violations.Violations(), 1)
			assert.Contains(t, violations.Violations()[0].Message, "call Spent")
		} else {
			assert.Empty(t, violations.Violations())
		}
	}
}

func TestSpacedSavesAreRecordedSavedAndRunAhead(t *testing.T) {
	const tiles = 1 << 19
	var file bytes.Buffer
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{KeyframeInterval: 200})
	s := playTiles(t, tiles, throughTick, func(b *tilesBuilder) { b.WithRecorder(recorder).WithRunahead(2) })
	require.Contains(t, s.lists, "LASAA", "the only save is the one to run ahead from")
	path, confirmed := filepath.Join(t.TempDir(), "match"), s.ConfirmedFrame()
	require.NoError(t, s.Save(path))
	require.NoError(t, s.Close())
	require.NoError(t, recorder.Close())

	builder := func() *tilesBuilder {
		return rollback.NewSessionBuilder[Input, walkbench.Tiles]().WithSaveInPlace(true)
	}
	resumed, err := builder().WithStartFrom(path).AddPlayer(rollback.Local(), 0).AddPlayer(rollback.Local(), 1).StartP2PSession(nil)
	require.NoError(t, err)
	saved := walkbench.NewTiles(tiles)
	for i := 0; i < 10 && saved.Frame == 0; i++ {
		require.NoError(t, rollback.Tick(resumed, saved, func(rollback.PlayerHandle) Input { return Input{} }, Tiles.step))
	}
	assert.InDelta(t, int(confirmed), saved.Frame, 3)

	replay, err := builder().StartReplaySession(&file)
	require.NoError(t, err)
	played := walkbench.NewTiles(tiles)
	for played.Frame < saved.Frame {
		require.NoError(t, rollback.Tick(replay, played, nil, Tiles.step))
	}
	assert.True(t, slices.Equal(saved.Tiles, played.Tiles))
}
