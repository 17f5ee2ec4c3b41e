// Package donburi stands in for what the manual names of that ECS.
package donburi

import (
	"iter"
	"reflect"
	"unsafe"
)

type (
	World     interface{}
	Component interface{ Typ() reflect.Type }
	Archetype interface{ ComponentTypes() []Component }
	Query     interface{ Iter(World) iter.Seq[Entry] }
	Entry     interface {
		Archetype() Archetype
		Component(Component) unsafe.Pointer
	}
)

var (
	NewWorld          func() World
	NewQuery          func(filter any) Query
	AllComponentTypes func() []Component
)
