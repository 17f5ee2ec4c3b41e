package server

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
	"github.com/rollback/rollback/socket"
)

const tick = 20 * time.Millisecond

// bench is a server, and puppets that say whatever a test wants on real links.
type bench struct {
	*Server
	t       testing.TB
	terms   wire.Terms
	elapsed time.Duration
	puppets []*puppet
}

type puppet struct {
	*protocol.UdpProtocol
	b       *bench
	addr    socket.Addr
	request wire.EnterRequest
	inbox   [][]byte
	records *inputlog.Log
	// steady makes it give the zero input for each frame, on time.
	steady bool

	heard   []wire.MessageKind
	refusal string
	goodbye base.Reason
}

func newBench(t testing.TB, cfg Config, terms wire.Terms) *bench {
	b := &bench{t: t, terms: terms}
	b.terms.Players, b.terms.FPS = cfg.Players, 50
	cfg.Send = func(to socket.Addr, packet []byte) {
		if i := slices.IndexFunc(b.puppets, func(p *puppet) bool { return p.addr == to }); i >= 0 {
			b.puppets[i].inbox = append(b.puppets[i].inbox, slices.Clone(packet))
		}
	}
	var err error
	b.Server, err = New(cfg, b.time())
	require.NoError(t, err)
	return b
}

func (b *bench) time() time.Time { return time.Unix(0, 0).Add(b.elapsed) }

func (b *bench) puppet(handles base.Set) *puppet {
	nonce := wire.Nonce(len(b.puppets) + 1)
	p := &puppet{b: b, addr: socket.Addr(fmt.Sprint(nonce)), records: inputlog.NewStream(4096, codec.MaxRecord)}
	p.request = wire.EnterRequest{Session: nonce, Terms: b.terms, Handles: handles, Timeout: 2 * time.Second, Notify: time.Second}
	local := &protocol.Local{Nonce: nonce, Tick: tick, Idle: tick, Settings: wire.Settings{Arbitrated: true}}
	p.UdpProtocol = protocol.Dial(local, p, base.Set{}, b.elapsed)
	b.puppets = append(b.puppets, p)
	return p
}

// pair starts a match between a steady host and a puppet.
func pair(t testing.TB, terms wire.Terms) (*bench, *puppet) {
	b := newBench(t, Config{Players: 2, Spectators: 1}, terms)
	b.puppet(base.SetOf(0)).steady = true
	p := b.puppet(base.SetOf(1))
	b.run(20)
	require.True(t, b.Stats().Running)
	return b, p
}

var bytewise = wire.Terms{Zero: "\x00", SumInterval: 10}

func (p *puppet) Send(packet []byte) { p.b.Handle(p.addr, packet, p.b.time()) }

func (p *puppet) say(message []byte) { require.NoError(p.b.t, p.Channel().Send(message)) }

func chat(count int, text string) []byte {
	return (&wire.Chat{ChatCount: wire.ChatCount{Count: count}, Text: text}).Message()
}

func (p *puppet) give(f base.Frame, inputs ...byte) {
	p.records.Append(append(binary.LittleEndian.AppendUint32(nil, uint32(f-p.records.Next())), inputs...))
}

func (b *bench) run(ticks int) {
	for range ticks {
		b.elapsed += tick
		for _, p := range b.puppets {
			p.step(b.elapsed)
		}
		b.Tick(b.time())
	}
}

func (p *puppet) step(now time.Duration) {
	inbox := p.inbox
	p.inbox = nil
	for _, packet := range inbox {
		var parsed wire.Packet
		if h, ok := wire.ParseHello(packet, 0); ok {
			if outcome, _ := p.Hello(now, &h, false); outcome == protocol.Established {
				p.Exchange(p.records, nil, 0)
				p.say(p.request.Message())
			}
		} else if p.Receive(protocol.Arrival{Now: now, At: now, Exact: true}, packet, &parsed) == nil && parsed.Has&wire.HasGoodbye != 0 {
			p.goodbye = parsed.Goodbye.Reason
		}
	}
	for message, ok := p.Channel().Receive(); ok; message, ok = p.Channel().Receive() {
		p.heard = append(p.heard, wire.MessageKind(message[0]))
		if r, err := wire.ParseRefusal(message[1:]); err == nil && wire.MessageKind(message[0]) == wire.MsgRefusal {
			p.refusal = r.Text
		}
	}
	for p.steady && p.b.phase == running && p.records.Next() < p.b.due(0) {
		p.give(p.records.Next(), []byte(p.b.terms.Zero)...)
	}
	p.Flush(now, true)
}

