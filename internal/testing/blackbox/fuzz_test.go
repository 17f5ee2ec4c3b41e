package blackbox_test

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/socket"
)

// The ways that a forged packet can go, and the variations of the match.
const (
	playerToHost = iota
	hostToPlayer
	watcherToHost
	hostToWatcher
	routes

	fuzzSparse   = 1 << 2
	fuzzLockstep = 1 << 3
	fuzzPausing  = 1 << 4
	fuzzResync   = 1 << 5 // the receiver has asked for a snapshot
	fuzzMute     = 1 << 6 // the real sender falls silent
)

// fuzzMatch is three players and a spectator, with every feature on, that have
// played to about frame 10.
func fuzzMatch(t testing.TB, variant byte) (r *rig, from, to *peer) {
	setups := []setup{sumEvery(4), repairing, diagnosing, lateSpectators(1), watchedBy(3), timeout(300 * time.Millisecond)}
	for i, s := range []setup{sparse, lockstep, all((*padBuilder).WithReconnectWindow, 200*time.Millisecond)} {
		if variant&(fuzzSparse<<i) != 0 {
			setups = append(setups, s)
		}
	}
	r = newRig(t, 0)
	ps := r.players(3, append(setups, only(2, tokens))...)
	watcher := r.spectator("watcher", ps[0], setups...)
	r.until("under way", second, func() bool { return ps[0].CurrentFrame() >= 10 })
	route := [routes][2]*peer{{ps[2], ps[0]}, {ps[0], ps[2]}, {watcher, ps[0]}, {ps[0], watcher}}[variant%routes]
	return r, route[0], route[1]
}

// survives checks what holds whatever a peer sends: no panic, requests that can
// be carried out (which every tick checks), and no fault blamed on the library.
func (r *rig) survives() {
	r.run(45)
	for _, p := range r.peers {
		require.NotErrorIs(r.t, p.Err(), rollback.ErrInternal)
		for _, v := range p.violations.Violations() {
			require.NotEqual(r.t, rollback.SeverityCritical, v.Severity, v)
			require.NotContains(r.t, []rollback.ViolationKind{rollback.ViolationInternalError, rollback.ViolationInvariant}, v.Kind, v)
		}
	}
}

// unharmed checks that the players have lost nobody, and go on in agreement.
func (r *rig) unharmed() {
	ps := r.peers[:3]
	r.play(5, ps...)
	require.Empty(r.t, ps[1].lost())
}

// reliableData is the first datagram of a reliable channel, holding messages.
func reliableData(messages ...[]byte) []byte {
	data := []byte{1, 0, 0, 0, 0, 0, 0, 0, 0}
	for _, m := range messages {
		data = codec.AppendPrefixed(data, m)
	}
	return data
}

// snapshotOf is the messages of a snapshot, whose hash the fuzzer could never get right.
func snapshotOf(frame int32, data []byte) (messages [][]byte) {
	sender := snapshot.NewSender(1, frame, data)
	for packed := false; !packed; {
		packed = sender.Work()
	}
	for !sender.Done() {
		message, _ := sender.Next([]byte{1})
		messages = append(messages, message)
	}
	return messages
}

func seedRow(absent base.Reason) []byte {
	row := inputlog.Row{Inputs: [][]byte{{1, 0, 0}, {2, 0, 0}, {0, 0, 0}}, Absent: []base.Reason{0, 0, absent}}
	return inputlog.Format{Size: inputlog.Variable}.AppendRow(nil, &row)
}

func seedNews() (seeds [][]byte) {
	for seat := range 4 {
		for _, entry := range []wire.Entry{{Lost: base.TimedOut, Held: 9}, {Lost: base.Left, Held: 40}, {Lost: base.Restarted, Held: -1}, {Incarnation: 1}} {
			news := wire.News{Settled: true}
			news.Seats[seat] = entry
			seeds = append(seeds, news.Append(nil))
		}
	}
	return append(seeds, (&wire.News{Silent: base.SetOf(1), Awaited: base.SetOf(1)}).Append(nil))
}

