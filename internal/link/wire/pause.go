package wire

import (
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pause"
)

// The messages about a player's pause, each with its body.
const (
	MsgPause     MessageKind = iota + 48 // a pause.State: the newest that the sender knows
	MsgPauseWish                         // a pause.Wish, to an arbiter
)

// Pause returns a MsgPause.
func Pause(s *pause.State) []byte { return s.Append([]byte{byte(MsgPause)}) }

// ParsePause decodes the body of a MsgPause, in a match of so many players.
func ParsePause(body []byte, players int) (pause.State, error) {
	r := codec.NewReader(body)
	s := pause.ReadState(&r, players)
	return s, r.Err()
}

// PauseWish returns a MsgPauseWish.
func PauseWish(w pause.Wish) []byte { return w.Append([]byte{byte(MsgPauseWish)}) }

// ParsePauseWish decodes the body of a MsgPauseWish.
func ParsePauseWish(body []byte) (pause.Wish, error) {
	r := codec.NewReader(body)
	w := pause.ReadWish(&r)
	return w, r.Err()
}
