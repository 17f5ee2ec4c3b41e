// Package filter stands in for what the manual names of that package of donburi.
package filter

var And func() any
