package sockettest_test

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func ExampleCheck() {
	network := socket.NewNetwork(1, time.Now)
	a, _ := network.Listen("a") // two sockets of your own go here
	b, _ := network.Listen("b")

	fmt.Println(sockettest.Check(sockettest.Pair{A: a, B: b, AddrA: "a", AddrB: "b"}))
	// Output: <nil>
}
