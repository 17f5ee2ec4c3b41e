package relaywire

// The bounds of the fleet's messages.
const (
	MaxNodes   = 8
	MaxAddress = 255
)

// Address is where clients reach a node. Either part may be empty.
type Address struct {
	UDP       string // "host:port"
	WebSocket string // a ws:// or wss:// URL
}

// Nodes names some other nodes of the fleet, for when this one fails.
type Nodes struct{ Others []Address }

// Redirect ends the link, and sends the client on to ask again at another node.
// Without an address, any other will do.
type Redirect struct{ To Address }

// Requeue ends the link and the seat. The client is to ask for a quick match again: at a node, or
// without an address at this one.
type Requeue struct{ At Address }

func (*Requeue) kind() kind  { return kindRequeue }
func (*Nodes) kind() kind    { return kindNodes }
func (*Redirect) kind() kind { return kindRedirect }

func (m *Address) fields(c *coder) {
	c.text(&m.UDP, MaxAddress)
	c.text(&m.WebSocket, MaxAddress)
}

func (m *Nodes) fields(c *coder)    { list(c, &m.Others, MaxNodes, (*Address).fields) }
func (m *Requeue) fields(c *coder)  { m.At.fields(c) }
func (m *Redirect) fields(c *coder) { m.To.fields(c) }

// Valid reports whether the address can be sent.
func (m Address) Valid() bool {
	return max(len(m.UDP), len(m.WebSocket)) <= MaxAddress && IsText(m.UDP) && IsText(m.WebSocket)
}
