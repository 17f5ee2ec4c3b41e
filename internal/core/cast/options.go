package cast

import "time"

// Options is what a session builder has been told of the cast. The builder embeds one, so that package
// rollbacktest can read it without an exported way to do so.
type Options struct{ given Given }

// Given is those options, unchecked.
type Given struct {
	// Profiles is by handle.
	Profiles map[int]Profile
	Open     bool
	SeatHold time.Duration
}

func (o *Options) options() *Given { return &o.given }

// A Holder is what embeds Options.
type Holder interface{ options() *Given }

// OptionsOf returns those of a builder.
func OptionsOf(builder Holder) *Given { return builder.options() }
