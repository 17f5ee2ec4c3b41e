package links

import "github.com/rollback/rollback/internal/session"

var openingRoles = [...]session.Role{Member: session.Equal, Spectator: session.Follower, Candidate: session.Follower, Upstream: session.Leader}

// ShareOpening moves the match's parcel along on every link. An error means that the session cannot go on.
func (t *Table) ShareOpening() error {
	err := t.Opening.Work()
	for _, l := range t.all {
		if err == nil && l.Running() {
			err = t.Opening.Talk(&l.Link, openingRoles[l.Role])
		}
	}
	return err
}
