package rollback

import (
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star"
	"github.com/rollback/rollback/socket"
)

// WithArbiter makes the session play, or watch, through the arbiter at an address; see
// package arbiter. It then has that one link. An input that comes late is replaced, so a
// player with a bad line or a slow machine holds nobody else up, and the match never
// waits for one. A match may have 256 players, at up to 240 FPS.
//
// Only the local players need be added. The address of a [Remote] one is just passed on in
// its events, and the start does not wait for a [Reserved] one. The session chooses its
// prediction window unless [SessionBuilder.WithMaxPredictionWindow] did, and raises the input
// delay if that window is too short for its link. The arbiter fills a missing input
// with the player's own guess at it. An input that this guess would change, such as one with a
// once field set, is played once and in order, however late.
func (b *SessionBuilder[I, S]) WithArbiter(addr socket.Addr) *SessionBuilder[I, S] {
	b.arbiter = option[socket.Addr]{addr, true}
	return b
}

// WithInputTolerance sets how late an input may reach the arbiter before it is replaced, from
// 1 to 500 ms. It is 100 ms by default, and is kept to between 3 and 64 frames. More of it
// forgives longer dropouts, and has the others guess for longer; in lockstep it adds to the
// delay. The host's value stands, unless the arbiter has its own. In a mesh it has no effect.
func (b *SessionBuilder[I, S]) WithInputTolerance(tolerance time.Duration) *SessionBuilder[I, S] {
	b.tolerance = tolerance
	return b
}

// starConfig checks and returns the settings of a session with an arbiter.
func (b *SessionBuilder[I, S]) starConfig(cfg *contract.Config, sock socket.NonBlockingSocket, found *mistakes) star.Config {
	within(found, "the FPS with an arbiter", cfg.FPS, 1, wire.MaxArbitratedFPS)
	return star.Config{
		Arbiter: contract.Addr(resolve(sock, b.arbiter.value, "the arbiter", found)), Tolerance: b.tolerance,
		FixedWindow: b.window.set || cfg.Window == 0,
	}
}
