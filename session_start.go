package rollback

import (
	"errors"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/mesh"
	"github.com/rollback/rollback/internal/peer/session"
	"github.com/rollback/rollback/internal/star"
	"github.com/rollback/rollback/internal/tools/report"
	"github.com/rollback/rollback/socket"
)

// StartP2PSession starts a session that plays. It borrows sock, and never
// closes it. With no remote player it starts in StateRunning.
func (b *SessionBuilder[I, S]) StartP2PSession(sock socket.NonBlockingSocket) (*P2PSession[I, S], error) {
	var found mistakes
	cfg, g := b.settle(&found)
	b.arbitrate(&cfg, sock, &found)
	seating := seat(&cfg, b.players, sock, &found)
	if cfg.Arbitrated && len(cfg.Spectators)+cfg.LateSpectators > 0 {
		found.add("the arbiter serves the spectators; leave out Spectator and WithLateSpectators")
	}
	if isNil(sock) {
		sock = nil
		if len(cfg.Remotes)+len(cfg.Spectators)+cfg.LateSpectators > 0 || cfg.Arbitrated {
			found.add("the socket is nil; pass one such as socket.ListenUDP returns")
		}
	}
	b.checkNetworked(&cfg, &found)
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	g.reserve(cfg.Window + 2 + b.runahead)
	s := &P2PSession[I, S]{cfg: cfg, spellings: seating.spellings, ahead: newRunahead(b.runahead, g)}
	b.connect(&s.net, &cfg, g, sock)
	if cfg.Arbitrated {
		s.match = session.NewArbitrated(cfg, &s.net, g, star.New)
	} else {
		s.match = session.NewPlayer(cfg, &s.net, g, mesh.New)
	}
	s.net.attach(s.match, &s.match.Parts, s.match.Verified)
	return s, nil
}

// StartSpectatorSession starts a session that watches through the player at
// host or, with [SessionBuilder.WithArbiter], through the arbiter. It borrows sock, and never closes it. Added players are ignored.
func (b *SessionBuilder[I, S]) StartSpectatorSession(host socket.Addr, sock socket.NonBlockingSocket) (*SpectatorSession[I, S], error) {
	var found mistakes
	cfg, g := b.settle(&found)
	if isNil(sock) {
		found.add("the socket is nil; pass one such as socket.ListenUDP returns")
	}
	b.arbitrate(&cfg, sock, &found)
	if !cfg.Arbitrated {
		host = resolve(sock, host, "the host", &found)
	} else if len(b.otherHosts) > 0 {
		found.add("the arbiter is a spectator's only host; leave out WithOtherHosts")
	}
	cfg.LateSpectators = 0
	for _, other := range b.otherHosts {
		cfg.OtherHosts = append(cfg.OtherHosts, contract.Addr(resolve(sock, other, "another host", &found)))
	}
	slices.Sort(cfg.OtherHosts)
	cfg.OtherHosts = slices.Compact(cfg.OtherHosts)
	within(&found, "the number of other hosts", len(cfg.OtherHosts), 0, base.MaxSeats)
	within(&found, "the history to rewind", b.rewind, 0, maxRewind)
	b.checkNetworked(&cfg, &found)
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	s := &SpectatorSession[I, S]{tape: newTape(b.rewind, &cfg, g)}
	g.reserve(cfg.MaxStride())
	cfg.Local = base.Set{}
	b.connect(&s.net, &cfg, g, sock)
	if cfg.Arbitrated {
		viewer := session.NewViewer(cfg, &s.net, g, star.New)
		s.spectator, s.parts = viewer, &viewer.Parts
	} else {
		spectator := session.NewSpectator(cfg, contract.Addr(host), &s.net, g)
		s.spectator, s.parts = spectator, &spectator.Parts
	}
	s.net.attach(s.spectator, s.parts, s.spectator.Confirmed)
	return s, nil
}

func (b *SessionBuilder[I, S]) connect(n *network[I, S], cfg *contract.Config, g *game[I, S], sock socket.NonBlockingSocket) {
	n.game, n.sock, n.report, n.clock, n.last = g, sock, b.report, b.clock, b.clock()
	n.reports = b.startReports(cfg, g)
	g.timeline = b.timeline
	if n.reports != nil {
		cfg.Build = report.Build()
	}
}

func (b *SessionBuilder[I, S]) setLobby(lobby contract.Lobby) { b.cfg.Lobby = lobby }

func init() {
	contract.SetLobby = func(builder any, lobby contract.Lobby) {
		if b, ok := builder.(interface{ setLobby(contract.Lobby) }); ok {
			b.setLobby(lobby)
		}
	}
}
