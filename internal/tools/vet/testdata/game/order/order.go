//rollback:deterministic
package order

import (
	"maps"
	"slices"
	"sort"
)

type unit struct {
	hp, armor int
	x         float64
	target    *unit
}

type world struct {
	units map[int]*unit
	ids   []int
}

func use(...any) {}

func reported(m map[int]int, f map[string]float64, w *world) (n int, x float64, list []int) {
	for k, v := range m { // want `range over map m goes in a random order; use slices.Sorted`
		use(k, v)
	}
	for _, v := range f { // want `range over map f`
		x += v
	}
	for k := range m { // want `range over map`
		n = n*31 + k
	}
	for k := range m { // want `range over map`
		n = k
		break
	}
	for _, v := range m { // want `range over map`
		n += v
		n *= 2
	}
	for k, v := range m { // want `range over map`
		if n < 10 {
			n += v + k
		}
	}
	for k, v := range m { // want `range over map`
		n += v
		if k > 3 {
			break
		}
	}
	best := 0
	for k, v := range m { // want `range over map`
		if v > best {
			best, n = v, k
		}
	}
	for k, v := range m { // want `range over map`
		m[v] = k
	}
	for k := range m { // want `range over map`
		m[k] = m[k+1]
	}
	for k := range m { // want `range over map`
		m[k+1]++
	}
	for k := range m { // want `range over map`
		if len(m) > 3 {
			delete(m, k)
		}
	}
	for _, u := range w.units { // want `range over map w.units`
		u.hp -= u.target.hp
	}
	for _, u := range w.units { // want `range over map`
		u.target.hp = u.armor
	}
	for _, u := range w.units { // want `range over map`
		victim := u.target
		victim.hp = u.armor
	}
	for k := range m { // want `range over map`
		list = append(list, k)
	}
	use(list[0])
	sort.Ints(list)
	for k := range m { // want `range over map`
		w.ids = append(w.ids, k)
	}
	if n > 0 {
		sort.Ints(w.ids)
	}
	for k := range maps.Keys(m) { // want `maps.Keys goes in a random order`
		use(k)
	}
	for v := range maps.Values(m) { // want `maps.Values`
		m[v] = 1
	}
	use(slices.Collect(maps.Keys(m))) // want `maps.Keys`
	all := maps.All(m)                // want `maps.All`
	use(all)
	return n, x, list
}

func first[M ~map[K]V, K comparable, V any](m M) (k K) {
	for k := range m { // want `range over map m`
		return k
	}
	return k
}

func disagree(m map[int]int) bool {
	for _, v := range m { // want `range over map`
		if v > 0 {
			return true
		}
		if v < 0 {
			return false
		}
	}
	return false
}

func sorted(m, other map[int]int, w *world) {
	for _, k := range slices.Sorted(maps.Keys(m)) {
		use(k)
	}
	var keys []int
	for k, v := range m {
		if v > 0 {
			keys = append(keys, k)
		}
	}
	if len(keys) == 0 {
		for k := range other {
			keys = append(keys, k)
		}
	}
	sort.Slice(keys, func(i, j int) bool { return keys[i] < keys[j] })

	w.ids = slices.AppendSeq(w.ids[:0], maps.Keys(m))
	slices.Sort(w.ids)

	collected := slices.Collect(maps.Keys(m))
	sort.Sort(sort.IntSlice(collected))

	seq := maps.Keys(m)
	use(slices.Sorted(seq), maps.Collect(maps.All(m)))

	filled, i := make([]int, len(m)), 0
	for k := range m {
		filled[i] = k
		i++
	}
	sort.Ints(filled)
}

func commuting(m, other map[int]int, set map[int]struct{}, w *world) (n, top int, found bool) {
	for range m {
		use()
	}
	for k, v := range m {
		other[k] = v + other[k]
	}
	for k, v := range m {
		if v == 0 {
			delete(m, k)
			continue
		}
		m[k]--
		n += v
		top = max(top, v)
		set[v] = struct{}{}
		other[v]++
	}
	for v := range maps.Values(m) {
		if top < v {
			top = v
		}
	}
	for id, u := range w.units {
		u.x /= 3
		if u.hp -= u.armor; u.hp <= 0 {
			delete(w.units, id)
		}
	}
	for _, v := range m {
		if v > 3 {
			found = true
			break
		}
	}
	for k, v := range m {
		if o, ok := other[k]; !ok || o != v {
			return 0, 0, false
		}
	}
	return n, top, found
}

func (u *unit) alive() bool {
	left := u.hp
	left += u.armor
	return left > 0
}

func (u *unit) strike() bool  { u.target.hp--; return u.alive() }
func (u *unit) winning() bool { return !u.target.alive() }

func helpers(w *world, bags map[string][]int) (n, longest int) {
	for _, u := range w.units {
		if u.alive() {
			n++
		}
	}
	for _, u := range w.units { // want `range over map`
		if u.strike() {
			n++
		}
	}
	for _, u := range w.units { // want `range over map`
		if u.winning() {
			u.hp = 9
		}
	}
	for name, bag := range bags {
		var weight int
		for _, item := range bag {
			if item < 0 {
				panic(name)
			}
			if item == 0 {
				break
			}
			weight += item
		}
		n += weight
		if size := len(bag); size > longest {
			longest = size
		}
	}
	for _, bag := range bags { // want `range over map`
		for i := 0; i < len(bag); i++ {
			n = bag[i]
		}
	}
	return n, longest
}
