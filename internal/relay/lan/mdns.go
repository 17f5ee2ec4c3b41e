//go:build !js

package lan

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pion/logging"
	"github.com/pion/mdns/v2"
	"golang.org/x/net/ipv4"
)

const (
	service = "_rollback._udp"
	// maxSearch also bounds the library's list of the services that it has heard of.
	maxSearch = time.Minute
)

// Announce answers Find on the networks that are up now, until stop is called.
func Announce(h Host) (stop func(), err error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	// A random name needs no probing for a conflict. The port is in the invitation.
	instance := "rollback-" + rand.Text()
	conn, err := open(mdns.WithLocalNames(instance+".local"), mdns.WithService(mdns.ServiceInstance{
		Instance: instance, Service: service, Host: instance + ".local.",
		Text: []mdns.TXTEntry{
			mdns.NewTXTString("game", h.Game),
			mdns.NewTXTString("name", h.Name),
			mdns.NewTXTString("invitation", h.Invitation),
		},
	}))
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { _ = conn.Close() }), nil
}

// Find asks once a second until ctx ends, or for a minute at most, and returns
// the hosts of a game in order of name. The end of ctx is no error.
func Find(ctx context.Context, game string) ([]Host, error) {
	ctx, cancel := context.WithTimeout(ctx, maxSearch)
	defer cancel()
	conn, err := open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	found := answers{game: game, hosts: map[string]Host{}}
	conn.OnServiceDiscovered(found.add)
	if err := conn.Browse(ctx, service); err != nil {
		return nil, fmt.Errorf("lan: %w", err)
	}
	<-ctx.Done()
	return found.list(), nil
}

// open shares the mDNS port with the machine's other responders.
func open(options ...mdns.ServerOption) (*mdns.Conn, error) {
	sock, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp4", mdns.DefaultAddressIPv4)
	if err != nil {
		return nil, fmt.Errorf("lan: %w", err)
	}
	silent := mdns.WithLoggerFactory(&logging.DefaultLoggerFactory{Writer: io.Discard})
	conn, err := mdns.NewServer(ipv4.NewPacketConn(sock), nil, append(options, silent)...)
	if err != nil {
		_ = sock.Close()
		return nil, fmt.Errorf("lan: no local network can be used: %w", err)
	}
	return conn, nil
}

// answers collects a game's hosts, by the name of their instance.
type answers struct {
	game  string
	mu    sync.Mutex
	hosts map[string]Host
}

func (a *answers) add(event mdns.ServiceEvent) {
	text := map[string]string{}
	for _, entry := range event.Instance.Text {
		text[entry.Key] = string(entry.Value)
	}
	h := Host{Game: text["game"], Name: text["name"], Invitation: text["invitation"], Addr: event.Addr.Unmap()}
	reachable := h.Addr.Is4() && (h.Addr.IsGlobalUnicast() || h.Addr.IsLinkLocalUnicast())
	if event.Instance.Service != service || h.Game != a.game || !reachable || h.check() != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.hosts) < MaxHosts {
		a.hosts[event.Instance.Instance] = h
	}
}

func (a *answers) list() []Host {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedFunc(maps.Values(a.hosts), func(x, y Host) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Invitation, y.Invitation))
	})
}
