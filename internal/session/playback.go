package session

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// WatchOnly takes out of a configuration what only a player has.
func WatchOnly(cfg *contract.Config) {
	cfg.Window = 0
	cfg.Delay = 0
	cfg.Token = nil
	cfg.Local = base.Set{}
	cfg.BroadcastDelay = 0
	cfg.QueueLength = cfg.MaxStride() + synclayer.QueueSlack
}

// Playback is how fast a spectator plays, and which of its frames can be compared.
type Playback struct {
	cfg    *contract.Config
	host   Host
	driver *driver.Driver
	// stride, unless 0, is the frames that a call plays, however far behind it is.
	stride int
	// unsaved is the frame before which the game may have skipped a save, or 0.
	unsaved base.Frame
}

// NewPlayback returns one that keeps up with the match.
func NewPlayback(cfg *contract.Config, host Host, d *driver.Driver) *Playback {
	return &Playback{cfg: cfg, host: host, driver: d}
}

// SetStride makes each call play so many frames, at most Config.MaxStride, or lifts that with 0.
func (p *Playback) SetStride(frames int) { p.stride = frames }

// Live reports whether no stride is set.
func (p *Playback) Live() bool { return p.stride == 0 }

// Frames is the most that a call plays of a spectator that is so far behind.
func (p *Playback) Frames(behind int) int {
	switch {
	case p.stride > 0:
		return p.stride
	case behind > p.cfg.MaxBehind:
		return p.cfg.CatchupSpeed
	}
	return 1
}

// SkippedSaves notes that the game left out a save of the last call.
func (p *Playback) SkippedSaves() {
	if p.unsaved == 0 {
		p.host.Warn(contract.AboutState, "the spectator skips SaveGameState requests, so its checksums are not compared with the host's")
	}
	p.unsaved = p.driver.Current()
}

// Saved reports whether the game has saved a compared frame, as it was asked to.
func (p *Playback) Saved(f base.Frame) bool { return f >= p.unsaved }
