package wire

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
)

const testMatch = 7

func fullHello() Hello {
	return Hello{
		Request: true, Version: Version, Nonce: 0x11, Echo: 0x22, Probe: 0x0403, Status: StatusJoining,
		Settings: Settings{
			Players: 3, FPS: 60, SumInterval: 200, Window: 8, Delay: 2, QueueLength: 128,
			Notify: 500 * time.Millisecond, ReconnectWindow: time.Second, Timeout: 300 * time.Millisecond, Repairs: true, Standing: base.Veteran,
			GameVersion: "v1", InputShape: "u8", ShapeHash: 0x33, Seats: 0x210,
			Claims: base.SetFrom16(1), Expects: base.SetFrom16(2), Reserved: base.SetFrom16(4), Diagnose: true, Key: base.SeatKey{0: 0xaa, 31: 0xbb},
		},
		Proof: []byte("ok"),
	}
}

func challengeHello() Hello {
	return Hello{Version: Version, Nonce: 0x22, Echo: 0x11, Probe: 5, Status: StatusChallenge}
}

// sealed gives altered bytes a valid check, so that the parser has to judge them.
func sealed(packet []byte) []byte {
	if packet = bytes.Clone(packet); len(packet) >= checkSize {
		LinkKey(testMatch, 0, 0).Seal(packet, 0)
	}
	return packet
}

func TestHelloBytes(t *testing.T) {
	for text, h := range map[string]Hello{
		"80 03 2200000000000000 1100000000000000 0500 02": challengeHello(),
		"81 03 1100000000000000 2200000000000000 0304 01" +
			"03 3c c801 08 02 8001 f403 e807 ac02 027631 027538 3300000000000000 00 1002000000000000" +
			"0100 0200 0400 16 aa" + strings.Repeat("00", 30) + "bb 026f6b": fullHello(),
	} {
		packet := h.Append([]byte("kept"), testMatch)[4:]
		assert.Equal(t, unhex(t, text), packet[checkSize:])
		parsed, ok := ParseHello(packet, testMatch)
		assert.True(t, ok)
		assert.Equal(t, h, parsed)

		_, ok = ParseHello(packet, testMatch+1)
		assert.False(t, ok, "another match")
		for n := range len(packet) {
			_, ok := ParseHello(sealed(packet[:n]), testMatch)
			assert.False(t, ok, "cut to %d", n)
		}
	}
}

func TestMalformedHellos(t *testing.T) {
	for name, spoil := range map[string]func(*Hello){
		"no nonce":       func(h *Hello) { h.Nonce = 0 },
		"unknown status": func(h *Hello) { h.Status = numStatuses },
		"players":        func(h *Hello) { h.Settings.Players = base.MaxSeats + 1 },
		"window":         func(h *Hello) { h.Settings.Window = base.MaxWindow + 1 },
		"delay":          func(h *Hello) { h.Settings.Delay = base.MaxDelay + 1 },
		"queue":          func(h *Hello) { h.Settings.QueueLength = base.MaxQueueLength + 1 },
		"game version":   func(h *Hello) { h.Settings.GameVersion = strings.Repeat("v", base.MaxGameVersion+1) },
		"shape":          func(h *Hello) { h.Settings.InputShape = strings.Repeat("s", MaxShape+1) },
		"proof":          func(h *Hello) { h.Proof = make([]byte, 65) },
	} {
		h := fullHello()
		spoil(&h)
		_, ok := ParseHello(h.Append(nil, testMatch), testMatch)
		assert.False(t, ok, name)
	}
}

func TestHelloOfAnotherVersionKeepsItsCommonPart(t *testing.T) {
	h := challengeHello()
	h.Version, h.Status = Version+1, 200
	parsed, ok := ParseHello(sealed(append(h.Append(nil, testMatch), "anything"...)), testMatch)
	assert.True(t, ok)
	assert.Equal(t, h, parsed)
}

func FuzzHello(f *testing.F) {
	for _, h := range []Hello{fullHello(), challengeHello()} {
		f.Add(h.Append(nil, testMatch))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, ok := ParseHello(sealed(data), testMatch)
		if !ok {
			return
		}
		packet := first.Append(nil, testMatch)
		require.LessOrEqual(t, len(packet), MaxPacket)
		second, ok := ParseHello(packet, testMatch)
		require.True(t, ok)
		require.Equal(t, first, second)
	})
}
