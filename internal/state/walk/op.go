package walk

import (
	"encoding/binary"
	"reflect"
)

// An op is one step of copying or encoding a value. Nested structs are
// flattened and neighbours merged, so most types take a few ops.
type op struct {
	code   opcode
	offset uintptr
	n      int          // bytes, or values where the code says so
	plan   *plan        // of a reference or codec; of the elements for opArray
	typ    reflect.Type // for opAssign
}

type opcode uint8

const (
	opBytes   opcode = iota // n bytes as they are
	opBool                  // n bools
	opFloat32               // n of them
	opFloat64               // n of them
	opInt32                 // n ints of a 32-bit platform
	opUint32                // n uints of a 32-bit platform
	opReverse               // one big-endian integer of n bytes
	opString
	opWord   // one pointer that is not followed
	opAssign // a value that is not followed
	opArray  // n values
	opPointer
	opSlice
	opMap
	opInterface
	opCodec
	opOpaque
	opRoots  // what a struct's function names
	opNamed  // a shared field that may hold a definition
	opPacked // n bytes at an offset in the value's packed form
	opSelfView
	opImage // a reference or an opaque value, as an image has it
)

// maxUnrolled is the most ops that an array is unrolled to.
const maxUnrolled = 16

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// stride is the memory that each of an op's n values takes, or 0 if two such
// ops cannot be merged.
func (c opcode) stride() uintptr {
	switch c {
	case opBytes, opBool, opPacked:
		return 1
	case opFloat32, opInt32, opUint32:
		return 4
	case opFloat64:
		return 8
	}
	return 0
}

// appendOps adds the ops of a value that lies at offset.
func appendOps(ops []op, offset uintptr, more ...op) []op {
	for _, o := range more {
		o.offset += offset
		if len(ops) > 0 {
			last, stride := &ops[len(ops)-1], o.code.stride()
			if stride != 0 && last.code == o.code && last.offset+uintptr(last.n)*stride == o.offset {
				last.n += o.n
				continue
			}
		}
		ops = append(ops, o)
	}
	return ops
}

// isDense reports whether ops are one op that covers all of a value, so that
// it covers many values by multiplying its count.
func isDense(ops []op, size uintptr) bool {
	return len(ops) == 1 && uintptr(ops[0].n)*ops[0].code.stride() == size
}

// repeatOps returns the ops of n values of p, given those of one.
func repeatOps(ops []op, p *plan, n int) []op {
	switch {
	case len(ops) == 0 || n == 0:
		return nil
	case isDense(ops, p.size):
		return []op{{code: ops[0].code, n: ops[0].n * n}}
	case n > maxUnrolled/len(ops):
		return []op{{code: opArray, n: n, plan: p}}
	}
	var all []op
	for i := range n {
		all = appendOps(all, uintptr(i)*p.size, ops...)
	}
	return all
}

// scalarOp returns the op that encodes a bool or number, and the encoded size.
func scalarOp(t reflect.Type) (op, uint64) {
	size := int(t.Size())
	switch k := t.Kind(); {
	case k == reflect.Bool:
		return op{code: opBool, n: 1}, 1
	case k == reflect.Float32 || k == reflect.Complex64:
		return op{code: opFloat32, n: size / 4}, uint64(size)
	case k == reflect.Float64 || k == reflect.Complex128:
		return op{code: opFloat64, n: size / 8}, uint64(size)
	case size == 4 && k == reflect.Int:
		return op{code: opInt32, n: 1}, 8
	case size == 4 && (k == reflect.Uint || k == reflect.Uintptr):
		return op{code: opUint32, n: 1}, 8
	case size > 1 && !littleEndian:
		return op{code: opReverse, n: size}, uint64(size)
	}
	return op{code: opBytes, n: size}, uint64(size)
}

// assignOps returns the ops that do what an assignment does.
func assignOps(t reflect.Type) []op {
	if t.Size() == 0 {
		return nil
	}
	if !holdsPointers(t) {
		return []op{{code: opBytes, n: int(t.Size())}}
	}
	word, size := op{code: opWord}, int(t.Size())
	switch {
	case size == wordSize:
		return []op{word}
	case t.Kind() == reflect.String || t.Kind() == reflect.Slice:
		return []op{word, {code: opBytes, offset: uintptr(wordSize), n: size - wordSize}}
	}
	return []op{{code: opAssign, typ: t}}
}

func holdsPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && holdsPointers(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if holdsPointers(f.Type) {
				return true
			}
		}
		return false
	}
	return !isScalar(t)
}

func isScalar(t reflect.Type) bool {
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
}
