package match

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// State is the stage of a session, in the order of the public ones.
type State uint8

// The states.
const (
	StateSynchronizing State = iota
	StateRunning
	StatePaused
	StateEnded
)

// Drops counts the packets that were not used, by reason.
type Drops struct{ UnknownSender, BadCheck, Duplicate, Malformed, Unexpected uint64 }

// node is what players and spectators have in common.
type node struct {
	// unrepairable is set once the game has been told that no repair can work.
	unrepairable bool

	cfg   contract.Config
	host  contract.Host
	game  contract.Game
	layer *synclayer.SyncLayer
	local protocol.Local
	clock

	links   []*link
	byAddr  map[contract.Addr]*link
	recent  int // the index of the link that the last packet came on
	packet  wire.Packet
	Drops   Drops
	talking bool // some link's reliable channel has been used

	row     inputlog.Row
	scratch []byte
	pause   pause

	ended bool
	err   error
}

func (n *node) init(cfg contract.Config, host contract.Host, game contract.Game) {
	n.cfg, n.host, n.game = cfg, host, game
	n.layer = synclayer.New(cfg.Config)
	n.byAddr = map[contract.Addr]*link{}
	n.row = inputlog.NewRow(cfg.Players)
	n.local = protocol.Local{
		MatchID: cfg.MatchID,
		Tick:    cfg.Tick(),
		Idle:    min(protocol.KeepAlive, cfg.Notify/2),
		Report:  wire.Report{Lead: cfg.Delay},
		Settings: wire.Settings{
			Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval,
			GameVersion: cfg.GameVersion,
			InputShape:  cfg.InputShape[:min(len(cfg.InputShape), wire.MaxShape)],
			ShapeHash:   xxhash.Sum64String(cfg.InputShape),
			Claims:      cfg.Local,
			Window:      cfg.Window, Delay: cfg.Delay, QueueLength: cfg.QueueLength,
			Notify:          min(cfg.Notify, cfg.Timeout/2),
			ReconnectWindow: cfg.ReconnectWindow.Truncate(time.Millisecond),
			PlayOn:          cfg.PlayOn, Diagnose: cfg.Diagnose,
		},
	}
	n.renewNonce()
	if cfg.Token != nil {
		key := ed25519.NewKeyFromSeed(cfg.Token[:])
		n.local.Settings.Key = KeyOf(cfg.Token)
		n.local.Prove = func(nonce, challenge wire.Nonce) []byte {
			return ed25519.Sign(key, proofText(cfg.MatchID, nonce, challenge))
		}
	}
}

// KeyOf returns the public half of a seat's token.
func KeyOf(token *[32]byte) wire.SeatKey {
	return wire.SeatKey(ed25519.NewKeyFromSeed(token[:])[ed25519.SeedSize:])
}

func proofText(matchID uint64, nonce, challenge wire.Nonce) []byte {
	return fmt.Appendf(nil, "rollback seat %016x %016x %016x", matchID, uint64(nonce), uint64(challenge))
}

// derive returns a nonce, never zero, that only this session can work out.
func (n *node) derive(from contract.Addr, numbers ...uint64) wire.Nonce {
	mac := hmac.New(sha256.New, n.cfg.Secret[:])
	text := wire.AppendPrefixed(nil, from)
	for _, number := range numbers {
		text = binary.LittleEndian.AppendUint64(text, number)
	}
	mac.Write(text)
	return wire.Nonce(binary.LittleEndian.Uint64(mac.Sum(nil)) | 1)
}

func (n *node) renewNonce() { n.local.Nonce = n.derive("", uint64(n.local.Nonce)) }

// Current is the frame that the next new advance starts from.
func (n *node) Current() base.Frame { return n.layer.Current() }

// Ended reports whether the session is over.
func (n *node) Ended() bool { return n.ended }

// Err is why the session ended, or nil.
func (n *node) Err() error { return n.err }

// end closes every link with a farewell that gives reason.
func (n *node) end(err error, reason base.Reason) {
	if n.ended {
		return
	}
	n.ended, n.err = true, err
	for _, l := range n.links {
		// An unfinished handshake goes on answering, so that a peer with other
		// settings finds that out too.
		if l.ep.State() >= protocol.Running || !errors.Is(err, base.ErrIncompatiblePeer) {
			l.ep.Close(n.now, wire.Farewell{Reason: reason})
		}
	}
}

// End ends the session at once, with a best-effort goodbye.
func (n *node) End(err error) { n.end(err, base.Left) }

func (n *node) flush(tick bool) {
	for _, l := range n.links {
		if !n.ended || l.ep.State() >= protocol.Running {
			l.ep.Flush(n.now, tick)
		}
	}
}

// find returns the link at an address, or nil. Peers tend to send in turn, so
// it tries the next link before it hashes the address.
func (n *node) find(addr contract.Addr) *link {
	if n.recent++; n.recent >= len(n.links) {
		n.recent = 0
	}
	if len(n.links) > 0 && n.links[n.recent].addr == addr {
		return n.links[n.recent]
	}
	l := n.byAddr[addr]
	if l != nil {
		n.recent = l.index
	}
	return l
}

// addLink makes a link, in place of any other at its address. The caller gives
// it an endpoint.
func (n *node) addLink(addr contract.Addr, role role, handles []int) *link {
	if old := n.byAddr[addr]; old != nil {
		n.removeLink(old)
	}
	l := &link{node: n, addr: addr, role: role, handles: handles, index: len(n.links)}
	n.links, n.byAddr[addr] = append(n.links, l), l
	return l
}

// removeLink leaves the old slice intact for any loop that is ranging over it.
func (n *node) removeLink(l *link) {
	if n.byAddr[l.addr] != l {
		return
	}
	delete(n.byAddr, l.addr)
	n.links = slices.Delete(slices.Clone(n.links), l.index, l.index+1)
	for i, other := range n.links {
		other.index = i
	}
}

// receive passes a packet to its link's endpoint. It returns nil and no error
// for one that was dropped, and an error if the peer broke the protocol.
func (n *node) receive(l *link, packet []byte) (*wire.Packet, error) {
	if l == nil {
		n.Drops.UnknownSender++
		return nil, nil
	}
	err := l.ep.Receive(n.when, packet, &n.packet)
	switch {
	case err == nil:
		if n.packet.Has&wire.HasReliable != 0 {
			l.talk()
		}
		return &n.packet, nil
	case errors.Is(err, protocol.ErrForeign):
		n.Drops.BadCheck++
	case errors.Is(err, protocol.ErrDuplicate):
		n.Drops.Duplicate++
	case errors.Is(err, protocol.ErrEarly), errors.Is(err, protocol.ErrClosed):
		n.Drops.Unexpected++
	default:
		return nil, err
	}
	return nil, nil
}

// finalRow encodes the confirmed row of a frame that was just collected.
func (n *node) finalRow(f base.Frame) []byte {
	for player := range n.row.Inputs {
		n.row.Inputs[player], n.row.Absent[player] = n.layer.Final(player, f)
	}
	n.scratch = n.cfg.Format.AppendRow(n.scratch[:0], &n.row)
	return n.scratch
}

// recordKeyframe hands the recorder the state of frame f, if it wants it.
func (n *node) recordKeyframe(f base.Frame, cell synclayer.Cell) error {
	key, origin := n.layer.Keyframe(f)
	if !key {
		return nil
	}
	var err error
	if n.scratch, err = n.game.Encode(n.scratch[:0], cell, contract.ForKeyframe); err == nil {
		n.cfg.Recorder.Keyframe(f, n.scratch, origin)
	}
	return err
}
