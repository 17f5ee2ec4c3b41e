package relayclient

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// headStart is how long an address has before the next is dialled as well.
	headStart = 500 * time.Millisecond
	// maxDials is how many handshakes run at once. The first is never given up.
	maxDials = 4
	// quickHops is how many redirects in a row are followed without a pause.
	quickHops = 3
)

// dial is a handshake under way.
type dial struct {
	*secure.Dialer
	to string
}

// route is the machine's search for a node.
type route struct {
	at     string   // the latest link's address
	home   string   // where the seat was last held
	fleet  bool     // the relay has named its other nodes, if any
	others []string // those
	former []string // some that it named earlier, which a node that has just started may not know
	next   []string // still to be dialled in this round
	dials  []dial
	dialAt time.Duration
	hops   int // redirects since the last seat
	fresh  int // counts the first dials, up to one for each given address

	declined   []string         // these have refused a first seat, for reasons of their own
	refusal    *relaywire.Error // the latest such reason
	declinedAt time.Duration    // the first
}

// Uses reports whether the machine has a link to an address, or is dialling it.
func (m *Machine) Uses(address string) bool {
	return m.link != nil && address == m.at || m.dialling(address) || m.survey.uses(address)
}

func (m *Machine) dialling(address string) bool {
	return slices.ContainsFunc(m.dials, func(d dial) bool { return d.to == address })
}

// candidates returns where to look, best first. A relay that is alone has the
// only copy of its rooms.
func (m *Machine) candidates() (list []string) {
	if m.room != nil {
		list = []string{m.home}
		if !m.fleet {
			return list
		}
	}
	for _, address := range slices.Concat(m.others, m.cfg.Addresses, m.former) {
		if !slices.Contains(list, address) && !slices.Contains(m.declined, address) {
			list = append(list, address)
		}
	}
	return list
}

// redial adds a handshake if one is due, and sends what they all have to send.
func (m *Machine) redial() {
	if m.now >= m.dialAt && (m.link == nil || m.now-m.heardAt >= redialAfter+2*min(m.ping, redialAfter)) {
		m.interrupt()
		if len(m.next) == 0 {
			m.next = slices.DeleteFunc(m.candidates(), m.dialling)
		}
		m.dialAt = m.now + headStart
		if len(m.next) > 0 {
			m.dial(m.next[0])
			m.next = m.next[1:]
		}
	}
	for _, d := range m.dials {
		if init := d.Poll(m.now); init != nil {
			m.cfg.Send(init, d.to)
		}
	}
}

func (m *Machine) dial(address string) {
	if m.dialling(address) {
		return
	}
	// It fails only for a suite without its keys, and the next round tries again.
	dialer, err := secure.NewDialer(secure.RelayClient(), secure.LinkID(m.cfg.Random.Uint64()), nil, m.cfg.Random)
	if err != nil {
		return
	}
	if len(m.dials) == maxDials {
		m.dials = slices.Delete(m.dials, 1, 2)
	}
	m.dials = append(m.dials, dial{dialer, address})
	if m.link == nil && m.fresh < len(m.cfg.Addresses) {
		m.fresh++
		m.heardAt = m.now // each address gets the full wait
	}
}

func (m *Machine) handleAnswer(from string, a secure.Answer) {
	switch pinned := m.cfg.Key != [secure.KeySize]byte{}; {
	case a.Refusal == secure.RefusedVersion:
		m.stop(relaywire.Refuse(relaywire.CauseProtocolVersion, "the relay speaks protocol version %d, and this client %d; update the older one", a.Version, secure.Version))
	case a.Refusal != 0 && m.cfg.Enter.Attempt > 0: // our own old link may be in the way, so go on
	case a.Refusal == secure.RefusedAddress:
		m.decline(from, relaywire.Refuse(relaywire.CauseRateLimited, "this address has too many links to the relay"))
	case a.Refusal == secure.RefusedFull:
		m.decline(from, relaywire.Refuse(relaywire.CauseRelayFull, "it has no space for another link"))
	case a.Session == nil:
	case !pinned || a.PeerKey == m.cfg.Key:
		m.cfg.Key, m.at = a.PeerKey, from
		m.adopt(a.Session)
	case m.fleet: // the address has passed to a stranger, and the room may be well
	case m.cfg.Enter.Intent.Reclaims():
		m.stop(relaywire.Refuse(relaywire.CauseRoomLost, "its key has changed, as in a restart without a key file"))
	default:
		m.stop(relaywire.Refuse(relaywire.CauseWrongKey, "it has %s, and %s is pinned",
			keytext.PublicKey.Format(a.PeerKey[:]), keytext.PublicKey.Format(m.cfg.Key[:])))
	}
}

