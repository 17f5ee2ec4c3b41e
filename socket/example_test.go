package socket_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rollback/rollback/socket"
)

// A network in memory runs on your clock, so a test need not wait.
func ExampleNetwork() {
	var now time.Time
	network := socket.NewNetwork(1, func() time.Time { return now })
	if err := network.SetConditions(socket.Conditions{Delay: 50 * time.Millisecond}); err != nil {
		log.Fatal(err)
	}
	host, _ := network.Listen("host")
	guest, _ := network.Listen("guest")

	_ = guest.SendTo([]byte("hello"), "host")
	buf := make([]byte, socket.MaxPacketSize)
	_, _, err := host.ReceiveFrom(buf)
	fmt.Println(errors.Is(err, socket.ErrNoPacket))

	now = now.Add(50 * time.Millisecond)
	n, from, _ := host.ReceiveFrom(buf)
	fmt.Printf("%s from %s\n", buf[:n], from)
	// Output:
	// true
	// hello from guest
}

// Impair wraps any socket, usually one from ListenUDP.
func ExampleImpair() {
	network := socket.NewNetwork(1, time.Now)
	host, _ := network.Listen("host")
	guest, _ := network.Listen("guest")

	lossy, err := socket.Impair(guest, socket.Conditions{Loss: 0.3}, 3)
	if err != nil {
		log.Fatal(err)
	}
	for i := range byte(10) {
		_ = lossy.SendTo([]byte{i}, "host")
	}

	var arrived []int
	buf := make([]byte, socket.MaxPacketSize)
	for {
		if _, _, err := host.ReceiveFrom(buf); err != nil {
			break
		}
		arrived = append(arrived, int(buf[0]))
	}
	fmt.Println(arrived)
	// Output: [0 2 4 5 6 7 8]
}
