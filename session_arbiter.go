package rollback

import (
	"bytes"
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star"
	"github.com/rollback/rollback/socket"
)

// WithArbiter makes the session play, or watch, through the arbiter at an address; see
// package arbiter. It then has that one link. An input that comes late is replaced, so a
// player with a bad line or a slow machine holds nobody else up, and the match never
// pauses. A match may have 64 players, at up to 240 FPS.
//
// Only the local players need be added. The address of a [Remote] one is just passed on in
// its events, and the start does not wait for a [Reserved] one. The session chooses its
// prediction window unless [SessionBuilder.WithMaxPredictionWindow] did, and raises the input
// delay if that window is too short for its link. The arbiter fills a missing input
// with the last one or, for a predictor that forgets its argument as [PredictDefault]
// does, with the zero input; it then plays each command once and in order, however late.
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
func (b *SessionBuilder[I, S]) starConfig(cfg *contract.Config, g *game[I, S], sock socket.NonBlockingSocket, found *mistakes) star.Config {
	within(found, "the FPS with an arbiter", cfg.FPS, 1, wire.MaxArbitratedFPS)
	return star.Config{
		Arbiter: contract.Addr(resolve(sock, b.arbiter.value, "the arbiter", found)), Tolerance: b.tolerance,
		FixedWindow: b.window.set || cfg.Window == 0, Commands: g != nil && g.forgets(b.predictor.value),
	}
}

// forgets reports whether a predictor gives the zero input whatever the last one was. It
// tries inputs that differ from zero in one byte, and in all of them.
func (g *game[I, S]) forgets(predict func(I) I) (forgets bool) {
	if predict == nil {
		return false
	}
	// The predictor may never have expected these inputs.
	defer func() { forgets = recover() == nil && forgets }()
	zero := g.zeroInput()
	guess := g.predictor(predict)
	for _, probe := range probes(zero) {
		if g.CheckInput(probe) == nil && !bytes.Equal(guess(nil, probe), zero) {
			return false
		}
	}
	return true
}

// probes returns byte strings of which some are the encodings of inputs near zero.
func probes(zero []byte) [][]byte {
	// A byte of 1 may be the length of a list, whose element needs bytes too.
	const longestElement = 64
	list := [][]byte{zero, bytes.Repeat([]byte{1}, len(zero))}
	for i := range zero {
		for extra := range longestElement + 1 {
			probe := append(bytes.Clone(zero), make([]byte, extra)...)
			probe[i] = 1
			list = append(list, probe)
		}
	}
	return list
}
