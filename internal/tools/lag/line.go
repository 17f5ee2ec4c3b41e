package lag

import "time"

const (
	// longSilence is more than a working link is ever silent for.
	longSilence = 250 * time.Millisecond
	// lossSpan is how far to either side of a tick its loss is measured.
	lossSpan = time.Second
	// averagedSpan is how long a loss shows in a timeline that is Averaged.
	averagedSpan = 3 * time.Second
)

// A Line is what one link went through, with a value for each tick.
type Line struct {
	// N is the link's place in a tick.
	N int
	// Lost and Sent count the far end's packets. A loss is only seen when a later packet
	// comes, so it is spread over the ticks since the one before. Through a long silence
	// that never ends, each tick counts as one lost packet.
	Lost, Sent []float32

	// silence is the length in milliseconds of the long silence that a tick lies in, or 0.
	// unheard is the same for a time in which none of our inputs was acknowledged.
	silence, unheard []float32
	// frozen marks a silence in which the far end sent nothing.
	frozen []bool
	// loss is the percentage lost around a tick.
	loss []float32
}

// Lines returns those of the links that the recording session itself had.
func (t *Timeline) Lines() (lines []*Line) {
	for n := range t.Width() {
		if t.Has(n) && (!t.Arbitrated || n == int(t.Players)) {
			lines = append(lines, t.line(n))
		}
	}
	return lines
}

// Has reports whether any tick has an n'th link.
func (t *Timeline) Has(n int) bool {
	for i := range t.Ticks {
		if t.Link(i, n).Ping > 0 {
			return true
		}
	}
	return false
}

func (t *Timeline) line(n int) *Line {
	ticks := len(t.Ticks)
	l := &Line{N: n, frozen: make([]bool, ticks)}
	for _, values := range []*[]float32{&l.Lost, &l.Sent, &l.silence, &l.unheard, &l.loss} {
		*values = make([]float32, ticks)
	}
	t.spreadLoss(l)
	t.findUnheard(l)
	t.averageLoss(l)
	return l
}

// spreadLoss goes through the gaps between a link's packets.
func (t *Timeline) spreadLoss(l *Line) {
	from := -1 // the first tick of the gap, or -1 before there is a link
	for i, k := range t.Ticks {
		switch link := t.Link(i, l.N); {
		case link.Received > 0 || link.Lost > 0:
			if from < 0 {
				from = i
			}
			// After a tick without a link, the counts are those of a new one.
			t.noteGap(l, from, i+1, float32(link.Lost), i > from && t.Link(i-1, l.N).Ping == 0)
			l.Sent[i] += float32(link.Received)
			from = i + 1
		case link.Ping == 0 && k.Wait == NoWait && from >= 0:
			t.noteGap(l, from, i, 0, true) // the match has gone on without it
			from = -1
		case link.Ping > 0 && from < 0:
			from = i
		}
	}
	if from >= 0 {
		t.noteGap(l, from, len(t.Ticks), 0, true)
	}
}

func (t *Timeline) noteGap(l *Line, from, to int, lost float32, endless bool) {
	length, ticks := t.span(from, to), float32(to-from)
	// When our own loop stood still, it was not the link that was silent.
	long := min(length, time.Duration(to-from)*t.frame()) > longSilence
	if long && endless {
		lost = ticks
	}
	for i := from; i < to; i++ {
		l.Lost[i] = lost / ticks
		l.Sent[i] = lost / ticks
		if long {
			l.silence[i] = float32(length.Milliseconds())
			// A link that runs sends at least once in longSilence, so it would have lost more.
			l.frozen[i] = lost < float32(length)/float32(longSilence)
		}
	}
}

// findUnheard marks the times in which the far end was heard, and acknowledged nothing.
func (t *Timeline) findUnheard(l *Line) {
	for from, i := 0, 1; i <= len(t.Ticks); i++ {
		if i < len(t.Ticks) && l.silence[i] == 0 {
			link, played := t.Link(i, l.N), int(t.Ticks[i].Frame-t.Ticks[i-1].Frame)
			if link.Unacked > 0 && int(link.Unacked)-int(t.Link(i-1, l.N).Unacked) >= played {
				continue
			}
		}
		if ping := millis(t.Link(from, l.N).Ping); time.Duration(i-from)*t.frame() > ping+longSilence {
			length := float32(t.span(from, i).Milliseconds())
			for ; from < i; from++ {
				l.unheard[from] = length
			}
		}
		from = i
	}
}

func (t *Timeline) averageLoss(l *Line) {
	before, after := int(lossSpan/t.frame()), int(lossSpan/t.frame())
	if t.Averaged {
		before, after = 0, int(averagedSpan/t.frame())
	}
	var lost, sent float64
	for i := -after; i < len(t.Ticks); i++ {
		if enters := i + after; enters < len(t.Ticks) {
			lost += float64(l.Lost[enters])
			sent += float64(l.Sent[enters])
		}
		if leaves := i - before - 1; leaves >= 0 {
			lost -= float64(l.Lost[leaves])
			sent -= float64(l.Sent[leaves])
		}
		if i >= 0 && sent >= 1 {
			l.loss[i] = float32(min(100*lost/sent, 100))
		}
	}
}

// span is the time that some ticks took.
func (t *Timeline) span(from, to int) (length time.Duration) {
	for _, k := range t.Ticks[from:to] {
		length += micros(k.Gap)
	}
	return length
}

func (h Header) frame() time.Duration { return time.Second / time.Duration(h.FPS) }

func micros(n uint32) time.Duration { return time.Duration(n) * time.Microsecond }

func millis[N uint16 | float32 | float64](n N) time.Duration {
	return time.Duration(float64(n) * float64(time.Millisecond))
}
