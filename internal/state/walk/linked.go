package walk

import (
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"github.com/rollback/rollback/internal/state/rules"
)

// These ask what the linker has put in the program. The three functions of the runtime are among
// those that Go keeps as they are for other packages: go.dev/issue/67401.

//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOff uintptr) (base uintptr, span unsafe.Pointer, index uintptr)

//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

//go:linkname rtypeOff reflect.rtypeOff
func rtypeOff(section unsafe.Pointer, offset int32) unsafe.Pointer

// inHeap is false for a package variable, a constant, and memory that is not Go's.
func inHeap(ptr unsafe.Pointer) bool {
	base, _, _ := findObject(uintptr(ptr), 0, 0)
	return base != 0
}

// linkedTypes returns the program's named types, by package.
var linkedTypes = sync.OnceValue(func() map[string][]reflect.Type {
	byPackage := map[string][]reflect.Type{}
	sections, offsets := typelinks()
	for i, section := range sections {
		for _, offset := range offsets[i] {
			empty := [2]unsafe.Pointer{rtypeOff(section, offset)}
			t := reflect.TypeOf(*(*any)(unsafe.Pointer(&empty)))
			// Only unnamed types are listed, and every named one has a pointer to it among them.
			if t.Kind() == reflect.Pointer && t.Elem().PkgPath() != "" {
				byPackage[t.Elem().PkgPath()] = append(byPackage[t.Elem().PkgPath()], t.Elem())
			}
		}
	}
	return byPackage
})

// linkedFuncs returns the entry of each of the program's functions whose name is wanted.
func linkedFuncs(wanted func(name string) bool) map[string]uintptr {
	// The functions lie end to end, so this finds the last and goes back from there.
	pc, _, _, _ := runtime.Caller(0)
	for step := ^uintptr(0)>>2 + 1; step > 0; step /= 2 {
		if runtime.FuncForPC(pc+step) != nil {
			pc += step
		}
	}
	entries := map[string]uintptr{}
	for f := runtime.FuncForPC(pc); f != nil; f = runtime.FuncForPC(f.Entry() - 1) {
		if name := rules.NameAt(f.Entry()); wanted(name) {
			entries[name] = f.Entry()
		}
	}
	return entries
}
