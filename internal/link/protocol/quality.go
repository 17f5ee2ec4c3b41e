package protocol

import (
	"cmp"
	"time"

	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/timesync"
	"github.com/rollback/rollback/internal/link/wire"
)

// Quality is what an endpoint measures about its link.
type Quality struct {
	RTT timesync.RoundTrip
	// PeerReport is the peer's newest report, and Reports counts those taken.
	PeerReport wire.Report
	Reports    int

	// shortestTrip is the round trip without any queue, as far as we have seen.
	shortestTrip time.Duration

	since     time.Duration
	reportAt  time.Duration
	reported  wire.Report
	reportSeq wire.Seq
	heardAt   time.Duration // of the report that we owe a reply to
	echoed    wire.Seq      // the newest packet of ours that is known to have arrived

	total traffic
	// history is a ring of the totals when each of our last reports was sent.
	history [16]traffic
	sent    int
}

type traffic struct {
	at                time.Duration
	seq               wire.Seq
	bytesOut, bytesIn int64
	received          int64
	expected          wire.Seq
	// missedInOutages counts the packets that were lost in runs of outageRun or more.
	missedInOutages wire.Seq
}

const outageRun = 8

// Rates is a link's traffic over the last three seconds or so.
type Rates struct {
	// Loss is the share of the peer's packets that did not arrive. Scattered leaves out the line's outages.
	Loss, Scattered float64
	// BytesOut and BytesIn are payload bytes a second.
	BytesOut, BytesIn int
}

func (q *Quality) start(now time.Duration) {
	q.since, q.reportAt = now, now
	q.shortestTrip = cmp.Or(q.RTT.Mean, longTrip)
	for i := range q.history {
		q.history[i].at = now
	}
}

// Age is how long the link has been established or, before that, dialled.
func (q *Quality) Age(now time.Duration) time.Duration { return now - q.since }

// Rates returns the recent traffic.
func (e *UdpProtocol) Rates(now time.Duration) Rates {
	old := &e.history[e.sent%len(e.history)]
	seconds := max(now-old.at, time.Millisecond).Seconds()
	r := Rates{
		BytesOut: int(float64(e.total.bytesOut-old.bytesOut) / seconds),
		BytesIn:  int(float64(e.total.bytesIn-old.bytesIn) / seconds),
	}
	if expected := e.newestSeq() - old.expected; expected > 0 {
		received := float64(e.total.received - old.received)
		r.Loss = max(1-received/float64(expected), 0)
		r.Scattered = max(1-received/float64(max(expected-(e.total.missedInOutages-old.missedInOutages), 1)), 0)
	}
	return r
}

// Packets counts those of the peer's that have arrived, and those that it is known to have sent.
func (e *UdpProtocol) Packets() (received, sent int64) { return e.total.received, int64(e.newestSeq()) }

func (e *UdpProtocol) addQuality(now time.Duration, b *wire.Builder) {
	if e.owed&wire.HasReply != 0 {
		b.Reply(wire.Reply{Seq: codec.Short(e.reportSeq), Held: now - e.heardAt})
	}
	// Half a tick early, so that a report is not put off by a rounding error.
	ours := &e.local.Report
	if now+e.local.Tick/2 < e.reportAt && e.reported.Lead == ours.Lead && e.reported.Waits == ours.Waits {
		return
	}
	b.Report(*ours)
	e.reportAt, e.reported = now+KeepAlive, *ours
	e.total.at, e.total.seq, e.total.expected = now, e.seq, e.newestSeq()
	e.history[e.sent%len(e.history)] = e.total
	e.sent = (e.sent + 1) % len(e.history)
}

func (e *UdpProtocol) gaugeLine(now time.Duration) {
	const enoughSamples = 4
	if e.RTT.Samples() >= enoughSamples {
		e.local.Line.Measured(now, e.RTT.Jitter)
	}
}

func (e *UdpProtocol) receiveQuality(when Arrival, seq wire.Seq, p *wire.Packet) {
	if p.Has&wire.HasReport != 0 && seq > e.reportSeq {
		e.PeerReport, e.reportSeq, e.heardAt = p.Report, seq, when.At
		e.Reports++
		if when.Exact {
			e.owed |= wire.HasReply
		} else {
			e.owed &^= wire.HasReply
		}
	}
	if p.Has&wire.HasReply == 0 {
		return
	}
	for i := range e.history {
		if sent := &e.history[i]; sent.seq > e.echoed && codec.Short(sent.seq) == p.Reply.Seq {
			e.echoed = sent.seq
			if when.Exact {
				rtt := when.At - sent.at - p.Reply.Held
				e.RTT.Sample(rtt)
				e.watchQueue(when.Now, rtt)
				e.gaugeLine(when.Now)
			}
		}
	}
}
