package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

func TestSignalsConformAndStayApartFromPlay(t *testing.T) {
	w := newWorld(t, server.Config{})
	players := w.lobby(relay.Settings{Players: 2, Direct: true})
	a, b := players[0], players[1]
	assert.True(t, w.room(b).Direct)
	require.NoError(t, sockettest.Check(sockettest.Pair{A: a.Signals(), B: b.Signals(), AddrA: "seat-0", AddrB: "seat-1", Wait: w.step}))
	w.run(time.Second)
	_, _, err := b.ReceiveFrom(make([]byte, socket.MaxPacketSize))
	assert.ErrorIs(t, err, socket.ErrNoPacket)
	assert.ErrorIs(t, a.Signals().SendTo(nil, "seat-16"), relay.ErrInvalidRequest)
}

func TestSignalsNeedARoomThatAllowsThem(t *testing.T) {
	_, a, _ := startedPair(t, server.Config{})
	assert.ErrorContains(t, a.Signals().SendTo(nil, "seat-1"), "Settings.Direct")
}

func TestAWebSocketAddressNamesTheMissingImport(t *testing.T) {
	_, err := relay.Create(relay.Config{Address: "ws://127.0.0.1:1"}, relay.Settings{Players: 2})
	require.ErrorIs(t, err, relay.ErrInvalidRequest)
	assert.ErrorContains(t, err, `import _ "github.com/rollback/rollback/relay/websocket"`)
}
