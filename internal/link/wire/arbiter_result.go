package wire

import (
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

// Cast returns a MsgCast.
func Cast(b result.Ballot) []byte { return b.Append([]byte{byte(MsgCast)}) }

// ParseCast decodes the body of a MsgCast.
func ParseCast(body []byte) (result.Ballot, error) {
	r := codec.NewReader(body)
	ballot := result.ReadBallot(&r)
	return ballot, r.Err()
}

// Told returns a MsgTold.
func Told(told result.Result) []byte { return told.Append([]byte{byte(MsgTold)}) }

// ParseTold decodes the body of a MsgTold.
func ParseTold(body []byte) (result.Result, error) {
	r := codec.NewReader(body)
	told := result.ReadResult(&r)
	return told, r.Err()
}
