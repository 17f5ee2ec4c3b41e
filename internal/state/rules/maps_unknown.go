//go:build go1.28

package rules

// MapLayoutIsKnown is false for a Go release that has not been tested.
const MapLayoutIsKnown = false
