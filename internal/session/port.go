package session

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
)

// Drops counts the packets that were not used, by reason.
type Drops struct{ UnknownSender, BadCheck, Duplicate, Malformed, Unexpected uint64 }

// Port is a session's own end of all its links.
type Port struct {
	// Local is what their endpoints say of us.
	Local   protocol.Local
	Drops   Drops
	Opening Opening

	cfg    *contract.Config
	host   Host
	clock  *Clock
	sealer *Sealer

	packet  wire.Packet // the last that was parsed
	scratch []byte
}

// NewPort returns the port of a session at time zero.
func NewPort(cfg *contract.Config, host Host, clock *Clock) *Port {
	p := &Port{Local: identity(cfg), cfg: cfg, host: host, clock: clock, sealer: NewSealer(&cfg.Secret)}
	p.Opening = Opening{port: p}
	p.Opening.hold(cfg.Parcel)
	return p
}

// NewLink returns a link that has no endpoint yet.
func (p *Port) NewLink(addr contract.Addr, handles []int) Link {
	return Link{Addr: addr, Handles: handles, port: p}
}

// RenewNonce makes the links that are dialled from now on those of a new session.
func (p *Port) RenewNonce() { p.Local.Nonce = Derive(&p.cfg.Secret, "", uint64(p.Local.Nonce)) }

// Entitled reports whether a signature was made for our match with the token of a key.
func (p *Port) Entitled(key base.SeatKey, purpose protocol.Purpose, nonce, challenge wire.Nonce, signature []byte) bool {
	return Entitled(p.cfg.MatchID, key, purpose, nonce, challenge, signature)
}
