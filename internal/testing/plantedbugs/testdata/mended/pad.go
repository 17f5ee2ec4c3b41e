// Package mended has the games of package buggy, corrected.
//
//rollback:deterministic
package mended

// Pad is the input of every game.
type Pad struct {
	Move int8
	Fire bool
}
