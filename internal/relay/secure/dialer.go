package secure

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/flynn/noise"
)

// resendInterval is the time between Inits that get no answer.
const resendInterval = 100 * time.Millisecond

// Dialer is the initiator's side of one handshake. It tries for as long as its
// owner polls it.
type Dialer struct {
	suite     Suite
	id        LinkID
	ephemeral [KeySize]byte
	payload   []byte
	init      []byte
	sentAt    time.Duration
	due       bool   // send without waiting for the timer
	refused   Answer // the last refusal
	hurried   bool   // an answer has done that since the timer last ran out
}

// Answer is what came of a datagram. It is zero if the handshake goes on.
type Answer struct {
	Session *Session      // set if the handshake is done
	PeerKey [KeySize]byte // with Session: the responder's public key, if the suite has one
	Refusal Refusal       // set if the responder declined
	Version uint8         // with Refusal: the responder's version
}

// NewDialer begins a handshake for a link that will receive under id. The
// payload goes to the responder, and is secret only with a Shared suite.
func NewDialer(suite Suite, id LinkID, payload []byte, random Random) (*Dialer, error) {
	d := &Dialer{suite: suite, id: id, ephemeral: random.Key(), payload: payload, due: true}
	_, message, err := d.first()
	if err != nil {
		return nil, err
	}
	d.init = append(appendPrefix(nil, KindInit, id), Version)
	d.init = append(append(d.init, make([]byte, cookieSize)...), message...)
	return d, nil
}

// first writes the first message, which is the same each time. Every Accept is
// read by a new state, because the library does not undo all of a failed read,
// and one forged datagram would spoil the handshake.
func (d *Dialer) first() (*noise.HandshakeState, []byte, error) {
	state, err := d.suite.begin(true, d.id, d.ephemeral)
	if err != nil {
		return nil, nil, err
	}
	message, _, _, err := state.WriteMessage(nil, d.payload)
	return state, message, err
}

// ID returns the id that answers carry.
func (d *Dialer) ID() LinkID { return d.id }

// Poll returns the datagram to send now, or nil. It is valid until Handle.
func (d *Dialer) Poll(now time.Duration) []byte {
	if !d.due {
		if now-d.sentAt < resendInterval {
			return nil
		}
		d.hurried = false
	}
	d.due, d.sentAt = false, now
	return d.init
}

// Handle takes any datagram, and ignores what is no answer to this handshake.
func (d *Dialer) Handle(datagram []byte) Answer {
	kind, id := Peek(datagram)
	switch {
	case id != d.id:
	case kind == KindRetry && len(datagram) == retrySize:
		if cookie := d.init[cookieAt:initHeader]; !bytes.Equal(cookie, datagram[prefixSize:]) {
			copy(cookie, datagram[prefixSize:])
			d.hurry()
		}
	case kind == KindRefuse && len(datagram) == refuseSize:
		// Nothing protects a refusal, or the Init's version, from damage. So it
		// counts only when it comes twice.
		a := Answer{Refusal: Refusal(datagram[prefixSize]), Version: datagram[prefixSize+1]}
		if a == d.refused && (a.Refusal == RefusedVersion) == (a.Version != Version) {
			return a
		}
		d.refused = a
		d.hurry()
	case kind == KindAccept:
		return d.finish(datagram[prefixSize:])
	}
	return Answer{}
}

func (d *Dialer) hurry() { d.due, d.hurried = d.due || !d.hurried, true }

func (d *Dialer) finish(message []byte) (a Answer) {
	state, _, err := d.first()
	if err != nil {
		return Answer{}
	}
	payload, out, in, err := state.ReadMessage(nil, message)
	if err != nil || len(payload) < 4 {
		return Answer{}
	}
	a.Session, err = newSession(d.id, LinkID(binary.BigEndian.Uint32(payload)), out, in)
	if err != nil {
		return Answer{}
	}
	copy(a.PeerKey[:], state.PeerStatic())
	return a
}
