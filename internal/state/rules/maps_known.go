//go:build !go1.28

package rules

// MapLayoutIsKnown holds for the Go releases on which TestMapTwinsAgreeWithTheRealType and TestSlotsAgreeWithReflect
// have passed. Later ones use package reflect for every map, until the build constraint is raised.
const MapLayoutIsKnown = true
