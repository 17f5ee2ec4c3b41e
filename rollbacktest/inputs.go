package rollbacktest

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/det"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// Golden files depend on every number that this file draws, and on their order.

// entry is one player's encoded input on one frame. Kept encoded, it is out of
// the game's reach.
type entry struct {
	data   string
	absent bool
	// gone says that an absent player is more than away.
	gone bool
	turn
}

// row is a frame's inputs by player, and script the rows from frame 0.
type (
	row    []entry
	script []row
)

// source draws the inputs of one run.
type source[I, S any] struct {
	rig  *rig[I, S]
	dice []det.Rand
	last []string
	// The player away is disconnected on the frames from leaves until returns. It departs half-way.
	away, leaves, returns int
	before                row
}

// newSource returns the inputs of a seed. With dropouts, one player is away for a while.
func (r *rig[I, S]) newSource(seed uint64, dropouts bool) *source[I, S] {
	s, dice := &source[I, S]{rig: r}, det.NewRand(seed)
	for range r.Players {
		s.dice, s.last = append(s.dice, dice.Fork()), append(s.last, string(r.zero))
	}
	if dropouts && r.Players > 1 {
		s.away, s.leaves = dice.IntN(r.Players), dice.IntN(r.frames)
		s.returns = s.leaves + 1 + dice.IntN(r.frames/4)
	}
	return s
}

func (s *source[I, S]) row(f int, state *S) (row, error) {
	if s.rig.recorded != nil {
		return s.rig.recorded[f], nil
	}
	inputs := make(row, s.rig.Players)
	for player := range inputs {
		data, err := s.next(f, player, state)
		if err != nil {
			return nil, err
		}
		inputs[player].data = data
		if player == s.away && s.leaves <= f && f < s.returns {
			inputs[player] = entry{data: string(s.rig.zero), absent: true, gone: f >= (s.leaves+min(s.returns, s.rig.frames))/2}
		}
		if visit := cast.VisitAt(base.Handle(player), base.Frame(f)); s.rig.guests.Open && visit.Absent != base.Present {
			inputs[player] = entry{data: string(s.rig.zero), absent: true, gone: visit.Absent == base.Left}
		}
	}
	s.before = s.rig.settle(f, s.before, inputs)
	return s.before, nil
}

// next returns a player's encoded input.
func (s *source[I, S]) next(f, player int, state *S) (string, error) {
	r, dice, last := s.rig, &s.dice[player], &s.last[player]
	switch {
	case r.recorded != nil:
		return r.recorded[min(f, len(r.recorded)-1)][player].data, nil
	case r.Input != nil:
		input := r.Input(Turn[I, S]{Rand: dice, Frame: rollback.Frame(f), Player: rollback.PlayerHandle(player), Last: r.decode(*last), State: state})
		*last = string(r.codec.Append(nil, &input))
		if len(*last) > rollback.MaxInputSize {
			return "", fmt.Errorf("Game.Input returned %d bytes for player %d; at most %d can be sent", len(*last), player, rollback.MaxInputSize)
		}
	case dice.IntN(4) != 0: // held
	case dice.IntN(5) == 0:
		*last = string(r.zero)
	default:
		if data := appendRandom(nil, dice, reflect.TypeFor[I]()); len(data) <= rollback.MaxInputSize {
			*last = string(data)
		}
	}
	return *last, nil
}

// appendRandom appends the encoding of a random value of an input type. Making
// the encoding, not the value, is what reaches unexported fields.
func appendRandom(buf []byte, dice *det.Rand, t reflect.Type) []byte {
	const maxLength = 4
	switch t.Kind() {
	case reflect.Bool:
		return append(buf, byte(dice.IntN(2)))
	case reflect.Float32, reflect.Float64:
		return appendFloat(buf, dice, t.Bits())
	case reflect.Complex64, reflect.Complex128:
		return appendFloat(appendFloat(buf, dice, t.Bits()/2), dice, t.Bits()/2)
	case reflect.String:
		letters := []rune("abZ0 é世")
		var text []byte
		for range dice.IntN(maxLength + 1) {
			text = append(text, string(letters[dice.IntN(len(letters))])...)
		}
		return append(append(buf, byte(len(text))), text...)
	case reflect.Array:
		for range t.Len() {
			buf = appendRandom(buf, dice, t.Elem())
		}
	case reflect.Slice:
		length := dice.IntN(maxLength + 1)
		buf = append(buf, byte(length))
		for range length {
			buf = appendRandom(buf, dice, t.Elem())
		}
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Name != "_" {
				buf = appendRandom(buf, dice, field.Type)
			}
		}
	case reflect.Int, reflect.Uint, reflect.Uintptr:
		// These take 64 bits, of which every platform can hold 32.
		return binary.LittleEndian.AppendUint64(buf, randomInteger(dice, 32, t.Kind() == reflect.Int))
	default:
		value := randomInteger(dice, t.Bits(), reflect.Zero(t).CanInt())
		return binary.LittleEndian.AppendUint64(buf, value)[:len(buf)+t.Bits()/8]
	}
	return buf
}

// randomInteger favours what games make of integers: choices, buttons and axes.
func randomInteger(dice *det.Rand, bits int, signed bool) uint64 {
	var value uint64
	switch dice.IntN(8) {
	case 0, 1:
	case 2, 3:
		value = uint64(dice.IntBetween(1, 4))
		if signed && dice.IntN(2) == 0 {
			value = -value
		}
	case 4:
		value = 1 << dice.IntN(bits)
	case 5:
		value = [...]uint64{1<<(bits-1) - 1, 1 << (bits - 1), math.MaxUint64}[dice.IntN(3)]
	default:
		value = dice.Uint64()
	}
	if signed {
		return uint64(int64(value) << (64 - bits) >> (64 - bits))
	}
	return value << (64 - bits) >> (64 - bits)
}

func appendFloat(buf []byte, dice *det.Rand, bits int) []byte {
	value := float64(dice.IntBetween(-1, 1))
	if dice.IntN(2) == 0 {
		value = float64(dice.IntBetween(-1000, 1000)) / 1000
	}
	if bits == 32 {
		return binary.LittleEndian.AppendUint32(buf, math.Float32bits(float32(value)))
	}
	return binary.LittleEndian.AppendUint64(buf, math.Float64bits(value))
}
