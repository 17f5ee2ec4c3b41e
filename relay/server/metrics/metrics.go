// Package metrics gives a relay's counts to Prometheus:
//
//	prometheus.MustRegister(metrics.NewCollector(relay))
//
// They are read when they are scraped, and cost a packet nothing.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/rollback/rollback/relay/server"
)

type collector struct{ relay *server.Server }

// NewCollector returns the metrics of a relay, whose names begin with rollback_relay_.
func NewCollector(relay *server.Server) prometheus.Collector { return collector{relay} }

func (c collector) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, descs) }

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		desc := prometheus.NewDesc("rollback_relay_"+name, help, nil, labels)
		metric, err := prometheus.NewConstMetric(desc, kind, value)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	gauge := func(name, help string, n int) { emit(prometheus.GaugeValue, name, help, float64(n), nil) }
	count := func(name, help string, n uint64) { emit(prometheus.CounterValue, name+"_total", help, float64(n), nil) }

	s, ready := c.relay.Stats(), 0
	if c.relay.Ready() == nil {
		ready = 1
	}
	gauge("ready", "1 if the relay takes new players.", ready)
	gauge("rooms", "Open rooms.", s.Rooms)
	gauge("seats", "Seats that are taken or held.", s.Seats)
	gauge("links", "Encrypted links to clients.", s.Links)
	gauge("other_nodes", "Other nodes of the fleet.", s.OtherNodes)
	count("packets", "Gameplay datagrams forwarded.", s.Packets)
	count("bytes", "Bytes of those datagrams, without IP headers.", s.Bytes)
	count("reconnects", "Seats reclaimed with a token.", s.Reconnects)
	count("refusals", "Requests turned down.", s.Refusals)
	count("requeued", "Waiting players sent to a fuller room.", s.Requeued)
	count("redirects", "Clients sent on to another node.", s.Redirects)
	count("rooms_in", "Rooms taken over from other nodes.", s.RoomsIn)
	count("rooms_out", "Rooms given or lost to other nodes.", s.RoomsOut)
	count("directory_errors", "Failed calls to the fleet's directory.", s.DirectoryErrors)
	gauge("records_waiting", "Matches' records that have yet to be taken.", s.Records.Waiting)
	count("records", "Matches' records that were taken.", s.Records.Delivered)
	count("record_failures", "Attempts to hand a record over that failed.", s.Records.Failures)
	count("records_lost", "Records that were given up.", s.Records.Lost)
	count("record_replays_lost", "Records that went without their replay.", s.Records.ReplaysLost)
	a := s.Arbiters
	gauge("arbiter_rooms", "Open rooms that have an arbiter.", a.Rooms)
	gauge("arbiter_matches", "Those of them whose match is on.", a.Matches)
	gauge("arbiter_players", "Players whom the arbiters serve.", a.Players)
	gauge("arbiter_spectators", "Spectators whom the arbiters serve.", a.Spectators)
	gauge("arbiter_memory_bytes", "Logs and snapshots that the arbiters hold.", a.MemoryBytes)
	count("arbiter_packets_in", "Datagrams that the arbiters took.", a.PacketsIn)
	count("arbiter_bytes_in", "Bytes of those datagrams, without IP headers.", a.BytesIn)
	count("arbiter_packets_out", "Datagrams that the arbiters sent.", a.PacketsOut)
	count("arbiter_bytes_out", "Bytes of those datagrams, without IP headers.", a.BytesOut)
	count("arbiter_inputs", "Inputs that came in time.", a.Inputs)
	count("arbiter_filled", "Inputs that did not, and were replaced.", a.Filled)
	count("arbiter_refused", "Inputs for frames too far ahead.", a.Refused)
	count("arbiter_expelled", "Sessions that broke the protocol.", a.Expelled)
	count("arbiter_snapshots", "States taken from players.", a.Snapshots)
	count("arbiter_desyncs", "Times that players' checksums differed.", a.Desyncs)
	count("arbiter_evicted", "Rooms closed for their memory.", a.Evicted)
	d := s.Dropped
	for reason, n := range map[string]uint64{
		"malformed": d.Malformed, "unknown_link": d.UnknownLink, "forged": d.Forged, "duplicate": d.Duplicate, "no_route": d.NoRoute,
		"seat_rate": d.SeatRate, "handshake": d.Handshake, "send_failed": d.SendFailed, "slow_reader": d.SlowReader,
	} {
		emit(prometheus.CounterValue, "dropped_total", "Datagrams dropped.", float64(n), prometheus.Labels{"reason": reason})
	}
}
