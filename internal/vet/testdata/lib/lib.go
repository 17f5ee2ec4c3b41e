// Package lib is in another module.
package lib

var calls int

func Count() { calls++ }

func Scale(x, k float64) float64 { return x * k }

type Cache struct{ hits int }

func (c *Cache) Get() int { c.hits++; return 1 }
