package relayhub

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/internal/relay/secure"
)

// Never is the Deadline of a hub that has nothing to arbitrate.
const Never = room.Never

// ArbiterTraffic counts the gameplay datagrams to and from the arbiters.
type ArbiterTraffic struct{ PacketsIn, BytesIn, PacketsOut, BytesOut uint64 }

// logKey derives the key of a match's log from the relay's, so that every node of a
// fleet has it, and no record holds it.
func (cfg Config) logKey(matchID uint64) [32]byte {
	mac := hmac.New(sha256.New, cfg.Key[:])
	fmt.Fprintf(mac, "rollback log of match %d", matchID)
	return [32]byte(mac.Sum(nil))
}

// Deadline returns when Arbitrate is next due. Any other call may move it.
func (h *Hub) Deadline() time.Duration { return h.table.Deadline() }

// Arbitrate runs the arbiters whose deadline has come. They replace the inputs that
// they lack, so the owner first gives Handle all that has arrived.
func (h *Hub) Arbitrate(now time.Duration) {
	h.now = max(h.now, now)
	h.table.Arbitrate(h.now)
}

// ArbiterStats costs time for each match that has an arbiter.
func (h *Hub) ArbiterStats() room.ArbiterStats { return h.table.ArbiterStats() }

func datagramSize(packet []byte) int { return secure.Overhead + 1 + len(packet) }

// arbitrate passes a packet to the arbiter of the link's room.
func (l *link) arbitrate(packet []byte) {
	h, size := l.hub, datagramSize(packet)
	switch {
	case l.member == nil:
		h.stats.Drops[DropNoRoute]++
	case !l.member.Spend(h.now, size+ipOverhead):
		h.stats.Drops[DropSeatRate]++
	case !l.member.Arbitrate(h.now, packet):
		h.stats.Drops[DropNoRoute]++
	default:
		h.stats.Arbitrated.PacketsIn++
		h.stats.Arbitrated.BytesIn += uint64(size)
	}
}

// SendArbitrated implements room.Link.
func (l *link) SendArbitrated(packet []byte) {
	h, size := l.hub, datagramSize(packet)
	switch {
	case l.member == nil || len(packet) > relaywire.MaxPacket:
		h.stats.Drops[DropNoRoute]++
	case !l.member.SpendOut(h.now, size+ipOverhead):
		h.stats.Drops[DropSeatRate]++
	default:
		h.stats.Arbitrated.PacketsOut++
		h.stats.Arbitrated.BytesOut += uint64(size)
		h.cfg.Send(l.SealGame(&h.buf, relaywire.ArbiterSeat, packet), l.at)
	}
}

// Packets returns how many gameplay datagrams have gone to arbiters, and how many were forwarded.
func (h *Hub) Packets() (arbitrated, forwarded uint64) {
	return h.stats.Arbitrated.PacketsIn, h.stats.Forwarded
}
