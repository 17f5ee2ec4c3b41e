package relayload

import (
	"context"
	"encoding/binary"
	"time"
)

// PacketSize is about that of a session's packet in steady play.
const PacketSize = 17

// receive takes the packet, if any, of the datagram in a player's mailbox.
func (r *run) receive(p *player) {
	var packet [PacketSize + 1]byte // so that a longer one shows
	if n, _, err := p.ReceiveFrom(packet[:]); err == nil && n == PacketSize {
		r.latency.add(time.Since(r.epoch) - time.Duration(binary.BigEndian.Uint64(packet[:])))
		r.delivered.Add(1)
	}
}

// playMesh has each player send a packet to each other one of its room, every frame.
func (r *run) playMesh(ctx context.Context) (report Report) {
	report.Due = int64(len(r.players)*(r.Players-1)) * r.frames()
	var packet [PacketSize]byte
	next := 0
	takeTurns(ctx, len(r.players), r.frames(), func(lag time.Duration) bool {
		p := r.players[next].Load()
		next = (next + 1) % len(r.players)
		report.Lag = max(report.Lag, lag)
		binary.BigEndian.PutUint64(packet[:], uint64(time.Since(r.epoch)))
		for _, peer := range p.peers {
			if p.SendTo(packet[:], peer) == nil {
				report.Sent++
			}
		}
		return true
	})
	for end := time.Now().Add(grace); r.delivered.Load() < report.Sent && time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
	report.Delivered, report.Latency = r.delivered.Load(), &r.latency
	r.each(func(p *player) { report.noteEnd(p.Err()) })
	return report
}
