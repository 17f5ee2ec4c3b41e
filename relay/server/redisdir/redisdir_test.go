//go:build !js

package redisdir_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/directory/directorytest"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/relay/server/redisdir"
)

// caller is a node. Its lease outlasts the test, unless it gives it up.
type caller struct {
	*testing.T
	store directory.Store
	batch directory.Batch
}

func (c *caller) sync(saves []directory.Save, lookups []directory.Lookup) directory.Reply {
	c.batch.Serial++
	c.batch.Saves, c.batch.Lookups = saves, lookups
	reply, err := c.store.Sync(c.Context(), c.batch)
	require.NoError(c, err)
	return reply
}

func (c *caller) save(epoch directory.Epoch, state string, successor directory.NodeID) directory.Answer {
	return c.sync([]directory.Save{{Code: "R", Epoch: epoch, State: state, Successor: successor}}, nil).Saves[0]
}

func (c *caller) find(l directory.Lookup) directory.Answer {
	l.Code = "R"
	return c.sync(nil, []directory.Lookup{l}).Lookups[0]
}

func open(t *testing.T) *redisdir.Directory {
	dir, err := redisdir.Open(directorytest.StartRedis(t).URL())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dir.Close()) })
	return dir
}

func inBothStores(t *testing.T, test func(t *testing.T, a, b *caller)) {
	for name, store := range map[string]func(*testing.T) directory.Store{
		"redis":  func(t *testing.T) directory.Store { return open(t) },
		"memory": func(*testing.T) directory.Store { return directorytest.NewMemory(time.Now) },
	} {
		t.Run(name, func(t *testing.T) {
			s := store(t)
			node := func(id directory.NodeID) *caller {
				return &caller{t, s, directory.Batch{Node: directory.Node{ID: id, Space: 9}, Key: "key", Lease: time.Hour}}
			}
			test(t, node("a"), node("b"))
		})
	}
}

// settle gets a new store past its wait, which is as long as the first lease.
func settle(t *testing.T, a *caller) {
	for limit := time.Now().Add(time.Minute); ; {
		a.batch.Lease = 60 * time.Millisecond
		a.sync(nil, nil)
		if a.find(directory.Lookup{}).Outcome == directory.Absent {
			// Unless this process stalled just now, the long lease keeps it settled.
			if a.batch.Lease = time.Hour; a.find(directory.Lookup{}).Outcome == directory.Absent {
				return
			}
		}
		require.True(t, time.Now().Before(limit))
	}
}

func TestARoomHasOneOwner(t *testing.T) {
	inBothStores(t, func(t *testing.T, a, b *caller) {
		settle(t, a)
		first := a.find(directory.Lookup{Create: true})
		require.Equal(t, directory.Mine, first.Outcome)
		atA := directory.Answer{Outcome: directory.Elsewhere, Owner: "a"}
		assert.Equal(t, atA, b.find(directory.Lookup{Create: true}))
		assert.Zero(t, a.save(first.Epoch, "seat 1", ""))
		assert.Equal(t, atA, b.find(directory.Lookup{Proof: "seat 1"}))
		assert.Equal(t, directory.NoSeat, b.find(directory.Lookup{Proof: "seat ."}).Outcome)

		a.batch.Lease = 0
		assert.Len(t, a.sync(nil, nil).Nodes, 1)
		b.batch.Node.Space = 0
		assert.Equal(t, directory.NoSpace, b.find(directory.Lookup{}).Outcome)
		b.batch.Node.Space = 1
		second := b.find(directory.Lookup{})
		assert.Equal(t, "seat 1", second.State)
		assert.Greater(t, second.Epoch, first.Epoch)
		assert.Equal(t, second, b.find(directory.Lookup{}), "a lost reply is given again")

		a.batch.Lease = time.Hour
		assert.Zero(t, a.sync(nil, nil).Previous, "it is told that its lease had ended")
		last := a.batch.Serial
		assert.Equal(t, last, a.sync(nil, nil).Previous)
		for _, state := range []string{"stale", ""} {
			assert.Equal(t, directory.Answer{Outcome: directory.Elsewhere, Owner: "b"}, a.save(first.Epoch, state, ""))
		}

		assert.Zero(t, b.save(second.Epoch, "seat 2", "a"))
		assert.Equal(t, atA, b.save(second.Epoch, "stale", ""))
		third := a.find(directory.Lookup{})
		assert.Equal(t, "seat 2", third.State)
		assert.Zero(t, a.save(third.Epoch, "", ""))
		assert.Equal(t, directory.Elsewhere, b.save(second.Epoch, "stale", "").Outcome, "a closed room stays closed")
		assert.Equal(t, directory.Absent, b.find(directory.Lookup{}).Outcome)
	})
}

func TestAnAliasIsAnyNodesToWriteAndIsNoRoom(t *testing.T) {
	inBothStores(t, func(t *testing.T, a, b *caller) {
		settle(t, a)
		assert.Zero(t, b.find(directory.Lookup{Alias: true}))
		for code, writer := range map[string]*caller{"ONE": a, "TWO": b} {
			assert.Zero(t, writer.sync([]directory.Save{{Alias: true, Code: "R", State: code}}, nil).Saves[0])
			assert.Equal(t, directory.Answer{State: code}, b.find(directory.Lookup{Alias: true}))
		}
		assert.Equal(t, directory.Absent, a.find(directory.Lookup{}).Outcome)
	})
}

func TestAnEmptyStoreWaitsForLiveNodesToReport(t *testing.T) {
	inBothStores(t, func(t *testing.T, a, b *caller) {
		assert.Equal(t, directory.Wait, b.find(directory.Lookup{}).Outcome)
		assert.Equal(t, directory.Wait, b.find(directory.Lookup{Create: true}).Outcome)
		assert.Zero(t, b.sync(nil, []directory.Lookup{{Code: "NEW", Create: true, Random: true}}).Lookups[0].Outcome)
		assert.Zero(t, a.save(7, "seat 1", ""))
		assert.Equal(t, directory.Elsewhere, b.find(directory.Lookup{}).Outcome)
	})
}

