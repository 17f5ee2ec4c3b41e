// Package crossplatform is the test that .ci/platforms runs on every platform.
//
// Golden files pin the checksums. Whatever else must be equal everywhere, but may
// change between commits, is logged as "same NAME VALUE" for the script to compare.
// A "control" line comes from code that is known to depend on the platform, and
// shows that the script ran what it meant to.
//
// The tests do without testify, which each of five cold builds would compile with net/http.
package crossplatform
