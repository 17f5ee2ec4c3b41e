package lag

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// noticeable is the share of ticks from which a fault is felt.
	noticeable = 0.01
	// freeze is the length from which a single fault is.
	freeze = 250 * time.Millisecond
	// deep is the depth from which a rollback shows as a jump.
	deep = 5
	// heavyDelay is the input delay from which controls feel slow.
	heavyDelay = 80 * time.Millisecond
	// heavyLoss is the loss, in percent, that explains a stall.
	heavyLoss = 10
	// slowPace is the percentage of the FPS below which a peer sets the pace.
	slowPace = 98
)

// A finding is a possible cause, and the play that it cost.
type finding struct {
	lost     time.Duration
	sentence string
}

// Cause names, in a sentence, the likeliest reason why the match felt laggy.
func (t *Timeline) Cause() string {
	if len(t.Ticks) < 2 {
		return "The timeline is too short to tell anything."
	}
	worst := slices.MaxFunc([]finding{t.ownLoop(), t.waiting(), t.pacing(), t.paused()}, func(a, b finding) int { return cmp.Compare(a.lost, b.lost) })
	if worst.lost >= min(freeze, time.Duration(noticeable*float64(len(t.Ticks)))*t.frame()) && worst.lost > 2*t.frame() {
		return worst.sentence
	}
	return t.feel()
}

func (t *Timeline) frame() time.Duration { return time.Second / time.Duration(t.FPS) }

func micros(n uint32) time.Duration { return time.Duration(n) * time.Microsecond }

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

// average is the mean of a player's link over the ticks that match, of those with a link.
func (t *Timeline) average(player int, matches func(Tick) bool) (ping time.Duration, loss, pace int) {
	n := 0
	for i, k := range t.Ticks {
		if l := t.Link(i, player); l.Ping > 0 && matches(k) {
			n++
			ping += time.Duration(l.Ping) * time.Millisecond
			loss += int(l.Loss)
			pace += int(l.Pace)
		}
	}
	if n == 0 {
		return 0, 0, 100
	}
	return ping / time.Duration(n), loss / n, pace / n
}

func everyTick(Tick) bool { return true }

// waiting looks at the stalls for the player who caused the most.
func (t *Timeline) waiting() finding {
	stalls, longest, run := make([]int, t.Players), make([]int, t.Players), 0
	for _, k := range t.Ticks {
		if k.Wait != ForInput {
			run = 0
			continue
		}
		run++
		stalls[k.Awaited]++
		longest[k.Awaited] = max(longest[k.Awaited], run)
	}
	player := slices.Index(stalls, slices.Max(stalls))
	lost, outage := time.Duration(stalls[player])*t.frame(), time.Duration(longest[player])*t.frame()
	ping, loss, pace := t.average(player, func(k Tick) bool { return k.Wait == ForInput && int(k.Awaited) == player })
	hidden := 2 * time.Duration(int(t.Window)+int(t.Ticks[len(t.Ticks)-1].Delay)) * t.frame()
	var reason string
	switch {
	case outage >= freeze && outage >= ping:
		reason = fmt.Sprintf("whose inputs stopped for up to %v at a time: their line dropped out, or their game froze", rounded(outage))
	case pace < slowPace:
		reason = fmt.Sprintf("whose game manages only %d frames a second", pace*int(t.FPS)/100)
	case ping > hidden*9/10 && t.Local != 0:
		reason = fmt.Sprintf("whose ping of %v is about as much as the prediction window and the input delay hide, or more: raise either", rounded(ping))
	case loss >= heavyLoss:
		reason = fmt.Sprintf("%d%% of whose packets were lost", loss)
	default:
		reason = fmt.Sprintf("whose inputs came unevenly, at a ping of %v and %d%% loss", rounded(ping), loss)
	}
	return finding{lost, fmt.Sprintf("The game waited %v for player %d, %s.", rounded(lost), player, reason)}
}

// pacing looks for the player whose loop sets the pace.
func (t *Timeline) pacing() finding {
	slowest, least := 0, 100
	for player := range int(t.Players) {
		if _, _, pace := t.average(player, everyTick); pace < least {
			slowest, least = player, pace
		}
	}
	if least >= slowPace {
		return finding{}
	}
	// Pacing by interval makes our own ticks late by as much, and is not to take the blame.
	lost := time.Duration(len(t.Ticks)*(100-least+1)/max(least, 1)) * t.frame()
	return finding{lost, fmt.Sprintf("Player %d's game manages only %d frames a second, and everyone was slowed to match.", slowest, least*int(t.FPS)/100)}
}

func (t *Timeline) paused() finding {
	var lost time.Duration
	for _, k := range t.Ticks {
		if k.Wait == ForOthers {
			lost += t.frame()
		}
	}
	return finding{lost, fmt.Sprintf("The match stood still for %v, while a player was reconnecting or this one was catching up.", rounded(lost))}
}

// feel looks at what costs no frames, but can still be felt.
func (t *Timeline) feel() string {
	var deepOnes, delay, deepest int
	for _, k := range t.Ticks {
		delay += int(k.Delay)
		deepest = max(deepest, int(k.Depth))
		if k.Depth >= deep {
			deepOnes++
		}
	}
	var farthest int
	var highest time.Duration
	for player := range int(t.Players) {
		if ping, _, _ := t.average(player, everyTick); ping > highest {
			farthest, highest = player, ping
		}
	}
	switch lateness := time.Duration(delay) * t.frame() / time.Duration(len(t.Ticks)); {
	case float64(deepOnes) >= noticeable*float64(len(t.Ticks)):
		return fmt.Sprintf("Rollbacks of up to %d frames made things jump, at player %d's ping of %v: add input delay, or draw with package smooth.",
			deepest, farthest, rounded(highest))
	case lateness >= heavyDelay:
		return fmt.Sprintf("The input delay held each press back by %v: lower it, or hide it with WithRunahead.", rounded(lateness))
	}
	return "Nothing here explains lag: the game hardly waited, kept its pace, and rolled back little."
}
