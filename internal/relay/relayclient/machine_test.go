package relayclient

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

// The machine meets the real relay in package relayhub's simulator. Here it
// meets one that says whatever a test tells it to.
type fakeRelay struct {
	*Machine
	link relaywire.Link
	buf  relaywire.Buffer
	sent [][]byte
}

func newFakeRelay(t testing.TB) *fakeRelay {
	source := rand.NewChaCha8([32]byte{})
	random := func(b []byte) { _, _ = source.Read(b) }
	r := &fakeRelay{}
	r.Machine = New(Config{Random: random, Addresses: []string{"relay"}, Send: func(d []byte, _ string) { r.sent = append(r.sent, bytes.Clone(d)) }})
	r.Tick(0)
	accepted, err := secure.NewListener(secure.RelayServer([32]byte{1}), random).Accept(r.sent[0], 1)
	require.NoError(t, err)
	r.Handle(0, accepted.Reply)
	r.link = relaywire.NewLink(accepted.Session)
	return r
}

func (r *fakeRelay) say(messages ...[]byte) {
	for _, m := range messages {
		_ = r.link.Control.Send(m)
	}
	for d := r.link.PollControl(0, &r.buf); d != nil; d = r.link.PollControl(0, &r.buf) {
		r.Handle(0, d)
	}
}

var (
	soloMember = relaywire.Encode(&relaywire.MemberState{Member: relaywire.Member{Serial: 1}})
	soloRoom   = relaywire.Encode(&relaywire.RoomState{Code: "ROOM", Settings: relaywire.Settings{Players: 2}})
)

func TestARoomIsItsMembersAndThenItsState(t *testing.T) {
	r := newFakeRelay(t)
	r.Handle(0, r.link.SealNumber(&r.buf, 15, 0)) // an unknown frame
	r.say(soloMember, soloRoom)
	assert.Nil(t, r.End())
	assert.Equal(t, []relaywire.Member{{Serial: 1}}, r.Room().Members)
}

func TestARelayOfAnotherVersionIsNamed(t *testing.T) {
	var init []byte
	random := func(b []byte) { clear(b); b[0] = 1 }
	m := New(Config{Random: random, Addresses: []string{"relay"}, Send: func(d []byte, _ string) { init = bytes.Clone(d) }})
	m.Tick(0)
	for range 2 {
		m.Handle(0, []byte{4, init[1], init[2], init[3], init[4], 1, 1}) // a released relay's refusal
	}
	require.NotNil(t, m.End())
	assert.Equal(t, relaywire.CauseProtocolVersion, m.End().Cause)
	assert.Contains(t, m.End().Detail, "the relay speaks protocol version 1, and this client 3")
}

func TestARelayThatMakesNoSenseEndsTheClient(t *testing.T) {
	for _, message := range [][]byte{
		soloRoom[:5], relaywire.Encode(&relaywire.Start{}), relaywire.Encode(&relaywire.RoomState{}),
		soloRoom, {200},
	} {
		r := newFakeRelay(t)
		r.say(message)
		require.NotNil(t, r.End())
		assert.Contains(t, r.End().Detail, "the relay is at fault")
		assert.Nil(t, r.Room())
	}
}

// The script is records of a choice, a length and that many bytes.
func FuzzRelay(f *testing.F) {
	record := func(choice byte, b []byte) []byte { return append([]byte{choice, byte(len(b))}, b...) }
	f.Add(slices.Concat(
		record(0, soloMember), record(0, soloRoom), record(0, relaywire.Encode(&relaywire.MemberState{Member: relaywire.Member{Seat: 1, Serial: 2}})),
		record(0, relaywire.Encode(&relaywire.MemberLeft{Host: 1})), record(0, relaywire.Encode(&relaywire.Start{})),
		record(0, soloMember), record(0, soloRoom), record(1, []byte{2, 0, 0, 0, 0, 0, 0, 0, 1}), record(1, []byte{0x81, 1})))
	f.Add(slices.Concat(
		record(0, soloMember), record(0, soloRoom), record(0, relaywire.Encode(&relaywire.MemberState{Member: relaywire.Member{Seat: 3, Serial: 2}})),
		record(0, relaywire.Encode(&relaywire.Lineup{})), record(0, relaywire.Encode(&relaywire.Start{})), record(0, relaywire.Encode(&relaywire.Said{})),
		record(0, relaywire.Encode(&relaywire.Lobby{Round: 1, Settings: relaywire.Settings{Players: 2}, Places: []relaywire.Place{{Serial: 2, Seats: base.SetOf(1)}}})),
		record(0, soloMember), record(0, soloRoom)))
	wide := relaywire.Member{Seat: 18, Serial: 1, Guests: base.SetOf(40)}
	f.Add(slices.Concat(
		record(0, relaywire.Encode(&relaywire.MemberState{Member: wide})), record(0, relaywire.Encode(&relaywire.Lineup{Players: []relaywire.Member{wide}})),
		record(0, relaywire.Encode(&relaywire.RoomState{Settings: relaywire.Settings{Players: 64, Arbiter: true}, Self: 18, Started: true})),
		record(0, relaywire.Encode(&relaywire.MemberState{Member: relaywire.Member{Seat: 256, Serial: 2}})),
		record(0, relaywire.Encode(&relaywire.Unnamed{Count: 9})), record(1, []byte{8, 1}), record(0, relaywire.Encode(&relaywire.MemberLeft{Seat: 18}))))
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newFakeRelay(t)
		for len(script) >= 2 {
			choice, body := script[0], script[2:min(len(script), 2+int(script[1]))]
			if script = script[2+len(body):]; choice%2 == 0 {
				r.say(body)
			} else if _, from, ok := r.Handle(0, r.link.Seal(append(r.buf[:secure.HeaderSize], body...))); ok {
				require.True(t, from.InMesh() || from == relaywire.ArbiterSeat)
			}
			r.Kick(relaywire.Seat(choice), false)
			r.Tick(0)
		}
		require.Zero(t, r.Ping(), "no time has passed")
		if room := r.Room(); room != nil {
			for i := 1; i < len(room.Members); i++ {
				require.Less(t, room.Members[i-1].Seat, room.Members[i].Seat)
			}
		}
	})
}

func TestARelayThatHasAnsweredIsNotYetUnreachable(t *testing.T) {
	var init []byte
	random := func(b []byte) { clear(b); b[0] = 1 }
	m := New(Config{Random: random, Addresses: []string{"relay"}, Send: func(d []byte, _ string) { init = bytes.Clone(d) }})
	now := time.Duration(0)
	for ; m.End() == nil; now += time.Second {
		if m.Tick(now); now == 4*time.Second {
			retry, _ := secure.NewListener(secure.RelayClient(), random).Screen(now, nil, init, nil)
			m.Handle(now, retry)
		}
	}
	assert.Equal(t, 10*time.Second, now, "five seconds after the answer, and the loop's last step")
	assert.Equal(t, relaywire.CauseUnreachable, m.End().Cause)
}

func TestAGameThatNeverAsksKeepsItsEntryAndItsLatestStart(t *testing.T) {
	var m Machine
	m.emit(Event{Kind: Entered})
	for range 2 * maxEvents {
		m.emit(Event{Kind: Started})
	}
	for range 2 * maxEvents {
		m.emit(Event{Kind: Message})
	}
	assert.Equal(t, []Event{{Kind: Entered}, {Kind: Started}, {Kind: Message}}, slices.Compact(m.TakeEvents()))
}
