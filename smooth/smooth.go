// Package smooth says where to draw things, so that rollback looks smooth. It
// moves them evenly between ticks, for screens that are faster than the game, and
// lets one that a rollback has moved glide to its true place.
//
// It lives outside the state and never changes the simulation. The step function
// gives a [Smoother] each entity's pose, the loop calls Commit after each tick,
// and drawing asks At.
package smooth

import (
	"cmp"
	"math"
	"time"

	"github.com/rollback/rollback"
)

const (
	defaultGlide = 120 * time.Millisecond
	// maxStride is the most new frames in one tick that still count as playing.
	maxStride = 4
)

// Pose is where an entity is.
type Pose struct {
	X, Y, Z float64
	Angle   float64
	// Life is any number in the state that changes when the entity jumps on purpose,
	// such as a count of its respawns and teleports. It is never drawn on the way.
	Life int
}

// Smoother follows the poses of entities, by the game's own IDs.
//
// The zero value is ready, and a nil Smoother discards everything, which suits a
// server or a test. Keep it outside the state. It is used from one goroutine at a
// time, and stops allocating once it has seen its busiest tick. It holds only the
// entities of the newest frame.
type Smoother[ID comparable] struct {
	// Glide is how long a correction takes. 0 means 120 ms, and a negative value none.
	Glide time.Duration
	// Snap, if positive, is the distance from which a move or a correction is drawn at once.
	Snap float64
	// Turn is a whole turn, in the unit of Pose.Angle. 0 means 2π.
	Turn float64
	// WrapX and WrapY, if positive, are the size of a world whose edges meet.
	WrapX, WrapY float64

	index    map[ID]int
	entities []entity[ID]

	// shown is the newest frame that was committed, if any has been.
	shown    rollback.Frame
	hasShown bool
	// stepped is the newest frame that was begun since, if stepping is set.
	stepped, current rollback.Frame
	stepping         bool

	clock clock
}

type entity[ID comparable] struct {
	id ID
	// to is its pose in the last frame that was committed, if drawn is set, and moves
	// what it did in each of the ticks that led there, the newest first.
	to    Pose
	moves [history]Pose
	drawn bool
	// It is drawn off by offset at offsetAt, and by less and less after.
	offset   Pose
	offsetAt time.Time

	// What this tick's steps have made of the frame that is shown, and of the newest.
	again, newest Pose
	hasAgain      bool
	newestFrame   rollback.Frame
	hasNewest     bool
}

// Begin starts a frame. Call it in every step, resimulated or not, with the request's Frame.
func (s *Smoother[ID]) Begin(frame rollback.Frame) {
	if s == nil {
		return
	}
	if !s.stepping || frame > s.stepped {
		s.stepped = frame
	}
	s.current = frame
	s.stepping = true
}

// Set gives an entity's pose after the step that was begun. An entity that the
// newest frame does not set is gone.
func (s *Smoother[ID]) Set(id ID, pose Pose) {
	if s == nil || !s.stepping {
		return
	}
	i, known := s.index[id]
	if !known {
		if s.index == nil {
			s.index = map[ID]int{}
		}
		i = len(s.entities)
		s.index[id] = i
		s.entities = append(s.entities, entity[ID]{id: id})
	}
	e := &s.entities[i]
	if s.hasShown && s.current == s.shown {
		e.again = pose
		e.hasAgain = true
	}
	if s.current == s.stepped {
		e.newest = pose
		e.newestFrame = s.current
		e.hasNewest = true
	}
}

// Commit ends a tick. Call it once the requests are carried out, with the time and
// the session's TickInterval. Ticks need not be evenly spaced. After a jump in time,
// as by a snapshot or a seek, everything is drawn at its new place at once.
func (s *Smoother[ID]) Commit(now time.Time, tick time.Duration) {
	if s == nil {
		return
	}
	if !s.stepping {
		s.clock.stalled = true
		return
	}
	stride := s.stepped - s.shown
	follows := s.hasShown && stride >= 0 && stride <= maxStride
	switch {
	case !follows:
		s.clock.restart(now, tick)
	case stride == 0:
		s.clock.stalled = true
	default:
		s.clock.advance(now, tick)
	}
	for i := len(s.entities) - 1; i >= 0; i-- {
		if e := &s.entities[i]; e.hasNewest && e.newestFrame == s.stepped {
			s.commit(e, now, follows, stride > 0)
		} else {
			s.remove(i)
		}
	}
	s.shown = s.stepped
	s.hasShown = true
	s.stepping = false
}

