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
		allow := func(ip net.IP) bool {
			addr, ok := netip.AddrFromSlice(ip)
			return ok && cfg.AllowIP(addr.Unmap())
		}
		settings.SetIncludeLoopbackCandidate(true)
		settings.SetIPFilter(allow)
		settings.SetRemoteIPFilter(allow)
	}
	return pion.NewAPI(pion.WithSettingEngine(settings),
		pion.WithMediaEngine(new(pion.MediaEngine)), pion.WithInterceptorRegistry(new(interceptor.Registry)))
}

func prepareChannel(*pion.DataChannel) {}

func release(pc *pion.PeerConnection, _ *pion.DataChannel) {
	_ = pc.GracefulClose() // nothing is left to do about a failure
}
