//go:build !go1.28

package walk

// mapLayoutIsKnown holds for the Go releases on which TestMapTwinsAgreeWithTheRealType
// has passed. Later ones use package reflect for every map, until the build constraint is raised.
const mapLayoutIsKnown = true