// seedPackets has one packet of every kind, about frames near next.
func seedPackets(next codec.Short) (seeds [][]byte) {
	add := func(fill func(b *wire.Builder)) { seeds = append(seeds, compose(fill)) }
	for seat := range byte(3) {
		note := binary.LittleEndian.AppendUint64(append(padRecord(1), seat, byte(next+5)), 77)
		add(func(b *wire.Builder) { b.Inputs(next-2, append([]byte{3}, runOf(note)[1:]...)) })
	}
	for _, news := range seedNews() {
		add(func(b *wire.Builder) { b.NewsAck(1); b.News(5, news) })
	}
	for source, record := range [][]byte{1: padRecord(4), wire.SourceOwn: padRecord(5), wire.SourceFeed: seedRow(base.Left)} {
		if record == nil {
			continue
		}
		stream, delta := wire.Stream{Source: uint8(source)}, runOf(record)[1:]
		add(func(b *wire.Builder) { b.Run(stream, next-4, append([]byte{5}, delta...)) })
		add(func(b *wire.Builder) { b.StreamAck(stream, next, 1) })
		add(func(b *wire.Builder) {
			b.Fragment(stream, codec.Fragment{Frame: next, Total: len(delta), Data: delta[:2]})
			b.Fragment(stream, codec.Fragment{Frame: next, Total: len(delta), Offset: 2, Data: delta[2:]})
		})
	}
	for _, message := range [][]byte{{2, 0}, {2, 90}, {3, 1, 20, 0, 0, 0, 0, 0, 0, 1, 0, 0}, {4, 1}} {
		add(func(b *wire.Builder) { b.Reliable(reliableData(message)) })
	}
	for _, reason := range []base.Reason{base.Left, base.DroppedUs, base.Expired, base.Restarted} {
		add(func(b *wire.Builder) { b.Goodbye(wire.Goodbye{Reason: reason, Group: base.SetFrom16(6)}) })
	}
	add(func(b *wire.Builder) { b.Ack(next - 1); b.Inputs(next-2, unchanged(30)) })
	add(func(b *wire.Builder) {
		b.Report(wire.Report{Lead: 9, Offset: -300, Waits: 3})
		b.Reply(wire.Reply{Seq: 1, Held: time.Second})
	})
	add(func(b *wire.Builder) { b.Sums(2, make([]byte, 40)); b.SumAck(4) })
	add(func(b *wire.Builder) { b.Reliable([]byte{2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) })
	return seeds
}

// FuzzLivePackets feeds a player or a spectator two packets with a valid check.
func FuzzLivePackets(f *testing.F) {
	seeds := seedPackets(10)
	for i, seed := range seeds {
		for route := range byte(routes) {
			f.Add(route|byte(scramble(rollback.PlayerHandle(route), rollback.Frame(i)))&^3, seed, byte(i), seeds[(i*7+int(route))%len(seeds)])
		}
	}
	f.Fuzz(func(t *testing.T, variant byte, first []byte, gap byte, next []byte) {
		r, from, to := fuzzMatch(t, variant)
		if variant&fuzzResync != 0 && to.p2p != nil {
			require.NoError(t, to.p2p.RequestResync())
		}
		from.frozen, r.lawless = variant&fuzzMute != 0, to.watch != nil
		for _, content := range [][]byte{first, next} {
			if len(content) > 0 {
				forge(from, to, content)
			}
			r.run(int(gap % 8))
		}
		r.survives()
		if from.watch != nil || to.watch != nil && !from.frozen {
			r.unharmed()
		}
	})
}

func seedState(t testing.TB) []byte {
	walker, err := walk.New[arena]()
	require.NoError(t, err)
	var state arena
	state.step(padRequest{Inputs: make(padRow, 3)})
	encoded, err := walker.Encode(binary.LittleEndian.AppendUint64(nil, walker.Shape()), &state)
	require.NoError(t, err)
	return encoded
}

// FuzzLiveSnapshots feeds a player or a spectator a snapshot with a valid hash.
func FuzzLiveSnapshots(f *testing.F) {
	for _, route := range []byte{hostToPlayer, hostToPlayer | fuzzSparse, hostToPlayer | fuzzLockstep, hostToWatcher} {
		for purpose := range byte(3) {
			for _, frame := range []int32{0, 8, 9, 10, 11, 1000} {
				f.Add(route, frame, append(codec.AppendPrefixed([]byte{purpose, 1}, seedRow(0)), seedState(f)...))
			}
		}
	}
	f.Fuzz(func(t *testing.T, variant byte, frame int32, encoded []byte) {
		r, from, to := fuzzMatch(t, variant)
		r.lawless = true
		data := reliableData(snapshotOf(frame, encoded)...)
		if len(data) > wire.MaxReliable-8 {
			return
		}
		// The real sender would take offence at the acknowledgement of bytes that it never sent.
		from.frozen = true
		if to.p2p != nil {
			require.NoError(t, to.p2p.RequestResync())
		}
		r.run(2)
		forge(from, to, compose(func(b *wire.Builder) { b.Reliable(data) }))
		r.survives()
	})
}

// FuzzHellos feeds hellos with a valid check to a match, and to a player and a
// spectator that are still shaking hands.
func FuzzHellos(f *testing.F) {
	r := newRig(f, 0)
	r.spectator("b", r.comeback(2, 3, "a"))
	for _, p := range r.peers {
		p.sock.recording = true
		p.tick()
		hello, ok := wire.ParseHello(p.sock.recorded[0].data, 0)
		require.True(f, ok)
		hello.Settings.SumInterval = 4
		for status := range wire.StatusTooLate + 1 {
			hello.Status, hello.Request = status, status == wire.StatusStarting
			for target := range byte(8) {
				f.Add(target|byte(status)<<3, hello.Append(nil, 0)[flagsAt:])
			}
		}
	}
	f.Fuzz(fuzzHello)
}

func fuzzHello(t *testing.T, target byte, content []byte) {
	r, _, host := fuzzMatch(t, playerToHost)
	to := []*peer{host, r.peers[3], nil, nil}[target%4]
	from := []socket.Addr{addrOf(2), "stranger"}[target/4%2]
	switch target % 4 {
	case 1:
		from = host.addr
	case 2:
		to, from = r.startOn(r.listen("lobby"), r.builder(9, []int{9, 9, 8}, sumEvery(4))), addrOf(8)
	case 3:
		to, from = r.spectator("lobby", &peer{Session: host.Session, addr: addrOf(8)}, sumEvery(4)), addrOf(8)
	}
	r.run(1)
	const echoAt, probeAt = 14, 22
	packet := append(make([]byte, flagsAt), content[:min(len(content), socket.MaxPacketSize-flagsAt)]...)
	for probe := range uint16(6) {
		// An echo of the nonce, which the fuzzer cannot guess, takes a hello past the door.
		if len(packet) >= probeAt+2 && (target&8 == 0 || target%4 >= 2) {
			binary.LittleEndian.PutUint64(packet[echoAt:], uint64(to.sock.nonces[from]))
			binary.LittleEndian.PutUint16(packet[probeAt:], probe)
		}
		wire.LinkKey(0, 0, 0).Seal(packet, 0)
		to.sock.inject(slices.Clone(packet), from)
		r.run(1)
	}
	r.survives()
	r.unharmed()
}
