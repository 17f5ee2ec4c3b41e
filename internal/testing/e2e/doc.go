// Package e2e holds the tests that play matches between real processes, over UDP
// on loopback.
package e2e
