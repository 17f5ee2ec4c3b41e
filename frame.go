package rollback

import "fmt"

// Frame counts simulation steps from 0. The state of frame N is the one that
// frame N's inputs are applied to.
type Frame int32

// NullFrame stands for no frame, and comes just before frame 0.
const NullFrame Frame = -1

// IsNull reports whether f is NullFrame.
func (f Frame) IsNull() bool { return f == NullFrame }

// IsValid reports whether f is a frame of a match.
func (f Frame) IsValid() bool { return f >= 0 }

// enumName is the String method of an enum whose values count from 0.
func enumName[E ~uint8](value E, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("%T(%d)", value, uint8(value))
}
