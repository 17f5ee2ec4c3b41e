package encrypted_test

import (
	"fmt"
	"log"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/encrypted"
)

func ExampleWrap() {
	key := encrypted.NewKey() // hand key.Secret() to the other player
	network := socket.NewNetwork(1, nil)
	open := func(addr socket.Addr) *encrypted.Socket {
		plain, err := network.Listen(addr) // in a game, socket.ListenUDP
		if err != nil {
			log.Fatal(err)
		}
		sock, err := encrypted.Wrap(plain, key, nil)
		if err != nil {
			log.Fatal(err)
		}
		return sock // for StartP2PSession
	}
	left, right := open("left"), open("right")

	_ = left.SendTo([]byte("hello"), "right")
	buf := make([]byte, socket.MaxPacketSize)
	for range 10 { // both poll, as a session does
		_, _, _ = left.ReceiveFrom(buf)
		if n, from, err := right.ReceiveFrom(buf); err == nil {
			fmt.Printf("%s from %s\n", buf[:n], from)
		}
	}
	// Output: hello from left
}
