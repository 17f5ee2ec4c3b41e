package play

import (
	"fmt"
	"syscall/js"

	"github.com/rollback/rollback/relay"
)

// tabPocket is a key in the tab's own storage, which outlasts a reload and a crash, and which no other tab sees.
type tabPocket string

// call turns the exception of a browser that forbids storage into an error.
func call(method string, args ...any) (value js.Value, err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("the browser's storage: %v", thrown)
		}
	}()
	return js.Global().Get("sessionStorage").Call(method, args...), nil
}

func (p tabPocket) write(ticket relay.Ticket) error {
	text, err := ticket.MarshalText()
	if err == nil {
		_, err = call("setItem", string(p), string(text))
	}
	return err
}

func (p tabPocket) remove() error {
	_, err := call("removeItem", string(p))
	return err
}

func (tabPocket) release() {}

func takePocket(_, owner string, fits func(relay.Ticket) bool) (pocket, *relay.Ticket, error) {
	p := tabPocket("rollback-ticket-" + owner)
	stored, err := call("getItem", string(p))
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errNoTicket, err)
	}
	if stored.IsNull() {
		return p, nil, nil
	}
	var ticket relay.Ticket
	if err := ticket.UnmarshalText([]byte(stored.String())); err != nil {
		return p, nil, fmt.Errorf("%w: %w", errUnreadableTicket, err)
	}
	if !fits(ticket) {
		return p, nil, nil
	}
	return p, &ticket, nil
}
