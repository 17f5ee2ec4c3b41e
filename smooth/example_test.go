package smooth_test

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/smooth"
)

// A rollback finds that a ship was 12 further on than it was drawn.
func Example() {
	const tick = time.Second / 50
	var poses smooth.Smoother[string]
	now := time.Now()

	poses.Begin(7) // in the step function
	poses.Set("ship", smooth.Pose{X: 100})
	poses.Commit(now, tick) // after the tick

	now = now.Add(tick)
	poses.Begin(7) // simulated again, with the real input
	poses.Set("ship", smooth.Pose{X: 112})
	poses.Begin(8)
	poses.Set("ship", smooth.Pose{X: 112})
	poses.Commit(now, tick)

	for range 4 {
		pose, _ := poses.At("ship", now) // in the draw function
		fmt.Printf("%.0f ", pose.X)
		now = now.Add(2 * tick)
	}
	// Output: 100 104 108 112
}
