package lag

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
)

const (
	// noticeable is the share of ticks from which a fault is felt.
	noticeable = 0.01
	// freeze is the length from which a single fault is.
	freeze = 250 * time.Millisecond
	// recovery is how long after a freeze a player's pace still shows it.
	recovery = 5 * time.Second
	// deep is the depth from which a rollback shows as a jump.
	deep = 5
	// heavyDelay is the input delay from which controls feel slow.
	heavyDelay = 80 * time.Millisecond
)

// A finding is a possible cause, and the play that it cost.
type finding struct {
	lost     time.Duration
	sentence string
}

// Cause is the diagnosis: it names the likeliest reason why the match felt laggy.
func (t *Timeline) Cause() string {
	if len(t.Ticks) < 2 {
		return "The timeline is too short to tell anything."
	}
	a := analyse(t)
	worst := slices.MaxFunc([]finding{t.ownLoop(), a.waiting(), a.pacing()}, func(a, b finding) int { return cmp.Compare(a.lost, b.lost) })
	switch {
	case t.felt(worst.lost):
		return worst.sentence
	case t.felt(time.Duration(a.filled)*t.frame()) && a.onlyOursFilled:
		return fmt.Sprintf("The arbiter replaced %d inputs because of this machine's own line: they came too late, and the other players' did not.", a.filled)
	}
	return a.feel()
}

// felt reports whether a player would notice the loss of so much play.
func (t *Timeline) felt(lost time.Duration) bool {
	return lost >= min(freeze, time.Duration(noticeable*float64(len(t.Ticks)))*t.frame()) && lost > 2*t.frame()
}

// IsLocal reports whether a player is one of the recording session's.
func (h Header) IsLocal(player int) bool { return !h.Local.Intersect(base.SetOf(player)).Empty() }

// Author names who made the recording.
func (h Header) Author() string {
	if h.Local.Empty() {
		return "a spectator"
	}
	first := h.Local.First()
	if more := h.Local.Len() - 1; more > 0 {
		return fmt.Sprintf("player %d and %d more at the same machine", first, more)
	}
	return fmt.Sprintf("player %d", first)
}

func rounded(d time.Duration) time.Duration {
	if d >= time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}

// ownLoop looks at the ticks that came late.
func (t *Timeline) ownLoop() finding {
	var late, longest, total time.Duration
	var spent [3]time.Duration
	for i, k := range t.Ticks[1:] {
		gap := micros(k.Gap)
		total += gap - t.frame()
		longest = max(longest, gap)
		if gap > t.frame()*11/10 {
			late += gap
			for kind, n := range t.Ticks[i].Spent {
				spent[kind] += micros(n)
			}
		}
	}
	// A loop that makes up for a late tick loses nothing by it, unless that was long.
	lost := max(total, longest-t.frame())
	if spent[0]+spent[1]+spent[2] < late/2 {
		return finding{lost, fmt.Sprintf("This game's own loop fell behind by %v, outside saves, loads and steps, with up to %v between ticks: "+
			"look at drawing, loading and the garbage collector.", rounded(lost), rounded(longest))}
	}
	kind := slices.Index(spent[:], slices.Max(spent[:]))
	return finding{lost, fmt.Sprintf("This machine fell behind by %v, and %s took %.0f%% of its late ticks: %s.", rounded(lost),
		[...]string{"saves", "loads", "steps"}[kind], 100*float64(spent[kind])/float64(late), [...]string{
			"try SaveSparse, or a smaller state", "try a smaller state, or more input delay", "make the step faster, or add input delay so that fewer frames are played again",
		}[kind])}
}

// waiting looks at the stalls and pauses, for the party who caused the most.
func (a *analysis) waiting() finding {
	blames := tally{}
	for _, b := range a.waits {
		blames.add(b)
	}
	b, ticks := blames.worst()
	lost := time.Duration(ticks) * a.frame()
	switch b.who {
	case nobody:
		return finding{lost, fmt.Sprintf("The game stood still for %v, while the match was paused or this machine was catching up.", rounded(lost))}
	case theMatch:
		return finding{lost, fmt.Sprintf("The game waited %v because of the match itself, while this machine's line worked: look at a player's timeline.", rounded(lost))}
	}
	sentence := fmt.Sprintf("The game waited %v because of %s.", rounded(lost), a.explain(b))
	if b.fault == far {
		sentence += " That is about as much as the prediction window and the input delay hide, or more: raise either."
	}
	return finding{lost, sentence}
}

// pacing looks for the player whose loop sets the pace. With an arbiter, none does.
func (a *analysis) pacing() finding {
	slowest, least := 0, 100
	for _, l := range a.lines {
		sum, ticks, recoveredAt := 0, 0, 0
		for i := range a.Ticks {
			if l.frozen[i] {
				recoveredAt = i + int(recovery/a.frame())
			}
			if link := a.Link(i, l.N); link.Ping > 0 && i >= recoveredAt {
				sum += int(link.Pace)
				ticks++
			}
		}
		if ticks > 0 && sum/ticks < least {
			slowest, least = l.N, sum/ticks
		}
	}
	if least >= slowPace || a.Arbitrated {
		return finding{}
	}
	// Pacing by interval makes our own ticks late by as much, and is not to take the blame.
	lost := time.Duration(len(a.Ticks)*(100-least+1)/max(least, 1)) * a.frame()
	return finding{lost, fmt.Sprintf("Everyone was slowed because of %s.", a.explain(blame{who: party(slowest), fault: slow, size: float32(least)}))}
}

// feel looks at what costs no frames, but can still be felt.
func (a *analysis) feel() string {
	var deepOnes, delay, deepest int
	blames := tally{}
	for i, k := range a.Ticks {
		delay += int(k.Delay)
		deepest = max(deepest, int(k.Depth))
		if k.Depth >= deep {
			deepOnes++
			blames.add(a.blameRollback(i))
		}
	}
	switch lateness := time.Duration(delay) * a.frame() / time.Duration(len(a.Ticks)); {
	case float64(deepOnes) >= noticeable*float64(len(a.Ticks)):
		cause := ""
		if b, _ := blames.worst(); b.fault != unexplained {
			cause = ", because of " + a.explain(b)
		}
		return fmt.Sprintf("Rollbacks of up to %d frames made things jump%s. Add input delay, or draw with package smooth.", deepest, cause)
	case lateness >= heavyDelay:
		return fmt.Sprintf("The input delay held each press back by %v: lower it, or hide it with WithRunahead.", rounded(lateness))
	}
	return "Nothing here explains lag: the game hardly waited, kept its pace, and rolled back little."
}

// blameRollback finds the fault behind a deep rollback.
func (a *analysis) blameRollback(i int) blame {
	// A ping explains it if one way takes half of its depth.
	b := a.blame(i, nobody, time.Duration(a.Ticks[i].Depth)*a.frame())
	if !a.Arbitrated || b.fault < far {
		return b
	}
	// An input comes by its player's line and then by ours, so the longer is to blame.
	ours := float32(a.Link(i, int(a.Players)).Ping)
	for player := range int(a.Players) {
		ping := float32(a.Link(i, player).Ping)
		if !a.IsLocal(player) && alike*ping > ours && (b.fault != far || ping > b.size) {
			b = blame{who: party(player), fault: far, size: ping}
		}
	}
	return b
}
