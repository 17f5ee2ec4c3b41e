// Package directorytest has directories for tests: one in memory, on any clock,
// and a real Redis server.
package directorytest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// Memory is a directory.Store. Package redisdir tests that both answer alike.
type Memory struct {
	mu                    sync.Mutex
	now                   func() time.Time
	key                   string
	aliveUntil, settledAt time.Time
	nodes                 map[directory.NodeID]lease
	rooms                 map[relaywire.CodeKey]record
	listings              map[relaywire.CodeKey]listing
	openers               map[directory.Index]opener
}

// aliasPrefix is in no room's code.
const aliasPrefix = "alias:"

type lease struct {
	directory.Node
	end    time.Time
	serial uint64
}

type record struct {
	node  directory.NodeID
	epoch directory.Epoch
	state string
	end   time.Time
}

// NewMemory returns an empty directory.
func NewMemory(now func() time.Time) *Memory {
	return &Memory{
		now: now, nodes: map[directory.NodeID]lease{}, rooms: map[relaywire.CodeKey]record{},
		listings: map[relaywire.CodeKey]listing{}, openers: map[directory.Index]opener{},
	}
}

// Sync implements directory.Store.
func (m *Memory) Sync(_ context.Context, b directory.Batch) (reply directory.Reply, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, last := m.now(), m.nodes[b.Node.ID]
	switch alive := now.Before(m.aliveUntil); {
	case alive && m.key != b.Key:
		return reply, directory.ErrOtherKey
	case last.serial >= b.Serial:
		return reply, errors.New("a later batch came first")
	case !alive && b.Lease > 0:
		m.settledAt = now.Add(b.Lease)
	}
	if now.Before(last.end) {
		reply.Previous = last.serial
	}
	m.nodes[b.Node.ID] = (lease{b.Node, now.Add(b.Lease), b.Serial})
	if b.Lease > 0 {
		m.key, m.aliveUntil = b.Key, now.Add(b.Lease*2/3)
	}
	for _, n := range m.nodes {
		if now.Before(n.end) {
			reply.Nodes = append(reply.Nodes, n.Node)
		}
	}
	for _, s := range b.Saves {
		if s.Alias {
			m.write(aliasPrefix+s.Code, "", 0, s.State)
			reply.Saves = append(reply.Saves, directory.Answer{})
			continue
		}
		answer := m.save(b.Node.ID, s)
		m.relist(b.Node.ID, s, answer)
		reply.Saves = append(reply.Saves, answer)
	}
	for _, l := range b.Lookups {
		reply.Lookups = append(reply.Lookups, m.lookup(&b, l))
	}
	reply.Settling = now.Before(m.settledAt)
	return reply, nil
}

func (m *Memory) read(code relaywire.CodeKey) record {
	if r := m.rooms[code]; m.now().Before(r.end) {
		return r
	}
	return record{}
}

func (m *Memory) write(code relaywire.CodeKey, node directory.NodeID, epoch directory.Epoch, state string) {
	m.rooms[code] = record{node, epoch, state, m.now().Add(directory.RecordLife)}
}

func (m *Memory) after(e directory.Epoch) directory.Epoch {
	return max(e+1, directory.Epoch(m.now().UnixMilli()))
}

func (m *Memory) save(me directory.NodeID, s directory.Save) directory.Answer {
	switch r := m.read(s.Code); {
	case r.epoch > s.Epoch || r.epoch == s.Epoch && r.node != me && r.node != "":
		return directory.Answer{Outcome: directory.Elsewhere, Owner: r.node}
	case s.State == "":
		m.write(s.Code, "", s.Epoch, "")
	case s.Successor != "":
		m.write(s.Code, s.Successor, m.after(s.Epoch), s.State)
	default:
		m.write(s.Code, me, s.Epoch, s.State)
	}
	return directory.Answer{}
}

func (m *Memory) lookup(b *directory.Batch, l directory.Lookup) directory.Answer {
	if l.Alias {
		return directory.Answer{State: m.read(aliasPrefix + l.Code).state}
	}
	if l.Search.Index != "" {
		return m.search(b, l)
	}
	r, unsettled := m.read(l.Code), m.now().Before(m.settledAt)
	mine, left := r.node == b.Node.ID, m.nodes[r.node].end.Sub(m.now())
	stranger := r.state != "" && !strings.Contains(r.state, l.Proof)
	switch {
	case !mine && left <= 0 && unsettled && (!l.Random || r.node != ""), !mine && left > 0 && left < b.Lease*2/3, stranger && unsettled:
		return directory.Answer{Outcome: directory.Wait}
	case stranger:
		return directory.Answer{Outcome: directory.NoSeat}
	case mine:
		return directory.Answer{Epoch: r.epoch, State: r.state}
	case left > 0:
		return directory.Answer{Outcome: directory.Elsewhere, Owner: r.node}
	case r.state == "" && !l.Create:
		return directory.Answer{Outcome: directory.Absent}
	case r.state != "" && b.Node.Space <= 0:
		return directory.Answer{Outcome: directory.NoSpace}
	case r.state != "":
		b.Node.Space--
	}
	epoch := m.after(r.epoch)
	m.write(l.Code, b.Node.ID, epoch, r.state)
	return directory.Answer{Epoch: epoch, State: r.state}
}
