//go:build go1.27

package walk

const mapLayoutIsKnown = false
