package vet

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// Limits on what is followed within one value.
const (
	maxStrands     = 256
	maxPathDepth   = 5
	maxArrayLength = 16
)

// source is where a float comes from: a product that was never rounded, or a
// parameter, in which a caller may pass one.
type source struct {
	Product string // its site; empty for a parameter
	Param   int    // counting the receiver
	Path    string // within the parameter

	node ast.Node // the multiplication, while its package is being checked
}

// strand says that the float at a path, such as ".Vel.X" or "[2]", has a source.
// Pointers do not show in paths.
type strand struct {
	Path string
	From source
}

// floats is what is known of the floats in a value. It is never changed in place.
type floats []strand

func cutPath(path, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(path, prefix)
	return rest, ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// at returns the part of f at path.
func (f floats) at(path string) (part floats) {
	if path == "" {
		return f
	}
	for _, s := range f {
		if rest, ok := cutPath(s.Path, path); ok {
			part = append(part, strand{rest, s.From})
		}
	}
	return part
}

// with returns f with the part at path replaced.
func (f floats) with(path string, part floats) floats {
	result := f.without(func(s strand) bool {
		_, ok := cutPath(s.Path, path)
		return ok
	})
	var moved floats
	for _, s := range part {
		moved = append(moved, strand{path + s.Path, s.From})
	}
	return result.union(moved)
}

func (f floats) without(drop func(strand) bool) floats {
	if !slices.ContainsFunc(f, drop) {
		return f
	}
	return slices.DeleteFunc(slices.Clone(f), drop)
}

func (f floats) union(g floats) floats {
	if slices.Equal(f, g) {
		return f
	}
	f = slices.Clip(f)
	for _, s := range g {
		if (len(f) < maxStrands || s.From.Product != "" && len(f) < 2*maxStrands) && !slices.Contains(f, s) {
			f = append(f, s)
		}
	}
	return f
}

// parameterFloats returns a strand for each float that parameter i, of type t, leads to.
func parameterFloats(i int, t types.Type) (f floats) {
	budget := 8 * maxStrands
	var visit func(t types.Type, path string, depth int)
	visit = func(t types.Type, path string, depth int) {
		budget--
		if budget < 0 || depth > maxPathDepth || len(f) == maxStrands {
			return
		}
		switch u := deref(t).Underlying().(type) {
		case *types.Struct:
			for field := range u.Fields() {
				visit(field.Type(), path+"."+field.Name(), depth+1)
			}
		case *types.Array:
			for j := range min(u.Len(), maxArrayLength) {
				visit(u.Elem(), fmt.Sprintf("%s[%d]", path, j), depth+1)
			}
		default:
			// A type parameter may be a float even if its constraint does not say so.
			if isBasic(u, types.IsFloat) || is[*types.TypeParam](deref(t)) {
				f = append(f, strand{path, source{Param: i, Path: path}})
			}
		}
	}
	visit(t, "", 0)
	return f
}

// frame holds the floats of each variable at one point. It is nil where the
// code is not reached.
type frame map[*types.Var]floats

// merge returns a frame with all that either has.
func (a frame) merge(b frame) frame {
	if a == nil {
		return maps.Clone(b)
	}
	merged := maps.Clone(a)
	for v, f := range b {
		merged[v] = merged[v].union(f)
	}
	return merged
}
