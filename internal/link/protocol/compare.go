package protocol

import (
	"fmt"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// Compare checks a peer's hello against our settings and the handles that we
// expect it to play. Its error names every setting that differs, with both values.
func Compare(ours *wire.Settings, expects base.Set, h *wire.Hello) error {
	var d differences
	if differ(&d, "protocol version", wire.Version, h.VersionNumber()) || differ(&d, "playing through an arbiter", ours.Arbitrated, h.Settings.Arbitrated) {
		return d.err()
	}
	if ours.Arbitrated || !h.Status.HasSettings() {
		return nil
	}
	theirs := &h.Settings
	differ(&d, "game version", fmt.Sprintf("%q", ours.GameVersion), fmt.Sprintf("%q", theirs.GameVersion))
	differ(&d, "number of players", ours.Players, theirs.Players)
	differ(&d, "FPS", ours.FPS, theirs.FPS)
	differ(&d, "checksum interval (desync detection)", ours.SumInterval, theirs.SumInterval)
	if !differ(&d, "input type", ours.InputShape, theirs.InputShape) {
		differ(&d, "input type's fingerprint", ours.ShapeHash, theirs.ShapeHash)
	}
	differConstants(&d, ours.Constants, theirs.Constants)
	if ours.Players != theirs.Players {
		return d.err()
	}
	wePlay, itPlays := !ours.Claims.Empty(), !theirs.Claims.Empty()
	// A spectator does not know which handles its host plays.
	if wePlay && theirs.Claims != expects || !wePlay && !itPlays {
		d = append(d, fmt.Sprintf("it claims %s, but here it has %s", role(theirs.Claims), role(expects)))
	}
	if itPlays && theirs.Expects != ours.Claims {
		d = append(d, fmt.Sprintf("we claim %s, but there we have %s", role(ours.Claims), role(theirs.Expects)))
	}
	if wePlay && itPlays {
		if ours.Grouping() != theirs.Grouping() {
			differ(&d, "grouping of player handles by peer", grouping(ours), grouping(theirs))
		}
		differ(&d, "reconnect window", ours.ReconnectWindow, theirs.ReconnectWindow)
		differ(&d, "playing on after the reconnect window", ours.PlayOn, theirs.PlayOn)
		if !h.Request && h.Status == wire.StatusStarting {
			// To the holder of a reserved seat, that seat is simply local.
			both := ours.Claims.Union(theirs.Claims)
			differ(&d, "set of reserved handles", ours.Reserved.Minus(both), theirs.Reserved.Minus(both))
		}
	}
	return d.err()
}

// CompareTerms is Compare for an arbitrated match.
func CompareTerms(ours, theirs *wire.Terms) error {
	var d differences
	differ(&d, "game version", fmt.Sprintf("%q", ours.GameVersion), fmt.Sprintf("%q", theirs.GameVersion))
	differ(&d, "number of players", ours.Players, theirs.Players)
	differ(&d, "FPS", ours.FPS, theirs.FPS)
	differ(&d, "checksum interval (desync detection)", ours.SumInterval, theirs.SumInterval)
	differConstants(&d, ours.Constants, theirs.Constants)
	switch {
	case differ(&d, "input type", fmt.Sprintf("%q", ours.InputShape), fmt.Sprintf("%q", theirs.InputShape)):
	case differ(&d, "input type's fingerprint", ours.ShapeHash, theirs.ShapeHash):
	case ours.Zero != theirs.Zero || ours.Variable != theirs.Variable:
		d = append(d, "the zero input is encoded differently")
	}
	return d.err()
}

func differConstants(d *differences, ours, theirs uint64) {
	if ours != theirs {
		*d = append(*d, "the tables of definitions that are given to RegisterConstant differ, as with a mod or another version")
	}
}

type differences []string

func differ[T comparable](d *differences, name string, ours, theirs T) bool {
	if ours != theirs {
		*d = append(*d, fmt.Sprintf("%s is %v here and %v there", name, ours, theirs))
	}
	return ours != theirs
}

func (d differences) err() error {
	if len(d) == 0 {
		return nil
	}
	return fmt.Errorf("%s", strings.Join(d, "; "))
}

func role(s base.Set) string {
	if s.Empty() {
		return "no player handle, as a spectator"
	}
	return "player handles " + s.String()
}

func grouping(s *wire.Settings) string {
	var text strings.Builder
	for _, seat := range s.Grouping() {
		if !seat.Empty() {
			text.WriteString(seat.String())
		}
	}
	return text.String()
}
