// Package plantedbugs tests rollbacktest and rollbackvet together, on small games
// that each have one bug of a different kind. The games are in testdata/buggy, and
// their corrected twins in testdata/mended.
package plantedbugs
