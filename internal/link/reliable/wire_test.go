package reliable

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExactBytes(t *testing.T) {
	c := New(Config{})
	require.NoError(t, c.Send([]byte("hi")))
	assert.Equal(t, []byte{0xff, 1, 0, 0, 0, 0, 0x00, 0xa4, 0x93, 0xd6, 2, 'h', 'i'}, c.Poll(0, []byte{0xff}))

	a := ack{timing{0x11, 0x22, 17, true}, 0x0102, 0x0100, []span{{0x0105, 0x0185}}}
	want := []byte{2, 2, 1, 0, 0, 0x11, 0, 0, 0, 0x22, 0, 0, 0, 17, 2, 3, 0x80, 1}
	assert.Equal(t, want, a.append(nil))
	got, err := parseAck(want, 0, nil)
	require.NoError(t, err)
	assert.Equal(t, a, got)
	assert.Equal(t, []byte{3, 9, 0, 0, 0, 4}, (&ack{next: 9, read: 5}).append(nil))
}

func TestMalformedDatagramsAreNamedAndHarmless(t *testing.T) {
	for cause, datagram := range map[string][]byte{
		"0 bytes, want 1 to 1080":         {},
		"1081 bytes":                      make([]byte, 1081),
		"unknown kind 9":                  {9},
		"data of 8 bytes":                 dataAt(0)[:8],
		"1 bytes past the window of 2000": dataAt(2000, 0),
		"an ack of 5 bytes has no room":   {kindAck, 0, 0, 0, 0},
		"unread bytes":                    {kindWindow, 0, 0, 0, 0, 0x80},
		"run 0":                           {kindWindow, 0, 0, 0, 0, 0, 1},
		"7 bytes more than were sent":     {kindWindow, 7, 0, 0, 0, 0},
	} {
		l := newLink(t, 1, Config{MaxQueued: 2000}, path{})
		require.NoError(t, l.put(l.a, 10))
		require.NoError(t, l.put(l.b, 10))
		err := l.a.Handle(l.a.clock, datagram)
		require.ErrorIs(t, err, ErrMalformed)
		assert.ErrorContains(t, err, cause)
		l.until(time.Second, l.drained)
	}
}

func TestAnImpossibleLengthBreaksTheStreamAfterTheGoodMessages(t *testing.T) {
	for _, length := range [][]byte{{0xc9, 1}, {0x80, 0x80}, {0x81, 0}} {
		c := New(Config{MaxMessage: 200})
		require.ErrorIs(t, c.Handle(0, dataAt(0, append(framed("ok"), length...)...)), ErrBroken)
		require.ErrorIs(t, c.Handle(0, dataAt(5, 0)), ErrBroken)
		msg, _ := c.Receive()
		assert.Equal(t, "ok", string(msg))
		_, ok := c.Receive()
		assert.False(t, ok)
	}
}

func TestScatteredBytesCannotOverflowAnAck(t *testing.T) {
	c := New(Config{MaxDatagram: 100})
	for i := range uint32(100) {
		require.NoError(t, c.Handle(0, dataAt(1+i*20_000, 0)))
	}
	assert.Len(t, c.in.held.spans, 10)
	assert.LessOrEqual(t, len(c.Poll(0, nil)), 100)
}

// FuzzHandle runs a script of (pause, length, datagram) against a channel that is sending.
func FuzzHandle(f *testing.F) {
	script := func(datagrams ...[]byte) (s []byte) {
		for _, d := range datagrams {
			s = append(append(s, 21, byte(len(d))), d...)
		}
		return s
	}
	first := stampOf(origin + 21*ms)
	f.Add(script(dataAt(3, framed("b")...), dataAt(0, framed("aa")...)))
	f.Add(script(nil, (&ack{timing{first + 2, 5, 17, true}, 55, 0, []span{{110, 165}}}).append(nil), (&ack{next: 165, read: 165}).append(nil)))
	f.Fuzz(func(t *testing.T, script []byte) {
		cfg := Config{MaxDatagram: 64, MaxMessage: 200, MaxQueued: 1000, Window: 400}
		c, now := New(cfg), time.Duration(0)
		c.Poll(now, nil)
		for len(script) >= 2 {
			pause, n := script[0], min(int(script[1]), len(script)-2)
			now += time.Duration(pause) * ms
			_ = c.Send(noise[:150])
			_ = c.Handle(now, script[2:2+n])
			script = script[2+n:]
			for ok := pause%2 == 1; ok; {
				var msg []byte
				msg, ok = c.Receive()
				require.LessOrEqual(t, len(msg), cfg.MaxMessage)
			}
			for d := c.Poll(now, nil); d != nil; d = c.Poll(now, nil) {
				require.LessOrEqual(t, len(d), cfg.MaxDatagram)
			}
			at, due := c.Deadline()
			require.True(t, due || c.Queued() == 0)
			require.True(t, !due || at > now && at < now+time.Minute, "deadline %v at %v", at, now)
			if c.in.held != nil {
				require.LessOrEqual(t, cap(c.in.held.stream.buf), 2*cfg.Window)
			}
		}
	})
}
