// Package visitors tests worlds that stay open, with many players passing through a few seats.
package visitors
