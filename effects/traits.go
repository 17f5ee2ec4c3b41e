package effects

import "reflect"

type (
	runner    interface{ Runahead() int }
	spectator interface{ FramesBehindHost() int }
	viewer    interface{ Live() bool }
	seeker    interface{ Seeking() bool }
)

// traits is which of the optional methods a type of session has. It is kept
// because an assertion to an interface allocates, once, at a call of the runtime's choice.
type traits struct {
	of                                reflect.Type
	runner, spectator, viewer, seeker bool
}

func (t *traits) learn(session Session) {
	if of := reflect.TypeOf(session); of != t.of {
		t.of = of
		_, t.runner = session.(runner)
		_, t.spectator = session.(spectator)
		_, t.viewer = session.(viewer)
		_, t.seeker = session.(seeker)
	}
}

func (t *traits) runsAhead(session Session) bool {
	if !t.runner {
		return false
	}
	r, ok := session.(runner)
	return ok && r.Runahead() > 0
}

func (t *traits) rewound(session Session) bool {
	if !t.viewer {
		return false
	}
	v, ok := session.(viewer)
	return ok && !v.Live()
}

func (t *traits) seeking(session Session) bool {
	if !t.seeker {
		return false
	}
	s, ok := session.(seeker)
	return ok && s.Seeking()
}
