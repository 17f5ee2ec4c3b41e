package blackbox_test

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// windowed is a game whose loop the system can hold up.
type windowed struct {
	sync.Mutex
	session *rollback.P2PSession[pad, arena]
	state   arena
	dropped bool
}

func (w *windowed) update(t *testing.T) {
	w.Lock()
	defer w.Unlock()
	require.NoError(t, rollback.Tick(w.session, &w.state, func(h rollback.PlayerHandle) pad { return mashing(h, w.state.Frame) }, (*arena).step))
	for _, event := range w.session.Events() {
		_, lost := event.(rollback.DisconnectedEvent)
		w.dropped = w.dropped || lost
	}
}

func openWindows(t *testing.T) (windows [2]*windowed) {
	network := socket.NewNetwork(1, nil)
	require.NoError(t, network.SetConditions(socket.Conditions{Delay: 30 * time.Millisecond, Loss: 0.05}))
	for me := range rollback.PlayerHandle(2) {
		sock, err := network.Listen(socket.Addr(fmt.Sprint(me)))
		require.NoError(t, err)
		session, err := rollback.NewSessionBuilder[pad, arena]().
			AddPlayer(rollback.Local(), me).AddPlayer(rollback.Remote(socket.Addr(fmt.Sprint(1-me))), 1-me).StartP2PSession(sock)
		require.NoError(t, err)
		windows[me] = &windowed{session: session}
	}
	return windows
}

// The bubble's clock is virtual, and it fails if a goroutine is left behind.
func TestAWindowThatIsDraggedStaysInTheMatch(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			windows := openWindows(t)
			dragged, other := windows[0], windows[1]
			stop := rollback.KeepAlive(dragged.session, dragged)
			const second = 60
			for tick := range 40 * second {
				if stopped && tick == 2*second {
					stop()
				}
				if tick < 2*second || tick >= 32*second {
					dragged.update(t)
				}
				other.update(t)
				time.Sleep(time.Second / second)
			}
			assert.Equal(t, stopped, other.dropped)
			dragged.Lock()
			assert.Greater(t, dragged.session.ConfirmedFrame(), rollback.Frame(5*second))
			assert.Equal(t, !stopped, dragged.session.LastVerifiedFrame() > 5*second)
			require.NoError(t, dragged.session.Close())
			dragged.Unlock()
			time.Sleep(time.Second)
		})
	}
}

func TestKeepAliveWithoutASessionDoesNothing(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		rollback.KeepAlive((*rollback.P2PSession[pad, arena])(nil), new(sync.Mutex))
		rollback.KeepAlive[pad, arena](nil, nil)()
		time.Sleep(time.Second)
	})
}
