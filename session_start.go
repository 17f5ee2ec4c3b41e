package rollback

import (
	"crypto/rand"
	"errors"

	"github.com/rollback/rollback/internal/core/budget"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/rewind"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/mesh"
	"github.com/rollback/rollback/internal/star"
	"github.com/rollback/rollback/socket"
)

const nilSocket = "the socket is nil; pass one such as socket.ListenUDP returns"

// StartP2PSession starts a session that plays. It borrows sock, and never
// closes it. With no remote player it starts in StateRunning.
func (b *SessionBuilder[I, S]) StartP2PSession(sock socket.NonBlockingSocket) (*P2PSession[I, S], error) {
	var found mistakes
	cfg, g := b.configure(&found)
	s := &P2PSession[I, S]{cfg: &cfg, spellings: b.addPlayers(&cfg, sock, &found)}
	servesSpectators := len(cfg.Spectators)+cfg.LateSpectators > 0
	var arbiter star.Config
	if b.arbiter.set {
		arbiter = b.starConfig(&cfg, sock, &found)
	}
	if b.arbiter.set && servesSpectators {
		found.add("the arbiter serves the spectators; leave out Spectator and WithLateSpectators")
	}
	if cfg.SeatHold > 0 && cfg.Token == nil && !b.arbiter.set {
		found.add("the world is open, and the session has no seat token; add WithSeatToken(NewSeatToken())")
	}
	if isNil(sock) {
		sock = nil
		if len(cfg.Remotes) > 0 || servesSpectators || b.arbiter.set {
			found.add(nilSocket)
		}
	}
	b.checkNetworked(&cfg, &found)
	b.bring(&cfg, g, &found)
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}

	cfg.Landmarks = cfg.SumInterval > synclayer.LandmarkInterval && (len(cfg.Remotes) > 0 || b.arbiter.set)
	g.reserve(cfg.Window + 2 + b.runahead)
	if g.codec.HasOnce() {
		s.presses = make([]presses, cfg.Players)
	}
	s.ahead = newRunahead(b.runahead, g)
	b.connect(&s.net, &cfg, g, sock)
	s.thrift = b.newThrift(&cfg)
	if b.frameBudget > 0 {
		g.timeFor(budget.New(s.thrift.cfg))
	}
	if b.arbiter.set {
		s.player = star.NewPlayer(&cfg, arbiter, &s.net, g)
		s.watchers = func() []int { return nil }
	} else {
		player := mesh.NewPlayer(&cfg, &s.net, g)
		s.player = player
		s.watchers = player.SpectatorHandles
	}
	s.net.attach(s.player, s.player.Verified)
	b.timeline.begin(&cfg, b.arbiter.set)
	return s, nil
}

// StartSpectatorSession starts a session that watches through the player at host or, with
// [SessionBuilder.WithArbiter], through the arbiter. It borrows sock, and never closes it.
// Added players are ignored.
func (b *SessionBuilder[I, S]) StartSpectatorSession(host socket.Addr, sock socket.NonBlockingSocket) (*SpectatorSession[I, S], error) {
	var found mistakes
	cfg, g := b.configure(&found)
	if isNil(sock) {
		found.add(nilSocket)
	}
	var arbiter star.Config
	if b.arbiter.set {
		arbiter = b.starConfig(&cfg, sock, &found)
	} else {
		host = resolve(sock, host, "the host", &found)
	}
	b.addOtherHosts(&cfg, sock, &found)
	within(&found, "the history to rewind", b.rewind, 0, maxRewind)
	b.checkNetworked(&cfg, &found)
	b.bring(&cfg, g, &found)
	b.record(&cfg, g, &found)
	if err := errors.Join(found...); err != nil {
		return nil, err
	}

	s := &SpectatorSession[I, S]{}
	if b.rewind > 0 {
		cfg.Rewind = cfg.Frames(b.rewind)
		s.tape = rewind.NewTape(&cfg, g)
		cfg.Recorder = s.tape
	}
	g.reserve(cfg.MaxStride())
	b.connect(&s.net, &cfg, g, sock)
	s.needsSaves = cfg.Recorder != nil
	if b.arbiter.set {
		s.spectator = star.NewSpectator(&cfg, arbiter, &s.net, g)
	} else {
		s.spectator = mesh.NewSpectator(&cfg, contract.Addr(host), &s.net, g)
	}
	s.net.attach(s.spectator, s.spectator.Driver().Confirmed)
	b.timeline.begin(&cfg, b.arbiter.set)
	return s, nil
}

func (b *SessionBuilder[I, S]) connect(n *network[I, S], cfg *contract.Config, g *game[I, S], sock socket.NonBlockingSocket) {
	*n = network[I, S]{cfg: cfg, game: g, sock: sock, report: b.report, clock: b.clock, last: b.clock(), reports: b.collectReports(cfg, g)}
	g.timing = timing{clock: b.clock, timeline: b.timeline, timed: b.timeline != nil}
}

// configure applies the defaults, and checks what does not depend on the kind of session.
func (b *SessionBuilder[I, S]) configure(found *mistakes) (contract.Config, *game[I, S]) {
	cfg, preset := b.cfg, presets[int(b.preset)%len(presets)]
	cfg.Window, cfg.Delay = b.window.or(preset.window), b.delay.or(preset.delay)
	cfg.Timeout = b.timeout.or(preset.timeout)
	cfg.Notify = b.notify.or(min(preset.notify, cfg.Timeout/2))
	cfg.Sparse, cfg.Pacing, cfg.PlayOn = b.saveMode.value == SaveSparse, contract.Pacing(b.pacing), b.expiry == PlayOn
	cfg.Lobby = contract.LobbyOf(&b.lobbySlot)
	_, _ = rand.Read(cfg.Secret[:]) // documented never to fail
	b.check(&cfg, found)
	b.addProfiles(&cfg, found)
	within(found, "the runahead", b.runahead, 0, maxRunahead)
	if auto := cfg.AutoDelay; auto != nil {
		cfg.Delay = min(max(cfg.Delay, auto.Min), auto.Max)
	}
	g, err := newGame[I, S](cfg.Players, b.saving)
	if err != nil {
		*found = append(*found, err)
		return cfg, nil
	}
	cfg.Format, cfg.Zero, cfg.InputShape = g.format(), g.zeroInput(), g.codec.Shape()
	cfg.Constants = g.vault.Constants()
	cfg.InPlace = g.vault.InPlace()
	cfg.MustWait = g.mustWait
	b.prepareSaves(&cfg, g)
	cfg.Predictor = g.predictor(b.predictor.value)
	if len(cfg.Zero) > MaxInputSize {
		found.addAs(ErrSerialization, "the input type takes at least %d bytes; at most %d are allowed", len(cfg.Zero), MaxInputSize)
	}
	return cfg, g
}
