//rollback:deterministic
package calls

import (
	"example.com/game/rules"
	"example.com/game/util"
	"example.com/game/vec"
	"example.com/lib"
)

func use(...any) {}

type holder struct{ r util.Reader }

func read(...util.Reader) {}

func reported(s util.Set[int]) {
	util.Jitter()          // want `through util.Jitter → util.ping → util.pong → deep.Stamp, at deep/deep.go:5: time.Now depends on the clock`
	use(util.Jitter)       // want `through util.Jitter`
	util.Lerp(1, 2, 3)     // want `through util.Lerp, at util/util.go:\d+: .*fused`
	util.NewTimer().Read() // want `through deep.Timer.Read → deep.Stamp`
	util.NewReader()       // want `through util.NewReader → deep.Timer.Read → deep.Stamp`
	s.Each(nil)            // want `through util.Set.Each, at .*range over map`
	use(util.Sines[1])     // want `through util.Sines → util.init, at .*math.Sin`
	use(util.Wave)         // want `through util.Wave, at .*math.Cos`
	timer := util.NewTimer()
	read(nil, timer)       // want `through deep.Timer.Read`
	h := holder{r: &timer} // want `through deep.Timer.Read`
	h.r = timer            // want `through deep.Timer.Read`
}

func oneCause(a, b vec.V) {
	use(a.Add(b.Scale(3))) // want `the product at vec/vec.go`
	use(b.Add(a.Scale(5)))
}

func fine() {
	use(util.Double(util.Plain), util.Level, util.Profile(), util.NewTimer())
	util.Jitter() //rollback:ignore the result is thrown away
	rules.Next()  // reported in its own package
	lib.Count()   // another module
}
