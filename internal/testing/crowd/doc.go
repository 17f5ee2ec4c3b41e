// Package crowd measures large rooms with an arbiter: real sessions through a real fleet of relays, on
// virtual time and bad lines. It has only tests. They play small rooms, and with -full those of docs/performance.md.
package crowd
