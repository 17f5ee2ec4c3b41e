// Package bounds checks that a setting is in its range.
package bounds

import (
	"cmp"
	"fmt"
)

// Check returns nil if value is from least to most. Otherwise the error matches kind, and names
// the setting, its value and the range.
func Check[T cmp.Ordered](kind error, name string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%w: %s is %v; it must be from %v to %v", kind, name, value, least, most)
}
