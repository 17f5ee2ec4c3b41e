//rollback:deterministic
package ignore

var draws int

func lines() {
	draws++ //rollback:ignore a statistic that the game never reads
	draws++ // want `package variable`

	//rollback:ignore a statistic
	// that the game never reads
	draws++
	draws++ // want `package variable`

	draws++ //rollback:ignore // want `package variable` `needs a reason`
	draws++ //rollback:ingore a slip // want `package variable` `unknown directive //rollback:ingore`
}

// draw is not part of the simulation.
//
//rollback:ignore runs outside the step
func draw() {
	draws++
	go draw()
}

func after() { draws++ } // want `package variable`
