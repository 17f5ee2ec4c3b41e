package rules

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"
)

// A Class says how a state that is saved in place treats a type.
type Class uint8

// The classes.
const (
	Ordinary  Class = iota
	Outside         // not the simulation's: never saved or hashed, and a pointer to it is not followed
	Handle          // saved by assignment, and hashed as nil or not
	Untyped         // an unsafe.Pointer: a handle that must point to something saved
	Reflected       // a reflect.Value: what it holds is followed
	Unsavable       // refused unless it is zero
)

// outsidePackages are those whose structs are Outside, with the packages under
// them, unless a struct is plain data such as a net.UDPAddr.
var outsidePackages = []string{"context", "internal", "log", "net", "os", "runtime", "syscall", "testing"}

// ClassOf returns the class of a type that has no codec.
func ClassOf(t reflect.Type) Class {
	switch t.Kind() {
	case reflect.Func:
		return Handle
	case reflect.Chan:
		return Unsavable
	case reflect.UnsafePointer:
		return Untyped
	case reflect.Struct:
	default:
		return Ordinary
	}
	pkg, name := Origin(t)
	top, _, _ := strings.Cut(pkg, "/")
	switch {
	case name == "reflect.Value":
		return Reflected
	case name == "sync.Map":
		return Unsavable
	case name == "sync.Once", name == "sync.Pool":
		return Ordinary
	case pkg == "unique", pkg == "weak":
		return Handle
	case pkg == "sync", pkg == "reflect", pkg == "os", name == "time.Location":
		return Outside
	case slices.Contains(outsidePackages, top) && !isPlainData(t, map[reflect.Type]bool{}):
		return Outside
	}
	return Ordinary
}

// singledOut is the structs that are treated unlike the others of their package.
var singledOut = []reflect.Type{
	reflect.TypeFor[reflect.Value](), reflect.TypeFor[strings.Builder](), reflect.TypeFor[time.Location](),
	reflect.TypeFor[sync.Map](), reflect.TypeFor[sync.Once](), reflect.TypeFor[sync.Pool](),
}

// Origin returns the package that declared a struct's fields and, for the few that are
// singled out, a name such as "sync.Pool". A type that is defined from another, as by
// `type Name unique.Handle[string]`, has the origin of that.
func Origin(t reflect.Type) (pkg, name string) {
	if t.Kind() != reflect.Struct {
		return "", ""
	}
	pkg = t.PkgPath()
	for f := range t.Fields() {
		if !f.IsExported() {
			pkg = f.PkgPath
			break
		}
	}
	for _, known := range singledOut {
		if known.PkgPath() == pkg && t.ConvertibleTo(known) {
			return pkg, known.String()
		}
	}
	return pkg, ""
}

// isPlainData reports whether t leads only to numbers, strings and times.
func isPlainData(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[netip.Addr]() {
		return true
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Interface:
		return false
	case reflect.Array, reflect.Pointer, reflect.Slice, reflect.Map:
		return isPlainData(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if !isPlainData(f.Type, seen) {
				return false
			}
		}
		pkg, _ := Origin(t)
		return pkg != "sync" && pkg != "os"
	}
	return true
}

// IsOutside reports whether values of t are not the simulation's.
func (s *Set) IsOutside(t reflect.Type) bool { return s.Codec(t) == nil && ClassOf(t) == Outside }

// Interface is the layout of every interface value.
type Interface struct {
	Type unsafe.Pointer // a type or a method table; nil in a nil interface
	Data unsafe.Pointer
}

// An Extent is a stretch of memory, or else the map whose address is Start.
type Extent struct {
	Start, End uintptr
	IsMap      bool
}

// IsDirect reports whether an interface holds values of t in its data word.
// The rule differs between Go releases, so this asks the runtime.
func IsDirect(t reflect.Type) bool {
	if t.Size() != unsafe.Sizeof(uintptr(0)) || t.Kind() == reflect.Interface {
		return false
	}
	zero := reflect.Zero(t).Interface()
	return (*Interface)(unsafe.Pointer(&zero)).Data == nil
}

// reflectedData is where a reflect.Value has its data word.
var reflectedData = func() uintptr {
	for f := range reflect.TypeFor[reflect.Value]().Fields() {
		if f.Type.Kind() == reflect.UnsafePointer {
			return f.Offset
		}
	}
	return 0
}()

// Reflects returns the type of what the reflect.Value at slot holds, or nil.
// Its data word is that value if direct is set, and else points to it. A Value
// that can be addressed holds a pointer to its variable.
func Reflects(slot unsafe.Pointer) (t reflect.Type, word *unsafe.Pointer, direct bool) {
	v := *(*reflect.Value)(slot)
	word = (*unsafe.Pointer)(unsafe.Add(slot, reflectedData))
	switch {
	case !v.IsValid() || v.Kind() == reflect.Func:
		return nil, nil, false
	case v.CanAddr():
		return reflect.PointerTo(v.Type()), word, true
	}
	return v.Type(), word, IsDirect(v.Type()) && onlyPointer(v) == *word
}

// onlyPointer returns the pointer that a value of a direct type consists of.
func onlyPointer(v reflect.Value) unsafe.Pointer {
	switch v.Kind() {
	case reflect.Array:
		return onlyPointer(v.Index(0))
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).Type().Size() > 0 {
				return onlyPointer(v.Field(i))
			}
		}
	}
	return v.UnsafePointer()
}

// Flatten sees n values of t as a run of values that are no arrays.
func Flatten(t reflect.Type, n int) (reflect.Type, int) {
	for t.Kind() == reflect.Array {
		n *= t.Len()
		t = t.Elem()
	}
	return t, n
}
