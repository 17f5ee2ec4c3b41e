package rules

import (
	"encoding/binary"
	"errors"
	"math/big"
	"net/netip"
	"reflect"
	"time"
)

// standardCodecs cover standard types whose fields would show the platform, or
// hold pointers that must keep their identity.
func standardCodecs() map[reflect.Type]*Codec {
	return map[reflect.Type]*Codec{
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
	v.SetBytes(data[1:])
	if int8(data[0]) < 0 {
		v.Neg(v)
	}
	return nil
}
