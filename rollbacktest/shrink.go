package rollbacktest

import (
	"slices"
	"strings"
)

// Shrinking may compare this many frames, plus so many for each that failed.
const (
	shrinkBudget        = 20_000
	shrinkBudgetPerItem = 50
)

// shrinker looks for a shorter and simpler script that fails in the same way.
type shrinker[I, S any] struct {
	rig  *rig[I, S]
	best *finding[I, S]
	// until is the rig's count of steps at which to give up.
	until    int
	improved bool
}

// shrink returns the simplest failure that it finds, or nil if the failure
// cannot be made to happen again.
func (r *rig[I, S]) shrink(found *finding[I, S]) *finding[I, S] {
	const attempts = 8
	s := &shrinker[I, S]{rig: r, best: found, until: r.steps + shrinkBudget + shrinkBudgetPerItem*len(found.inputs)}
	for i := 0; !s.accept(found.inputs); i++ {
		if i == attempts {
			return nil
		}
	}
	for s.improved && r.steps < s.until {
		s.improved = false
		s.dropFrames()
		s.releaseInputs()
		// Only the type's own inputs are known to stay legal when changed.
		if r.Input == nil && r.recorded == nil {
			s.clearBits()
		}
	}
	return s.best
}

// accept makes a script the best if it fails as the best does.
func (s *shrinker[I, S]) accept(inputs script) bool {
	if s.rig.steps >= s.until {
		return false
	}
	found := s.rig.try(s.best.probe, s.rig.settleAll(inputs), nil)
	if found == nil || found.err != nil || !found.panicked.sameAs(s.best.panicked) {
		return false
	}
	s.best, s.improved = found, true
	return true
}

// spans calls try for ever smaller spans of the best script. It stays in place
// while try reports true.
func (s *shrinker[I, S]) spans(try func(from, to int) bool) {
	for size := len(s.best.inputs); size > 0; size /= 2 {
		for from := 0; from < len(s.best.inputs) && s.rig.steps < s.until; {
			if !try(from, min(from+size, len(s.best.inputs))) {
				from += size
			}
		}
	}
}

func (s *shrinker[I, S]) dropFrames() {
	s.spans(func(from, to int) bool { return s.accept(slices.Concat(s.best.inputs[:from], s.best.inputs[to:])) })
}

func (s *shrinker[I, S]) releaseInputs() {
	idle := string(s.rig.zero)
	for player := range s.rig.Players {
		s.spans(func(from, to int) bool {
			return s.replace(player, from, to, func(e entry) entry { return entry{data: idle, turn: e.turn} })
		})
	}
}

// clearBits simplifies each input wherever a player uses it: by runs of bytes,
// which clears a field, then by the bit, which releases a button.
func (s *shrinker[I, S]) clearBits() {
	masks := []string{strings.Repeat("\xff", 8), "\xff\xff\xff\xff", "\xff\xff", "\xff"}
	for bit := range 8 {
		masks = append(masks, string([]byte{0x80 >> bit}))
	}
	for player := range s.rig.Players {
		for f := 0; f < len(s.best.inputs) && s.rig.steps < s.until; f++ {
			if f > 0 && s.best.inputs[f][player] == s.best.inputs[f-1][player] {
				continue
			}
			size := len(s.best.inputs[f][player].data)
			for _, mask := range masks {
				for at := 0; at+len(mask) <= size && f < len(s.best.inputs); at++ {
					s.clearMask(player, f, at, mask)
				}
			}
		}
	}
}

func (s *shrinker[I, S]) clearMask(player, f, at int, mask string) {
	old := s.best.inputs[f][player]
	data := []byte(old.data)
	for i := range len(mask) {
		data[at+i] &^= mask[i]
	}
	var input I
	if string(data) == old.data || s.rig.codec.Decode(data, &input) != nil {
		return
	}
	// Half of a float or of a negative number is no simpler than the whole.
	length := func(input I) int { return len(strings.ReplaceAll(describe(input), "false", "")) }
	if length(input) > length(s.rig.decode(old.data)) {
		return
	}
	s.replace(player, f, len(s.best.inputs), func(e entry) entry {
		if e == old {
			e.data = string(data)
		}
		return e
	})
}

// replace tries the best script with a span of one player's inputs changed.
func (s *shrinker[I, S]) replace(player, from, to int, change func(entry) entry) bool {
	inputs, changed := slices.Clone(s.best.inputs), false
	for f := from; f < to; f++ {
		if e := change(inputs[f][player]); e != inputs[f][player] {
			inputs[f], changed = slices.Clone(inputs[f]), true
			inputs[f][player] = e
		}
	}
	return changed && s.accept(inputs)
}
