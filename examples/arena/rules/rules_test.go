package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
)

// duel is two unshielded ships in sight of each other, with nothing else to come.
func duel() *World {
	w := New(2, 1, 0)
	w.Countdown, w.NextDrone, w.Star.Wait = 0, 1e6, 1e6
	w.Ships[0].Pos, w.Ships[1].Pos = vec(30, 20), vec(48, 20)
	w.Ships[0].Shield, w.Ships[1].Shield = 0, 0
	return &w
}

// play steps with the same inputs for so many frames. Those not given are zero.
func (w *World) play(frames int, inputs ...Input) {
	r := rollback.Request[Input, World]{Inputs: make([]rollback.PlayerInput[Input], len(w.Ships))}
	for seat, in := range inputs {
		r.Inputs[seat].Input = in
	}
	for range frames {
		r.Frame = w.Frame
		w.Step(r)
	}
}

func TestThreeHitsKnockOutAndScore(t *testing.T) {
	w := duel()
	for health := MaxHealth - 1; health >= 0; health-- {
		w.play(1, Input{Fire: true})
		w.play(40)
		require.Equal(t, health, w.Ships[1].Health)
	}
	assert.Equal(t, ShipPoints, w.Ships[0].Score)
	w.play(respawnTime)
	assert.Equal(t, MaxHealth, w.Ships[1].Health)
}

func TestADashSendsABoltBack(t *testing.T) {
	w := duel()
	w.play(1, Input{Fire: true})
	w.play(12)
	w.play(1, Input{}, Input{X: -1, Dash: true})
	w.play(25)
	assert.Equal(t, MaxHealth, w.Ships[1].Health)
	assert.Equal(t, MaxHealth-1, w.Ships[0].Health)
}

func TestTheGunDoesNotAimThroughWalls(t *testing.T) {
	w := duel()
	_, ok := w.Target(0)
	assert.True(t, ok)
	w.Ships[0].Pos, w.Ships[1].Pos = vec(10, 13), vec(26, 13)
	_, ok = w.Target(0)
	assert.False(t, ok)
}

func TestShipsStayOutOfWalls(t *testing.T) {
	w, random := duel(), det.NewRand(1)
	press := func() Input {
		return Input{X: int8(random.IntBetween(-128, 127)), Y: int8(random.IntBetween(-1, 1)), Fire: true, Dash: true}
	}
	for range 300 {
		w.play(15, press(), press())
		for _, s := range w.Ships {
			require.False(t, Blocked(s.Pos, ShipRadius), "frame %d: %v", w.Frame, s.Pos)
		}
	}
}

func TestTheStarMendsAndTriplesShots(t *testing.T) {
	w := duel()
	w.Ships[0].Health, w.Star = 1, Star{Pos: w.Ships[0].Pos}
	w.play(1)
	w.play(1, Input{Fire: true})
	assert.Equal(t, MaxHealth, w.Ships[0].Health)
	assert.Len(t, w.Bolts, 3)
}

func TestATiePlaysOn(t *testing.T) {
	w := duel()
	w.Ships[0].Score, w.Ships[1].Score = Goal, Goal
	w.play(1)
	require.Equal(t, Nobody, w.Winner)
	w.Ships[1].Score++
	w.play(1 + victoryTime)
	assert.Equal(t, 2, w.Round)
	assert.Equal(t, []int{0, 1, 0}, []int{w.Ships[0].Wins, w.Ships[1].Wins, w.Ships[1].Score})
}

func TestTheStateStandsStillAtItsLength(t *testing.T) {
	w := duel()
	w.Length = 5
	w.play(5, Input{X: 1, Fire: true})
	want, err := rollback.Checksum(w)
	require.NoError(t, err)
	w.play(50, Input{Y: 1, Dash: true})
	got, _ := rollback.Checksum(w)
	assert.Equal(t, want, got)
}

func TestCheckRefusesSeatsThatDoNotExist(t *testing.T) {
	require.NoError(t, duel().Check(2))
	assert.ErrorContains(t, duel().Check(3), "2 ships for 3 players")
	w := duel()
	w.Winner = 2
	assert.ErrorContains(t, w.Check(2), "winner")
	w = duel()
	w.Bolts = []Bolt{{Owner: -1}}
	assert.ErrorContains(t, w.Check(2), "bolt")
}
