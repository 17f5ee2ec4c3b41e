// Package buggy has a small game in each file, with one bug on the line marked "planted".
//
//rollback:deterministic
package buggy

// Pad is the input of every game.
type Pad struct {
	Move int8
	Fire bool
}
