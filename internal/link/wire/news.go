package wire

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

// News is what a player tells the others about the roster:
//
//	2  Silent
//	2  Awaited
//	1  Settled
//	2  Voters
//	2  Replaced
//	   Ballot
//	   Last
//	2  the seats with an entry that is not zero
//	   for each: uvarint incarnation, reason, Withdrew + 2 Outvoted, and if lost the frame held
type News struct {
	// Silent is the seats that it has not heard lately. It may hear them again.
	Silent base.Set
	// Awaited is those that have timed out, inside the reconnect window.
	Awaited base.Set
	// Settled says that it has decided every cut, and has confirmed every frame
	// before the newest member's first.
	Settled bool
	// Voters is the seats whose majority speaks for the match, and Replaced those of them
	// whose session is not the one that became a voter.
	Voters, Replaced base.Set
	Ballot           result.Ballot
	// Last is zero unless the player is leaving.
	Last  Last
	Seats [base.MaxSeats]Entry
}

// Entry is what a peer knows of one seat.
type Entry struct {
	// Incarnation counts the times that the seat was taken mid-match.
	Incarnation int32
	Lost        base.Reason
	// Withdrew says that its session ended without finishing, and Outvoted that it lets
	// no newcomer in, since its state has lost a vote.
	Withdrew, Outvoted bool
	// Held is the last real frame that the peer holds of a lost seat.
	Held base.Frame
}

// Epoch orders what can be known of a seat: it only grows.
func (e Entry) Epoch() int64 { return 2*int64(e.Incarnation) + int64(min(e.Lost, 1)) }

// Present returns those of some seats that are not lost.
func (n *News) Present(seats base.Set) base.Set {
	for seat := range seats.All() {
		if n.Seats[seat].Lost != base.Present {
			seats = seats.Without(seat)
		}
	}
	return seats
}

// SameView reports whether both name the same members and the same losses.
func (n *News) SameView(other *News) bool {
	for i := range n.Seats {
		if n.Seats[i].Epoch() != other.Seats[i].Epoch() {
			return false
		}
	}
	return true
}

// Equal is == for the news of a match with these seats, and quicker.
func (n *News) Equal(other *News, seats base.Set) bool {
	for seat := range seats.All() {
		if n.Seats[seat] != other.Seats[seat] {
			return false
		}
	}
	return n.Silent == other.Silent && n.Awaited == other.Awaited && n.Settled == other.Settled &&
		n.Voters == other.Voters && n.Replaced == other.Replaced && n.Ballot == other.Ballot && n.Last == other.Last
}

// Append appends the encoding of n.
func (n *News) Append(b []byte) []byte {
	var listed base.Set
	for i, e := range n.Seats {
		if e != (Entry{}) {
			listed = listed.With(base.Handle(i))
		}
	}
	b = codec.AppendSet(b, n.Silent)
	b = codec.AppendSet(b, n.Awaited)
	b = append(b, bit(n.Settled))
	b = codec.AppendSet(b, n.Voters)
	b = codec.AppendSet(b, n.Replaced)
	b = n.Ballot.Append(b)
	b = n.Last.Append(b)
	b = codec.AppendSet(b, listed)
	for seat := range listed.All() {
		e := n.Seats[seat]
		b = codec.AppendInt(b, int(e.Incarnation))
		b = append(b, byte(e.Lost), bit(e.Withdrew)+2*bit(e.Outvoted))
		if e.Lost != base.Present {
			b = codec.AppendFrame(b, e.Held)
		}
	}
	return b
}

// ParseNews decodes what News.Append wrote.
func ParseNews(b []byte) (News, error) {
	r := codec.NewReader(b)
	n := readNews(&r)
	return n, r.Err()
}

func readNews(r *codec.Reader) News {
	n := News{Silent: r.Set(), Awaited: r.Set(), Settled: r.Bool(), Voters: r.Set(), Replaced: r.Set()}
	n.Ballot = result.ReadBallot(r)
	n.Last = ReadLast(r)
	for seat := range r.Set().All() {
		e := Entry{Incarnation: int32(r.Int(1 << 30)), Lost: r.Reason()}
		flags := r.Int(3)
		e.Withdrew = flags&1 != 0
		e.Outvoted = flags&2 != 0
		if e.Lost != base.Present {
			e.Held = r.Frame()
		}
		n.Seats[seat] = e
	}
	return n
}

// SpectatorNews is the news that a host sends its spectators:
//
//	2  Awaited
//	   uvarint Delay
type SpectatorNews struct {
	// Awaited is the seats that the match is paused for.
	Awaited base.Set
	// Delay is the frames of broadcast delay. A spectator must have room for
	// them all, since a host that leaves releases them at once.
	Delay int
}

// Append appends the encoding of n.
func (n SpectatorNews) Append(b []byte) []byte {
	return codec.AppendInt(codec.AppendSet(b, n.Awaited), n.Delay)
}

// ParseSpectatorNews decodes what SpectatorNews.Append wrote.
func ParseSpectatorNews(b []byte, mostDelay int) (SpectatorNews, error) {
	r := codec.NewReader(b)
	n := SpectatorNews{Awaited: r.Set(), Delay: r.Int(mostDelay)}
	return n, r.Err()
}
