// Package physics tests a game whose world is a jakecoffman/cp space, saved in place.
package physics
