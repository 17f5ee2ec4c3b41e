package rollback

import (
	"crypto/rand"

	"github.com/rollback/rollback/internal/core/contract"
)

// settle applies the defaults, and checks what does not depend on the kind of session.
func (b *SessionBuilder[I, S]) settle(found *mistakes) (contract.Config, *game[I, S]) {
	cfg, preset := b.cfg, presets[int(b.preset)%len(presets)]
	cfg.Window, cfg.Delay = b.window.or(preset.window), b.delay.or(preset.delay)
	cfg.Timeout = b.timeout.or(preset.timeout)
	cfg.Notify = b.notify.or(min(preset.notify, cfg.Timeout/2))
	cfg.Sparse, cfg.Pacing, cfg.PlayOn = b.saveMode == SaveSparse, contract.Pacing(b.pacing), b.expiry == PlayOn
	if cfg.Lobby == nil {
		cfg.Lobby = contract.NoLobby{}
	}
	_, _ = rand.Read(cfg.Secret[:]) // documented never to fail
	b.check(&cfg, found)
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
	cfg.InPlace = g.vault.InPlace()
	cfg.Predictor = g.predictor(b.predictor.value)
	cfg.Commands = b.arbiter.set && g.forgets(b.predictor.value)
	if len(cfg.Zero) > MaxInputSize {
		found.addAs(ErrSerialization, "the input type takes at least %d bytes; at most %d are allowed", len(cfg.Zero), MaxInputSize)
	}
	return cfg, g
}
