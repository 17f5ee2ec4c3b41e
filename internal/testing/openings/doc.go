// Package openings tests saves and content through the public API, in a mesh and with an arbiter, on virtual time.
package openings
