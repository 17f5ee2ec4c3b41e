// Package lua stands in for what the manual names of gopher-lua.
package lua

type LState struct{}
