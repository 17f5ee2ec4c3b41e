package order

import (
	"sort"
)

func needsImportsInBlock(m map[string][]int) {
	for name := range m { // want `range over map`
		sort.Ints(m[name])
	}
	slices := 0
	for name := range m { // want `range over map`
		use(name, slices)
	}
}
