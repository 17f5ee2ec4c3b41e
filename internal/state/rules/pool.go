package rules

import (
	"sync"
	"unsafe"
)

// EmptyPool drops what a pool holds, since a load may have put that back to use.
// Get would not do: it cannot take from another processor's private place.
func EmptyPool(p *sync.Pool) {
	type poolBytes [unsafe.Sizeof(sync.Pool{})]byte
	if empty := (sync.Pool{New: p.New}); *(*poolBytes)(unsafe.Pointer(p)) == *(*poolBytes)(unsafe.Pointer(&empty)) {
		return
	}
	// A collection that begins in the middle of the first can move the contents
	// to the part that is already cleared.
	resetPool(p)
	resetPool(p)
}

//go:noinline
func resetPool(p *sync.Pool) { *p = sync.Pool{New: p.New} }