// column is one player's inputs, as a reader of the log finds them.
type column struct {
	handle base.Handle
	inputs []byte
}

func (c *column) Input(handle base.Handle, _ base.Frame, input []byte, _ base.Reason) {
	if handle == c.handle {
		c.inputs = append(c.inputs, input[0])
	}
}
func (*column) Presence(base.Set, base.Frame, base.Reason) {}
func (*column) Introduce(base.Frame, cast.Arrival)         {}
func (*column) Depart(base.Frame, base.Set)                {}
func (*column) Last(wire.Last)                             {}

func (*column) Vote(journal.Vote) {}

func (b *bench) inputs(handle base.Handle, from, until base.Frame) []byte {
	c, reader := &column{handle: handle}, b.log.Oldest()
	for more := true; more; {
		more = b.log.Read(&reader, b.log.End(), c)
	}
	return c.inputs[from:until]
}

// flows checks that the match goes on at full speed, and that none of the host's inputs is late.
func (b *bench) flows() {
	b.t.Helper()
	before := b.Stats().Frame
	b.run(50)
	require.GreaterOrEqual(b.t, b.Stats().Frame, before+44)
	require.Zero(b.t, b.seats[0].filled)
}

func TestAnInputIsFinalWhenItComesOrAtItsDeadline(t *testing.T) {
	for commands, want := range map[bool][]byte{false: {1, 1, 1, 1, 1, 1, 4, 4}, true: {1, 0, 0, 0, 2, 3, 4, 0}} {
		b, p := pair(t, bytewise)
		give := func(f base.Frame, input byte) {
			record := []byte{input}
			if commands && input != 0 {
				record = journal.AppendFill(record, record, []byte{0}, true)
			}
			p.give(f, record...)
		}
		give(30, 1)
		b.run(1)
		assert.Equal(t, []byte{1}, b.inputs(1, 30, 31), "it does not wait for its row")
		assert.Less(t, b.Stats().Frame, base.Frame(20))
		for b.log.Tip.Columns[1].Next < 34 {
			b.run(1)
		}
		assert.InDelta(t, 33*tick+DefaultTolerance, b.clock.time, float64(tick-1))
		give(31, 2)
		give(32, 0)
		give(33, 3)
		give(36, 4)
		b.run(10)
		assert.Equal(t, want, b.inputs(1, 30, 38))
	}
}

func TestAnInputPastTheHorizonIsRefused(t *testing.T) {
	b, p := pair(t, bytewise)
	p.give(b.due(0)+350, 1)
	p.give(b.due(0)+360, 2)
	b.flows()
	assert.EqualValues(t, 1, b.Stats().Refused)
	assert.Equal(t, []byte{1}, b.log.Tip.Columns[1].Input)
}

func TestAPlayerAddsOnlyItsShareToTheLog(t *testing.T) {
	b, p := pair(t, wire.Terms{Zero: "\x00", Variable: true})
	for f := range base.Frame(300) {
		p.give(30+f, codec.AppendPrefixed(nil, slices.Repeat([]byte{byte(f)}, base.MaxInputSize))...)
	}
	b.flows()
	assert.InDelta(t, 2*inputRate.Count, int(b.log.End()), 3*base.MaxInputSize)
}

func snapshotMessages(f base.Frame, state []byte) (messages [][]byte) {
	s := snapshot.NewSender(1, int32(f), state)
	for ready := false; !ready; {
		ready = s.Work()
	}
	for !s.Done() {
		message, _ := s.Next([]byte{byte(wire.MsgSnapshot)})
		messages = append(messages, message)
	}
	return messages
}

func (p *puppet) upload(f base.Frame, state []byte) {
	for _, message := range snapshotMessages(f, state) {
		p.say(message)
	}
}

