package replay

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

const (
	maxShapeDepth = 32
	// maxValues bounds the work for one input, whose type may have huge arrays
	// of things that take no bytes.
	maxValues = 8 * base.MaxInputSize
)

// Shape is a parsed input shape, such as "{u16,[2]i8,[]string}". It turns inputs
// into JSON without the game's type.
type Shape struct {
	kind   byte // a scalar's first letter, or '{' or '['
	size   int  // a number's bytes, an array's length, or -1 for a slice
	fields []Shape
}

var scalars = map[string]int{
	"bool": 1, "string": 0, "i8": 1, "i16": 2, "i32": 4, "i64": 8, "u8": 1, "u16": 2, "u32": 4, "u64": 8,
	"f32": 4, "f64": 8, "c64": 8, "c128": 16,
}

// ParseShape reports false for a shape that it does not understand.
func ParseShape(text string) (Shape, bool) {
	shape, rest, ok := parseShape(text, 0)
	return shape, ok && rest == ""
}

func parseShape(text string, depth int) (s Shape, rest string, ok bool) {
	if text == "" || depth > maxShapeDepth {
		return s, "", false
	}
	s.kind, rest = text[0], text[1:]
	switch s.kind {
	case '{':
		for ok = true; ok && !strings.HasPrefix(rest, "}"); rest = strings.TrimPrefix(rest, ",") {
			var field Shape
			field, rest, ok = parseShape(rest, depth+1)
			s.fields = append(s.fields, field)
		}
		return s, strings.TrimPrefix(rest, "}"), ok
	case '[':
		length, after, _ := strings.Cut(rest, "]")
		n, err := strconv.ParseUint(length, 10, 31)
		s.size = int(n)
		if length == "" {
			s.size, err = -1, nil
		}
		s.fields = make([]Shape, 1)
		s.fields[0], rest, ok = parseShape(after, depth+1)
		return s, rest, ok && err == nil
	}
	end := strings.IndexAny(text+",", ",}")
	s.size, ok = scalars[text[:end]]
	return s, text[end:], ok
}

// AppendJSON appends an encoded input. Structs, arrays, slices and complex
// numbers become arrays, and floats that JSON lacks become strings. It returns
// b as it was, and false, if the input does not fit the shape.
func (s Shape) AppendJSON(b, input []byte) ([]byte, bool) {
	p := printer{out: b, in: codec.NewReader(input)}
	p.value(s)
	if p.in.Err() != nil || p.in.Len() > 0 {
		return b, false
	}
	return p.out, true
}

type printer struct {
	out    []byte
	in     codec.Reader
	values int
}

func (p *printer) value(s Shape) {
	p.values++
	if p.values > maxValues {
		p.in.Fail()
	}
	switch s.kind {
	case '{':
		p.list(len(s.fields), s.fields)
	case '[':
		if s.size < 0 {
			s.size = p.in.Count()
		}
		p.list(s.size, s.fields)
	case 'c':
		p.list(2, []Shape{{kind: 'f', size: s.size / 2}})
	case 's':
		text, _ := json.Marshal(string(p.in.Prefixed(base.MaxInputSize))) // a string always marshals
		p.out = append(p.out, text...)
	case 'b':
		p.out = strconv.AppendBool(p.out, p.in.Int(1) == 1)
	case 'i', 'u', 'f':
		p.number(s)
	default:
		p.in.Fail()
	}
}

// list prints n values, whose shapes repeat.
func (p *printer) list(n int, shapes []Shape) {
	p.out = append(p.out, '[')
	for i := 0; i < n && p.in.Err() == nil; i++ {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		p.value(shapes[i%len(shapes)])
	}
	p.out = append(p.out, ']')
}

func (p *printer) number(s Shape) {
	var wide [8]byte
	copy(wide[:], p.in.Bytes(s.size))
	bits, unused := binary.LittleEndian.Uint64(wide[:]), 64-8*s.size
	float := math.Float64frombits(bits)
	if s.size == 4 {
		float = float64(math.Float32frombits(uint32(bits)))
	}
	switch {
	case s.kind == 'u':
		p.out = strconv.AppendUint(p.out, bits, 10)
	case s.kind == 'i':
		p.out = strconv.AppendInt(p.out, int64(bits<<unused)>>unused, 10)
	case math.IsNaN(float) || math.IsInf(float, 0):
		p.out = strconv.AppendQuote(p.out, strconv.FormatFloat(float, 'g', -1, 64))
	default:
		p.out = strconv.AppendFloat(p.out, float, 'g', -1, 8*s.size)
	}
}
