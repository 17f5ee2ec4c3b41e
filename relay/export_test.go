package relay

// WithOtherToken returns what somebody can make who knows all of a ticket but
// its secret.
func WithOtherToken(t Ticket) Ticket {
	t.token[0] ^= 1
	return t
}
