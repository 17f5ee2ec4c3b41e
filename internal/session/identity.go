package session

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/reliable"
	"github.com/rollback/rollback/internal/link/wire"
)

// identity returns what a session says about itself on every link.
func identity(cfg *contract.Config) protocol.Local {
	local := protocol.Local{
		MatchID: cfg.MatchID,
		Nonce:   Derive(&cfg.Secret, "", 0),
		Tick:    cfg.Tick(),
		Idle:    min(protocol.KeepAlive, cfg.Notify/2),
		Line:    reliable.Line{Limit: cfg.SnapshotRate},
		Report:  wire.Report{Lead: cfg.Delay},
		Settings: wire.Settings{
			Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval,
			GameVersion: cfg.GameVersion,
			InputShape:  cfg.InputShape[:min(len(cfg.InputShape), wire.MaxShape)],
			ShapeHash:   xxhash.Sum64String(cfg.InputShape),
			Constants:   cfg.Constants,
			Claims:      cfg.Local,
			Window:      cfg.Window, Delay: cfg.Delay, QueueLength: cfg.QueueLength,
			Notify:          min(cfg.Notify, cfg.Timeout/2),
			ReconnectWindow: cfg.ReconnectWindow.Truncate(time.Millisecond),
			PlayOn:          cfg.PlayOn, Diagnose: cfg.Diagnose,
			Repairs: cfg.Repair, Standing: cfg.Lobby.Standing(cfg.MatchID), Timeout: cfg.Timeout,
		},
	}
	local.Settings.Group(cfg.Local)
	for _, remote := range cfg.Remotes {
		local.Settings.Group(remote.Handles)
		if remote.Addr == "" {
			local.Settings.Reserved = local.Settings.Reserved.Union(remote.Handles)
		}
	}
	if cfg.Token != nil {
		key := ed25519.NewKeyFromSeed(cfg.Token[:])
		local.Settings.Key = KeyOf(cfg.Token)
		local.Prove = func(purpose protocol.Purpose, nonce, challenge wire.Nonce) []byte {
			return ed25519.Sign(key, proofText(purpose, cfg.MatchID, nonce, challenge))
		}
	}
	return local
}

// KeyOf returns the public half of a seat's token.
func KeyOf(token *[32]byte) base.SeatKey {
	return base.SeatKey(ed25519.NewKeyFromSeed(token[:])[ed25519.SeedSize:])
}

// Entitled reports whether a signature was made with the token of a key, for this
// purpose and these nonces. The zero key needs none.
func Entitled(matchID uint64, key base.SeatKey, purpose protocol.Purpose, nonce, challenge wire.Nonce, signature []byte) bool {
	return key == base.SeatKey{} || ed25519.Verify(key[:], proofText(purpose, matchID, nonce, challenge), signature)
}

func proofText(purpose protocol.Purpose, matchID uint64, nonce, challenge wire.Nonce) []byte {
	return fmt.Appendf(nil, "rollback %s %016x %016x %016x", purpose, matchID, uint64(nonce), uint64(challenge))
}

// Derive returns a nonce, never zero, that only the holder of secret can work out.
func Derive(secret *[32]byte, addr contract.Addr, numbers ...uint64) wire.Nonce {
	mac := hmac.New(sha256.New, secret[:])
	text := codec.AppendPrefixed(nil, addr)
	for _, number := range numbers {
		text = binary.LittleEndian.AppendUint64(text, number)
	}
	mac.Write(text)
	return wire.Nonce(binary.LittleEndian.Uint64(mac.Sum(nil)) | 1)
}
