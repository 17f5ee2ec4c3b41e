package relayhub

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relayclient"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// roomID is a room's creator, and the relay's life in which it was made.
type roomID struct{ creator, boot int }

// facts are what the schedule did to a process, and what that excuses.
type facts struct {
	seat                    *seatFacts
	room                    roomID
	wantsReady              *bool
	quit, superseded        bool
	mayExpire, mayLoseRelay bool
	session
	reading
}

// seatFacts are shared by the processes that use one token.
type seatFacts struct {
	everReady, kicked bool
	troubled          bool           // it has given the relay cause to think it gone
	finals            []result.Final // that it has voted for
	entered           *relaywire.Member
}

// oracle judges the relay by what its clients see.
type oracle struct {
	err           error
	boots         int
	byName        map[string]*seatFacts
	starts        map[roomID]relaywire.Start
	delivered     map[string]bool
	expected      []string
	strangerSent  int
	strangerHeard int
	seen          map[string]int // how often each case came up
	matches       map[uint64]*matchFacts
}

func newOracle() oracle {
	return oracle{
		byName: map[string]*seatFacts{}, starts: map[roomID]relaywire.Start{},
		delivered: map[string]bool{}, seen: map[string]int{}, matches: map[uint64]*matchFacts{},
	}
}

func (o *oracle) fail(format string, args ...any) {
	if o.err == nil {
		o.err = fmt.Errorf(format, args...)
	}
}

func (o *oracle) toStranger(bytes int) {
	if o.strangerHeard += bytes; o.strangerHeard > o.strangerSent {
		o.fail("amplification: an unproved address sent %d bytes and got %d", o.strangerSent, o.strangerHeard)
	}
}

func (o *oracle) observe(a *actor) {
	for _, e := range a.TakeEvents() {
		o.seen[fmt.Sprint("event ", e.Kind)]++
		switch e.Kind {
		case relayclient.Entered:
			o.entered(a, e.Member)
		case relayclient.Started:
			o.started(a)
		case relayclient.Closed:
			o.closed(a)
		case relayclient.Message:
			o.heard(a, e)
		case relayclient.Missed:
			o.fail("actor %d was told of a gap, far within the bounds", a.id)
		}
	}
	o.told(a)
}

func (o *oracle) entered(a *actor, m relaywire.Member) {
	a.room = roomID{int(a.Room().Settings.Data[0]), o.boots}
	if first := a.seat.entered; first != nil && (first.Seat != m.Seat || first.Serial != m.Serial) {
		o.fail("actor %d came back to seat %d, not %d", a.id, m.Seat, first.Seat)
	}
	if m.Name != a.enter.Name || m.Seat.IsSpectator() != (a.enter.Intent == relaywire.IntentWatch) && a.seat.entered == nil {
		o.fail("actor %d got somebody else's seat: %+v", a.id, m)
	}
	a.seat.entered = &m
}

func (o *oracle) started(a *actor) {
	room := a.Room()
	if first, ok := o.starts[a.room]; ok && !reflect.DeepEqual(first, room.Start) {
		o.fail("two starts in one room: %+v and %+v", first, room.Start)
	}
	o.starts[a.room] = room.Start
	o.match(room.Start.MatchID).boot = a.room.boot
	for _, m := range room.Members {
		if !m.Seat.IsSpectator() && !o.byName[m.Name].everReady {
			o.fail("the match started without the consent of seat %d", m.Seat)
		}
	}
}

