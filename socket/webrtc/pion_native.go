//go:build !js

package webrtc

import (
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	pion "github.com/pion/webrtc/v4"
)

// mayWait says that Close can wait for goroutines.
const mayWait = true

// hidesAddresses is for a browser, which may link from an address that it does not offer.
const hidesAddresses = false

func newAPI(cfg Config) *pion.API {
	settings := pion.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard}}
	// A browser that hides behind an mDNS name is found when its checks arrive.
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]pion.NetworkType{pion.NetworkTypeUDP4, pion.NetworkTypeUDP6})
	settings.SetSTUNGatherTimeout(gatherTimeout)
	// The answering side must keep its NAT open until the answer has arrived.
	settings.SetICEMaxBindingRequests(100)
	// With SCTP's defaults, a burst of loss would hold later packets back for seconds.
	settings.SetSCTPMinCwnd(maxBuffered)
	settings.SetSCTPRTOMax(time.Second)
	settings.SetSCTPMaxMessageSize(16 << 10)
	settings.SetSCTPMaxReceiveBufferSize(256 << 10)
	if cfg.AllowIP != nil {
		settings.SetIncludeLoopbackCandidate(true)
		settings.SetIPFilter(ipFilter(cfg.sendsFrom))
		settings.SetRemoteIPFilter(ipFilter(cfg.AllowIP))
	}
	return pion.NewAPI(pion.WithSettingEngine(settings),
		pion.WithMediaEngine(new(pion.MediaEngine)), pion.WithInterceptorRegistry(new(interceptor.Registry)))
}

func ipFilter(allow func(netip.Addr) bool) func(net.IP) bool {
	return func(ip net.IP) bool {
		addr, ok := netip.AddrFromSlice(ip)
		return ok && allow(addr.Unmap())
	}
}

// A carrier's NAT gives out the first of these, and a phone on IPv6 the second.
var (
	sharedAddresses     = netip.MustParsePrefix("100.64.0.0/10")
	translatedAddresses = netip.MustParsePrefix("192.0.0.0/29")
)

// sendsFrom reports whether pion may use a local address. It asks ICE servers only from
// those, so one behind a NAT is used though it is not allowed. filterDescription keeps it
// out of the offer, and judges the public address that the server saw.
func (cfg Config) sendsFrom(local netip.Addr) bool {
	behindNAT := local.IsPrivate() || sharedAddresses.Contains(local) || translatedAddresses.Contains(local)
	return cfg.AllowIP(local) || behindNAT && len(cfg.ICEServers) > 0
}

func prepareChannel(*pion.DataChannel) {}

func release(pc *pion.PeerConnection, _ *pion.DataChannel) {
	_ = pc.GracefulClose() // nothing is left to do about a failure
}
