// Package game is the tutorial's game once it is deterministic. The last step uses it unchanged.
package game

import (
	"fmt"
	"strings"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/examples/tutorial/screen"
)

const (
	width, height = 40, 15
	mostCoins     = 8
	goal          = 10
	framesPerCoin = 30
	letters       = "ABCDEFGHIJKLMNOP"
)

// Input is what one player does in one frame.
type Input = screen.Key

// Point is a place on the board.
type Point struct{ X, Y int }

// Player is one of the walkers.
type Player struct {
	At    Point
	Score int
}

// World is all that changes in a match.
type World struct {
	Players []Player
	Coins   map[Point]bool
	Rand    det.Rand
}

// NewWorld returns the start of a match. All its players must give the same arguments.
func NewWorld(players int, seed uint64) *World {
	w := &World{Coins: map[Point]bool{}, Rand: det.NewRand(seed)}
	for i := range players {
		w.Players = append(w.Players, Player{At: Point{width * (i + 1) / (players + 1), height / 2}})
	}
	return w
}

// Step plays one frame.
func (w *World) Step(r rollback.Request[Input, World]) {
	for i, in := range r.Inputs {
		p := &w.Players[i]
		p.At.X = min(max(p.At.X+int(in.Input.X), 0), width-1)
		p.At.Y = min(max(p.At.Y+int(in.Input.Y), 0), height-1)
		if w.Coins[p.At] {
			delete(w.Coins, p.At)
			p.Score++
		}
		if p.Score >= goal {
			r.Finish()
		}
	}
	if r.Frame%framesPerCoin == 0 && len(w.Coins) < mostCoins {
		w.Coins[Point{w.Rand.IntN(width), w.Rand.IntN(height)}] = true
	}
}

// Draw returns the picture, and changes nothing.
func (w *World) Draw() string {
	board := []byte(strings.Repeat(strings.Repeat(".", width)+"\n", height))
	for coin := range w.Coins {
		board[coin.Y*(width+1)+coin.X] = 'o'
	}
	for i, p := range w.Players {
		board[p.At.Y*(width+1)+p.At.X] = letters[i]
		board = fmt.Appendf(board, "%c: %d  ", letters[i], p.Score)
	}
	return string(board)
}
