package main

import (
	"syscall/js"

	"github.com/rollback/rollback/relay"
)

// tabTicket is a play.Tickets in the record that static/seat.js keeps.
type tabTicket struct{}

func (tabTicket) Load() (ticket relay.Ticket, ok bool, err error) {
	text := storage().Call("load")
	ok = text.Type() == js.TypeString && ticket.UnmarshalText([]byte(text.String())) == nil
	return ticket, ok, nil
}

func (tabTicket) Save(ticket relay.Ticket) error {
	text, err := ticket.MarshalText()
	if err == nil {
		storage().Call("save", string(text), ticket.Code())
	}
	return err
}

func (tabTicket) Delete() error {
	storage().Call("forget")
	return nil
}

func storage() js.Value { return js.Global().Get("seatTicket") }
