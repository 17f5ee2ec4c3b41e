package blackbox_test

import (
	"slices"

	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

type datagram struct {
	data []byte
	addr socket.Addr
}

// tap is a socket whose traffic a test can watch, lose and add to.
type tap struct {
	*socket.MemorySocket
	rig *rig

	lose      func(packet []byte, to socket.Addr) bool
	recording bool
	recorded  []datagram
	injected  []datagram
	reads     int
	bytesTo   map[socket.Addr]int
	nonces    map[socket.Addr]wire.Nonce
	seqs      map[socket.Addr]wire.Seq
}

func newTap(r *rig, sock *socket.MemorySocket) *tap {
	return &tap{
		MemorySocket: sock, rig: r,
		bytesTo: map[socket.Addr]int{}, nonces: map[socket.Addr]wire.Nonce{}, seqs: map[socket.Addr]wire.Seq{},
	}
}

func (s *tap) SendTo(packet []byte, to socket.Addr) error {
	if len(packet) > socket.MaxPacketSize {
		s.rig.t.Fatalf("%s sent a packet of %d bytes", s.LocalAddr(), len(packet))
	}
	s.bytesTo[to] += len(packet)
	if !wire.IsHello(packet) {
		seq, _ := wire.PeekSeq(packet, s.seqs[to])
		s.seqs[to] = max(s.seqs[to], seq)
	} else if hello, ok := wire.ParseHello(packet, s.rig.matchID); ok {
		s.nonces[to] = hello.Nonce
	}
	if s.recording {
		s.recorded = append(s.recorded, datagram{slices.Clone(packet), to})
	}
	if s.lose != nil && s.lose(packet, to) {
		return nil
	}
	return s.MemorySocket.SendTo(packet, to)
}

func (s *tap) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	s.reads++
	if len(s.injected) == 0 {
		return s.MemorySocket.ReceiveFrom(buf)
	}
	next := s.injected[0]
	s.injected = s.injected[1:]
	return copy(buf, next.data), next.addr, nil
}

// inject hands the session a packet at its next poll.
func (s *tap) inject(packet []byte, from socket.Addr) {
	s.injected = append(s.injected, datagram{slices.Clone(packet), from})
}

// replayTo hands p all that was recorded on its way there.
func (s *tap) replayTo(p *peer) (count uint64) {
	for _, d := range s.recorded {
		if d.addr == p.addr {
			p.sock.inject(d.data, s.LocalAddr())
			count++
		}
	}
	return count
}

// A forged packet is its check, flags and wide sequence number, then its body.
const (
	flagsAt  = 4
	bodyAt   = 13
	wideFlag = 0x40
)

// compose returns the flags and body of the packet that fill builds.
func compose(fill func(*wire.Builder)) []byte {
	var b wire.Builder
	b.Begin(1, true)
	fill(&b)
	packet := b.Finish(0)
	return append([]byte{packet[flagsAt]}, packet[bodyAt:]...)
}

// forge hands to a packet with a valid check, as if from had sent it. content
// is the flags and the body.
func forge(from, to *peer, content []byte) {
	from.sock.seqs[to.addr]++
	seq := from.sock.seqs[to.addr]
	var b wire.Builder
	b.Begin(seq, true)
	packet := append(b.Finish(0), content[1:]...)
	packet = packet[:min(len(packet), socket.MaxPacketSize)]
	packet[flagsAt] = content[0]&0x7f | wideFlag
	wire.LinkKey(from.rig.matchID, from.sock.nonces[to.addr], to.sock.nonces[from.addr]).Seal(packet, seq)
	to.sock.inject(packet, from.addr)
}
