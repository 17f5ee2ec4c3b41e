package lag

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A fault is what was wrong at a tick. Of several, the first explains it.
type fault uint8

const (
	frozen  fault = iota // the far end sent nothing
	silent               // nothing arrived
	unheard              // nothing of ours did
	slow                 // a player's loop misses the FPS
	lossy
	far
	uneven
	unexplained
	numFaults
)

const (
	// heavyLoss is the loss, in percent, that explains a stall.
	heavyLoss = 10
	// heavyJitter is the jitter, in milliseconds, that does.
	heavyJitter = 15
	// slowPace is the percentage of the FPS below which a peer sets the pace.
	slowPace = 98
	// alike is the share of one link's fault from which another is taken to have the same.
	alike = 0.6
)

// A party is who is at fault: a player's handle, or one of these.
type party int

const (
	ownLine party = -1 - iota
	everyLine
	theArbiter
	theMatch // that a spectator watches
	nobody
)

// A blame is one tick's fault, whose it was, and its size in the fault's own unit.
type blame struct {
	who   party
	fault fault
	size  float32
	// eitherEnd is set when only one link can be seen, so that the fault may be ours as well.
	eitherEnd bool
}

// An analysis is a timeline and its lines.
type analysis struct {
	*Timeline
	lines []*Line
	// filled is how many of our inputs an arbiter replaced, and onlyOursFilled is set if
	// that is far more than of most players'.
	filled         int
	onlyOursFilled bool
}

func analyse(t *Timeline) *analysis {
	a := &analysis{Timeline: t, lines: t.Lines()}
	var others []int
	for player := range int(t.Players) {
		filled := 0
		for i := range t.Ticks {
			filled += int(t.Link(i, player).Filled)
		}
		if t.IsLocal(player) {
			a.filled = max(a.filled, filled)
		} else if t.Has(player) {
			others = append(others, filled)
		}
	}
	slices.Sort(others)
	a.onlyOursFilled = len(others) > 0 && a.filled > 2*others[(len(others)-1)/2]
	return a
}

// Blamed names, for each tick that was stalled or paused, who was at fault. The others have "".
func (t *Timeline) Blamed() []string {
	names := make([]string, len(t.Ticks))
	for i, b := range analyse(t).waits {
		names[i] = b.subject()
	}
	return names
}

// waits yields each tick that was stalled or paused, with its blame.
func (a *analysis) waits(yield func(int, blame) bool) {
	last, since := blame{fault: unexplained}, 0
	for i, k := range a.Ticks {
		if k.Wait != ForInput && k.Wait != ForOthers {
			last, since = blame{fault: unexplained}, i+1
			continue
		}
		hidden := 2 * time.Duration(int(a.Window)+int(k.Delay)) * a.frame()
		b := a.blame(i, a.suspect(k), hidden*9/10)
		switch {
		case last.fault <= unheard && b.fault > unheard, last.size > 0 && b.who == nobody:
			b = last // a wait outlasts its outage, by a round trip or by catching up
		case b.fault == unexplained:
			b.size = float32((time.Duration(i+1-since) * a.frame()).Milliseconds())
		}
		if !yield(i, b) {
			return
		}
		last = b
	}
}

// suspect is whom a tick waited for.
func (a *analysis) suspect(k Tick) party {
	switch {
	case k.Wait == ForOthers:
		return nobody
	case a.Local.Empty():
		return theMatch
	case a.Arbitrated && a.IsLocal(int(k.Awaited)):
		return theArbiter
	}
	return party(k.Awaited)
}

// size is how much of a fault a link has at a tick, and whether that is enough to be felt.
// farFrom is the ping from which it is.
func (a *analysis) size(l *Line, f fault, i int, farFrom time.Duration) (size float32, felt bool) {
	switch link := a.Link(i, l.N); f {
	case frozen:
		return l.silence[i], l.frozen[i]
	case silent:
		return l.silence[i], l.silence[i] > 0
	case unheard:
		return l.unheard[i], l.unheard[i] > 0
	case slow:
		return float32(link.Pace), !a.Arbitrated && link.Ping > 0 && link.Pace < slowPace
	case lossy:
		return l.loss[i], l.loss[i] >= heavyLoss
	case far:
		return float32(link.Ping), !a.Local.Empty() && millis(link.Ping) > farFrom
	default:
		return float32(link.Jitter), link.Jitter >= heavyJitter
	}
}

