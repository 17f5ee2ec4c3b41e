package main

import (
	"syscall/js"

	"github.com/rollback/rollback/relay"
)

const ticketKey = "arena.ticket"

// tabTicket is a client.TicketStore that lasts as long as the tab, so that a
// reload takes the seat back. Where storage is refused, play goes on without it.
type tabTicket struct{}

func (tabTicket) Load() (ticket relay.Ticket, ok bool, err error) {
	text := storage("getItem", ticketKey)
	ok = text.Type() == js.TypeString && ticket.UnmarshalText([]byte(text.String())) == nil
	return ticket, ok, nil
}

func (tabTicket) Save(ticket relay.Ticket) error {
	text, err := ticket.MarshalText()
	if err == nil {
		storage("setItem", ticketKey, string(text))
	}
	return err
}

func (tabTicket) Delete() error {
	storage("removeItem", ticketKey)
	return nil
}

// storage calls the script's guard round sessionStorage, which may throw.
func storage(args ...any) js.Value { return js.Global().Call("tabStorage", args...) }