func (s *Smoother[ID]) commit(e *entity[ID], now time.Time, follows, advanced bool) {
	was := e.to // the shown frame, as it is known now
	if e.hasAgain {
		was = e.again
	}
	if !follows || !e.drawn || s.jumps(e.to, was) || s.jumps(was, e.newest) {
		e.moves = [history]Pose{}
		e.offset = Pose{}
	} else {
		s.correct(e, s.between(was, e.to), now)
		if advanced {
			copy(e.moves[1:], e.moves[:])
			e.moves[0] = s.between(was, e.newest)
		}
	}
	e.to = e.newest
	e.drawn = true
	e.hasAgain = false
	e.hasNewest = false
}

// correct keeps an entity where it is drawn, although the truth has moved.
func (s *Smoother[ID]) correct(e *entity[ID], by Pose, now time.Time) {
	if by != (Pose{}) {
		e.offset = add(by, e.offset, s.remaining(e, now))
		e.offsetAt = now
	}
}

// remaining is the share of an entity's offset that is left.
func (s *Smoother[ID]) remaining(e *entity[ID], now time.Time) float64 {
	return 1 - progress(now.Sub(e.offsetAt), cmp.Or(s.Glide, defaultGlide))
}

func (s *Smoother[ID]) remove(i int) {
	last := len(s.entities) - 1
	s.index[s.entities[last].id] = i
	delete(s.index, s.entities[i].id)
	s.entities[i] = s.entities[last]
	s.entities[last] = entity[ID]{}
	s.entities = s.entities[:last]
}

// Reset makes the next Commit draw everything at its new place at once. Call it on
// a SnapshotLoadedEvent, since a snapshot may be of a frame near the present.
func (s *Smoother[ID]) Reset() {
	if s != nil {
		s.hasShown = false
	}
}

// At returns where to draw an entity, and false if the newest frame lacks it. Its
// true pose is reached about one tick after Commit, which is what moving evenly takes.
func (s *Smoother[ID]) At(id ID, now time.Time) (Pose, bool) {
	if s == nil {
		return Pose{}, false
	}
	return s.draw(id, now, s.clock.behindAt(now))
}

// Latest is At for a game that draws once a tick. It only smooths corrections, so
// an entity that was predicted rightly is drawn exactly where the state has it.
func (s *Smoother[ID]) Latest(id ID, now time.Time) (Pose, bool) {
	if s == nil {
		return Pose{}, false
	}
	return s.draw(id, now, 0)
}

func (s *Smoother[ID]) draw(id ID, now time.Time, behind float64) (Pose, bool) {
	i, known := s.index[id]
	if !known || !s.entities[i].drawn {
		return Pose{}, false
	}
	e := &s.entities[i]
	pose, left := e.to, s.remaining(e, now)
	for n := 0; behind > 0; n++ {
		pose = add(pose, e.moves[n], -min(behind, 1))
		behind--
	}
	if left > 0 {
		pose = add(pose, e.offset, left)
	}
	if pose != e.to {
		pose.X = inside(pose.X, s.WrapX)
		pose.Y = inside(pose.Y, s.WrapY)
	}
	return pose, true
}

// jumps reports whether the way between two poses is not to be drawn.
func (s *Smoother[ID]) jumps(a, b Pose) bool {
	way := s.between(a, b)
	distance := math.Sqrt(way.X*way.X + way.Y*way.Y + way.Z*way.Z)
	finite := !math.IsNaN(distance+way.Angle) && !math.IsInf(distance, 0)
	return a.Life != b.Life || !finite || s.Snap > 0 && distance >= s.Snap
}

// between returns the shortest way from one pose to another.
func (s *Smoother[ID]) between(from, to Pose) Pose {
	return Pose{
		X: shortest(to.X-from.X, s.WrapX), Y: shortest(to.Y-from.Y, s.WrapY), Z: to.Z - from.Z,
		Angle: shortest(to.Angle-from.Angle, cmp.Or(s.Turn, 2*math.Pi)),
	}
}

// add returns p, moved by a share of way.
func add(p, way Pose, share float64) Pose {
	return Pose{p.X + way.X*share, p.Y + way.Y*share, p.Z + way.Z*share, p.Angle + way.Angle*share, p.Life}
}

func shortest(way, period float64) float64 {
	if period <= 0 || math.Abs(way) <= period/2 {
		return way
	}
	return math.Remainder(way, period)
}

func inside(place, size float64) float64 {
	if size <= 0 {
		return place
	}
	return place - size*math.Floor(place/size)
}

// progress is how far through a span of time we are, from 0 to 1.
func progress(elapsed, span time.Duration) float64 {
	if span <= 0 || elapsed >= span {
		return 1
	}
	return max(float64(elapsed)/float64(span), 0)
}
