package rollback

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/socket"
)

// resolve returns an address as the socket will report it.
func resolve(sock socket.NonBlockingSocket, addr socket.Addr, whose string, found *mistakes) socket.Addr {
	if strings.TrimSpace(string(addr)) == "" {
		found.add("the address of %s is empty", whose)
		return addr
	}
	resolver, ok := sock.(socket.Resolver)
	if !ok || isNil(sock) {
		return addr
	}
	resolved, err := resolver.Resolve(addr)
	if err != nil {
		found.add("the address %q of %s: %w", addr, whose, err)
		return addr
	}
	return resolved
}

// seating sorts the added participants into peers.
type seating struct {
	cfg       *contract.Config
	found     *mistakes
	spellings map[socket.Addr]socket.Addr
}

// addPlayers puts them in cfg, and returns how the socket spells each address.
func (b *SessionBuilder[I, S]) addPlayers(cfg *contract.Config, sock socket.NonBlockingSocket, found *mistakes) map[socket.Addr]socket.Addr {
	s := seating{cfg, found, map[socket.Addr]socket.Addr{}}
	added := map[PlayerHandle]bool{}
	for _, p := range b.players {
		if _, known := s.spellings[p.addr]; b.arbiter.set {
			s.spellings[p.addr] = p.addr // only a name for its events
		} else if !known && (p.kind == remotePlayer || p.kind == spectatorPlayer) {
			s.spellings[p.addr] = resolve(sock, p.addr, fmt.Sprintf("handle %d", p.handle), found)
		}
		if added[p.handle] {
			found.addHandle("handle %d is added twice", p.handle)
		} else {
			s.add(p)
		}
		added[p.handle] = true
	}
	for handle := range PlayerHandle(min(cfg.Players, base.MaxSeats)) {
		if !added[handle] && !b.arbiter.set {
			found.add("player %d is missing; call AddPlayer for every handle from 0 to %d", handle, cfg.Players-1)
		}
	}
	if !slices.ContainsFunc(b.players, func(p participant) bool { return p.kind == localPlayer }) {
		found.add("no player is local; add one, or start a spectator session")
	}
	for _, spectator := range cfg.Spectators {
		if slices.ContainsFunc(cfg.Remotes, func(r contract.SeatConfig) bool { return r.Addr == spectator.Addr }) {
			found.add("%s is the address of both a player and spectator %d; a peer is one or the other", spectator.Addr, spectator.Handles[0])
		}
	}
	return s.spellings
}

func (s seating) add(p participant) {
	cfg, addr := s.cfg, contract.Addr(s.spellings[p.addr])
	switch {
	case p.kind == noPlayer:
		s.found.add("handle %d has no player type; use Local, Remote, Spectator or Reserved", p.handle)
	case p.kind == spectatorPlayer && !p.handle.IsSpectatorFor(cfg.Players):
		s.found.addHandle("spectator handle %d is too low; spectators start at %d", p.handle, cfg.Players)
	case p.kind == spectatorPlayer:
		i := slices.IndexFunc(cfg.Spectators, func(c contract.SpectatorConfig) bool { return c.Addr == addr })
		if i < 0 {
			i, cfg.Spectators = len(cfg.Spectators), append(cfg.Spectators, contract.SpectatorConfig{Addr: addr})
		}
		cfg.Spectators[i].Handles = append(cfg.Spectators[i].Handles, int(p.handle))
		slices.Sort(cfg.Spectators[i].Handles)
	case !p.handle.IsValidPlayerFor(cfg.Players):
		s.found.addHandle("player handle %d is out of range; it must be 0 to %d", p.handle, cfg.Players-1)
	case p.kind == localPlayer:
		cfg.Local = cfg.Local.Union(base.SetOf(p.handle))
	case p.kind == vacantPlayer && cfg.SeatHold == 0:
		s.found.add("handle %d is vacant, and nobody could take it; add WithOpenWorld", p.handle)
	case p.kind == vacantPlayer:
		cfg.Remotes = append(cfg.Remotes, contract.SeatConfig{Handles: base.SetOf(p.handle), Vacant: true})
	case p.kind == reservedPlayer && p.key == SeatKey{}:
		s.found.add("the key of reserved handle %d is all zeros; get one from SeatToken.Key", p.handle)
	default:
		remote := contract.SeatConfig{Addr: addr, Key: base.SeatKey(p.key)}
		i := slices.IndexFunc(cfg.Remotes, func(r contract.SeatConfig) bool { return r.Addr == addr && r.Key == remote.Key && !r.Vacant })
		if i < 0 {
			i, cfg.Remotes = len(cfg.Remotes), append(cfg.Remotes, remote)
		}
		cfg.Remotes[i].Handles = cfg.Remotes[i].Handles.Union(base.SetOf(p.handle))
	}
}

func (b *SessionBuilder[I, S]) addOtherHosts(cfg *contract.Config, sock socket.NonBlockingSocket, found *mistakes) {
	if b.arbiter.set && len(b.otherHosts) > 0 {
		found.add("the arbiter is a spectator's only host; leave out WithOtherHosts")
	}
	for _, other := range b.otherHosts {
		cfg.OtherHosts = append(cfg.OtherHosts, contract.Addr(resolve(sock, other, "another host", found)))
	}
	slices.Sort(cfg.OtherHosts)
	cfg.OtherHosts = slices.Compact(cfg.OtherHosts)
	within(found, "the number of other hosts", len(cfg.OtherHosts), 0, base.MaxSeats)
}
