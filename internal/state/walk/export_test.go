package walk

import (
	"reflect"

	"github.com/rollback/rollback/internal/state/rules"
)

// Dynamic is a Walker with one Store, for a type that is made at run time.
// Its arguments are pointers to values of that type.
type Dynamic struct {
	engine
	storage storage
	Value   reflect.Value
}

func NewDynamic(t reflect.Type) (*Dynamic, error) {
	d := &Dynamic{Value: reflect.New(t)}
	return d, d.initWith(catalogFor(rules.Current(), mode{}), t)
}

func (d *Dynamic) Save(src reflect.Value) error {
	d.overlapping = 0 // so that every state meets both kinds of scan
	return d.save(d.Value.UnsafePointer(), &d.storage, src.UnsafePointer())
}

func (d *Dynamic) Load(dst reflect.Value) error {
	return d.load(dst.UnsafePointer(), d.Value.UnsafePointer())
}

func (d *Dynamic) Encode(v reflect.Value) ([]byte, error) {
	return d.encoder.encode(nil, v.UnsafePointer(), false, maxWork)
}

func (d *Dynamic) Decode(data []byte, zero reflect.Value) error {
	return d.decode(data, zero.UnsafePointer())
}

func (d *Dynamic) Shape() uint64 { return d.shape() }

func (d *Dynamic) Hash(v reflect.Value) (uint64, error) { return d.hash(v.UnsafePointer()) }

func (d *Dynamic) Diff(a, b reflect.Value) ([]Difference, error) {
	return d.diff(a.UnsafePointer(), b.UnsafePointer(), 5)
}
