// Package relay lets players find each other by a room code and play through a
// relay, from behind any NAT, without learning each other's addresses unless
// they opt in to direct links.
//
// One player calls [Create] and reads out the room's code; the others call
// [Join] or [Watch]. Each gets a [Client], which is both the lobby and the
// session's socket. The match starts when every seat is taken and ready, and
// [NewSessionBuilder] then gives a builder for it.
//
// No method waits except those that take a context, so a game loop can poll
// [Client.Room] and [Client.Events] instead. A client reconnects by itself, and
// a restarted process gets its seat back with a [Ticket].
//
// The relay is "rollback relay serve", or package server in your own program.
package relay
