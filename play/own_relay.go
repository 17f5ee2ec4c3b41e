package play

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/rollback/rollback/internal/relay/lan"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

// invitation is the way to a room at a relay in a player's process, written CODE@ADDRESS/KEY.
type invitation struct {
	code, address string
	key           relay.PublicKey
}

func isInvitation(text string) bool { return strings.Contains(text, "@") }

func (v invitation) String() string { return fmt.Sprintf("%s@%s/%s", v.code, v.address, v.key) }

func (v invitation) to(code string) invitation {
	v.code = code
	return v
}

// parseInvitation passes over the spaces, line breaks and quotes that pasting brings.
func parseInvitation(text string) (invitation, error) {
	text = strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`<>“”.")
	typed, rest, _ := strings.Cut(text, "@")
	address, keyText, _ := strings.Cut(rest, "/")
	code, codeErr := relay.ParseCode(typed)
	_, addressErr := netip.ParseAddrPort(address)
	key, keyErr := relay.ParsePublicKey(keyText)
	if err := cmp.Or(codeErr, addressErr, keyErr); err != nil {
		return invitation{}, fmt.Errorf("%w: the invitation is cut short or mistyped: %w", relay.ErrInvalidRequest, err)
	}
	return invitation{code, address, key}, nil
}

// ownRelay is a relay in the host's process, for its one room.
type ownRelay struct {
	server *server.Server
	// invitation has the address for others, and loopback that for the host.
	invitation invitation
	loopback   string
	// stopAnnouncing is nil unless it is announced.
	stopAnnouncing func()
}

func startOwnRelay(listen string) (*ownRelay, error) {
	listen = cmp.Or(listen, ":0")
	s, err := server.Listen(listen, server.Config{Limits: server.Limits{Rooms: 1}})
	if err != nil {
		return nil, err
	}
	own := &ownRelay{server: s, loopback: s.Addr(), invitation: invitation{address: s.Addr(), key: s.PublicKey()}}
	host, _, _ := net.SplitHostPort(listen) // Listen has taken it
	if bound, err := netip.ParseAddr(host); host == "" || err == nil && bound.IsUnspecified() {
		own.invitation.address = withIP(s.Addr(), outwardIP())
	}
	return own, nil
}

// outwardIP is this machine's first IPv4 address that others may reach, or the zero one.
func outwardIP() netip.Addr {
	addresses, _ := net.InterfaceAddrs() // with none, the invitation is for this machine
	for _, a := range addresses {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
			return prefix.Addr()
		}
	}
	return netip.Addr{}
}

func withIP(address string, ip netip.Addr) string {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !ip.IsValid() {
		return address
	}
	return netip.AddrPortFrom(ip, parsed.Port()).String()
}

func (r *ownRelay) announce(game, name, invitation string) (err error) {
	r.stopAnnouncing, err = lan.Announce(lan.Host{Game: game, Name: name, Invitation: invitation})
	return err
}

func (r *ownRelay) close() error {
	if r.stopAnnouncing != nil {
		r.stopAnnouncing()
	}
	return r.server.Close()
}

// Neighbour is a host on the local network. Both fields are its own word.
type Neighbour struct {
	Name string
	// Code is for Join or Watch.
	Code string
}

// Nearby asks the local network for the game's hosts until ctx ends, for which a second is plenty. It needs [Options.LAN].
func Nearby[I, S any](ctx context.Context, game Game[I, S], options Options) ([]Neighbour, error) {
	if !options.LAN {
		return nil, invalid("Nearby multicasts, so it needs Options.LAN")
	}
	hosts, err := lan.Find(ctx, game.Name)
	var found []Neighbour
	for _, host := range hosts {
		if v, err := parseInvitation(host.Invitation); err == nil {
			v.address = withIP(v.address, host.Addr)
			found = append(found, Neighbour{Name: host.Name, Code: v.String()})
		}
	}
	return found, err
}
