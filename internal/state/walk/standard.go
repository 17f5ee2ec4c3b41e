package walk

import (
	randv1 "math/rand"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/rollback/rollback/internal/state/rules"
)

// unwalkable says why values of t cannot be copied field by field, or returns "".
func unwalkable(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return "cannot be copied or compared"
	case reflect.Struct:
	default:
		return ""
	}
	switch pkg, name := rules.Origin(t); {
	case pkg == "sync":
		return "belongs to the goroutines that use it, not to a frame"
	case pkg == "reflect", pkg == "unique", pkg == "weak", pkg == "os", name == "time.Location":
		return "stands for something outside the state"
	case name == "strings.Builder":
		return "shares its buffer with the strings that it has returned"
	}
	return ""
}

// standardTypes are the types that an interface may hold without being registered.
func standardTypes() []reflect.Type {
	values := []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0),
		uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), float64(0), complex64(0), complex128(0),
		[]byte(nil), []any(nil), map[string]any(nil), time.Time{}, time.Duration(0),
		randv1.NewSource(0), new(rand.PCG), new(rand.ChaCha8),
	}
	types := make([]reflect.Type, len(values))
	for i, v := range values {
		types[i] = reflect.TypeOf(v)
	}
	return types
}
