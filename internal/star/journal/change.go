package journal

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// A change turns one input of a player into the next, which differs. For a small input of a fixed size it is a bit
// for each byte, and the new values of those that are set. That is a fifth less than a delta for sticks, of which
// nearly every byte changes. For any other input it is a delta.

// largestMasked is the size of the largest such input.
const largestMasked = 16

func (l *Ledger) masked() bool { return !l.terms.Variable && len(l.terms.Zero) <= largestMasked }

func (l *Ledger) appendChange(b, last, next []byte) []byte {
	if !l.masked() {
		return codec.AppendDelta(b, last, next)
	}
	var blank [largestMasked / 8]byte
	mask := len(b)
	b = append(b, blank[:(len(next)+7)/8]...)
	for i, value := range next {
		if value != last[i] {
			b[mask+i/8] |= 1 << (i % 8)
			b = append(b, value)
		}
	}
	return b
}

// readChange changes an input in place, and returns it.
func (l *Ledger) readChange(r *codec.Reader, input []byte) []byte {
	if !l.masked() {
		input, err := codec.ApplyDelta(input, r.Delta(), base.MaxInputSize)
		if err != nil || !l.fits(input) {
			r.Fail()
		}
		return input
	}
	var mask uint
	for i, part := range r.Bytes((len(input) + 7) / 8) {
		mask |= uint(part) << (8 * i)
	}
	if mask == 0 || mask>>len(input) != 0 {
		r.Fail()
	}
	for i := range input {
		if mask>>i&1 != 0 {
			input[i] = r.Byte()
		}
	}
	return input
}
