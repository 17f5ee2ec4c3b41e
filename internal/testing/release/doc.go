// Package release has the tests of what a game depends on from outside: that the
// code and links in the manual are right, that the last release's examples, guides
// and stored files still work, that the core links nothing heavy, and that the module
// can be fetched and built. It has no code of its own.
package release
