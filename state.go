package rollback

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/rollback/rollback/internal/core/walk"
)

// Checksum returns the checksum that sessions compare. It is the same on every
// platform and in every release, and does not depend on map order, padding,
// capacity, addresses or the bits of a NaN.
func Checksum[S any](state *S) (uint64, error) {
	if state == nil {
		return 0, fmt.Errorf("%w: Checksum needs a state, and got nil", ErrInvalidRequest)
	}
	pool, ok := walkers.Load(reflect.TypeFor[S]())
	if !ok {
		pool, _ = walkers.LoadOrStore(reflect.TypeFor[S](), new(sync.Pool))
	}
	walker, ok := pool.(*sync.Pool).Get().(*walk.Walker[S])
	if !ok {
		var err error
		if walker, err = walk.New[S](); err != nil {
			return 0, stateError(err)
		}
	}
	defer pool.(*sync.Pool).Put(walker)
	sum, err := walker.Hash(state)
	return sum, stateError(err)
}

// walkers holds, by state type, a pool of walkers for Checksum, whose scratch
// space costs more to make than a small state does to hash.
var walkers sync.Map

// RegisterType lets snapshots and replays decode a T that the state holds in an
// interface. Copies and checksums work without it. Call it before any session
// starts, as from an init function.
func RegisterType[T any]() error { return stateError(walk.RegisterType[T]()) }

// Codec is a type's own way of being copied, encoded and decoded.
type Codec[T any] struct {
	// Copy makes dst a deep copy of src.
	Copy func(dst, src *T)
	// Encode appends the same bytes for equal values, on every platform.
	Encode func(buf []byte, v *T) ([]byte, error)
	// Decode is given exactly those bytes or, from the network, any others.
	Decode func(data []byte, v *T) error
}

// RegisterCodec makes every T in a state, at any depth, go through codec instead
// of being walked. Call it before any session starts, as from an init function.
// MarshalBinary is not honoured in its place, because embedding promotes it and
// the outer struct's fields would vanish.
func RegisterCodec[T any](codec Codec[T]) error {
	defer walkers.Clear() // their plans know nothing of the codec
	return stateError(walk.RegisterCodec(codec.Copy, codec.Encode, codec.Decode))
}

func stateError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w the state: %w", ErrSerialization, err)
}
