package term

import (
	"math"

	"github.com/gdamore/tcell/v2"

	"github.com/rollback/rollback/examples/arena/scene"
)

// raster is a scene.Painter with two square pixels to a cell, one above the other.
type raster struct {
	width, height int
	scale         float64 // pixels to a unit of the scene
	pixels        []scene.Color
}

// fit makes the raster as large as so many cells allow.
func (r *raster) fit(cols, rows int) {
	const maxScale = 3 // more would only cost the terminal time
	r.scale = min(float64(cols)/scene.Width, float64(2*rows)/scene.Height, maxScale)
	r.width, r.height = r.pixel(scene.Width), (r.pixel(scene.Height)+1)/2*2
	if len(r.pixels) != r.width*r.height {
		r.pixels = make([]scene.Color, r.width*r.height)
	}
	clear(r.pixels)
}

func (r *raster) pixel(units float64) int { return int(math.Round(units * r.scale)) }

// Rect implements scene.Painter.
func (r *raster) Rect(from, to scene.Point, c scene.Color) {
	for y := max(r.pixel(from.Y), 0); y < min(r.pixel(to.Y), r.height); y++ {
		for x := max(r.pixel(from.X), 0); x < min(r.pixel(to.X), r.width); x++ {
			r.pixels[y*r.width+x] = c
		}
	}
}

// Disc implements scene.Painter. Its soft edge shows movement of less than a pixel.
func (r *raster) Disc(centre scene.Point, radius float64, c scene.Color) {
	r.within(centre, radius, func(p *scene.Color, distance float64) {
		*p = p.Mix(c, min(max((radius-distance)*r.scale+.5, 0), 1))
	})
}

// Glow implements scene.Painter.
func (r *raster) Glow(centre scene.Point, radius float64, c scene.Color) {
	r.within(centre, radius, func(p *scene.Color, distance float64) {
		share := max(1-distance/radius, 0)
		light := c.Dim(share * share)
		*p = scene.Color{R: p.R + light.R, G: p.G + light.G, B: p.B + light.B}
	})
}

// within visits the pixels round a circle, with their distance from its centre.
func (r *raster) within(centre scene.Point, radius float64, visit func(*scene.Color, float64)) {
	for y := max(r.pixel(centre.Y-radius)-1, 0); y < min(r.pixel(centre.Y+radius)+1, r.height); y++ {
		for x := max(r.pixel(centre.X-radius)-1, 0); x < min(r.pixel(centre.X+radius)+1, r.width); x++ {
			dx, dy := (float64(x)+.5)/r.scale-centre.X, (float64(y)+.5)/r.scale-centre.Y
			visit(&r.pixels[y*r.width+x], math.Sqrt(dx*dx+dy*dy))
		}
	}
}

// show puts the pixels on the screen, at a share of their brightness.
func (r *raster) show(screen tcell.Screen, left, top int, brightness float64) {
	for row := range r.height / 2 {
		for x := range r.width {
			upper := color(r.pixels[2*row*r.width+x].Dim(brightness))
			lower := color(r.pixels[(2*row+1)*r.width+x].Dim(brightness))
			glyph := "▀"
			if upper == lower {
				glyph = " "
			}
			screen.Put(left+x, top+row, glyph, tcell.StyleDefault.Foreground(upper).Background(lower))
		}
	}
}

// color keeps 6 bits a channel, so that fewer cells change from frame to frame.
func color(c scene.Color) tcell.Color {
	channel := func(v float64) int32 { return int32(min(max(v, 0), 1)*255) &^ 3 }
	return tcell.NewRGBColor(channel(c.R), channel(c.G), channel(c.B))
}
