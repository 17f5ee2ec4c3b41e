package cast

import (
	"strconv"

	"github.com/rollback/rollback/internal/core/base"
)

// Visit is how a handle stands in one frame of a made-up open world, in which tests play.
type Visit struct {
	Absent  base.Reason
	Departs bool
	// Number counts the handle's players before this one.
	Number int
}

// VisitAt returns that of a handle. All start, and each has a period of its own, of about a second, so that
// in time they come and go in every order, and the world is now and then empty. In a period a player plays, is away,
// comes back, and departs, and its seat stays empty for one frame or several.
func VisitAt(handle base.Handle, f base.Frame) Visit {
	period := 53 + 6*int(handle)
	number, at := int(f)/period, int(f)%period
	departsAt := period - 1 - 7*((number+1)%4)
	v := Visit{Number: number, Departs: at == departsAt}
	switch away := period/2 - 10; {
	case at >= departsAt:
		v.Absent = base.Left
	case at >= away && at < away+5, number%3 == 2 && at >= departsAt-4:
		v.Absent = base.TimedOut
	}
	return v
}

// Profile is that of the handle's player. The first has the given one, and the others its data under a name of their own.
func (v Visit) Profile(first Profile) Profile {
	if v.Number > 0 {
		first.Name = "visitor " + strconv.Itoa(v.Number)
	}
	return first
}
