package main

import (
	"encoding/binary"
	"math"
	"syscall/js"

	"github.com/rollback/rollback/examples/arena/scene"
)

// The kinds of shape, as paint.js numbers them.
const (
	rect = iota
	disc
	glow
)

// shapes is a scene.Painter that makes a list for paint.js. A call into
// JavaScript is slow, so a whole picture crosses in one copy.
//
// A shape is eight float32s: its kind, x and y, then its radius or its width and
// height, and red, green and blue.
type shapes struct {
	list  []byte
	bytes js.Value // a Uint8Array, reused
}

func (s *shapes) Rect(from, to scene.Point, c scene.Color) {
	s.add(rect, from, to.X-from.X, to.Y-from.Y, c)
}

func (s *shapes) Disc(centre scene.Point, radius float64, c scene.Color) {
	s.add(disc, centre, radius, 0, c)
}

func (s *shapes) Glow(centre scene.Point, radius float64, c scene.Color) {
	s.add(glow, centre, radius, 0, c)
}

func (s *shapes) add(kind float64, at scene.Point, w, h float64, c scene.Color) {
	for _, v := range [...]float64{kind, at.X, at.Y, w, h, c.R, c.G, c.B} {
		s.list = binary.LittleEndian.AppendUint32(s.list, math.Float32bits(float32(v)))
	}
}

// take empties the list into a Float32Array, which is valid until the next take.
func (s *shapes) take() js.Value {
	if s.bytes.IsUndefined() || s.bytes.Length() < len(s.list) {
		s.bytes = js.Global().Get("Uint8Array").New(cap(s.list))
	}
	n := js.CopyBytesToJS(s.bytes, s.list)
	s.list = s.list[:0]
	return js.Global().Get("Float32Array").New(s.bytes.Get("buffer"), 0, n/4)
}
