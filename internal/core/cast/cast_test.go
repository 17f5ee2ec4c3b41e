package cast_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
)

// presence has a letter for each frame in which the only player has an input.
type presence string

func (p presence) Present(_ base.Handle, f base.Frame) bool { return p[f] != '.' }

func (presence) Stranger(base.Handle, base.Frame) cast.Profile { return cast.Profile{Name: "?"} }

// play spells each frame's turnover as a name, "-" or ".".
func play(c *cast.Cast, from base.Frame, inputs presence) (story string) {
	for f := from; int(f) < len(inputs); f++ {
		c.Play(f, inputs)
		switch t := c.At(f); {
		case len(t.Arrivals) > 0:
			story += t.Arrivals[0].Name
		case !t.Departures.Empty():
			story += "-"
		default:
			story += "."
		}
	}
	return story
}

func TestTheRules(t *testing.T) {
	c := cast.New(1)
	c.Introduce(1, cast.Arrival{Profile: cast.Profile{Name: "A"}})
	c.Introduce(3, cast.Arrival{Profile: cast.Profile{Name: "B"}})
	for _, f := range []base.Frame{0, 3, 5, 6} {
		c.Depart(f, base.SetOf(0))
	}
	assert.Equal(t, ".A...-.?", play(&c, 0, ".x.x...x"))
	c.Forget(3)
	assert.Equal(t, "...-?", play(&c, 3, ".x.xxx.x"), "a rollback")
	assert.Equal(t, base.Set{}, c.Seated(7))
}

func TestATurnoverHasTheseBytes(t *testing.T) {
	want := cast.Turnover{Departures: base.SetOf(0), Arrivals: []cast.Arrival{{Handle: 2, Profile: cast.Profile{Name: "Al", Data: "\x00"}}}}
	data := want.Append(nil)
	require.Equal(t, "\x01\x04\x02Al\x01\x00", string(data))
	read := func(data string) (cast.Turnover, error) {
		r := codec.NewReader([]byte(data))
		turnover := cast.ReadTurnover(&r, 3)
		return turnover, r.Err()
	}
	got, err := read(string(data))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	bad := []string{"\x01\x01\x00\x00", "\x08\x00", "\x00\x01\x01\x1b\x00", "\x00\x01\x41" + string(make([]byte, 70))}
	for n := range data {
		bad = append(bad, string(data[:n]))
	}
	for _, data := range bad {
		_, err := read(data)
		assert.Error(t, err, "%q", data)
	}
}
