//go:build !js

package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/relayload"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/relay"
)

const (
	// asForwarder as the first argument makes the test binary a bare forwarder.
	asForwarder = "as-forwarder"

	benchRooms    = 500
	benchDuration = 10 * time.Second
)

var loopback = netip.MustParseAddr("127.0.0.1")

func listenLoopback() (*net.UDPConn, error) {
	return net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0)))
}

// forward passes each datagram to the loopback port in its first two bytes. It is
// the least that a relay could do.
func forward() error {
	conn, err := listenLoopback()
	if err != nil {
		return err
	}
	_, _ = conn.SetReadBuffer(4<<20), conn.SetWriteBuffer(4<<20) // as the relay does
	fmt.Println("listening on", conn.LocalAddr())
	for buf := make([]byte, secure.MaxDatagram); ; {
		n, _, err := conn.ReadFromUDPAddrPort(buf)
		if err != nil {
			return err
		}
		_, _ = conn.WriteToUDPAddrPort(buf[:n], netip.AddrPortFrom(loopback, binary.BigEndian.Uint16(buf))) // what counts is the arrival
	}
}

// cpuPerPacket runs a process under a load, and divides all of its CPU time by
// the packets that the load got back.
func cpuPerPacket(b *testing.B, load func(address string) int64, args ...string) (nanoseconds float64) {
	exe, err := os.Executable()
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), exe, args...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	address, found := "", false
	for lines := bufio.NewScanner(stdout); !found && lines.Scan(); {
		address, found = strings.CutPrefix(lines.Text(), "listening on ")
	}
	require.True(b, found)
	packets := load(address)
	require.NoError(b, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	b.Logf("%s: %d of %d packets", args[0], packets, 2*benchRooms*relayload.Rate*int(benchDuration/time.Second))
	return float64(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()) / float64(packets)
}

// bareLoad has the sockets, sizes and pace of relayload.
func bareLoad(b *testing.B, address string) int64 {
	var arrived atomic.Int64
	var readers sync.WaitGroup
	conns := make([]*net.UDPConn, 2*benchRooms)
	for i := range conns {
		conn, err := listenLoopback()
		require.NoError(b, err)
		conns[i] = conn
		readers.Go(func() {
			for buf := make([]byte, secure.MaxDatagram); ; arrived.Add(1) {
				if _, err := conn.Read(buf); err != nil {
					return
				}
			}
		})
	}
	to, datagram := netip.MustParseAddrPort(address), make([]byte, secure.Overhead+1+relayload.PacketSize)
	due, start := len(conns)*relayload.Rate*int(benchDuration/time.Second), time.Now()
	for turn := range due {
		time.Sleep(benchDuration*time.Duration(turn)/time.Duration(due) - time.Since(start))
		binary.BigEndian.PutUint16(datagram, uint16(conns[turn%len(conns)^1].LocalAddr().(*net.UDPAddr).Port))
		_, err := conns[turn%len(conns)].WriteToUDPAddrPort(datagram, to)
		require.NoError(b, err)
	}
	for end := time.Now().Add(2 * time.Second); arrived.Load() < int64(due) && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	for _, conn := range conns {
		require.NoError(b, conn.Close())
	}
	readers.Wait()
	return arrived.Load()
}

// BenchmarkRelayAgainstBareForwarder charges the relay for its handshakes and
// pings too.
func BenchmarkRelayAgainstBareForwarder(b *testing.B) {
	var bare, full float64
	for b.Loop() {
		bare += cpuPerPacket(b, func(address string) int64 { return bareLoad(b, address) }, asForwarder)
		full += cpuPerPacket(b, func(address string) int64 {
			report, err := relayload.Run(b.Context(), relayload.Config{Client: relay.Config{Address: address}, Rooms: benchRooms, Duration: benchDuration})
			require.NoError(b, err)
			return report.Delivered
		}, asCommand, "relay", "serve", "--bind", "127.0.0.1", "--port", "0", "--max-links-per-address", "2000")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare/float64(b.N), "bare-ns/packet")
	b.ReportMetric(full/float64(b.N), "relay-ns/packet")
	b.ReportMetric(full/bare, "ratio")
}

// BenchmarkArbiterAgainstMesh gives one relay process rooms of eight of each kind, in
// turn, and fails unless those with an arbiter cost it at most a third.
func BenchmarkArbiterAgainstMesh(b *testing.B) {
	const rooms = 18 // which in a mesh send as many packets as benchRooms of two
	address, metrics := startBenchRelay(b)
	cores := func(arbiter bool) float64 {
		report, err := relayload.Run(b.Context(), relayload.Config{
			Client: relay.Config{Address: address}, Rooms: rooms, Players: 8, Arbiter: arbiter, Duration: benchDuration / 2, Metrics: metrics,
		})
		require.NoError(b, err)
		require.NoError(b, report.Shortfall())
		return report.Cores
	}
	var mesh, arbitrated float64
	for b.Loop() {
		mesh += cores(false)
		arbitrated += cores(true)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*mesh/rooms/float64(b.N), "mesh-%core/room")
	b.ReportMetric(100*arbitrated/rooms/float64(b.N), "arbiter-%core/room")
	b.ReportMetric(arbitrated/mesh, "ratio")
	require.LessOrEqual(b, arbitrated/mesh, 1.0/3)
}

func startBenchRelay(b *testing.B) (address, metrics string) {
	exe, err := os.Executable()
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), exe, asCommand, "relay", "serve", "--bind", "127.0.0.1", "--port", "0",
		"--metrics", "127.0.0.1:0", "--max-links-per-address", "2000")
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	for lines := bufio.NewScanner(stdout); metrics == ""; {
		require.True(b, lines.Scan())
		if rest, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			address = rest
		} else if rest, ok := strings.CutPrefix(lines.Text(), "metrics on "); ok {
			metrics = rest
		}
	}
	return address, metrics
}