// blame finds the fault at a tick. Of several links that have it, it picks the suspect's.
func (a *analysis) blame(i int, suspect party, farFrom time.Duration) blame {
	for f := range unexplained {
		found := false
		b := blame{fault: f}
		for _, l := range a.lines {
			size, felt := a.size(l, f, i, farFrom)
			if felt && (!found || party(l.N) == suspect || b.who != suspect && size > b.size) {
				found, b.who, b.size = true, party(l.N), size
			}
		}
		if found {
			return a.place(b, i)
		}
	}
	return blame{who: suspect, fault: unexplained}
}

// place decides at which end of a link its fault lies. One that all links share is at ours.
func (a *analysis) place(b blame, i int) blame {
	links, sharing := 0, 0
	for _, l := range a.lines {
		if a.Link(i, l.N).Ping == 0 && l.silence[i] == 0 {
			continue
		}
		links++
		// Silences are alike when they overlap, however long each goes on.
		if size, felt := a.size(l, b.fault, i, 0); b.fault <= unheard && felt || size >= alike*b.size {
			sharing++
		}
	}
	if a.Arbitrated {
		b.who = theArbiter
	}
	switch {
	case b.fault == frozen || b.fault == slow || sharing < links:
	case a.Arbitrated && (b.fault > unheard || a.onlyOursFilled):
		b.who = ownLine
	case links > 1 && !a.Averaged: // version 1 repeats a machine's link for each of its players
		b.who = ownLine
	default:
		b.eitherEnd = true
		if links > 1 {
			b.who = everyLine
		}
	}
	return b
}

// A tally adds up the blame for many ticks.
type tally map[party]*[numFaults]count

// A count is the ticks with one fault of one party.
type count struct {
	ticks, eitherEnd int
	sum, most        float64
}

func (t tally) add(b blame) {
	if t[b.who] == nil {
		t[b.who] = new([numFaults]count)
	}
	c := &t[b.who][b.fault]
	c.ticks++
	c.sum += float64(b.size)
	c.most = max(c.most, float64(b.size))
	if b.eitherEnd {
		c.eitherEnd++
	}
}

// worst returns the commonest fault of the party with the most ticks, and the number of those.
func (t tally) worst() (b blame, ticks int) {
	for who, counts := range t {
		total := 0
		for _, c := range counts {
			total += c.ticks
		}
		if cmp.Or(total-ticks, int(b.who-who)) <= 0 {
			continue
		}
		c := slices.MaxFunc(counts[:], func(a, b count) int { return a.ticks - b.ticks })
		ticks = total
		b = blame{who: who, fault: fault(slices.Index(counts[:], c)), size: float32(c.sum / float64(c.ticks)), eitherEnd: 2*c.eitherEnd > c.ticks}
		if b.fault <= unheard || b.fault == unexplained {
			b.size = float32(c.most)
		}
	}
	return b, ticks
}

// subject names the party, for the first half of a sentence.
func (b blame) subject() string {
	switch {
	case b.who == ownLine:
		return "this machine's own line"
	case b.who == nobody:
		return "a pause, or catching up"
	case b.who == theMatch:
		return "the match itself"
	case b.who == everyLine:
		return "the lines between this machine and the others"
	case b.who == theArbiter && b.eitherEnd:
		return "the line between this machine and the arbiter"
	case b.who == theArbiter:
		return "the arbiter"
	case b.eitherEnd:
		return fmt.Sprintf("the line between this machine and player %d", b.who)
	}
	return fmt.Sprintf("player %d", b.who)
}

// explain says who was at fault and how, to end a sentence.
func (a *analysis) explain(b blame) string {
	length := rounded(millis(b.size))
	var how string
	switch b.fault {
	case frozen:
		how = fmt.Sprintf("it froze for up to %v at a time, and sent nothing", length)
	case silent:
		how = fmt.Sprintf("nothing got through for up to %v at a time", length)
	case unheard:
		how = fmt.Sprintf("packets arrived here, but ours did not get through for up to %v at a time", length)
	case slow:
		how = fmt.Sprintf("that game manages only %.0f frames a second", b.size*float32(a.FPS)/100)
	case lossy:
		how = fmt.Sprintf("%.0f%% of the packets were lost", b.size)
	case far:
		how = fmt.Sprintf("the ping was %v", length)
	case uneven:
		how = fmt.Sprintf("packets came unevenly, with %v of jitter", length)
	default:
		how = "its inputs came late, though nothing was wrong between it and this machine"
		if length >= longSilence {
			how = fmt.Sprintf("its inputs stopped for up to %v at a time, because its line dropped out or its game stood still", length)
		}
	}
	switch {
	case b.eitherEnd:
		how += " (one timeline cannot tell at which end)"
	case b.who == ownLine && !a.Arbitrated:
		how += ", with every other player alike"
	}
	return b.subject() + ": " + how
}
