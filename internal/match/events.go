// Package match runs one peer's side of a match. It wires the endpoints, the
// roster, the input logs and the sync layer together, and is what the public
// sessions are thin over.
//
// Like the layers below it is a state machine, with no socket, clock or
// goroutine, and it sees inputs as encoded bytes and states as cell numbers. A
// poll is Begin, Handle for each packet, then Poll or Advance.
package match

import (
	"fmt"
	"runtime"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
)

// backlog is how far a spectator may fall behind.
const backlog = 10 * time.Second

func (n *node) violate(topic contract.Topic, severe bool, format string, args ...any) {
	_, file, line, _ := runtime.Caller(1)
	n.host.Violation(contract.Violation{Topic: topic, Severe: severe, Message: fmt.Sprintf(format, args...), Location: fmt.Sprintf("%s:%d", file, line)})
}

func handleList(s base.Set) []int {
	list := make([]int, 0, s.Len())
	for handle := range s.All() {
		list = append(list, int(handle))
	}
	return list
}
