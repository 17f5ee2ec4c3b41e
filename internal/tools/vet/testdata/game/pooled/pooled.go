//rollback:deterministic
package pooled

import "sync"

type Bolt struct{ X int }

type World struct {
	Bolts []*Bolt
	spare sync.Pool
}

var bolts, buffers sync.Pool

func (w *World) Step() {
	bolts.Put(w.Bolts[0])
	w.spare.Put(w.Bolts[1])
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
}
