package secure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"time"
)

// cookiePeriod is the least time for which a cookie is good; the most is double.
const cookiePeriod = 10 * time.Second

// Listener is the responder's side of any number of handshakes. It keeps
// nothing about them.
type Listener struct {
	suite   Suite
	random  Random
	mac     hash.Hash
	scratch [sha256.Size]byte
}

// NewListener returns a listener with a new cookie secret.
func NewListener(suite Suite, random Random) *Listener {
	secret := random.Key()
	return &Listener{suite: suite, random: random, mac: hmac.New(sha256.New, secret[:])}
}

// Screen reports whether an Init has proved that its sender receives at the
// address from. If not, it may append a reply to buf, which is always shorter
// than the Init. It allocates nothing and does no public-key arithmetic.
func (l *Listener) Screen(now time.Duration, from, init, buf []byte) (reply []byte, proved bool) {
	kind, id := Peek(init)
	if kind != KindInit || len(init) < initHeader+KeySize {
		return buf, false
	}
	if init[prefixSize] != Version {
		return AppendRefuse(buf, id, RefusedVersion), false
	}
	period := uint64(now / cookiePeriod)
	for _, p := range [...]uint64{period - 1, period} {
		if hmac.Equal(l.cookie(p, from, init[:cookieAt], init[initHeader:]), init[cookieAt:initHeader]) {
			return buf, true
		}
	}
	return append(appendPrefix(buf, KindRetry, id), l.scratch[:cookieSize]...), false
}

// Challenge returns a number that only somebody who receives at from can learn,
// with which a link proves a new address. It changes now and then.
func (l *Listener) Challenge(now time.Duration, from []byte, link LinkID) uint64 {
	return binary.BigEndian.Uint64(l.cookie(uint64(now/cookiePeriod)^uint64(link)<<32, from, nil, nil))
}

// cookie leaves its result in scratch.
func (l *Listener) cookie(period uint64, from, head, message []byte) []byte {
	l.mac.Reset()
	l.mac.Write(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(l.scratch[:0], period), uint32(len(from))))
	l.mac.Write(from)
	l.mac.Write(head)
	l.mac.Write(message)
	return l.mac.Sum(l.scratch[:0])[:cookieSize]
}

// Accepted is the responder's end of a new link.
type Accepted struct {
	// Session proves nothing until it has opened a datagram: the Init may have
	// been a recording.
	Session *Session
	Reply   []byte // to send, and to send again if the Init comes again
	Payload []byte // the initiator's
}

// Accept answers an Init that has passed Screen, or whose sender is known in another
// way, for a link that will receive under local.
func (l *Listener) Accept(init []byte, local LinkID) (Accepted, error) {
	kind, remote := Peek(init)
	if kind != KindInit || len(init) < initHeader {
		return Accepted{}, ErrForged
	}
	state, err := l.suite.begin(false, remote, l.random.Key())
	if err != nil {
		return Accepted{}, err
	}
	payload, _, _, err := state.ReadMessage(nil, init[initHeader:])
	if err != nil {
		return Accepted{}, ErrForged
	}
	reply, in, out, err := state.WriteMessage(appendPrefix(nil, KindAccept, remote), binary.BigEndian.AppendUint32(nil, uint32(local)))
	if err != nil {
		return Accepted{}, ErrForged // a key of low order
	}
	session, err := newSession(local, remote, out, in)
	return Accepted{Session: session, Reply: reply, Payload: payload}, err
}
