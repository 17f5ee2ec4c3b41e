package rollback

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
)

// Checksum returns the checksum that sessions compare, whether they save by copy
// or in place. It is the same on every platform and in every release, and does
// not depend on map order, padding, capacity, addresses or the bits of a NaN.
func Checksum[S any](state *S) (uint64, error) {
	if state == nil {
		return 0, fmt.Errorf("%w: Checksum needs a state, and got nil", ErrInvalidRequest)
	}
	pool, ok := hashers.Load(reflect.TypeFor[S]())
	if !ok {
		pool, _ = hashers.LoadOrStore(reflect.TypeFor[S](), new(sync.Pool))
	}
	h, ok := pool.(*sync.Pool).Get().(*hasher[S])
	if set := rules.Current(); !ok || h.rules != set {
		h = &hasher[S]{rules: set}
		h.copied, _ = walk.NewWith[S](set, false) // a state that it refuses may be one to save in place
	}
	defer pool.(*sync.Pool).Put(h)
	sum, err := h.hash(state)
	return sum, stateError(err)
}

// hashers holds, by state type, a pool of hashers for Checksum, whose scratch
// space costs more to make than a small state does to hash.
var hashers sync.Map

// A hasher has a walker for each way of saving. Either may be nil.
type hasher[S any] struct {
	rules           *rules.Set
	copied, inPlace *walk.Walker[S]
}

func (h *hasher[S]) hash(state *S) (sum uint64, err error) {
	if h.copied != nil {
		if sum, err = h.copied.Hash(state); err == nil {
			return sum, nil
		}
	}
	if h.inPlace == nil {
		if h.inPlace, err = walk.NewWith[S](h.rules, true); err != nil {
			return 0, err
		}
	}
	return h.inPlace.Hash(state)
}

func stateError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w the state: %w", ErrSerialization, err)
}
