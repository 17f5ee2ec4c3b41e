// Package redisdir keeps a relay fleet's room directory in Redis or Valkey:
//
//	dir, err := redisdir.Open("redis://localhost:6379")
//	defer dir.Close()
//	node, err := server.Listen(address, server.Config{Key: key, Fleet: server.Fleet{Directory: dir}})
//
// No gameplay packet passes through Redis, and it needs no persistence: nodes
// write their rooms again when it comes back empty.
package redisdir

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rollback/rollback/internal/relay/directory"
)

// prefix begins every key. The braces keep them in one slot of a cluster.
const prefix = "{rollback}:"

//go:embed sync.lua
var source string

var (
	script      = redis.NewScript(source)
	errBadReply = errors.New("redis: the reply is not the directory's")
	errBadURL   = errors.New(`redisdir: the URL does not parse; write it like "redis://:password@host:6379/0", ` +
		"with %2F, %3F, %23 and %25 for a /, ?, # and % in the password")
)

// Directory is a server.Directory. One database holds one fleet.
type Directory struct {
	client redis.Scripter
	own    *redis.Client
}

// Open returns a directory for a URL such as "redis://:password@host:6379/0",
// "rediss://…" for TLS, or "unix:///run/redis.sock". It connects when it is used.
// Its error never repeats the URL, which may hold a password.
func Open(redisURL string) (*Directory, error) {
	options, err := redis.ParseURL(strings.TrimSpace(redisURL))
	_, quotes := errors.AsType[*url.Error](err)
	// A / or ? in the password makes the rest of it a path or an option, which the
	// error would quote. A # hides the real host, and gives no error at all.
	if quotes || err != nil && strings.Contains(redisURL, "@") || strings.Contains(redisURL, "#") {
		return nil, errBadURL
	} else if err != nil {
		return nil, fmt.Errorf("redisdir: the URL: %w", err)
	}
	// A node makes one call at a time, and repeats what failed in its next.
	options.ContextTimeoutEnabled, options.MaxRetries, options.DialerRetries = true, -1, 1
	client := redis.NewClient(options)
	return &Directory{client: client, own: client}, nil
}

// New returns a directory on a client of your own, such as one for Sentinel. Set
// its ContextTimeoutEnabled, or a node is slow to notice that Redis hangs.
func New(client redis.Scripter) *Directory { return &Directory{client: client} }

// Close frees the connections of a directory from [Open]. Close the relay first.
func (d *Directory) Close() error {
	if d.own == nil {
		return nil
	}
	return d.own.Close()
}

// Sync is for package server.
func (d *Directory) Sync(ctx context.Context, b directory.Batch) (directory.Reply, error) {
	info, err := json.Marshal(b.Node)
	if err != nil {
		return directory.Reply{}, err
	}
	// The names are stored, so the indexes keep theirs: "shelves".
	keys := []string{prefix + "leases", prefix + "nodes", prefix + "alive", prefix + "settling", prefix + "shelves", prefix + "listings"}
	args := []any{string(b.Node.ID), info, b.Key, b.Serial, b.Lease.Milliseconds(), b.Node.Space, directory.RecordLife.Milliseconds(), len(b.Saves)}
	for _, s := range b.Saves {
		if s.Alias {
			keys = append(keys, prefix+"alias:"+string(s.Code))
			args = append(args, 0, s.State, "", aliasMark)
			continue
		}
		keys, args = append(keys, prefix+"room:"+string(s.Code)), append(args, uint64(s.Epoch), s.State, string(s.Successor), listingText(s.Listing))
	}
	for _, l := range b.Lookups {
		if l.Alias {
			keys = append(keys, prefix+"alias:"+string(l.Code))
			args = append(args, "", "", "", aliasMark)
			continue
		}
		if s := l.Search; s.Index != "" {
			keys, args = append(keys, prefix+"opener:"+string(s.Index)), append(args, string(l.Code), s.Most, s.Seats, string(s.Index))
		} else {
			keys, args = append(keys, prefix+"room:"+string(l.Code)), append(args, l.Proof, l.Create, l.Random, "")
		}
	}
	fields, err := script.Run(ctx, d.client, keys, args...).StringSlice()
	switch {
	case redis.HasErrorPrefix(err, "OTHERKEY"):
		return directory.Reply{}, directory.ErrOtherKey
	case err != nil:
		return directory.Reply{}, fmt.Errorf("redis: %w", err)
	}
	return parse(fields, len(b.Saves), len(b.Lookups))
}

// aliasMark is neither a listing nor an index.
const aliasMark = "/"

func listingText(l directory.Listing) string {
	if l.Free == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s %s %s", l.Free, l.Game, l.Pool, l.Entry)
}

// headFields are the previous serial, the number of nodes, and whether the store is settling.
const headFields = 3

// answerFields are the outcome, the owner, the epoch and the state.
const answerFields = 4

func parse(fields []string, saves, lookups int) (reply directory.Reply, err error) {
	nodes := len(fields) - headFields - answerFields*(saves+lookups)
	if nodes < 0 || fields[1] != strconv.Itoa(nodes) {
		return reply, errBadReply
	}
	reply.Previous, err = strconv.ParseUint(fields[0], 10, 64)
	if err != nil {
		return reply, errBadReply
	}
	reply.Settling = fields[2] == "1"
	for _, info := range fields[headFields : headFields+nodes] {
		var node directory.Node
		if json.Unmarshal([]byte(info), &node) == nil { // one bad entry must not stop the fleet
			reply.Nodes = append(reply.Nodes, node)
		}
	}
	var answers []directory.Answer
	for f := fields[headFields+nodes:]; len(f) > 0; f = f[answerFields:] {
		outcome, badOutcome := strconv.ParseUint(f[0], 10, 8)
		epoch, badEpoch := strconv.ParseUint(f[2], 10, 64)
		if badOutcome != nil || badEpoch != nil {
			return reply, errBadReply
		}
		answers = append(answers, directory.Answer{
			Outcome: directory.Outcome(outcome), Owner: directory.NodeID(f[1]), Epoch: directory.Epoch(epoch), State: f[3],
		})
	}
	reply.Saves, reply.Lookups = answers[:saves], answers[saves:]
	return reply, nil
}
