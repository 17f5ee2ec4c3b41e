package workload

import (
	"encoding/binary"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// Bare is a match without the library: the same game, pads, socket and packets a frame, and no guess, check or resend. It is the
// baseline for a session's time. Being code of the same kind, it is slowed as much by whatever else the machine does.
type Bare struct {
	net   network
	peers []*barePeer
	frame rollback.Frame
}

type barePeer struct {
	sock   socket.NonBlockingSocket
	pad    Pad
	step   func(*State, rollback.Request[Input, State])
	inputs []rollback.PlayerInput[Input]
	state  State
	saved  [9]State
	packet [16]byte
}

// NewBare returns one with the players and the latency of a setup.
func NewBare(s Setup) *Bare {
	m := &Bare{net: network{delay: time.Duration(s.Latency) * Tick}}
	for i := range s.Players {
		m.peers = append(m.peers, &barePeer{sock: m.net.listen(), pad: NewPad(i), step: (*State).Step, inputs: make([]rollback.PlayerInput[Input], s.Players)})
	}
	return m
}

// Run plays so many ticks, each peer in turn.
func (m *Bare) Run(ticks int) {
	for range ticks {
		m.net.setTime(m.net.now + Tick)
		for i, p := range m.peers {
			p.receive()
			p.inputs[i].Input = p.pad.At(m.frame)
			p.send(i, m.net.ports)
			p.saved[int(m.frame)%len(p.saved)] = p.state
			p.step(&p.state, rollback.Request[Input, State]{Kind: rollback.AdvanceFrame, Frame: m.frame, Inputs: p.inputs})
		}
		m.frame++
	}
}

func (p *barePeer) receive() {
	for {
		if _, _, err := p.sock.ReceiveFrom(p.packet[:]); err != nil {
			return
		}
		p.inputs[p.packet[0]].Input = Input{binary.LittleEndian.Uint16(p.packet[1:]), int8(p.packet[3]), int8(p.packet[4])}
	}
}

func (p *barePeer) send(self int, ports []*port) {
	in := p.inputs[self].Input
	p.packet = [16]byte{byte(self), byte(in.Buttons), byte(in.Buttons >> 8), byte(in.X), byte(in.Y)}
	for i, to := range ports {
		if i != self {
			_ = p.sock.SendTo(p.packet[:], to.addr) // a port never fails
		}
	}
}
