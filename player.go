package rollback

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/socket"
)

// PlayerHandle names a participant. In a match of n players, handles 0 to n-1
// play and are the same at every peer. Higher ones are a peer's own spectators.
type PlayerHandle int

// IsValidPlayerFor reports whether h plays in a match of so many players.
func (h PlayerHandle) IsValidPlayerFor(players int) bool { return h >= 0 && int(h) < players }

// IsSpectatorFor reports whether h watches in a match of so many players.
func (h PlayerHandle) IsSpectatorFor(players int) bool { return h >= 0 && int(h) >= players }

// PlayerType says where a participant is. Make one with [Local], [Remote],
// [Spectator], [Reserved] or [Vacant].
type PlayerType struct {
	kind playerKind
	addr socket.Addr
	key  SeatKey
}

type playerKind uint8

const (
	noPlayer playerKind = iota
	localPlayer
	remotePlayer
	spectatorPlayer
	reservedPlayer
	vacantPlayer
)

// Local is a player at this peer.
func Local() PlayerType { return PlayerType{kind: localPlayer} }

// Remote is a player at another peer.
func Remote(addr socket.Addr) PlayerType { return PlayerType{kind: remotePlayer, addr: addr} }

// Spectator is a peer that watches through this one.
func Spectator(addr socket.Addr) PlayerType { return PlayerType{kind: spectatorPlayer, addr: addr} }

// Reserved is a seat that starts empty, with InputDisconnected. Whoever holds
// the token with this key can take it mid-match, from any address. Handles
// with the same key are one peer's.
func Reserved(key SeatKey) PlayerType { return PlayerType{kind: reservedPlayer, key: key} }

// Vacant is a seat of an open world that starts empty, with InputDisconnected. Whoever comes first can take
// it mid-match. See [SessionBuilder.WithOpenWorld].
func Vacant() PlayerType { return PlayerType{kind: vacantPlayer} }

// String returns the kind of participant, and its address if it has one.
func (p PlayerType) String() string {
	name := enumName(p.kind, "no player", "local", "remote", "spectator", "reserved", "vacant")
	if p.kind == remotePlayer || p.kind == spectatorPlayer {
		return fmt.Sprintf("%s %s", name, p.addr)
	}
	return name
}

// MaxInputSize is the size in bytes of the largest encoded input.
const MaxInputSize = 1024

var _ [MaxInputSize]byte = [base.MaxInputSize]byte{}

// InputSize returns the size of an input's encoding, so that a game which sends
// lists of commands can keep back those that would not fit MaxInputSize.
func InputSize[I any](input I) (int, error) {
	codec, err := newInputCodec[I]()
	if err != nil {
		return 0, err
	}
	return len(codec.Append(nil, &input)), nil
}

// InputStatus says where an input came from. A game may branch on
// InputDisconnected, but never on predicted against confirmed: a guess that was
// right is not simulated again.
type InputStatus uint8

// The statuses of an input.
const (
	InputConfirmed    InputStatus = iota // the player's real input
	InputPredicted                       // a guess
	InputDisconnected                    // the zero input of a player who is not there
)

// String returns the status in words.
func (s InputStatus) String() string { return enumName(s, "confirmed", "predicted", "disconnected") }

// PlayerInput is one player's input for one frame.
type PlayerInput[I any] struct {
	Input  I
	Status InputStatus
}

// PredictRepeatLast guesses that a player goes on as before, which suits
// buttons that are held. It is the default predictor.
func PredictRepeatLast[I any](last I) I { return last }

// PredictDefault guesses the zero input, which suits one-shot commands.
func PredictDefault[I any](I) I {
	var zero I
	return zero
}

func appendHandles(list []PlayerHandle, handles []int) []PlayerHandle {
	for _, handle := range handles {
		list = append(list, PlayerHandle(handle))
	}
	return list
}

func appendHandleSet(list []PlayerHandle, handles base.Set) []PlayerHandle {
	for handle := range handles.All() {
		list = append(list, PlayerHandle(handle))
	}
	return list
}
