package socket_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
)

type closedWithCause struct{ cause error }

func (s closedWithCause) SendTo([]byte, socket.Addr) error { return s.cause }

func (s closedWithCause) ReceiveFrom([]byte) (int, socket.Addr, error) { return 0, "", s.cause }

func TestImpairedKeepsTheCauseOfAClosedSocket(t *testing.T) {
	cause := fmt.Errorf("the room is gone: %w", net.ErrClosed)
	sock, err := socket.Impair(closedWithCause{cause}, socket.Conditions{}, 1)
	require.NoError(t, err)
	for range 2 {
		assert.Equal(t, cause, sock.SendTo([]byte{1}, "peer"))
		_, _, err = sock.ReceiveFrom(make([]byte, 8))
		assert.Equal(t, cause, err)
		assert.Equal(t, cause, sock.Flush())
	}
}
