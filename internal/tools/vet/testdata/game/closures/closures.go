//rollback:deterministic
package closures

import (
	"iter"
	"math/rand"
	"slices"
	"time"

	"example.com/lib"
	"github.com/rollback/rollback"
)

type counter struct{ n int }

func (c *counter) bump()    { c.n++ }
func (c *counter) get() int { return c.n }

type timer struct {
	left int
	done func()
}

type profile struct{ step, draw time.Duration }

type world struct {
	score    int
	hit      func()
	next     func() (int, bool)
	timers   []timer
	byName   map[string]func()
	library  lib.Timers
	counters []*counter
	cell     *int
	sparks   []func() `rollback:"-"`
	sounds   []func()
	took     time.Duration `rollback:"unchecked"`
	budget   time.Duration `rollback:"unchecked"`
	profile  *profile
}

var (
	_ = rollback.RegisterField[world]("sounds", rollback.FieldLocal)
	_ = rollback.RegisterFieldOf(&world{}, "profile.step", rollback.FieldUnchecked)
)

func (w *world) after(frames int, f func()) { w.timers = append(w.timers, timer{frames, f}) }

func (w *world) stored(shots int, list []int) {
	w.hit = func() { shots-- } // want `a stored closure changes shots, which only closures hold`
	var a, b, c, d, e, f int
	w.timers = append(w.timers, timer{done: func() { a++ }}) // want `changes a,`
	w.byName["b"] = func() { b += 2; b++ }                   // want `changes b,`
	w.after(3, func() { c = c + w.score })                   // want `changes c,`
	w.library.After(3, func() { d++ })                       // want `changes d,`
	w.hit = lib.Wrap(func() { e++ })                         // want `changes e,`
	helper := func() { f++ }                                 // want `changes f,`
	w.hit = func() { helper() }

	var value counter
	seen, pointer, dice := map[int]bool{}, &counter{}, rand.New(rand.NewSource(1))
	w.hit = func() {
		value.bump()           // want `changes value,`
		seen[w.score] = true   // want `changes seen,`
		pointer.n++            // want `changes pointer,`
		w.score = dice.Intn(6) // want `changes dice,`
	}
	bound := new(counter)
	w.hit = bound.bump                         // want `the stored method value changes bound`
	w.next, _ = iter.Pull(slices.Values(list)) // want `iter.Pull keeps its progress`
	w.hit = cooldown()
}

func cooldown() func() {
	left := 3
	return func() { left-- } // want `changes left,`
}

func Blinker() func() bool {
	on := false
	return func() bool { on = !on; return on } // want `changes on,`
}

var nextID = func() func() int {
	last := 0
	return func() int { last++; return last } // want `changes last,`
}()

func (w *world) reachable(own *counter, damage int) {
	w.hit = func() { w.score += damage; own.bump() }
	w.hit = own.bump

	cell := 0
	w.cell = &cell
	w.hit = func() { cell++ }

	listed := &counter{}
	w.counters = append(w.counters, listed)
	w.after(1, func() { listed.n++ })
	w.hit = listed.bump

	view := struct{ w *world }{w}
	w.hit = func() { view.w.score++ }

	w.hit = func() {
		sum := 0
		add := func(n int) { sum += n }
		add(damage)
		w.score = sum
	}
	constant := &counter{3}
	w.hit = func() { w.score = constant.get() }
}

func (w *world) shortLived(list []int) (n int) {
	defer func() { n++ }()
	w.library.Each(func() { n++ })
	slices.SortFunc(list, func(a, b int) int { n++; return a - b })
	list = slices.DeleteFunc(list, func(int) bool { n++; return true })
	steps := []func(){func() { n++ }}
	steps[0]()
	scratch()()
	next, stop := iter.Pull(slices.Values(list))
	defer stop()
	next()
	age := 0
	w.sparks = append(w.sparks, func() { age++ })
	w.sounds = append(w.sounds, func() { age++ })
	return n
}

func scratch() func() {
	n := 0
	return func() { n++ }
}

func Countdown(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; n > 0 && yield(n); n-- {
		}
	}
}

func (w *world) timed() {
	start := time.Now()
	w.took += time.Since(start)
	w.profile.step = time.Since(start) / 2

	began := time.Now()                // want `time.Now`
	w.profile.draw = time.Since(began) // want `time.Since`
	w.budget = time.Since(time.Time{}) // want `time.Since`
	if w.budget > time.Second {
		w.score++
	}
}
