package main

import "fmt"

// lobby stands in for the messaging service. It holds each member's callback.
type lobby map[string]func(from string, data []byte)

// join returns the socket of a new member. Everyone joins before anyone sends.
func (l lobby) join(name string) *Transport {
	t := NewTransport(func(to string, data []byte) error {
		onMessage, ok := l[to]
		if !ok {
			return fmt.Errorf("%q is not in the lobby", to)
		}
		go onMessage(name, data)
		return nil
	})
	l[name] = t.OnMessage
	return t
}