// closed accepts only an end that the schedule has earned.
func (o *oracle) closed(a *actor) {
	cause := a.End().Cause
	o.seen[fmt.Sprint("cause ", cause)]++
	newcomer := a.seat.entered == nil
	kicked := a.seat.kicked
	spectator := !newcomer && a.seat.entered.Seat.IsSpectator() // whose room may close at any time
	gone := a.mayExpire || kicked || a.superseded || spectator || a.mayLoseRelay
	if !map[relaywire.Cause]bool{
		relaywire.CauseLeft:         a.quit,
		relaywire.CauseKicked:       kicked,
		relaywire.CauseReplaced:     a.superseded,
		relaywire.CauseRoomLost:     a.mayLoseRelay,
		relaywire.CauseUnreachable:  a.mayExpire,
		relaywire.CauseRoomClosed:   spectator,
		relaywire.CauseSeatExpired:  gone,
		relaywire.CauseNoSuchRoom:   gone || newcomer,
		relaywire.CauseRoomFull:     newcomer,
		relaywire.CauseMatchStarted: newcomer,
		relaywire.CauseCodeTaken:    newcomer,
	}[cause] {
		o.fail("actor %d lost its seat for no reason: %+v", a.id, *a.End())
	}
}

func (o *oracle) received(a *actor, actors []*actor, from relaywire.Seat, packet []byte) {
	o.seen["packet"]++
	if o.delivered[string(packet)] {
		o.fail("a packet came twice")
	}
	o.delivered[string(packet)] = true
	sender := actors[packet[0]]
	if from != sender.Room().Self {
		o.fail("a packet of seat %d was stamped %d", sender.Room().Self, from)
	}
	// A packet may overtake the receiver's news of its own seat.
	if room := a.Room(); room != nil && (sender.room != a.room || relaywire.Frame(packet[1]) != relaywire.GameFrame(room.Self)) {
		o.fail("a packet with frame %d for room %v reached seat %d of room %v", packet[1], sender.room, room.Self, a.room)
	}
}

// settled checks that, on a healed network, each room is exactly those who
// believe that they are in it, and that all of them see the same.
func (o *oracle) settled(actors []*actor, stats Stats) {
	rooms, seats := map[roomID][]*actor{}, 0
	for _, a := range actors {
		switch {
		case a.dead || a.End() != nil:
		case a.Room() == nil || a.Interrupted() || a.quit:
			o.fail("actor %d is stuck", a.id)
		default:
			rooms[a.room] = append(rooms[a.room], a)
			seats++
		}
	}
	for _, members := range rooms {
		slices.SortFunc(members, func(a, b *actor) int { return int(a.Room().Self) - int(b.Room().Self) })
		o.settledRoom(members)
	}
	if stats.Rooms != len(rooms) || stats.Seats != seats || stats.Links != seats {
		o.fail("the relay holds %+v for %d clients in %d rooms", stats, seats, len(rooms))
	}
}

func (o *oracle) settledRoom(members []*actor) {
	want := *members[0].Room()
	if len(want.Members) != len(members) {
		o.fail("the views differ: %d clients see the members %+v", len(members), want.Members)
		return
	}
	ready, hasHost := 0, false
	for i, a := range members {
		m := want.Members[i]
		if want.Self = m.Seat; !reflect.DeepEqual(want, *a.Room()) || m.Name != a.enter.Name || !m.Connected {
			o.fail("the views differ: %+v and %+v", want, *a.Room())
		}
		if m.Seat.IsSpectator() {
			continue
		}
		if m.Seat >= relaywire.Seat(want.Settings.Players) || !want.Started && a.wantsReady != nil && m.Ready != *a.wantsReady {
			o.fail("seat %d is out of range, or not as ready as it asked", m.Seat)
		}
		if hasHost = hasHost || m.Seat == want.Host; m.Ready {
			ready++
		}
	}
	if !hasHost || !want.Started && ready == int(want.Settings.Players) {
		o.fail("a room has no host, or should have started: %+v", want)
	}
}

func (o *oracle) expect(packet string) { o.expected = append(o.expected, packet) }

func (o *oracle) arrived() {
	for _, packet := range o.expected {
		if o.seen["probe"]++; !o.delivered[packet] {
			o.fail("a packet was lost on a perfect network")
		}
	}
}

func (o *oracle) empty(h *Hub) {
	s := h.Stats()
	if s.Rooms+s.Seats+s.Links+s.Addresses+len(h.all)+len(h.greeting)+len(h.busy) > 0 {
		o.fail("something is left behind: %+v", s)
	}
}

