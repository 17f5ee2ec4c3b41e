package walk

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// An InputCodec encodes a game's inputs. It never changes, so goroutines may share it.
//
// Inputs are plain values: a nil slice equals an empty one, and slices that
// share an array are encoded separately.
type InputCodec[I any] struct {
	plan  *plan
	shape string
	raw   bool  // the encoding is the value's memory
	bools []int // where a raw encoding has them
	once  []onceField
}

// NewInputCodec returns the codec for I, which is made of bools, numbers and
// strings, and of arrays, slices and structs of them, and does not contain itself.
func NewInputCodec[I any]() (*InputCodec[I], error) {
	t := reflect.TypeFor[I]()
	shape, err := inputShape(t, "", map[reflect.Type]bool{})
	if err != nil {
		return nil, err.below(rules.RootName(t))
	}
	p, err := newCatalog(rules.Empty(), mode{}).plan(t) // codecs are for states
	if err != nil {
		return nil, err.below(rules.RootName(t))
	}
	c := &InputCodec[I]{plan: p, shape: shape, raw: p.minSize == uint64(p.size), once: onceFields(t, 0)}
	for _, o := range p.encodes {
		c.raw = c.raw && (o.code == opBytes || o.code == opBool)
		for i := 0; o.code == opBool && i < o.n; i++ {
			c.bools = append(c.bools, int(o.offset)+i)
		}
	}
	return c, nil
}

// inputShape checks and spells an input type. open holds the slices that t is inside.
func inputShape(t reflect.Type, path string, open map[reflect.Type]bool) (string, *refusal) {
	switch t.Kind() {
	case reflect.String:
		return "string", nil
	case reflect.Array:
		elem, err := inputShape(t.Elem(), path+"[]", open)
		return "[" + strconv.Itoa(t.Len()) + "]" + elem, err
	case reflect.Slice:
		if open[t] {
			return "", refuse(path, "an input may not contain itself, as %s does", t)
		}
		open[t] = true
		defer delete(open, t)
		elem, err := inputShape(t.Elem(), path+"[]", open)
		if err == nil && t.Elem().Size() > 0 && isBlank(t.Elem()) {
			err = refuse(path, "the elements of %s take memory but hold only blank fields", t)
		}
		if err == nil && len(onceFields(t.Elem(), 0)) > 0 {
			err = refuse(path, "the elements of %s have a once field; tag the whole list instead", t)
		}
		return "[]" + elem, err
	case reflect.Struct:
		var fields []string
		for f := range t.Fields() {
			if rule, err := rules.Tag(f); rule != rules.None || err != nil {
				return "", refuse(path+"."+f.Name, "all of an input is sent, and its only tag is `rollback:\"once\"`; the other rollback tags are for states")
			}
			if f.Name == "_" {
				continue
			}
			shape, err := inputShape(f.Type, path+"."+f.Name, open)
			if err != nil {
				return "", err
			}
			fields = append(fields, shape)
		}
		return "{" + strings.Join(fields, ",") + "}", nil
	}
	if !isScalar(t) {
		return "", refuse(path, "an input holds only bools, numbers, strings, and arrays, slices and structs of them, not %s", t)
	}
	return scalarName(t), nil
}

