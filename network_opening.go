package rollback

import "github.com/rollback/rollback/internal/session"

// opener takes a networked session from its first poll to where its game stands at the match's first frame.
type opener struct {
	*session.Opening
	prelude
	// seen is set once the game has had the chance to build its frame 0 from the opening.
	seen bool
	// advancesEarly is set once the game has ticked in StateSynchronizing.
	advancesEarly bool
}

// watchOpening takes the match's parcel, once that is settled.
func (n *network[I, S]) watchOpening() {
	parcel, settled := n.opener.Data()
	if !settled || n.game.opened {
		return
	}
	var err error
	if n.opener.prelude, err = n.game.open(parcel, n.cfg); err != nil {
		n.topology.End(err)
	}
	if parcel == nil || err != nil {
		n.opener = nil
	}
}

// advanceOpening makes the requests that come before the topology's, which makes none until the game is ready.
func (n *network[I, S]) advanceOpening(stateWas SessionState) {
	o := n.opener
	o.advancesEarly = o.advancesEarly || stateWas == StateSynchronizing
	switch {
	case !n.game.opened || n.ended():
	case !o.seen:
		o.seen = true
	case o.save == nil:
		o.Built(1)
		n.opener = nil
	default:
		o.Built(o.share())
		loaded, err := n.game.play(&o.prelude)
		if err != nil {
			n.topology.End(err)
		} else if loaded != nil {
			n.tell(*loaded)
		}
	}
}

func (n *network[I, S]) opening() (Opening, bool) {
	if n.opener != nil && n.game.opened {
		n.opener.seen = true
	}
	return n.game.publicOpening()
}

func (n *network[I, S]) state() SessionState {
	switch o := n.opener; {
	case o == nil || !o.Expected() || n.ended():
		return SessionState(n.topology.State())
	case n.game.opened && !o.advancesEarly:
		return StateRunning // a game that advances only a running session would never load the save
	}
	return StateSynchronizing
}

func (n *network[I, S]) progress() (received, played float64) {
	switch o := n.topology.Opening(); {
	case n.opener != nil && o.Expected():
		return o.Share(), n.opener.share()
	case *n.phase == session.Starting && o.Expected():
		return o.Share(), 0
	case n.opener != nil && n.phase.Started(): // a spectator, before its players start
		return 0, 0
	}
	return n.topology.Progress()
}
