// Package util is not marked, so nothing is reported in it.
package util

import (
	"math"
	"time"

	"example.com/game/deep"
)

var (
	Level       int
	Sines       [8]float64
	Wave, Plain = math.Cos(1), 2
)

func init() {
	for i := range Sines {
		Sines[i] = math.Sin(float64(i))
	}
}

func Register() { Level++ }

func Jitter() int64 { return ping(3) }

func ping(n int) int64 { return pong(n - 1) }

func pong(n int) int64 {
	if n > 0 {
		return ping(n)
	}
	return deep.Stamp()
}

func Double(x int) int { return 2 * x }

func Lerp(a, b, t float64) float64 { return a + (b-a)*t }

func NewTimer() deep.Timer { return deep.Timer{} }

type Reader interface{ Read() int64 }

func NewReader() Reader { return deep.Timer{} }

type Set[T comparable] map[T]bool

func (s Set[T]) Each(f func(T)) {
	for x := range s {
		f(x)
	}
}

func Profile() int64 {
	return time.Now().Unix() //rollback:ignore only shown on the debug overlay
}
