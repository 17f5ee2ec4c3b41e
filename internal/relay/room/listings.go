package room

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

// maxFits bounds the rooms that one quick match looks at.
const maxFits = 256

// GameIndex names the public rooms of a game version.
func GameIndex(gameVersion string) directory.Index {
	return indexOf(&relaywire.Enter{Intent: relaywire.IntentList, GameVersion: gameVersion})
}

// PoolIndex names those of them that fit a quick match: all settings are the same,
// but for the number of spectators.
func PoolIndex(gameVersion string, s relaywire.Settings) directory.Index {
	s.Spectators, s.Public = 0, false
	return indexOf(&relaywire.Enter{Intent: relaywire.IntentQuick, GameVersion: gameVersion, Settings: s})
}

// indexOf differs for each version of the protocol, since an entry is a message of that.
func indexOf(e *relaywire.Enter) directory.Index {
	hash := sha256.Sum256(append(relaywire.Encode(e), secure.Version))
	return directory.Index(hex.EncodeToString(hash[:16]))
}

// ListedMessage returns the message that a listing's entry holds, unless that is damaged.
func ListedMessage(entry string) ([]byte, bool) {
	message, err := base64.StdEncoding.DecodeString(entry)
	decoded, _ := relaywire.Decode(message)
	_, ok := decoded.(*relaywire.Listed)
	return message, ok && err == nil
}

// wantedListing is zero unless the room is public, has a free seat, and has somebody to play with.
func (r *room) wantedListing() directory.Listing {
	if !r.settings.Public || r.freeSeats().Empty() || !slices.ContainsFunc(r.players(), func(m *Member) bool { return m.state.Connected }) {
		return directory.Listing{}
	}
	free := r.freeSeats().Len()
	entry := &relaywire.Listed{Code: r.code, Settings: r.settings, Host: r.hostMember().state.Name, Free: uint16(free), Started: r.match != nil}
	return directory.Listing{
		Game: GameIndex(r.gameVersion), Pool: PoolIndex(r.gameVersion, r.settings), Free: free,
		Entry: base64.StdEncoding.EncodeToString(relaywire.Encode(entry)),
	}
}

// relist brings the table's indexes up to date with the room.
func (r *room) relist() {
	was, wanted := r.listing, r.wantedListing()
	r.listing = wanted
	r.table.reindex(r, was.Game, wanted.Game)
	r.table.reindex(r, was.Pool, wanted.Pool)
}

func (t *Table) reindex(r *room, from, to directory.Index) {
	if from == to {
		return
	}
	key := relaywire.KeyOf(r.code)
	if i, ok := t.searchIndex(from, key); ok {
		t.indexes[from] = slices.Delete(t.indexes[from], i, i+1)
	}
	if len(t.indexes[from]) == 0 {
		delete(t.indexes, from)
	}
	if to != "" {
		i, _ := t.searchIndex(to, key)
		t.indexes[to] = slices.Insert(t.indexes[to], i, r)
	}
}

func (t *Table) searchIndex(index directory.Index, key relaywire.CodeKey) (int, bool) {
	return slices.BinarySearchFunc(t.indexes[index], key, func(r *room, key relaywire.CodeKey) int {
		return cmp.Compare(relaywire.KeyOf(r.code), key)
	})
}

// Entries answers a directory.Search with Most, for this table's rooms.
func (t *Table) Entries(index directory.Index, after relaywire.CodeKey, most int) (entries []string) {
	i, found := t.searchIndex(index, after)
	if found {
		i++
	}
	rooms := t.indexes[index][i:]
	for _, r := range rooms[:min(len(rooms), most)] {
		entries = append(entries, r.listing.Entry)
	}
	return entries
}

// Fits reports whether a quick match would get a seat in a room that is open.
func (t *Table) Fits(from string, e *relaywire.Enter) bool { return t.bestFit(from, e) != nil }

// bestFit prefers a lobby to a match that is on, then the fullest room, then the oldest.
func (t *Table) bestFit(from string, e *relaywire.Enter) (best *room) {
	if e.Intent != relaywire.IntentQuick || len(t.seats) >= t.cfg.MaxSeats {
		return nil
	}
	rank := func(r *room) int {
		if r.match != nil {
			return relaywire.MaxPlayers + r.listing.Free
		}
		return r.listing.Free
	}
	rooms := t.indexes[PoolIndex(e.GameVersion, e.Settings)]
	for _, r := range rooms[:min(len(rooms), maxFits)] {
		better := best == nil || cmp.Or(cmp.Compare(rank(r), rank(best)), cmp.Compare(r.number, best.number)) < 0
		if better && r.refuses(from, e) == nil {
			best = r
		}
	}
	return best
}