// decline takes a refusal that another node might not give. A client without a
// seat asks each node once.
func (m *Machine) decline(from string, why *relaywire.Error) {
	if m.refusal == nil {
		m.declinedAt = m.now
	}
	m.refusal, m.declined, m.next, m.dialAt = why, append(m.declined, from), nil, m.now
	m.dials = slices.DeleteFunc(m.dials, func(d dial) bool { return d.to == from })
	if len(m.candidates()) == 0 {
		m.stop(why)
	}
}

// unavailable leaves a node that cannot serve us now. A client with a seat goes
// on asking, at its own node first, for as long as the seat may be held.
func (m *Machine) unavailable(why *relaywire.Error) {
	m.hangUp(0)
	if !m.cfg.Enter.Intent.Reclaims() {
		m.decline(m.at, why)
		return
	}
	m.refusal, m.dialAt = why, m.now+headStart
	if m.room != nil && m.at != m.home {
		m.dial(m.home)
	}
}

// follow leaves a node that has sent us on.
func (m *Machine) follow(to relaywire.Address) {
	m.hangUp(0)
	m.next = m.candidates()
	if address := m.pick(to); address != "" {
		m.next = slices.Insert(m.next, 0, address)
	} else if i := slices.IndexFunc(m.next, func(a string) bool { return a != m.at }); i > 0 {
		m.next[0], m.next[i] = m.next[i], m.next[0]
	}
	m.hops++
	if m.hops > quickHops {
		m.dialAt = m.now + headStart
	}
}

// pick keeps to the transport that has worked.
func (m *Machine) pick(a relaywire.Address) string {
	if relaydial.IsWebSocket(m.at) {
		return a.WebSocket
	}
	return a.UDP
}

func (m *Machine) learn(nodes *relaywire.Nodes) {
	m.former = append(m.others, m.former...)
	m.fleet, m.others = true, nil
	for _, node := range nodes.Others {
		if address := m.pick(node); address != "" {
			m.others = append(m.others, address)
		}
	}
	m.former = slices.DeleteFunc(m.former, func(address string) bool { return slices.Contains(m.others, address) })
	m.former = m.former[:min(len(m.former), relaywire.MaxNodes)]
}

// hangUp ends the link, if there is one, and tells the relay.
func (m *Machine) hangUp(cause relaywire.Cause) {
	for i := 0; i < 3 && m.link != nil; i++ { // nothing will be resent
		m.send(m.link.SealNumber(&m.buf, relaywire.FrameClose, uint64(cause)))
	}
	m.link, m.seated, m.dials, m.dialAt = nil, false, nil, m.now
}

// patience is how long the client tries to get its seat: until the relay must have freed it.
func (m *Machine) patience() time.Duration {
	if r := m.room; r != nil && !r.Started && !r.Settings.Public && r.Self == r.Host && !m.leaving {
		return relaywire.LinkTimeout + relaywire.HostHold
	}
	return relaywire.LinkTimeout + relaywire.SeatHold
}

// overdue returns why the machine must give up, or nil.
func (m *Machine) overdue() *relaywire.Error {
	var why *relaywire.Error
	switch patience := m.patience(); {
	case len(m.declined) > 0 && m.link == nil && m.now-m.declinedAt >= relaywire.LinkTimeout:
		return m.refusal
	case m.cfg.Enter.Attempt == 0 && m.now-m.heardAt >= relaywire.LinkTimeout:
		why = relaywire.Refuse(relaywire.CauseUnreachable, "no answer in %v", relaywire.LinkTimeout)
	case m.now-m.seatedAt < patience:
		return nil
	case m.hops > 0:
		why = relaywire.Refuse(relaywire.CauseUnreachable, "the room's node was out of reach for %v", patience)
	default:
		why = relaywire.Refuse(relaywire.CauseUnreachable, "out of touch for %v", patience)
	}
	if m.refusal != nil {
		return m.refusal
	}
	return why
}
