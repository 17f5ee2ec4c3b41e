package star

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session/desync"
	"github.com/rollback/rollback/internal/star/journal"
)

// How a player who is left alone finds a desync since the last compared frame.

// leavers is what the log has said of the players who left in good order.
type leavers struct {
	// lasts is their checksums that wait for our frames, oldest first.
	lasts []wire.Last
	// suspect differs from ours, or is zero. It stands until a majority shares a later checksum with us.
	suspect desync.Comparison
}

// holdLandmarks keeps the states that a player may leave with, unless its word takes over a second to come.
func (v *verifier) holdLandmarks() {
	if v.cfg.Window > 0 {
		v.driver.HoldLandmarks(v.cfg.FPS + synclayer.LandmarkInterval)
	}
}

func (v *verifier) addLast(last wire.Last) {
	if len(v.lasts) < base.MaxPlayers && !v.cfg.Local.Empty() && v.sums.Log != nil {
		v.lasts = append(v.lasts, last)
		v.driver.WantLandmark(last.Landmark.Frame)
	}
}

// compareLasts compares those whose frames we have played.
func (v *verifier) compareLasts() {
	for len(v.lasts) > 0 && v.lasts[0].Newest.Frame < v.driver.Collected() && v.game.Fulfilled() {
		if found := v.sums.CompareLast(v.lasts[0], max(v.shared, v.driver.Origin())); found.Differs() && !v.repair.Active() {
			v.suspect = found
		}
		v.lasts = slices.Delete(v.lasts, 0, 1)
	}
	if v.suspect.Differs() && v.alone() {
		v.confirmSuspect()
	}
}

// confirmSuspect makes a difference of it, since nobody is left to say that the leaver was wrong.
func (v *verifier) confirmSuspect() {
	v.health.Record(v.host, v.link, v.suspect.Frame, v.suspect.Ours, v.suspect.Theirs)
	v.suspect = desync.Comparison{}
	v.doubted = true
}

// weighSuspect takes a vote on frame f, before that is compared.
func (v *verifier) weighSuspect(f base.Frame, vote journal.Vote) {
	if !vote.Alone {
		v.shared = f
	}
	switch {
	case !v.suspect.Differs() || f < v.suspect.Frame:
	case vote.Alone:
		v.confirmSuspect()
	default:
		v.suspect = desync.Comparison{}
	}
}

// declareLast tells the arbiter the checksums that we leave with, on each link that we get.
func (p *Player) declareLast() {
	if p.last != (wire.Last{}) && p.source.started && p.declaredOn != p.link.UdpProtocol {
		p.declaredOn = p.link.UdpProtocol
		p.link.Say(p.last.Message())
	}
}