func TestSimulatedSchedules(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		s := newSim(seed)
		require.NoError(t, s.run(), "again with: go test ./internal/relay/relayhub -run Schedules -first-seed %d -seeds 1", seed)
		for name, n := range s.oracle.seen {
			seen[name] += n
		}
	}
	t.Log(seen)
	if *seeds < 40 {
		return
	}
	for kind := range relayclient.Closed {
		assert.Positive(t, seen[fmt.Sprint("event ", kind)], "no event of kind %d came up", kind)
	}
	for _, cause := range []relaywire.Cause{
		relaywire.CauseLeft, relaywire.CauseKicked, relaywire.CauseReplaced, relaywire.CauseSeatExpired, relaywire.CauseRoomLost,
		relaywire.CauseRoomFull, relaywire.CauseMatchStarted, relaywire.CauseRoomClosed, relaywire.CauseUnreachable,
	} {
		assert.Positive(t, seen[fmt.Sprint("cause ", cause)], "cause %d never came up", cause)
	}
	for _, name := range []string{"probe", "text", "agreed", "forfeited", "disputed", "dismissed", "told on returning", "summary"} {
		assert.Positive(t, seen[name], "%s never came up", name)
	}
}

func TestASeedRepeats(t *testing.T) {
	a, b := newSim(7), newSim(7)
	require.NoError(t, a.run())
	require.NoError(t, b.run())
	assert.Equal(t, a.hub.Stats(), b.hub.Stats())
	assert.Equal(t, a.oracle.delivered, b.oracle.delivered)
}

// once makes a fault happen to the first link that has a seat after a time.
func once(after time.Duration, fault func(*sim, *link)) func(*sim) {
	return func(s *sim) {
		if i := slices.IndexFunc(s.hub.all, func(l *link) bool { return l.member != nil }); i >= 0 && s.now > after {
			s.plant = nil
			fault(s, s.hub.all[i])
		}
	}
}

func TestTheOracleCatchesPlantedFaults(t *testing.T) {
	const early, late = 5 * time.Second, chaosTime + settleTime - time.Second
	say := func(m relaywire.Message) func(*sim, *link) {
		return func(_ *sim, l *link) { l.Send(relaywire.Encode(m)) }
	}
	deliver := func(times int, stamp func(relaywire.Seat) relaywire.Seat) func(*sim, *link) {
		return func(s *sim, l *link) {
			if i := slices.IndexFunc(s.actors, (*actor).seated); i >= 0 {
				for range times {
					packet := []byte{byte(i), byte(relaywire.GameFrame(l.member.Seat()))}
					s.fromRelay(l.SealGame(&s.hub.buf, stamp(s.actors[i].Room().Self), packet), l.at)
				}
			}
		}
	}
	plants := map[string]func(*sim){
		"was stamped":         once(late, deliver(1, func(s relaywire.Seat) relaywire.Seat { return s + 1 })),
		"came twice":          once(late, deliver(2, func(s relaywire.Seat) relaywire.Seat { return s })),
		"views differ":        once(late, say(&relaywire.MemberState{Member: relaywire.Member{Seat: 9, Name: "ghost"}})),
		"without the consent": once(early, say(&relaywire.Start{})),
		"for no reason":       once(late, func(_ *sim, l *link) { l.member.Leave(l.hub.now) }),
		"left behind":         once(late, func(_ *sim, l *link) { l.source.rooms.Rooms++ }),
		"lost on a perfect":   once(late, func(s *sim, l *link) { l.member.Spend(s.now+time.Hour, 1) }),
		"amplification": once(early, func(_ *sim, l *link) {
			l.hub.cfg.Send(make([]byte, 1<<20), Endpoint{Name: strangerAddr})
		}),
	}
	maps.Copy(plants, endingPlants())
	for complaint, plant := range plants {
		caught := false
		for seed := uint64(0); seed < 20 && !caught; seed++ {
			s := newSim(seed)
			s.plant = plant
			err := s.run()
			caught = err != nil && strings.Contains(err.Error(), complaint)
		}
		assert.True(t, caught, "the oracle never said %q", complaint)
	}
}
