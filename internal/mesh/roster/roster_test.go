package roster

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
)

func group(size int) []*Roster {
	rosters := make([]*Roster, size)
	for i := range rosters {
		rosters[i] = New(base.Handle(i), base.SetBelow(size), base.Set{})
	}
	return rosters
}

func tell(t *testing.T, from, to *Roster) { require.NoError(t, to.Hear(from.self, &from.ours)) }

func TestTheCutIsTheMostThatAnyoneHolds(t *testing.T) {
	g := group(3)
	a, b := g[0], g[1]
	a.Lose(2, base.TimedOut)
	a.Hold(2, 10)
	assert.Zero(t, a.Decide(), "b has not reported")

	tell(t, a, b)
	assert.Equal(t, base.SetOf(2), b.Lost(), "a loss is adopted")
	b.Hold(2, 14)
	assert.Equal(t, base.SetOf(2), b.Decide())
	from, lacks := b.Lacks(0, 2)
	assert.True(t, lacks, "b forwards although it has decided")
	assert.EqualValues(t, 11, from)

	tell(t, b, a)
	assert.Zero(t, a.Decide(), "a lacks frames")
	a.Hold(2, 14)
	assert.Equal(t, base.SetOf(2), a.Decide())
	assert.Zero(t, a.Decide(), "a cut is decided once")
	tell(t, a, b)
	_, lacks = b.Lacks(0, 2)
	assert.False(t, lacks)
}

func TestFramesThatOnlyALostPeerHeldAreNotAwaited(t *testing.T) {
	g := group(4)
	for i, held := range []base.Frame{10, 10, 20} {
		g[i].Lose(3, base.TimedOut)
		g[i].Hold(3, held)
	}
	tell(t, g[1], g[0])
	tell(t, g[2], g[0])
	g[0].Lose(2, base.TimedOut)
	assert.Zero(t, g[0].Decide(), "seat 1 may still take frames from seat 2")
	tell(t, g[0], g[1])
	tell(t, g[1], g[0])
	assert.Equal(t, base.SetFrom16(0b1100), g[0].Decide())
	assert.EqualValues(t, 10, g[0].Entry(3).Held)
}

// flush is a group whose members crash while they exchange news and frames.
type flush struct {
	rosters []*Roster
	alive   base.Set
	held    [base.MaxPlayers][base.MaxPlayers]base.Frame
}

// step has one member hear another, or give up on it.
func (f *flush) step(t *testing.T, from, to base.Handle, forward bool) {
	r := f.rosters[to]
	if !f.alive.Has(to) || !r.Survivors().Has(from) {
		return
	}
	if f.alive.Has(from) {
		tell(t, f.rosters[from], r)
	} else {
		r.Lose(from, base.TimedOut)
	}
	for seat := range r.Undecided().All() {
		if _, lacks := f.rosters[from].Lacks(to, seat); lacks && forward && f.alive.Has(from) {
			f.held[to][seat] = max(f.held[to][seat], f.held[from][seat])
		}
		r.Hold(seat, f.held[to][seat])
	}
	r.Decide()
}

func TestSurvivorsAgreeWhateverTheOrder(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		size := 3 + rng.IntN(4)
		f := flush{rosters: group(size), alive: base.SetBelow(size)}
		for i := range size * size {
			f.held[i/size][i%size] = base.Frame(rng.IntN(20))
		}
		before := f.held
		pick := func() base.Handle { return base.Handle(rng.IntN(size)) }
		for range 1 + rng.IntN(size-2) {
			f.alive = f.alive.Without(pick())
			for range rng.IntN(6 * size * size) {
				f.step(t, pick(), pick(), rng.IntN(2) == 0)
			}
		}
		for i := range 5 * size * size {
			f.step(t, base.Handle(i%size), base.Handle(i/size%size), true)
		}
		first := f.rosters[f.alive.First()]
		for member := range f.alive.All() {
			r := f.rosters[member]
			require.Equal(t, f.alive, r.Live(), "seed %d", seed)
			require.Zero(t, r.Undecided(), "seed %d", seed)
			for seat := range r.Lost().All() {
				require.Equal(t, first.Entry(seat), r.Entry(seat), "seed %d", seed)
				require.GreaterOrEqual(t, r.Entry(seat).Held, before[member][seat], "seed %d", seed)
			}
		}
	}
}

