package secure

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/flynn/noise"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/link/seqwindow"
)

func seeded(seed byte) Random {
	source := rand.NewChaCha8([32]byte{seed})
	return func(b []byte) { _, _ = source.Read(b) }
}

var (
	serverKey = [KeySize]byte{7}
	here      = []byte("here")
)

// provedInit returns a handshake just before Accept.
func provedInit(t testing.TB) (*Dialer, *Listener, []byte) {
	d, err := NewDialer(RelayClient(), 1, nil, seeded(1))
	require.NoError(t, err)
	l := NewListener(RelayServer(serverKey), seeded(2))
	retry, proved := l.Screen(0, here, d.Poll(0), nil)
	require.False(t, proved)
	require.Zero(t, d.Handle(retry))
	return d, l, bytes.Clone(d.Poll(0))
}

func connect(t testing.TB) (client, server *Session) {
	d, l, init := provedInit(t)
	accepted, err := l.Accept(init, 2)
	require.NoError(t, err)
	answer := d.Handle(accepted.Reply)
	require.Equal(t, PublicKey(serverKey), answer.PeerKey)
	return answer.Session, accepted.Session
}

func seal(s *Session, text string) []byte { return s.Seal(append(make([]byte, HeaderSize), text...)) }

func TestACookieIsGoodForOneAddressAndOneInitForAWhile(t *testing.T) {
	_, l, init := provedInit(t)
	passes := func(now time.Duration, from string, init []byte) bool {
		reply, proved := l.Screen(now, []byte(from), init, nil)
		assert.LessOrEqual(t, len(reply), len(init))
		return proved
	}
	assert.True(t, passes(19*time.Second, "here", init))
	assert.False(t, passes(20*time.Second, "here", init))
	assert.False(t, passes(0, "there", init))
	for i := range init {
		damaged := bytes.Clone(init)
		damaged[i] ^= 1
		assert.False(t, passes(0, "here", damaged), "byte %d", i)
		assert.False(t, passes(0, "here", init[:i]))
	}
	buf := make([]byte, 0, 64)
	assert.Zero(t, testing.AllocsPerRun(10, func() { l.Screen(time.Hour, here, init, buf) }))
}

func TestAnotherVersionIsRefusedByNumber(t *testing.T) {
	d, l, init := provedInit(t)
	init[prefixSize] = Version + 1
	refusal, _ := l.Screen(0, here, init, nil)
	assert.Equal(t, []byte{4, 0, 0, 0, 1, 1, Version}, refusal)
	for range 2 {
		assert.Zero(t, d.Handle(refusal), "to a dialer of the same version it means a damaged Init")
	}
	refusal[6] = 9
	assert.Zero(t, d.Handle(refusal), "one refusal may itself be damaged")
	assert.Equal(t, Answer{Refusal: RefusedVersion, Version: 9}, d.Handle(refusal))
}

func TestDamagedAnswersDoNotSpoilAHandshake(t *testing.T) {
	d, l, init := provedInit(t)
	accepted, err := l.Accept(init, 2)
	require.NoError(t, err)
	for i := range accepted.Reply {
		damaged := bytes.Clone(accepted.Reply)
		damaged[i] ^= 0x80
		require.Nil(t, d.Handle(damaged).Session, "byte %d", i)
		require.Nil(t, d.Handle(accepted.Reply[:i]).Session)
	}
	assert.NotNil(t, d.Handle(accepted.Reply).Session)
}

func TestEveryBitOfADatagramIsAuthenticated(t *testing.T) {
	client, server := connect(t)
	datagram := seal(client, "hello")
	for bit := range 8 * len(datagram) {
		damaged := bytes.Clone(datagram)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, _, err := server.Open(damaged)
		require.Error(t, err, "bit %d", bit)
	}
	_, _, err := client.Open(bytes.Clone(datagram))
	require.ErrorIs(t, err, ErrForged, "each direction has its own key")
	plain, newest, err := server.Open(datagram)
	require.NoError(t, err)
	assert.True(t, newest)
	assert.Equal(t, "hello", string(plain))
}

func TestDatagramsAreNoiseTransportMessages(t *testing.T) {
	state := noise.UnsafeNewCipherState(ciphers, serverKey, 0)
	s, err := newSession(1, 0x0a0b0c0d, state, state)
	require.NoError(t, err)
	s.sent = 1<<32 | 0x0102
	datagram := seal(s, "hello")
	assert.Equal(t, []byte{5, 0x0a, 0x0b, 0x0c, 0x0d, 0, 0, 1, 2}, datagram[:HeaderSize])
	state.SetNonce(1<<32 | 0x0102)
	plain, err := state.Decrypt(nil, datagram[:HeaderSize], datagram[HeaderSize:])
	require.NoError(t, err)
	assert.Equal(t, "hello", string(plain))
}

func TestTheWindowAgreesWithASetAcrossTheCountersWrap(t *testing.T) {
	for _, base := range []uint64{0, math.MaxUint32 - 20_000} {
		client, server := connect(t)
		if base > 0 {
			server.seen.Mark(base - 1)
		}
		random, seen, next := rand.New(rand.NewPCG(1, base)), map[uint64]bool{}, base
		for range 20_000 {
			counter := uint64(max(int64(base), int64(next)+10-int64(random.IntN(12)*random.IntN(120))))
			if random.IntN(500) == 0 {
				counter = next + random.Uint64N(3*seqwindow.Size)
			}
			client.sent = counter
			_, newest, err := server.Open(seal(client, ""))
			require.Equal(t, !seen[counter] && counter+seqwindow.Size >= next, err == nil, "counter %d, next %d", counter, next)
			require.Equal(t, counter >= next, newest)
			seen[counter], next = true, max(next, counter+1)
		}
		require.Greater(t, next, base+20_000)
	}
}

func FuzzDatagram(f *testing.F) {
	d, l, init := provedInit(f)
	accepted, err := l.Accept(init, 2)
	require.NoError(f, err)
	client, server := connect(f)
	genuine := seal(client, "hello")
	retry, _ := l.Screen(time.Hour, here, init, nil)
	for _, seed := range [][]byte{init, retry, accepted.Reply, genuine, AppendRefuse(nil, 1, RefusedFull)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		reply, proved := l.Screen(0, here, datagram, nil)
		require.LessOrEqual(t, len(reply), len(datagram))
		require.Equal(t, bytes.Equal(datagram, init), proved)
		if kind, _ := Peek(datagram); kind == KindInit && len(datagram) >= initHeader {
			_, _ = NewListener(RelayServer(serverKey), seeded(3)).Accept(datagram, 2) // as if its address were proved
		}
		require.Equal(t, bytes.Equal(datagram, accepted.Reply), d.Handle(datagram).Session != nil)
		fresh := *server
		_, _, err := fresh.Open(bytes.Clone(datagram))
		require.Equal(t, bytes.Equal(datagram, genuine), err == nil)
	})
}
