// Package lib is in another module.
package lib

var calls int

func Count() { calls++ }

func Scale(x, k float64) float64 { return x * k }

type Cache struct{ hits int }

func (c *Cache) Get() int { c.hits++; return 1 }

// Timers keeps the functions that it is given.
type Timers struct{ due []func() }

func (t *Timers) After(frames int, f func()) { t.due = append(t.due, f) }

// Each only calls its function.
func (t *Timers) Each(f func()) { f() }

// Wrap returns a function that holds f.
func Wrap(f func()) func() { return func() { f() } }
