package walk

import (
	"encoding/binary"
	"errors"
	"math/big"
	"net/netip"
	"reflect"
	"time"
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
	switch pkg := t.PkgPath(); {
	case pkg == "sync":
		return "belongs to the goroutines that use it, not to a frame"
	case pkg == "reflect", pkg == "unique", pkg == "weak", pkg == "os", pkg == "time" && t.Name() == "Location":
		return "stands for something outside the state"
	case pkg == "strings" && t.Name() == "Builder":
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
	}
	types := make([]reflect.Type, len(values))
	for i, v := range values {
		types[i] = reflect.TypeOf(v)
	}
	return types
}

// standardCodecs cover standard types whose fields would show the platform, or
// hold pointers that must keep their identity.
func standardCodecs() map[reflect.Type]*codec {
	return map[reflect.Type]*codec{
		reflect.TypeFor[time.Time](): newCodec(nil, encodeTime, decodeTime),
		reflect.TypeFor[big.Int]():   newCodec(func(dst, src *big.Int) { dst.Set(src) }, encodeBigInt, decodeBigInt),
		reflect.TypeFor[netip.Addr](): newCodec(nil,
			func(buf []byte, v *netip.Addr) ([]byte, error) { return v.AppendBinary(buf) },
			func(data []byte, v *netip.Addr) error { return v.UnmarshalBinary(data) }),
	}
}

// encodeTime writes the instant alone: the zone and the monotonic reading differ between machines.
func encodeTime(buf []byte, t *time.Time) ([]byte, error) {
	buf = binary.LittleEndian.AppendUint64(buf, uint64(t.Unix()))
	return binary.LittleEndian.AppendUint32(buf, uint32(t.Nanosecond())), nil
}

func decodeTime(data []byte, t *time.Time) error {
	if len(data) != 12 {
		return errors.New("a time takes 12 bytes")
	}
	*t = time.Unix(int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint32(data[8:]))).UTC()
	return nil
}

func encodeBigInt(buf []byte, v *big.Int) ([]byte, error) {
	buf = append(buf, byte(v.Sign()))
	start := len(buf)
	for range (v.BitLen() + 7) / 8 {
		buf = append(buf, 0)
	}
	v.FillBytes(buf[start:])
	return buf, nil
}

func decodeBigInt(data []byte, v *big.Int) error {
	if len(data) == 0 {
		return errors.New("a big.Int starts with its sign")
	}
	if v.SetBytes(data[1:]); int8(data[0]) < 0 {
		v.Neg(v)
	}
	return nil
}