func TestBadInputCostsItsSenderTheSeatAndNobodyElseAnything(t *testing.T) {
	for name, misbehave := range map[string]func(b *bench, p *puppet){
		"a frame twice":    func(_ *bench, p *puppet) { p.give(40, 1); p.give(40, 2) },
		"a long record":    func(_ *bench, p *puppet) { p.give(40, 1, 2) },
		"a short record":   func(_ *bench, p *puppet) { p.give(40) },
		"a huge frame":     func(_ *bench, p *puppet) { p.give(-1, 1) },
		"an empty message": func(_ *bench, p *puppet) { p.say(nil) },
		"an escape":        func(_ *bench, p *puppet) { p.say(chat(1, "\x1b[2J")) },
		"a false ack":      func(_ *bench, p *puppet) { p.SetPiggyback(ackOf{Generation: 1, Position: 1 << 30}) },
		"a state of the future": func(b *bench, p *puppet) {
			p.give(40, 1)
			b.puppets[0].say(wire.Request(0))
			b.run(5)
			require.Contains(t, p.heard, wire.MsgRequest)
			p.upload(1000, []byte("state"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, p := pair(t, bytewise)
			misbehave(b, p)
			b.flows()
			assert.Equal(t, base.Misbehaved, p.goodbye)
			assert.Equal(t, base.Misbehaved, b.log.Tip.Columns[1].Absent)
			again := b.puppet(base.SetOf(1))
			again.request.Session = p.request.Session
			b.flows()
			assert.Equal(t, "player 1 was removed from the match", again.refusal)
		})
	}
}

type ackOf wire.LogAck

func (ackOf) Fresh(time.Duration) bool { return true }

func (a ackOf) AddTo(_ time.Duration, b *wire.Builder) bool {
	b.LogAck(wire.LogAck(a))
	return false
}

func count(kinds []wire.MessageKind, kind wire.MessageKind) int {
	return len(slices.DeleteFunc(slices.Clone(kinds), func(k wire.MessageKind) bool { return k != kind }))
}

func TestWhatOnePlayerCanAskOfAnotherIsLimited(t *testing.T) {
	b, p := pair(t, bytewise)
	host, served := b.puppets[0], 0
	for i := range 500 {
		p.say(wire.Request(base.MaxFrame - 1))
		p.say(chat(i+1, "spam"))
		p.say(wire.Kick(0))
		b.run(1)
		if asked := count(host.heard, wire.MsgRequest); asked > served {
			served = asked
			host.upload(b.Stats().Frame, []byte("state"))
		}
	}
	inTenSeconds := func(r ratelimit.Rate) int { return r.Count + int(10*time.Second*time.Duration(r.Count)/r.Period) }
	assert.Positive(t, served)
	assert.LessOrEqual(t, served, uploadRate.Count+1)
	assert.LessOrEqual(t, count(p.heard, wire.MsgSnapshot), 3*inTenSeconds(grantRate), "three messages each")
	assert.InDelta(t, inTenSeconds(chatRate)-chatRate.Count+firstChats, count(host.heard, wire.MsgChat), 2)
	b.flows()
}

func TestAKeyWithoutItsTokenIsRefused(t *testing.T) {
	b := newBench(t, Config{Players: 1, Keys: map[base.Handle]base.SeatKey{0: {1}}}, bytewise)
	p := b.puppet(base.SetOf(0))
	p.request.Key = base.SeatKey{1}
	b.run(20)
	assert.Contains(t, p.refusal, "not made with the seat token")
}

func TestStrangersAreBoundedAndDisplaceNoPlayer(t *testing.T) {
	b, _ := pair(t, bytewise)
	for range 3 * spareLinks {
		b.puppet(base.Set{})
	}
	for range 30 {
		b.run(1)
		require.LessOrEqual(t, len(b.clients), 3+spareLinks)
	}
	assert.LessOrEqual(t, b.Stats().Spectators, 1)
	b.flows()
}

func wholeOf(log *journal.Log) []byte {
	data, _ := log.AppendPart(nil, 0, log.End())
	return data
}

func TestASuccessorTakesNoForgedLog(t *testing.T) {
	old, _ := pair(t, bytewise)
	old.run(50)
	genuine, tip := wholeOf(old.log), old.log.Tip.Tip
	forger := journal.NewWriter(old.log, journal.NewSealer(&[32]byte{9}, 0, &old.terms), 0)
	forger.Fill(0, 200)
	require.NoError(t, forger.Seal())

	b := newBench(t, Config{Players: 2, Successor: true, Epoch: 1}, bytewise)
	honest, liar := b.puppet(base.SetOf(0)), b.puppet(base.SetOf(1))
	honest.request.Holds, honest.request.Tip = true, tip
	liar.request.Holds, liar.request.Tip = true, old.log.Tip.Tip
	b.run(20)
	require.Equal(t, []wire.MessageKind{wire.MsgHandOver}, liar.heard, "it claims the most")
	liar.upload(0, wholeOf(old.log))
	b.run(10)
	require.Equal(t, []wire.MessageKind{wire.MsgHandOver}, honest.heard)
	honest.upload(0, genuine)
	b.run(10)
	assert.True(t, b.Stats().Running)
	assert.True(t, b.log.Has(tip))
	assert.Contains(t, liar.refusal, "decided some of our last frames otherwise")
}

func TestASuccessorStartsNoSecondMatch(t *testing.T) {
	for standing, starts := range map[base.Standing]bool{base.Fresh: true, base.Returning: false} {
		b := newBench(t, Config{Players: 1, Successor: true}, bytewise)
		p := b.puppet(base.SetOf(0))
		p.request.Standing = standing
		b.run(30)
		assert.Equal(t, starts, b.Stats().Running)
		assert.Equal(t, starts, p.refusal == "")
	}
}

// FuzzPlayer has a player send any message, record and packet.
func FuzzPlayer(f *testing.F) {
	f.Add(wire.Request(5), []byte{40, 0, 0, 0, 1}, []byte{0x01, 0, 0, 3, 10, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8})
	f.Add(wire.FrameMessage(wire.MsgRestart, 5), []byte{0, 1, 0, 0, 1}, []byte{0x21, 0, 0, 17, 2, 1, 0, 0, 0, 5})
	f.Add(snapshotMessages(3, nil)[0], []byte{}, []byte{0x01, 0, 0, 7, 4, 5, 0, 0, 0})
	f.Fuzz(func(t *testing.T, message, record, packet []byte) {
		if len(message) > 2000 || len(record) > 2000 || len(packet) < 3 || len(packet) > 1000 {
			return
		}
		b, p := pair(t, bytewise)
		b.puppets[0].say(wire.Request(0))
		p.records.Append(record)
		b.run(3)
		p.say(message)
		b.run(3)
		const seq = 1000
		packet = append([]byte{0, 0, 0, 0, packet[0] &^ 0xc0, seq & 0xff, seq >> 8}, packet[3:]...)
		wire.LinkKey(0, p.Nonce(), p.PeerNonce()).Seal(packet, seq)
		p.Send(packet)
		b.flows()
	})
}

// FuzzEnterRequest has a stranger say anything about itself, to a running match and to a successor.
func FuzzEnterRequest(f *testing.F) {
	terms := bytewise
	terms.Players, terms.FPS = 2, 50
	f.Add((&wire.EnterRequest{Session: 5, Terms: terms, Handles: base.SetOf(1), Holds: true, Tip: wire.Tip{Position: 9}}).Message()[1:])
	f.Add((&wire.EnterRequest{Session: 5, Terms: terms}).Message()[1:])
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := wire.ParseEnterRequest(body)
		if err != nil || e.Session == 1 { // the host's, which is secret
			return
		}
		b, _ := pair(t, bytewise)
		b.puppet(base.Set{}).request = e
		b.flows()
		for _, successor := range []bool{false, true} {
			b = newBench(t, Config{Players: 2, Spectators: 1, Successor: successor, Open: base.SetOf(0)}, bytewise)
			b.puppet(base.Set{}).request = e
			b.run(40)
			require.LessOrEqual(t, b.Stats().Players, 2)
		}
	})
}
