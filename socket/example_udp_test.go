//go:build unix || windows

package socket_test

import (
	"errors"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/rollback/rollback/socket"
)

func ExampleListenUDP() {
	host, err := socket.ListenUDP("127.0.0.1:0") // ":7000" to play across a network
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = host.Close() }()
	_ = host.SendTo([]byte("hello"), host.LocalAddr())

	buf := make([]byte, socket.MaxPacketSize)
	for range time.Tick(time.Second / 60) {
		n, _, err := host.ReceiveFrom(buf)
		if !errors.Is(err, socket.ErrNoPacket) {
			fmt.Println(string(buf[:n]), err)
			break
		}
	}
	// Output: hello <nil>
}

func ExampleUDP_Resolve() {
	sock, err := socket.ListenUDP("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = sock.Close() }()

	fmt.Println(sock.Resolve(" localhost:7001 "))
	_, err = sock.Resolve("localhost:0")
	fmt.Println(err)
	// Output:
	// 127.0.0.1:7001 <nil>
	// socket: peer address "localhost:0": port 0 cannot be reached; use the port that the peer's LocalAddr reports
}

func ExampleFromPacketConn() {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0") // or a TURN allocation, a tunnel...
	if err != nil {
		log.Fatal(err)
	}
	sock, err := socket.FromPacketConn(conn, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = sock.Close() }()

	_, _, err = sock.ReceiveFrom(make([]byte, socket.MaxPacketSize))
	fmt.Println(err)
	// Output: socket: no packet is waiting
}
