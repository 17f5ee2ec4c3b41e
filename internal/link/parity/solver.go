package parity

import (
	"crypto/subtle"
	"math/bits"
	"slices"

	"github.com/rollback/rollback/internal/link/wire"
)

// maxEquations bounds the symbols that a Receiver holds, and so the cells that one Repair finds.
const maxEquations = 256

// equation names a symbol.
type equation struct {
	over   wire.Cells
	serial uint16
}

// cellSet has a bit for each cell from some word on. Any symbol fits that covers a cell of that word.
type cellSet [wire.MaxCells/wordBits + 1]uint64

// row is an equation in the cells that are lacking, of which no other row has its pivot.
type row struct {
	cells cellSet
	pivot int
}

// solver is the symbols that may yet be of use.
type solver struct {
	// equations is oldest first, and symbols has size bytes for each.
	equations []equation
	symbols   []byte
	size      int
	// unsolved says that something has come since the last Repair.
	unsolved bool

	rows []row
	sums []byte // size bytes for each row
}

func (s *solver) dropEquations(oldest int) {
	s.equations = slices.Delete(s.equations, 0, oldest)
	s.symbols = slices.Delete(s.symbols, 0, oldest*s.size)
}

// AddParity takes some symbols, and does not keep the slice.
func (r *Receiver) AddParity(p *wire.Parity) {
	if p.Size != r.size {
		r.dropEquations(len(r.equations))
		r.size = p.Size
	}
	if p.Until() <= r.end {
		return
	}
	count := len(p.Symbols) / p.Size
	r.dropEquations(max(len(r.equations)+count-maxEquations, 0))
	for i := range count {
		r.equations = append(r.equations, equation{p.Cells, p.Serial + uint16(i)})
	}
	r.symbols = append(r.symbols, p.Symbols...)
	r.unsolved = true
}

// Repair finds the cells that the symbols give away. It takes a millisecond at worst, and no time while nothing is lacking.
func (r *Receiver) Repair() {
	spent := 0
	for spent < len(r.equations) && r.equations[spent].over.Until() <= r.end {
		spent++
	}
	r.dropEquations(spent)
	if !r.unsolved || len(r.equations) == 0 {
		return
	}
	firstWord := int64(r.end) / int64(r.size) / wordBits
	lacking := r.lacking(firstWord)
	r.rows = r.rows[:0]
	r.sums = r.sums[:0]
	for i, e := range r.equations {
		if e.over.From() >= r.start && e.over.End <= (firstWord+int64(len(lacking)))*wordBits {
			r.addRow(i, firstWord, &lacking)
		}
	}
	for i := range r.rows {
		if found := &r.rows[i]; found.cells.count() == 1 {
			r.Add(wire.Position(firstWord*wordBits+int64(found.pivot))*wire.Position(r.size), r.sum(i))
		}
	}
	r.unsolved = false
}

// lacking is the cells from a word on of which any byte is.
func (r *Receiver) lacking(firstWord int64) (cells cellSet) {
	size := int64(r.size)
	for i := range cells {
		word := firstWord + int64(i)
		cells[i] = ^between(0, int64(r.end)/size, word)
		for _, held := range r.runs {
			cells[i] &^= between((int64(held.from)+size-1)/size, int64(held.until)/size, word)
		}
	}
	return cells
}

func (s *solver) sum(row int) []byte { return s.sums[row*s.size : (row+1)*s.size] }

// addRow is one step of Gauss-Jordan elimination. It adds an equation, unless that follows from the rows.
func (r *Receiver) addRow(index int, firstWord int64, lacking *cellSet) {
	e, next := r.equations[index], row{}
	r.sums = append(r.sums[:len(r.rows)*r.size], r.symbols[index*r.size:(index+1)*r.size]...)
	sum := r.sum(len(r.rows))
	for word := e.over.First / wordBits; word*wordBits < e.over.End; word++ {
		known := mask(e.serial, e.over, word)
		if i := word - firstWord; i >= 0 {
			next.cells[i] = known & lacking[i]
			known &^= lacking[i]
		}
		addCells(sum, r.data, int(word*wordBits*int64(r.size)-int64(r.start)), known)
	}
	for i := range r.rows {
		if other := &r.rows[i]; next.cells.has(other.pivot) {
			next.cells.toggle(&other.cells)
			subtle.XORBytes(sum, sum, r.sum(i))
		}
	}
	next.pivot = next.cells.first()
	if next.pivot < 0 {
		return
	}
	for i := range r.rows {
		if other := &r.rows[i]; other.cells.has(next.pivot) {
			other.cells.toggle(&next.cells)
			subtle.XORBytes(r.sum(i), r.sum(i), sum)
		}
	}
	r.rows = append(r.rows, next)
}

func (s *cellSet) has(cell int) bool { return s[cell/wordBits]>>(cell%wordBits)&1 != 0 }

func (s *cellSet) toggle(other *cellSet) {
	for i := range s {
		s[i] ^= other[i]
	}
}

func (s *cellSet) count() (cells int) {
	for _, word := range s {
		cells += bits.OnesCount64(word)
	}
	return cells
}

// first is -1 if the set is empty.
func (s *cellSet) first() int {
	for i, word := range s {
		if word != 0 {
			return i*wordBits + bits.TrailingZeros64(word)
		}
	}
	return -1
}
