package relay

import "time"

// GivesUpIn implements contract.Lobby.
func (w sessionLobby) GivesUpIn() time.Duration {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	return w.client.machine.PatienceLeft()
}
