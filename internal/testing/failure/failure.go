// Package failure lets a test look at how a test helper fails.
package failure

import (
	"fmt"
	"runtime"
	"testing"
)

// Of runs check, and returns the text with which it called Fatal or Fatalf, or
// "" if it passed.
func Of(t *testing.T, check func(testing.TB)) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		check(r)
	}()
	<-done
	return r.text
}

type recorder struct {
	testing.TB
	text string
}

func (r *recorder) Fatal(args ...any) {
	r.text = fmt.Sprint(args...)
	runtime.Goexit()
}

func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }
