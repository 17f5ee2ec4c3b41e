package starsim

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/socket"
)

// line is a process's socket. It applies the faults that befall its packets.
type line struct {
	w    *World
	seat int
	sock *socket.MemorySocket
	// name is unique to the process, and moves counts its addresses.
	name  string
	moves int

	// ours and theirs are the nonces of its link, and seq its newest packet, as a liar knows them.
	ours, theirs wire.Nonce
	seq          wire.Seq
	// up and down count payload bytes.
	up, down int
}

func (l *line) move() {
	if l.sock != nil {
		l.w.check(l.sock.Close())
	}
	var err error
	l.moves++
	l.sock, err = l.w.Net.Listen(socket.Addr(fmt.Sprint(l.name, ":", l.moves)))
	l.w.check(err)
	l.shape()
}

func (l *line) shape() {
	c := l.w.line(l.seat)
	if l.w.active(l.seat, BadLine) {
		c.Delay += 150 * time.Millisecond
		c.Jitter = 80 * time.Millisecond
		c.Loss = 0.2
	}
	l.w.check(l.w.Net.SetLink(l.sock.LocalAddr(), arbiterAddr, c))
	l.w.check(l.w.Net.SetLink(arbiterAddr, l.sock.LocalAddr(), c))
}

func (l *line) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	for {
		n, from, err := l.sock.ReceiveFrom(buf)
		if err != nil || !l.w.cut(l.seat, Deaf) {
			l.down += n
			if l.w.garble > 0 {
				l.garble(buf[:n])
			}
			return n, from, err
		}
	}
}

func (l *line) SendTo(packet []byte, to socket.Addr) error {
	l.up += len(packet)
	if !l.w.honest(l.seat) || l.w.garble > 0 {
		packet = l.tamper(packet)
	}
	if l.w.cut(l.seat, Mute) {
		return nil
	}
	for i := 0; i < 40 && l.w.active(l.seat, Flood); i++ {
		noise := make([]byte, 1+l.w.dice.IntN(64))
		noise[l.w.dice.IntN(len(noise))] = byte(l.w.dice.Uint32())
		l.w.check(l.sock.SendTo(noise, to))
		l.w.check(l.sock.SendTo(packet, to))
	}
	return l.sock.SendTo(packet, to)
}

// flipBits changes a packet after its sequence number.
func (d dice) flipBits(packet []byte) {
	const header = 7
	for i := d.IntN(3); i >= 0 && len(packet) > header; i-- {
		packet[header+d.IntN(len(packet)-header)] ^= 1 << d.IntN(8)
	}
}

// garble may change a packet that has come, as an arbiter with a bug would have made it.
func (l *line) garble(packet []byte) {
	if seq, ok := wire.PeekSeq(packet, 0); ok && !wire.IsHello(packet) && l.w.dice.chance(l.w.garble) {
		l.w.dice.flipBits(packet)
		wire.LinkKey(matchID, l.theirs, l.ours).Seal(packet, seq)
	}
}

// tamper returns what a liar sends in place of a packet.
func (l *line) tamper(packet []byte) []byte {
	if h, ok := wire.ParseHello(packet, matchID); ok {
		if h.Nonce != l.ours {
			l.seq = 0
		}
		if h.Echo != 0 {
			l.ours, l.theirs = h.Nonce, h.Echo
		}
		return packet
	}
	l.seq, _ = wire.PeekSeq(packet, l.seq)
	key := wire.LinkKey(matchID, l.ours, l.theirs)
	var p wire.Packet
	switch d := l.w.dice; {
	case l.w.active(l.seat, Mangle) && d.chance(0.1):
		packet = append([]byte(nil), packet...)
		d.flipBits(packet)
		key.Seal(packet, l.seq)
	case l.w.active(l.seat, Withhold) && p.Parse(packet) == nil && p.Has&wire.HasSums != 0:
		var b wire.Builder
		b.Begin(l.seq, false)
		if p.Has&wire.HasLogAck != 0 {
			b.LogAck(p.LogAck)
		}
		if p.Has&wire.HasInputs != 0 {
			b.Inputs(p.Inputs.Start, p.Inputs.Body)
		}
		packet = b.Finish(key)
	}
	return packet
}
