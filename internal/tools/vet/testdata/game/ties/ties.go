//rollback:deterministic
package ties

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"
)

type point struct{ x, y int }

type unit struct {
	ownID, hp int
	at        point
}

type entry struct {
	who   string
	score int
}

type byHP []*unit

func (s byHP) Len() int           { return len(s) }
func (s byHP) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s byHP) Less(i, j int) bool { return s[i].hp < s[j].hp }

func weaker(a, b *unit) int     { return a.hp - b.hp }
func (p point) cmp(q point) int { return cmp.Or(p.y-q.y, p.x-q.x) }

func use(...any) {}

func tied(scores map[string]int, units map[int]*unit, cells map[point]bool) {
	use(slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return scores[a] - scores[b] // want `entries that tie in this comparison stay in the map's random order`
	}))
	use(slices.SortedStableFunc(maps.Values(units), weaker))                            // want `entries that tie`
	use(slices.MinFunc(slices.Collect(maps.Values(units)), weaker))                     // want `entries that tie`
	use(slices.SortedFunc(maps.Keys(cells), func(a, b point) int { return a.y - b.y })) // want `entries that tie`
	use(slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return strings.Compare(strings.ToLower(a), strings.ToLower(b)) // want `entries that tie`
	}))

	var list []entry
	for who, score := range scores {
		list = append(list, entry{who, score})
	}
	sort.SliceStable(list, func(i, j int) bool { return list[i].score > list[j].score }) // want `entries that tie`

	all := slices.Collect(maps.Values(units))
	sort.Sort(sort.Reverse(byHP(all))) // want `entries that tie`
}

func total(scores map[string]int, units map[int]*unit, cells map[point]bool, pairs map[[2]int]bool, line []*unit) {
	use(slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(scores[a]-scores[b], cmp.Compare(a, b)) }))
	use(slices.SortedFunc(maps.Keys(scores), strings.Compare))
	use(slices.SortedFunc(maps.Values(units), func(a, b *unit) int { return cmp.Or(weaker(a, b), a.ownID-b.ownID) }))
	use(slices.SortedFunc(maps.Keys(cells), point.cmp))
	use(slices.SortedFunc(maps.Keys(cells), func(a, b point) int { return b.cmp(a) }))
	use(slices.SortedFunc(maps.Keys(pairs), func(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) }))

	type row struct {
		who         string
		score, rank int
	}
	var list []row
	for who, score := range scores {
		list = append(list, row{who: who, score: score})
	}
	sort.Slice(list, func(i, j int) bool {
		a, b := list[i], list[j]
		if a.score != b.score {
			return a.score > b.score
		}
		return a.who < b.who
	})

	slices.SortFunc(line, weaker) // its order was the same on every peer
}

type world struct {
	units  map[int]*unit
	dead   []int
	last   int
	losses int
}

func (w *world) bury(id int, u *unit) bool {
	w.last = id
	return u.hp <= 0
}

func (w *world) callbacks(other map[int]*unit, owners map[*unit]int) {
	maps.DeleteFunc(w.units, func(id int, u *unit) bool { // want `maps.DeleteFunc calls its function in a random order`
		w.dead = append(w.dead, id)
		return u.hp <= 0
	})
	maps.DeleteFunc(w.units, w.bury)                                                         // want `maps.DeleteFunc`
	maps.DeleteFunc(w.units, func(int, *unit) bool { return len(w.units) > 3 })              // want `maps.DeleteFunc`
	maps.DeleteFunc(w.units, func(int, *unit) bool { w.losses++; return w.losses < 3 })      // want `maps.DeleteFunc`
	use(maps.EqualFunc(w.units, other, func(a, b *unit) bool { w.losses++; return a == b })) // want `maps.EqualFunc`
	for u := range owners {                                                                  // want `pointers have none to sort by`
		use(u)
	}

	maps.DeleteFunc(w.units, func(_ int, u *unit) bool { return u.hp <= 0 })
	maps.DeleteFunc(w.units, func(_ int, u *unit) bool {
		if u.hp--; u.hp > 0 {
			return false
		}
		w.losses++
		return true
	})
	var gone []int
	maps.DeleteFunc(w.units, func(id int, u *unit) bool {
		gone = append(gone, id)
		return true
	})
	slices.Sort(gone)
	use(maps.EqualFunc(w.units, other, func(a, b *unit) bool { return a.hp == b.hp }))
}
