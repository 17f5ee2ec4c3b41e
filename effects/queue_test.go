package effects_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/internal/testing/allocs"
)

type position struct{ current, confirmed rollback.Frame }

func (p position) CurrentFrame() rollback.Frame   { return p.current }
func (p position) ConfirmedFrame() rollback.Frame { return p.confirmed }

// tick simulates one frame from the frame from for each word of frames. Every
// letter of a word is a cue, and a dot is a frame without any.
type tick struct {
	from      rollback.Frame
	frames    string
	confirmed rollback.Frame
	want      string
}

func (k tick) play(q *effects.Queue[rune]) string {
	f := k.from
	for word := range strings.FieldsSeq(k.frames) {
		q.Begin(f)
		for _, cue := range strings.Trim(word, ".") {
			q.Emit(cue)
		}
		f++
	}
	var got []string
	for _, c := range q.Update(position{f, k.confirmed}) {
		got = append(got, fmt.Sprintf("%v %c%d@%d", c.Kind, c.Cue, c.ID, c.Frame))
	}
	return strings.Join(got, ", ")
}

func TestChanges(t *testing.T) {
	sameLetter := func(a, b rune) bool { return strings.EqualFold(string(a), string(b)) }
	for name, test := range map[string]struct {
		queue effects.Queue[rune]
		ticks []tick
	}{
		"simulated again": {ticks: []tick{
			{0, "a", -1, "new a1@0"}, {0, "a .", -1, ""}, {2, ".", 0, "confirmed a1@0"}, {0, "a . . .", 1, ""},
		}},
		"the match finishes before the frames that were guessed": {ticks: []tick{
			{0, ". .", 0, ""}, {2, "a b c", 0, "new a1@2, new b2@3, new c3@4"}, {2, "a", 2, "confirmed a1@2, cancelled b2@3, cancelled c3@4"},
		}},
		"first seen in a rollback": {ticks: []tick{
			{0, ". .", -1, ""}, {0, "a b .", 0, "new a1@0, confirmed a1@0, new b2@1"},
		}},
		"removed": {ticks: []tick{
			{0, "a . .", -1, "new a1@0"}, {0, ". . . .", 3, "cancelled a1@0"}, {4, "a", 3, "new a2@4"},
		}},
		"moved either way": {ticks: []tick{
			{0, "a . b", -1, "new a1@0, new b2@2"}, {0, "b . a .", 3, "confirmed b2@0, confirmed a1@2"},
		}},
		"moved past the present": {ticks: []tick{
			{0, "a", -1, "new a1@0"}, {0, ". .", 1, ""}, {2, "a", 2, "confirmed a1@2"},
		}},
		"moved too far": {ticks: []tick{
			{0, "a", -1, "new a1@0"}, {0, ". . . a", 0, "cancelled a1@0, new a2@3"},
		}},
		"no tolerance": {queue: effects.Queue[rune]{Tolerance: -1}, ticks: []tick{
			{0, "a", -1, "new a1@0"}, {0, ". a", 0, "cancelled a1@0, new a2@1"},
		}},
		"removed and back": {ticks: []tick{
			{0, "a . .", -1, "new a1@0"}, {0, ". . . .", -1, "cancelled a1@0"},
			{0, ". a . . .", 1, "restored a1@1, confirmed a1@1"},
		}},
		"equal cues in a frame": {ticks: []tick{
			{0, "aa", -1, "new a1@0, new a2@0"}, {0, "aaa .", -1, "new a3@0"},
			{0, "a . .", 0, "confirmed a1@0, cancelled a2@0, cancelled a3@0"},
		}},
		"a neighbour stays itself": {ticks: []tick{
			{0, ". a", -1, "new a1@1"}, {0, "a a .", -1, "new a2@0"},
		}},
		"a burst shifts": {ticks: []tick{
			{0, "a . a", -1, "new a1@0, new a2@2"}, {3, ". a", -1, "new a3@4"},
			{0, ". a . a . a", 5, "confirmed a1@1, confirmed a2@3, confirmed a3@5"},
		}},
		"details change": {queue: effects.Queue[rune]{Same: sameLetter}, ticks: []tick{
			{0, "a", -1, "new a1@0"}, {0, ". A", 1, "confirmed A1@1"},
		}},
		"a rematch": {ticks: []tick{
			{0, "a b", 0, "new a1@0, confirmed a1@0, new b2@1"}, {0, "", -1, "cancelled b2@1"}, {0, "a", -1, "new a3@0"},
		}},
		"catching up before anything is confirmed": {ticks: []tick{
			{90, "", -1, ""}, {90, "a", -1, "new a1@90"}, {91, "b c", -1, ""}, {92, ". .", 93, "confirmed a1@90, skipped b2@91"},
		}},
		"catching up": {ticks: []tick{
			{90, "", 89, ""}, {90, "a . . . b", 94, "skipped a1@90, skipped b2@94"}, {95, "c", 94, "new c3@95"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, k := range test.ticks {
				assert.Equal(t, k.want, k.play(&test.queue), "tick %d", i)
			}
		})
	}
}

func TestSeveralTicksBeforeAnUpdate(t *testing.T) {
	var q effects.Queue[rune]
	q.Begin(0)
	q.Emit('a')
	q.Emit('b')
	assert.Equal(t, "new b1@0", tick{0, "b .", -1, ""}.play(&q))
}

func TestAge(t *testing.T) {
	var q effects.Queue[rune]
	q.Begin(3)
	q.Emit('a')
	q.Begin(4)
	q.Begin(5)
	assert.Equal(t, []effects.Change[rune]{{Kind: effects.New, ID: 1, Cue: 'a', Frame: 3, Age: 2}}, q.Update(position{6, 2}))
}

func TestLimit(t *testing.T) {
	q := effects.Queue[rune]{Limit: 2}
	q.Emit('x')
	assert.EqualValues(t, 1, q.Dropped(), "no frame was begun")
	assert.Equal(t, "new a1@0, new b2@0", tick{0, "abc", -1, ""}.play(&q))
	assert.Empty(t, tick{1, "d", -1, ""}.play(&q))
	assert.EqualValues(t, 3, q.Dropped())
	assert.Equal(t, "confirmed a1@0, confirmed b2@0, new e4@2", tick{2, "e", 1, ""}.play(&q))
}

func TestNilQueueDiscards(t *testing.T) {
	var q *effects.Queue[rune]
	assert.Empty(t, tick{0, "a", 0, ""}.play(q))
	assert.Zero(t, q.Dropped())
}

func TestNoAllocationOnceSteady(t *testing.T) {
	var q effects.Queue[int]
	var at position
	seen := map[effects.Kind]int{}
	second := func() {
		for range 60 {
			for f := max(at.current-6, 0); f <= at.current; f++ {
				q.Begin(f)
				q.Emit(int(f))
				q.Emit(-int(f + at.current%3))
			}
			at = position{at.current + 1, max(at.current-6, -1)}
			for _, c := range q.Update(&at) {
				seen[c.Kind]++
			}
		}
	}
	assert.Zero(t, allocs.PerRun(1, second))
	assert.Len(t, seen, 4, "every kind but Skipped")
}
