package rollback

import (
	"crypto/rand"
	"errors"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/match"
	"github.com/rollback/rollback/socket"
)

// StartP2PSession starts a session that plays. It borrows sock, and never
// closes it. With no remote player it starts in StateRunning.
func (b *SessionBuilder[I, S]) StartP2PSession(sock socket.NonBlockingSocket) (*P2PSession[I, S], error) {
	var found mistakes
	cfg, g := b.settle(&found)
	seating := seat(&cfg, b.players, sock, &found)
	if isNil(sock) {
		if sock = nil; len(cfg.Remotes)+len(cfg.Spectators)+cfg.LateSpectators > 0 {
			found.add("the socket is nil; pass one such as socket.ListenUDP returns")
		}
	}
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	g.reserve(cfg.Window + 2)
	s := &P2PSession[I, S]{cfg: cfg, spellings: seating.spellings}
	b.connect(&s.net, g, sock)
	s.match = match.New(cfg, &s.net, g)
	s.net.engine = s.match
	return s, nil
}

// StartSpectatorSession starts a session that watches through the player at
// host. It borrows sock, and never closes it. Added players are ignored.
func (b *SessionBuilder[I, S]) StartSpectatorSession(host socket.Addr, sock socket.NonBlockingSocket) (*SpectatorSession[I, S], error) {
	var found mistakes
	cfg, g := b.settle(&found)
	if isNil(sock) {
		found.add("the socket is nil; pass one such as socket.ListenUDP returns")
	}
	host = resolve(sock, host, "the host", &found)
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	g.reserve(cfg.CatchupSpeed)
	s := &SpectatorSession[I, S]{}
	b.connect(&s.net, g, sock)
	s.spectator = match.NewSpectator(cfg, match.Addr(host), &s.net, g)
	s.net.engine = s.spectator
	return s, nil
}

// StartSyncTestSession starts a session that looks for nondeterminism. All
// players are local, and need not be added.
func (b *SessionBuilder[I, S]) StartSyncTestSession() (*SyncTestSession[I, S], error) {
	var found mistakes
	cfg, g := b.settle(&found)
	added := map[PlayerHandle]bool{}
	for _, p := range b.players {
		if added[p.handle] {
			found.addHandle("handle %d is added twice", p.handle)
		}
		added[p.handle] = true
		if p.kind != localPlayer || !p.handle.IsValidPlayerFor(cfg.Players) {
			found.addHandle("handle %d is added as %v; a sync test has only the local players 0 to %d", p.handle, p.PlayerType, cfg.Players-1)
		}
	}
	if b.saveMode == SaveSparse {
		found.add("the save mode is SaveSparse; a sync test needs SaveEveryFrame")
	}
	if b.checkDistance > 0 && b.checkDistance >= cfg.Window {
		found.add("the check distance is %d; it must be below the prediction window, which is %d", b.checkDistance, cfg.Window)
	}
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}
	cfg.Local = base.Set(1<<cfg.Players - 1)
	g.reserve(b.checkDistance)
	return newSyncTestSession(g, cfg, b.checkDistance, b.report), nil
}

// settle applies the defaults, and checks what does not depend on the kind of session.
func (b *SessionBuilder[I, S]) settle(found *mistakes) (match.Config, *game[I, S]) {
	cfg, preset := b.cfg, presets[int(b.preset)%len(presets)]
	cfg.Window, cfg.Delay = b.window.or(preset.window), b.delay.or(preset.delay)
	cfg.Timeout = b.timeout.or(preset.timeout)
	cfg.Notify = b.notify.or(min(preset.notify, cfg.Timeout/2))
	cfg.Sparse, cfg.Pacing, cfg.PlayOn = b.saveMode == SaveSparse, match.Pacing(b.pacing), b.expiry == PlayOn
	_, _ = rand.Read(cfg.Secret[:]) // documented never to fail
	b.check(&cfg, found)
	if auto := cfg.AutoDelay; auto != nil {
		cfg.Delay = min(max(cfg.Delay, auto.Min), auto.Max)
	}
	g, err := newGame[I, S](cfg.Players)
	if err != nil {
		*found = append(*found, err)
		return cfg, nil
	}
	cfg.Format, cfg.Zero, cfg.InputShape = g.format(), g.zeroInput(), g.codec.Shape()
	cfg.Predictor = g.predictor(b.predictor.value)
	if len(cfg.Zero) > MaxInputSize {
		found.addAs(ErrSerialization, "the input type takes at least %d bytes; at most %d are allowed", len(cfg.Zero), MaxInputSize)
	}
	return cfg, g
}

func (b *SessionBuilder[I, S]) connect(n *network[I, S], g *game[I, S], sock socket.NonBlockingSocket) {
	n.game, n.sock, n.report, n.clock, n.last = g, sock, b.report, b.clock, b.clock()
	n.recorded = b.recorder != nil
}
