package relay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

const gap = "(gap)"

// transcript returns a peer's messages, and its gaps.
func (p *peer) transcript() (lines []string) {
	for _, e := range p.events {
		switch e.Kind {
		case relay.EventMessage:
			lines = append(lines, e.Text)
		case relay.EventMessagesMissed:
			lines = append(lines, gap)
		}
	}
	return lines
}

// chatter has peers send as fast as they may, and returns how many messages were accepted.
func (w *world) chatter(d time.Duration, size int, talkers ...*peer) (sent int) {
	for range d / tick {
		for _, p := range talkers {
			text := fmt.Sprint(w.elapsed.Load(), " ", sent)
			if p.Send(text+strings.Repeat(".", max(size-len(text), 0))) == nil {
				sent++
			}
		}
		w.step()
	}
	return sent
}

func TestTheLongestOutageLosesNoMessage(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 8})
	w.cut(p[0])
	sent := w.chatter(18*time.Second, 100, p...)
	w.heal(p[0])
	w.run(8 * time.Second)
	require.Greater(t, sent, 600)
	assert.Len(t, p[0].transcript(), sent)
	assert.Equal(t, p[1].transcript(), p[0].transcript())
}

func TestAReaderWhoFallsTooFarBehindIsToldOfTheGap(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 8})
	before := w.chatter(tick, 0, p[1])
	w.run(time.Second)
	w.cut(p[0])
	w.chatter(18*time.Second, 512, p[1:]...)
	w.heal(p[0])
	w.run(8 * time.Second)
	all, got := p[1].transcript(), p[0].transcript()
	kept := len(got) - before - 1
	assert.Greater(t, kept, 200)
	assert.Equal(t, slices.Concat(all[:before], []string{gap}, all[len(all)-kept:]), got)
}

func TestAGameThatDoesNotDrainItsMessagesIsToldOfTheGap(t *testing.T) {
	w := newWorld(t, server.Config{})
	p := w.lobby(relay.Settings{Players: 16})
	p[0].frozen = true
	w.each = p[0].Poll
	w.chatter(70*time.Second, 0, p[1:]...)
	w.run(time.Second)
	p[0].frozen = false
	w.step()
	all := p[1].transcript()
	assert.Equal(t, append([]string{gap}, all[len(all)-4096:]...), p[0].transcript())
}

func TestARestartedProcessGetsWhatWasSaidMeanwhile(t *testing.T) {
	w, a, b := startedPair(t, server.Config{})
	require.NoError(t, b.Send("read before the crash"))
	w.run(time.Second)
	require.NoError(t, b.Send("its last words"))
	b.frozen = true
	require.NoError(t, a.Send("are you there?"))
	w.run(10 * time.Second)
	back, err := relay.Rejoin(relay.Config{GameVersion: "game 1", Clock: w.now, Socket: w.listen("203.0.113.9:1")}, w.ticket(b))
	require.NoError(t, err)
	b = &peer{Client: back}
	w.peers = append(w.peers, b)
	require.NoError(t, b.Send("back"))
	w.run(time.Second)
	assert.Len(t, a.transcript(), 4)
	assert.Equal(t, a.transcript()[1:], b.transcript())
}

func TestMessagesForOneWhoIsAwayOutliveTheirNode(t *testing.T) {
	f := newFleet(t, server.Limits{})
	p := f.players
	p[2].frozen = true
	sent := f.chatter(8*time.Second, 100, p[:2]...)
	f.nodes[0].dead = true
	sent += f.chatter(5*time.Second, 100, p[:2]...)
	p[2].frozen = false
	f.run(8 * time.Second)
	assert.Len(t, p[2].transcript(), sent)
	assert.Equal(t, p[0].transcript(), p[2].transcript())
}

func TestMessagesThatANodeCouldNotSaveLeaveAGapAndNoRepeat(t *testing.T) {
	f := newFleet(t, server.Limits{})
	p := f.players
	say := func(p *peer, text string) {
		require.NoError(t, p.Send(text))
		f.run(time.Second / 4)
	}
	say(p[0], "saved")
	f.nodes[0].cut = true
	f.apart(p[2], f.nodes[0])
	p[2].frozen = true
	say(p[0], "unsaved")
	f.network.Cut("192.0.2.10:7777", p[1].link.LocalAddr())
	say(p[1], "sent twice")
	f.nodes[0].dead = true
	p[2].frozen = false
	say(p[2], "new")
	f.run(10 * time.Second)

	assert.Equal(t, []string{"saved", "unsaved", "sent twice", "new"}, p[0].transcript())
	assert.ElementsMatch(t, []string{"saved", gap, "sent twice", "new"}, slices.Compact(slices.Sorted(slices.Values(p[2].transcript()))))
}