func TestAnOvertakenBatchAndAnotherKeyAreRefused(t *testing.T) {
	inBothStores(t, func(t *testing.T, a, b *caller) {
		a.sync(nil, nil)
		_, err := a.store.Sync(t.Context(), a.batch)
		assert.ErrorContains(t, err, "a later batch came first")
		b.batch.Key, b.batch.Serial = "other", 1
		_, err = b.store.Sync(t.Context(), b.batch)
		assert.ErrorIs(t, err, directory.ErrOtherKey)
	})
}

func TestANodeWithAnotherKeyDoesNotStart(t *testing.T) {
	dir := open(t)
	(&caller{t, dir, directory.Batch{Node: directory.Node{ID: "a"}, Key: "key", Lease: time.Hour}}).sync(nil, nil)
	_, err := server.Listen("127.0.0.1:0", server.Config{Key: server.NewKey(), Fleet: server.Fleet{Directory: dir, Lease: 8 * time.Second}})
	assert.ErrorContains(t, err, "the same key file")
}

func TestABadURLIsNotRepeated(t *testing.T) {
	for _, url := range []string{
		"redis://:hunter2@127.0.0.1:port", "http://:hunter2@127.0.0.1", "redis://:hunter2%@127.0.0.1",
		"redis://:/hunter2@127.0.0.1", "redis://:12/hunter2@127.0.0.1/0", "redis://:?hunter2@127.0.0.1",
		"redis://:#hunter2@127.0.0.1", "redis://:a@hunter2#b@127.0.0.1",
	} {
		_, err := redisdir.Open(url)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	dir, err := redisdir.Open("redis://:%2F%3F%23%25@127.0.0.1")
	require.NoError(t, err)
	assert.NoError(t, dir.Close())
}

func (c *caller) list(code relaywire.CodeKey, pool directory.Index, free int) {
	listing := directory.Listing{Game: "game", Pool: pool, Free: free, Entry: "+/" + string(code)}
	c.sync([]directory.Save{{Code: code, Epoch: 1, State: "state", Listing: listing}}, nil)
}

func (c *caller) search(after relaywire.CodeKey, s directory.Search) directory.Answer {
	return c.sync(nil, []directory.Lookup{{Code: after, Search: s}}).Lookups[0]
}

func TestPublicRoomsAreListedWhileTheirNodeHasThem(t *testing.T) {
	inBothStores(t, func(t *testing.T, a, b *caller) {
		assert.True(t, a.sync(nil, nil).Settling)
		for i := range 70 {
			a.list(relaywire.CodeKey(fmt.Sprintf("A%02d", i)), "one", 1)
		}
		b.list("B", "two", 2)
		b.list("C", "two", 1)
		page := directory.Search{Index: "game", Most: 3}
		assert.Equal(t, "+/A00 +/A01 +/A02", b.search("", page).State)
		assert.Equal(t, "+/A69 +/B +/C", b.search("A68", page).State)
		assert.Empty(t, b.search("", directory.Search{Index: "gam", Most: 3}).State)

		a.list("A00", "one", 0)
		a.sync([]directory.Save{{Code: "A01", Epoch: 1}, {Code: "A02", Epoch: 1, State: "state", Successor: "b"}}, nil)
		a.list("B", "one", 0) // refused, and so b's listing stays
		assert.Equal(t, "+/A03 +/A04 +/A05", b.search("", page).State)
		a.batch.Lease = 0
		a.sync(nil, nil)
		assert.Equal(t, "+/B +/C", b.search("", page).State)
	})
}

func TestThoseWhoWantAQuickMatchAreSentToOneNode(t *testing.T) {
	inBothStores(t, func(t *testing.T, a, b *caller) {
		one, two := directory.Search{Index: "pool", Seats: 1}, directory.Search{Index: "pool", Seats: 2}
		atA, atB := directory.Answer{Outcome: directory.Elsewhere, Owner: "a"}, directory.Answer{Outcome: directory.Elsewhere, Owner: "b"}
		assert.Zero(t, a.search("", one))
		assert.Equal(t, atA, b.search("", one), "a asked first")
		b.list("B", "pool", 1)
		assert.Equal(t, atB, a.search("", one))
		assert.Equal(t, atA, b.search("", two))

		a.batch.Node.Space = 0
		assert.Equal(t, directory.NoSpace, a.search("", two).Outcome)
		assert.Zero(t, b.search("", two))
		b.batch.Lease, a.batch.Node.Space = 0, 1
		b.sync(nil, nil)
		assert.Zero(t, a.search("", one), "b is gone")
	})
}

func TestAHundredQuickMatchesAtThreeNodesFillTheirRooms(t *testing.T) {
	cfg := server.Config{Key: server.NewKey(), Fleet: server.Fleet{Directory: open(t), Lease: 8 * time.Second}}
	var nodes []*server.Server
	for range 3 {
		node, err := server.Listen("127.0.0.1:0", cfg)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, node.Close()) })
		nodes = append(nodes, node)
	}
	var clients []*relay.Client
	for i := range 100 {
		c, err := relay.QuickMatch(relay.Config{Address: nodes[i%3].Addr()}, relay.Settings{Players: 4})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
		clients = append(clients, c)
	}
	rooms := map[string]int{}
	for _, c := range clients {
		room, err := c.WaitRoom(t.Context())
		require.NoError(t, err)
		rooms[room.Code]++
	}
	assert.Len(t, rooms, 25)
}
