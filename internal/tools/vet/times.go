package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

func givesLocalTime(obj types.Object) bool {
	return obj.Pkg().Path() == "time" && oneOf(memberName(obj), "Unix UnixMilli UnixMicro")
}

// timeCall returns the call of package time that the value at cur is an argument
// or the receiver of, and its name without the package.
func (c *checker) timeCall(cur inspector.Cursor) (inspector.Cursor, string) {
	call := cur.Parent()
	if is[*ast.SelectorExpr](call.Node()) {
		call = call.Parent()
	}
	name, ok := strings.CutPrefix(c.calleeName(call.Node()), "time.")
	if !ok {
		return call, ""
	}
	return call, name
}

// zoneIsDropped reports whether nothing can see the zone of the time at cur.
func (c *checker) zoneIsDropped(cur inspector.Cursor, depth int) bool {
	cur = outer(cur)
	switch call, name := c.timeCall(cur); {
	case oneOf(strings.TrimPrefix(name, "Time."), "UTC In Unix UnixMilli UnixMicro UnixNano Sub Before After Equal Compare IsZero Nanosecond"):
		return true
	case oneOf(name, "Time.Add Time.Truncate Time.Round"):
		return c.zoneIsDropped(call, depth)
	}
	v := c.assignedTo(cur)
	return isLocal(v) && v.Kind() == types.LocalVar && depth > 0 && !slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool {
		return !isAssigned(m) && c.assignedTo(m) != v && !c.zoneIsDropped(m, depth-1)
	})
}

// onlyMeasures reports whether the reading of the clock at cur ends up nowhere but
// in fields that peers do not compare, and that the package reads for nothing else.
func (c *checker) onlyMeasures(cur inspector.Cursor, depth int) bool {
	cur = outer(cur)
	parent := cur.Parent()
	if call, name := c.timeCall(cur); name == "Since" || strings.HasPrefix(name, "Time.") || strings.HasPrefix(name, "Duration.") {
		return c.onlyMeasures(call, depth)
	}
	if call, ok := parent.Node().(*ast.CallExpr); ok && c.isConversion(call) || is[*ast.BinaryExpr](parent.Node()) {
		return c.onlyMeasures(parent, depth)
	}
	target := assignment(cur)
	v := c.named(target)
	if v == nil || depth == 0 || c.ruleAlong(target) == saved && (c.variable(target) == nil || v.Kind() != types.LocalVar) {
		return false
	}
	return !slices.ContainsFunc(c.mentions[v], func(m inspector.Cursor) bool {
		return !isAssigned(whole(m)) && !c.onlyMeasures(whole(m), depth-1)
	})
}
