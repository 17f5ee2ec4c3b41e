package webrtc

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/pion/stun/v4"
	pion "github.com/pion/webrtc/v4"
)

// Config sets up a [Socket]. The zero value contacts no server, and so links
// only peers that can reach each other's own addresses, as on one network.
type Config struct {
	// ICEServers help peers through NATs. There is none by default.
	ICEServers []ICEServer
	// AllowIP, if set, limits the addresses that are offered to a peer, and
	// those of a peer's that are tried. Loopback is offered only if it says so.
	// Behind a NAT it judges the public address that an ICE server finds, so it may
	// keep private ones out. If it leaves none to offer, Offer and Answer fail, but in a browser.
	// It is called from other goroutines.
	AllowIP func(netip.Addr) bool
}

// ICEServer is a STUN or TURN server.
type ICEServer struct {
	// URL is like "stun:stun.example.com:3478" or "turn:turn.example.com:3478".
	URL string
	// Username and Password are for TURN.
	Username, Password string
}

func (cfg Config) servers() (servers []pion.ICEServer, err error) {
	for _, s := range cfg.ICEServers {
		switch uri, bad := stun.ParseURI(s.URL); {
		case bad != nil:
			err = errors.Join(err, fmt.Errorf(`webrtc: the ICE server %q: %w; write it like "stun:stun.example.com:3478"`, s.URL, bad))
		case (uri.Scheme == stun.SchemeTypeTURN || uri.Scheme == stun.SchemeTypeTURNS) && (s.Username == "" || s.Password == ""):
			err = errors.Join(err, fmt.Errorf("webrtc: the TURN server %q needs a Username and a Password", s.URL))
		}
		servers = append(servers, pion.ICEServer{URLs: []string{s.URL}, Username: s.Username, Credential: s.Password})
	}
	return servers, err
}
