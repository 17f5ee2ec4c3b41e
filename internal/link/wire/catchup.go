package wire

import (
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// CatchUp is how far a newcomer has got: its seat, the two shares as uvarints of thousandths, and a uvarint of seconds.
type CatchUp struct {
	Seat base.Handle
	// Received is the share that has come of the state or the log, and Played that of the frames after it.
	Received, Played float64
	// Remaining is its estimate of the rest, or 0.
	Remaining time.Duration
}

// LongestCatchUp bounds the estimate, and the time for which a newcomer goes on while it gains on the match.
const LongestCatchUp = 6 * time.Hour

const wholeShare = 1000

// Message returns a MsgCatchUp.
func (c CatchUp) Message() []byte {
	b := []byte{byte(MsgCatchUp), byte(c.Seat)}
	b = codec.AppendInt(b, int(c.Received*wholeShare))
	b = codec.AppendInt(b, int(c.Played*wholeShare))
	return codec.AppendInt(b, int(math.Ceil(min(c.Remaining, LongestCatchUp).Seconds())))
}

// ParseCatchUp decodes the body of a MsgCatchUp.
func ParseCatchUp(body []byte) (c CatchUp, err error) {
	r := codec.NewReader(body)
	c.Seat = r.Handle(base.MaxPlayers)
	c.Received = float64(r.Int(wholeShare)) / wholeShare
	c.Played = float64(r.Int(wholeShare)) / wholeShare
	c.Remaining = time.Duration(r.Int(int(LongestCatchUp/time.Second))) * time.Second
	return c, r.Err()
}
