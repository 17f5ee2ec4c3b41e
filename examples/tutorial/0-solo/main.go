// The tutorial's game as it starts: one player walks about and picks up coins.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/rollback/rollback/examples/tutorial/screen"
)

const (
	width, height = 40, 15
	mostCoins     = 8
)

type point struct{ X, Y int }

var (
	player   = point{width / 2, height / 2}
	score    int
	coins    = map[point]bool{}
	nextCoin time.Time
)

func main() {
	if err := screen.Run(frame); err != nil {
		log.Fatal(err)
	}
}

func frame(nextKey func() screen.Key) (string, error) {
	key := nextKey()
	player.X = min(max(player.X+int(key.X), 0), width-1)
	player.Y = min(max(player.Y+int(key.Y), 0), height-1)
	if coins[player] {
		delete(coins, player)
		score++
	}

	if time.Now().After(nextCoin) && len(coins) < mostCoins {
		coins[point{rand.IntN(width), rand.IntN(height)}] = true
		nextCoin = time.Now().Add(time.Second / 2)
	}

	var picture strings.Builder
	for y := range height {
		for x := range width {
			switch at := (point{x, y}); {
			case at == player:
				picture.WriteByte('A')
			case coins[at]:
				picture.WriteByte('o')
			default:
				picture.WriteByte('.')
			}
		}
		picture.WriteByte('\n')
	}
	fmt.Fprintf(&picture, "A: %d", score)
	return picture.String(), nil
}