// isBlank reports whether values of t are encoded as nothing.
func isBlank(t reflect.Type) bool {
	if t.Kind() == reflect.Array {
		return t.Len() == 0 || isBlank(t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if f.Name != "_" && !isBlank(f.Type) {
			return false
		}
	}
	return true
}

// Shape describes the encoding without names, such as "{u16,i8,i8}".
func (c *InputCodec[I]) Shape() string { return c.shape }

// Size returns the size of every encoding, which may be 0, if they all have the same.
func (c *InputCodec[I]) Size() (n int, fixed bool) {
	if !isFixed(c.plan) {
		return 0, false
	}
	return int(c.plan.minSize), true
}

func isFixed(p *plan) bool {
	for _, o := range p.encodes {
		if o.code == opString || o.code == opSlice || o.code == opArray && !isFixed(o.plan) {
			return false
		}
	}
	return true
}

// Append appends the encoding of v to buf.
func (c *InputCodec[I]) Append(buf []byte, v *I) []byte {
	if c.raw {
		return append(buf, bytesAt(unsafe.Pointer(v), int(unsafe.Sizeof(*v)))...)
	}
	return appendInputs(buf, c.plan, unsafe.Pointer(v), 1)
}

func appendInputs(buf []byte, p *plan, ptr unsafe.Pointer, n int) []byte {
	if len(p.encodes) == 0 || n == 0 {
		return buf
	}
	if isDense(p.encodes, p.size) {
		return appendScalars(buf, p.encodes[0].code, ptr, n*p.encodes[0].n)
	}
	for i := range n {
		for j := range p.encodes {
			o := &p.encodes[j]
			switch at := unsafe.Add(p.at(ptr, i), o.offset); o.code {
			case opArray:
				buf = appendInputs(buf, o.plan, at, o.n)
			case opSlice:
				s := (*sliceHeader)(at)
				buf = appendInputs(binary.AppendUvarint(buf, uint64(s.len)), o.plan.elem, s.data, s.len)
			default:
				buf = appendScalars(buf, o.code, at, o.n)
			}
		}
	}
	return buf
}

// Plain reports whether an encoding is the value's memory, so that DecodePlain may be used.
func (c *InputCodec[I]) Plain() bool { return c.raw }

// DecodePlain is Decode for a Plain codec, and data that Append made or Decode has accepted.
func DecodePlain[I any](data []byte, v *I) {
	if size := int(unsafe.Sizeof(*v)); len(data) == size {
		copy(bytesAt(unsafe.Pointer(v), size), data)
	}
}

// Decode sets v from untrusted data, which must be exactly what Append makes of
// some value. Slices and strings are newly allocated, and an empty slice is
// nil. On an error v is untouched.
func (c *InputCodec[I]) Decode(data []byte, v *I) error {
	if c.raw && len(data) == int(unsafe.Sizeof(*v)) {
		var bits byte
		for _, i := range c.bools {
			bits |= data[i]
		}
		if bits <= 1 {
			DecodePlain(data, v)
			return nil
		}
	}
	var decoded I
	rest, err := decodeInputs(data, c.plan, unsafe.Pointer(&decoded), 1)
	if err == nil && len(rest) > 0 {
		err = errTrailing
	}
	if err != nil {
		return fmt.Errorf("decoding an input of %d bytes: %w", len(data), err)
	}
	*v = decoded
	return nil
}

// decodeInputs fills n zero values, and returns the rest of data.
func decodeInputs(data []byte, p *plan, ptr unsafe.Pointer, n int) (_ []byte, err error) {
	if len(p.encodes) == 0 {
		return data, nil
	}
	for i := range n {
		for j := range p.encodes {
			o := &p.encodes[j]
			switch at := unsafe.Add(p.at(ptr, i), o.offset); o.code {
			case opArray:
				data, err = decodeInputs(data, o.plan, at, o.n)
			case opString:
				data, err = decodeInputString(data, at)
			case opSlice:
				var length int
				if length, data, err = inputLength(data, o.plan.elem.minSize); length > 0 {
					values := o.plan.elem.allocate(length)
					*(*sliceHeader)(at) = sliceHeader{values, length, length}
					data, err = decodeInputs(data, o.plan.elem, values, length)
				}
			default:
				size := encodedSize(o.code, o.n)
				if size > uint64(len(data)) {
					return nil, errTruncated
				}
				data, err = data[size:], decodeScalars(data[:size], o.code, at)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

// decodeInputString sets the string at ptr, and returns the rest of data.
func decodeInputString(data []byte, ptr unsafe.Pointer) ([]byte, error) {
	n, data, err := inputLength(data, 1)
	*(*string)(ptr) = string(data[:n])
	return data[n:], err
}

// inputLength reads how many values of at least size bytes follow. It is 0 on an error.
func inputLength(data []byte, size uint64) (int, []byte, error) {
	n, width, err := uvarint(data)
	if err == nil {
		err = checkLength(n, size, len(data)-width)
	}
	if err != nil {
		return 0, nil, err
	}
	return int(n), data[width:], nil
}