func TestLose(t *testing.T) {
	r := group(3)[0]
	r.Lose(0, base.Kicked)
	r.Lose(9, base.Kicked)
	assert.Zero(t, r.Version(), "neither ourselves nor a seat that does not exist")
	for _, reason := range []base.Reason{base.TimedOut, base.Kicked, base.Left} {
		r.Lose(1, reason)
	}
	assert.Equal(t, base.Kicked, r.Entry(1).Lost)
	assert.Equal(t, 1, r.Version())
}

func TestImpossibleNewsIsRefused(t *testing.T) {
	for name, seat := range map[string]int{"we are lost": 0, "it is lost": 1, "no such seat": 9} {
		r, news := group(4)[0], wire.News{}
		news.Seats[2].Lost, news.Seats[seat].Lost = base.Left, base.Left
		assert.ErrorIs(t, r.Hear(1, &news), codec.ErrMalformed, name)
		assert.Zero(t, r.Lost(), name)
	}
}

func TestJoin(t *testing.T) {
	g := group(3)
	a, b := g[1], g[2]
	assert.Error(t, a.CheckJoin(0, 50), "the seat is played")
	a.Lose(0, base.Restarted)
	a.Hold(0, 40)
	assert.Error(t, a.CheckJoin(0, 50), "the flush is open")
	assert.False(t, a.AllSettled())
	tell(t, a, b)
	tell(t, b, a)
	b.Hold(0, 40)
	require.NotZero(t, a.Decide().Intersect(b.Decide()))
	assert.True(t, a.AllSettled())
	assert.Error(t, a.CheckJoin(0, 40), "that frame is before the cut")

	require.NoError(t, a.CheckJoin(0, 50))
	a.Join(wire.JoinNote{Seat: 0, From: 50})
	assert.Equal(t, wire.Entry{Incarnation: 1}, a.Entry(0))
	assert.EqualValues(t, 1, a.Sponsor(), "a newcomer is junior, whatever its seat")
	tell(t, b, a)
	assert.Zero(t, a.Lost(), "news of the old incarnation is no loss of the new")

	a.Lose(0, base.Kicked)
	tell(t, a, b)
	assert.Equal(t, base.Restarted, b.Entry(0).Lost, "b's log has not named the newcomer")
	b.Join(wire.JoinNote{Seat: 0, From: 50})
	assert.Equal(t, base.Kicked, b.Entry(0).Lost)
}

func TestAVacantSeatNeedsNoFlush(t *testing.T) {
	r := New(0, base.SetBelow(3), base.SetOf(2))
	assert.True(t, r.AllSettled())
	assert.NoError(t, r.CheckJoin(2, 0))
}

func TestBlame(t *testing.T) {
	for name, c := range map[string]struct {
		self, suspect base.Handle
		silent        [4]uint16 // whom each seat does not hear
		want          Fault
	}{
		"nobody hears it":               {3, 0, [4]uint16{1: 0b0001, 2: 0b0001}, Gone},
		"we hear nobody":                {0, 1, [4]uint16{0: 0b1100}, Isolated},
		"one broken link, lower seat":   {0, 1, [4]uint16{}, TheirFault},
		"one broken link, higher seat":  {1, 0, [4]uint16{}, OurFault},
		"it has more broken links":      {1, 0, [4]uint16{2: 0b0001}, TheirFault},
		"more peers miss us":            {0, 1, [4]uint16{2: 0b0001}, OurFault},
		"a silent witness has no voice": {1, 0, [4]uint16{1: 0b0100, 2: 0b0001}, OurFault},
	} {
		g := group(4)
		for i, r := range g {
			r.Suspect(base.SetFrom16(c.silent[i]))
			if r.self != c.self {
				tell(t, r, g[c.self])
			}
		}
		assert.Equal(t, c.want, g[c.self].Assess(base.SetOf(c.suspect)), name)
	}
	assert.Equal(t, OurFault, group(4)[0].Assess(base.SetOf(1).With(2)), "we miss more peers")
	assert.Equal(t, Isolated, group(2)[0].Assess(base.SetOf(1)))
}

func FuzzHear(f *testing.F) {
	seed := wire.News{Seats: [base.MaxSeats]wire.Entry{1: {Lost: base.TimedOut, Held: 299}, 3: {Incarnation: 2}}}
	f.Add(seed.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		news, err := wire.ParseNews(data)
		if err != nil {
			return
		}
		r := New(0, base.SetBelow(4).With(15), base.Set{})
		if r.Hear(2, &news) != nil {
			require.Zero(t, r.Lost(), "refused news changes nothing")
		}
		require.True(t, r.Live().Has(0) && r.Live().Has(2))
	})
}
