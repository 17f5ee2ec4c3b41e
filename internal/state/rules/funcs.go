package rules

import (
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"unsafe"
)

// FuncName returns the name of a func's code.
func FuncName(f reflect.Value) string { return NameAt(f.Pointer()) }

// NameAt returns the name of the function with an entry. Its first instructions may be those
// of another that was inlined, which differs between platforms, so it looks for one of its own.
func NameAt(entry uintptr) string {
	for pc := entry; ; pc++ {
		frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next()
		if frame.Entry != entry {
			return runtime.FuncForPC(entry).Name()
		}
		if frame.Func != nil {
			return frame.Function
		}
	}
}

// Closure returns the word that a func is. Two with the same code and other captures differ in it.
func Closure(f reflect.Value) unsafe.Pointer {
	boxed := f.Interface()
	return (*Interface)(unsafe.Pointer(&boxed)).Data
}

// Func returns the func that was registered under a name.
func (s *Set) Func(name string) (reflect.Value, bool) {
	f, ok := s.funcs[name]
	return f, ok
}

// RegisterFunc lets a func travel by the name of its code. Registering it again does nothing.
func RegisterFunc(f any) error {
	v := reflect.ValueOf(f)
	if v.Kind() != reflect.Func || v.IsNil() {
		return fmt.Errorf("a func is needed, and this is a %T that is none, or nil", f)
	}
	name := FuncName(v)
	return change(func(s *Set) error {
		if other, taken := s.funcs[name]; taken && Closure(other) != Closure(v) {
			return fmt.Errorf("another func with the code of %s is registered, so its name would not tell them apart; wrap each in a function of its own", name)
		}
		funcs := map[string]reflect.Value{name: v}
		maps.Copy(funcs, s.funcs)
		s.funcs = funcs
		return nil
	})
}
