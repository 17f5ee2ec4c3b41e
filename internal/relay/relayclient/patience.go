package relayclient

import "time"

// PatienceLeft is how long a machine that is Interrupted goes on trying to get its seat back.
func (m *Machine) PatienceLeft() time.Duration { return max(m.seatedAt+m.patience()-m.now, 0) }
