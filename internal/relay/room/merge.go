package room

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// Those who give up a quick match leave holes in many rooms, none of which can start. The table merges
// such rooms by releasing the players of the emptiest, whose clients ask for a quick match again.
const (
	// settledAfter is how long a room has had no newcomer before it looks for company at other nodes.
	settledAfter = 2 * time.Second
	// passLife is how long a released player is spared a second admission check.
	passLife = time.Minute
)

// Grant is what the admission check adds to a request for a seat.
type Grant struct {
	Identity string
	// Seated, if set, is called when the request has its seat. It must neither wait nor call the Table.
	Seated func(code string, seat relaywire.Seat)
}

// queuing is a member's standing with quick match.
type queuing struct {
	// queued says that its process asked for a quick match, and so can ask again.
	queued bool
	// requeued says that it has done so, and that its ticket may name another room.
	requeued bool
	seated   func(code string, seat relaywire.Seat)
}

// pass is what the admission check has allowed a released player.
type pass struct {
	Grant
	pool  directory.Index
	name  string
	seats int
	until time.Duration
}

// Admit tells the admission check of a new seat.
func (m *Member) Admit(g Grant) {
	m.seated = g.Seated
	if g.Seated != nil {
		g.Seated(m.room.code, m.state.Seat)
	}
}

// Pass returns the grant of a released player who asks again for what it had.
func (t *Table) Pass(e *relaywire.Enter) (Grant, bool) {
	p, ok := t.passes[sha256.Sum256(e.Token[:])]
	return p.Grant, ok && e.Intent == relaywire.IntentQuick && p.name == e.Name && p.seats == 1+int(e.Guests) &&
		p.pool == PoolIndex(e.GameVersion, e.Settings)
}

// requeue frees a member's seat, and has its client ask again at a node, or at this one.
func (m *Member) requeue(now time.Duration, at relaywire.Address, cause relaywire.Cause) {
	r, t := m.room, m.room.table
	if len(t.passes) < t.cfg.MaxSeats {
		t.passes[m.token] = pass{
			Grant: Grant{m.state.Identity, m.seated}, pool: PoolIndex(r.gameVersion, r.settings),
			name: m.state.Name, seats: m.state.Seats().Len(), until: now + passLife,
		}
	}
	if m.link != nil {
		m.link.Requeue(at)
		m.link = nil
	}
	r.remove(now, m, &relaywire.Error{Cause: cause})
}

// gathering reports whether the room is a lobby that has had no match and no change of settings.
func (r *room) gathering() bool { return r.match == nil && r.round == 0 }

// mergeable reports whether nobody in a listed room has a reason to want it more than another.
func (r *room) mergeable() bool {
	return r.listing.Free > 0 && r.gathering() && len(r.bans) == 0 && !r.hostMember().short &&
		!slices.ContainsFunc(r.members, func(m *Member) bool { return !m.queued })
}

// sweepQueued frees the seat of a player who came by quick match, has gone silent, and keeps others waiting.
func (r *room) sweepQueued(now time.Duration) {
	if !r.gathering() || !slices.ContainsFunc(r.players(), func(m *Member) bool { return m.state.Connected }) {
		return
	}
	for i := len(r.players()) - 1; i >= 0; i-- {
		if m := r.members[i]; m.queued && m.link == nil && now-m.heardAt >= relaywire.LinkTimeout {
			m.requeue(now, relaywire.Address{}, relaywire.CauseSeatExpired)
		}
	}
}

// Merge releases the players who would fit a fuller room here. It returns a search for each
// pool whose waiting players might find one at another node.
func (t *Table) Merge(now time.Duration) (searches []directory.Search) {
	maps.DeleteFunc(t.passes, func(_ tokenHash, p pass) bool { return now >= p.until })
	var pools []directory.Index
	for place := t.order.Front(); place != nil; place = place.Next() {
		if r := place.Value.(*room); r.mergeable() {
			pools = append(pools, r.listing.Pool)
		}
	}
	slices.Sort(pools)
	for _, pool := range slices.Compact(pools) {
		if t.mergePool(now, pool) {
			continue
		}
		search := directory.Search{Index: pool}
		for _, m := range t.settled(now, pool) {
			search.Seats = max(search.Seats, m.state.Seats().Len())
		}
		if search.Seats > 0 {
			searches = append(searches, search)
		}
	}
	return searches
}

// lobbies returns those of a pool that a quick match looks at, in the order in which it prefers them.
func (t *Table) lobbies(pool directory.Index) []*room {
	rooms := t.indexes[pool]
	rooms = slices.DeleteFunc(slices.Clone(rooms[:min(len(rooms), maxFits)]), func(r *room) bool { return r.match != nil })
	slices.SortFunc(rooms, func(a, b *room) int {
		return cmp.Or(cmp.Compare(a.listing.Free, b.listing.Free), cmp.Compare(a.number, b.number))
	})
	return rooms
}

// mergePool reports whether it has released anybody.
func (t *Table) mergePool(now time.Duration, pool directory.Index) bool {
	rooms := t.lobbies(pool)
	promised := map[*room]int{}
	for i, from := range slices.Backward(rooms) {
		if promised[from] > 0 || !from.mergeable() {
			continue
		}
		for _, m := range from.connected() {
			need := m.state.Seats().Len()
			to := slices.IndexFunc(rooms[:i], func(r *room) bool {
				return r.listing.Free-promised[r] >= need &&
					r.refuses(m.link.Address(), &relaywire.Enter{Guests: uint8(need - 1), Identity: m.state.Identity}) == nil
			})
			if to >= 0 {
				promised[rooms[to]] += need
				m.requeue(now, relaywire.Address{}, relaywire.CauseLeft)
			}
		}
	}
	return len(promised) > 0
}

func (r *room) connected() []*Member {
	return slices.DeleteFunc(slices.Clone(r.players()), func(m *Member) bool { return !m.state.Connected })
}

// settled returns a pool's players whose rooms have stopped filling.
func (t *Table) settled(now time.Duration, pool directory.Index) (waiting []*Member) {
	for _, r := range t.lobbies(pool) {
		if r.mergeable() && now-r.arrivedAt >= settledAfter {
			waiting = append(waiting, r.connected()...)
		}
	}
	return waiting
}

// SendOn releases those to a node that has others of their pool.
func (t *Table) SendOn(now time.Duration, pool directory.Index, to relaywire.Address) {
	for _, m := range t.settled(now, pool) {
		m.requeue(now, to, relaywire.CauseLeft)
	}
}

// AliasOf names a token in the directory.
func AliasOf(token relaywire.Token) relaywire.CodeKey { return aliasOf(sha256.Sum256(token[:])) }

func aliasOf(token tokenHash) relaywire.CodeKey {
	return relaywire.CodeKey(hex.EncodeToString(token[:16]))
}

// aliases lead from the tickets of those who began in another room to this one.
func (r *room) aliases() (saves []directory.Save) {
	for _, m := range r.players() {
		if m.requeued {
			saves = append(saves, directory.Save{Alias: true, Code: aliasOf(m.token), State: r.code})
		}
	}
	return saves
}
