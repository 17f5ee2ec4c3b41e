// Package guestbook is an oracle for arrivals and departures, which a test's game keeps in its state.
package guestbook

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
)

// Book has a bit for each handle that has arrived, and not departed.
type Book base.Words

// Has reports whether a handle is held.
func (b Book) Has(handle rollback.PlayerHandle) bool { return b[handle/64]>>(handle%64)&1 != 0 }

// Step takes an advance, guessed or not, and says which promise it breaks.
func Step[I, S any](b *Book, r *rollback.Request[I, S]) error {
	before := *b
	for _, a := range r.Arrivals {
		if b.Has(a.Handle) || r.Inputs[a.Handle].Status == rollback.InputDisconnected {
			return fmt.Errorf("player %d arrives in frame %d, where it is held already or has no input", a.Handle, r.Frame)
		}
		b[a.Handle/64] |= 1 << (a.Handle % 64)
	}
	for _, handle := range r.Departures {
		if !before.Has(handle) {
			return fmt.Errorf("player %d departs in frame %d, and has not arrived", handle, r.Frame)
		}
		b[handle/64] &^= 1 << (handle % 64)
	}
	for handle := range r.Inputs {
		if r.Inputs[handle].Status != rollback.InputDisconnected && !b.Has(rollback.PlayerHandle(handle)) {
			return fmt.Errorf("player %d has an input in frame %d, and has not arrived", handle, r.Frame)
		}
	}
	return nil
}

// Hash is of what happens to a handle in an advance, and 0 if nothing does.
func Hash[I, S any](r *rollback.Request[I, S], handle int) uint64 {
	for _, a := range r.Arrivals {
		if int(a.Handle) == handle {
			return xxhash.Sum64String(a.Name+"\n"+string(a.Data)) | 2
		}
	}
	for _, gone := range r.Departures {
		if int(gone) == handle {
			return 1
		}
	}
	return 0
}

// Profile is one for a handle. Their sizes differ, up to the largest.
func Profile(handle int) (name string, data []byte) {
	return fmt.Sprint("player ", handle), make([]byte, []int{3, 0, rollback.MaxArrivalData}[handle%3])
}

// Named says which arrival lacks its Profile.
func Named[I, S any](r *rollback.Request[I, S]) error {
	for _, a := range r.Arrivals {
		if name, data := Profile(int(a.Handle)); a.Name != name || string(a.Data) != string(data) {
			return fmt.Errorf("player %d arrives in frame %d as %q, with %d bytes", a.Handle, r.Frame, a.Name, len(a.Data))
		}
	}
	return nil
}
