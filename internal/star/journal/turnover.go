package journal

import (
	"encoding/binary"
	"math"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
)

// Holder tells one player of a handle from the next. It is zero unless the world is open.
type Holder uint64

// Introduce writes who a player is, whose first input is the next of its column.
func (w *Writer) Introduce(a cast.Arrival, holder Holder) {
	if a.Profile == (cast.Profile{}) && holder == 0 {
		return
	}
	w.endInputs()
	w.Columns[a.Handle].Holder = holder
	w.entries = append(w.entries, byte(entryArrival), byte(a.Handle))
	w.entries = a.Append(binary.AppendUvarint(w.entries, uint64(holder)))
}

// Depart writes the departure of a player who is Seated and absent. The input of that frame
// comes with it, so that no checkpoint parts the two, and the next arrival is of a later frame.
func (w *Writer) Depart(handle base.Handle) {
	c := &w.Columns[handle]
	w.endInputs()
	c.Seated = false
	w.entries = append(w.entries, byte(entryDeparture), byte(handle))
	w.Fill(handle, c.Next+1)
}

// Seated is the players who have arrived, and not departed.
func (l *Ledger) Seated() (seated base.Set) {
	for i := range l.Columns {
		if l.Columns[i].Seated {
			seated = seated.With(base.Handle(i))
		}
	}
	return seated
}

func (l *Ledger) readArrival(r *codec.Reader, v Visitor) {
	handle := r.Handle(len(l.Columns))
	holder := Holder(r.Uvarint(math.MaxUint64))
	profile := cast.ReadProfile(r)
	c := &l.Columns[handle]
	if c.Seated || r.Err() != nil {
		r.Fail()
		return
	}
	c.Holder = holder
	if v != nil {
		v.Introduce(c.Next, cast.Arrival{Handle: handle, Profile: profile})
	}
}

func (l *Ledger) readDeparture(r *codec.Reader, v Visitor) {
	handle := r.Handle(len(l.Columns))
	c := &l.Columns[handle]
	if !c.Seated || c.Absent == base.Present || r.Err() != nil {
		r.Fail()
		return
	}
	c.Seated = false
	if v != nil {
		v.Depart(c.Next, base.SetOf(handle))
	}
}
