package play_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/socket"
)

func TestThoseWhoAgreePlayDirectlyToTheSameResult(t *testing.T) {
	w := newWorld(t)
	trio := game
	trio.Players = 3
	options := func(n int, direct bool) play.Options {
		o := w.options(fmt.Sprint("player", n))
		var err error
		o.Socket, err = w.net.Listen(socket.Addr(fmt.Sprintf("198.51.100.%d:5000", n)))
		require.NoError(t, err)
		o.Direct = direct
		return o
	}
	host := w.add(play.Host(trio, options(1, true)))
	w.reach(play.Lobby, time.Second, host)
	all := []*match{host, w.add(play.Join(trio, host.Code(), options(2, true)))}
	w.reach(play.Lobby, time.Second, all...)
	all = append(all, w.add(play.Join(trio, host.Code(), options(3, false))))
	w.reach(play.Playing, 3*time.Second, all...)
	w.run(3 * time.Second)
	for i, want := range [][]bool{{false, true, false}, {true, false, false}, {false, false, false}} {
		for handle, p := range all[i].Players() {
			assert.Equal(t, want[handle], p.Direct, "player %d, to player %d", i, handle)
		}
	}
	w.reach(play.Finished, 15*time.Second, all...)
	for _, m := range all {
		assert.Equal(t, rollback.Agreed, resultOf(m).Outcome)
	}
}
