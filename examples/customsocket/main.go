// Command customsocket shows a transport of one's own. Copy transport.go, and
// the test that checks it.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/rollback/rollback/socket"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	service := lobby{}
	host, guest := service.join("host"), service.join("guest")
	if err := guest.SendTo([]byte("hello"), "host"); err != nil {
		return err
	}

	buf := make([]byte, socket.MaxPacketSize)
	for range 600 {
		n, from, err := host.ReceiveFrom(buf)
		if err == nil {
			fmt.Fprintf(out, "%s from %s\n", buf[:n], from)
			return nil
		}
		if !errors.Is(err, socket.ErrNoPacket) {
			return err
		}
		time.Sleep(time.Second / 60)
	}
	return errors.New("nothing arrived in ten seconds")
}
