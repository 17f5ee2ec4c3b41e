//go:build go1.28

package walk

const mapLayoutIsKnown = false
