// Package blackbox tests the root package as a game sees it: by its exported
// names, on the in-memory network and a virtual clock.
package blackbox
