package rules

import "fmt"

// Check reports whether a world that came from elsewhere, in a snapshot or a
// replay, is safe to step and draw: whether every seat that it names exists.
func (w *World) Check(players int) error {
	if len(w.Ships) != players {
		return fmt.Errorf("the state has %d ships for %d players", len(w.Ships), players)
	}
	if w.Winner < Nobody || w.Winner >= players {
		return fmt.Errorf("the state's winner is seat %d of %d", w.Winner, players)
	}
	for _, b := range w.Bolts {
		if b.Owner < 0 || b.Owner >= players {
			return fmt.Errorf("the state has a bolt of seat %d of %d", b.Owner, players)
		}
	}
	return nil
}
