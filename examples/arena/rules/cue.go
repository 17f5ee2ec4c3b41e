package rules

import "github.com/rollback/rollback/det"

// CueKind says what happened.
type CueKind uint8

// The kinds of cue.
const (
	CueShot     CueKind = iota // Seat fired
	CueSpark                   // a bolt of Seat's met a wall
	CueDash                    // Seat dashed
	CueParry                   // Seat sent a bolt back
	CueHit                     // Seat was hurt
	CueKnockout                // Seat was destroyed
	CueDrone                   // Seat destroyed a drone
	CueStar                    // Seat took the star
	CueWin                     // Seat won the round
)

// Cue is something to show or sound once, however often its frame is simulated.
type Cue struct {
	Kind CueKind
	Seat int
	Pos  det.Vec2
}

// SameCue reports whether two cues are one occurrence. It overlooks the
// position, which a rollback often moves a little.
func SameCue(a, b Cue) bool { return a.Kind == b.Kind && a.Seat == b.Seat }
