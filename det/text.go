package det

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// String returns the shortest decimal that [Parse] reads back as x, so One/10
// prints as 0.1 and different values never print alike.
func (x Fixed) String() string {
	steps := magnitude(int64(x))
	text := make([]byte, 0, 24)
	if x < 0 {
		text = append(text, '-')
	}
	text = strconv.AppendUint(text, steps>>fracBits, 10)
	fraction := steps & uint64(One-1)
	if fraction == 0 {
		return string(text)
	}
	// Try the least decimal of each length that is not below the fraction. With
	// ten digits, decimals are closer together than steps, so one always fits.
	for scale := uint64(10); ; scale *= 10 {
		hi, lo := bits.Mul64(fraction, scale)
		digits := hi<<fracBits | lo>>fracBits
		if lo<<fracBits != 0 {
			digits++
		}
		if Ratio(digits, scale) == Fixed(fraction) {
			point := len(text)
			text = strconv.AppendUint(text, scale+digits, 10) // the leading 1 keeps the zeros
			text[point] = '.'
			return string(text)
		}
	}
}

// Parse reads a decimal such as "-12.375", without an exponent, and rounds it
// toward zero. Its errors match [strconv.ErrSyntax] or [strconv.ErrRange].
func Parse(text string) (Fixed, error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	if !negative {
		unsigned = strings.TrimPrefix(text, "+")
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if digits := whole + fraction; digits == "" || strings.Trim(digits, "0123456789") != "" {
		return 0, fmt.Errorf("det: %q is not a decimal such as -12.375: %w", text, strconv.ErrSyntax)
	}
	var steps uint64
	for i := len(fraction) - 1; i >= 0; i-- {
		steps = (uint64(fraction[i]-'0')<<fracBits + steps) / 10
	}
	units, err := strconv.ParseUint("0"+whole, 10, 32)
	steps |= units << fracBits
	x := saturate(steps, negative)
	if err != nil || magnitude(int64(x)) != steps {
		return 0, fmt.Errorf("det: %q is not between %v and %v: %w", text, MinFixed, MaxFixed, strconv.ErrRange)
	}
	return x, nil
}

// MarshalText writes x as [Fixed.String] does. In JSON that is a string, which
// no reader will round to a float.
func (x Fixed) MarshalText() ([]byte, error) { return []byte(x.String()), nil }

// UnmarshalText reads x as [Parse] does, and leaves it alone on an error.
func (x *Fixed) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*x = parsed
	}
	return err
}
