// Package rollback is rollback netcode for Go games: online play that feels
// local. A session predicts the input of remote players, and when a guess proves
// wrong it has the game load an earlier state and simulate again.
//
// A game supplies an input type I, a state type S and a deterministic step
// function. It builds a session with [NewSessionBuilder], and calls [Tick] once
// a frame. States are copied, hashed and compared by the library, slices, maps
// and pointers included, so no serialization code is needed.
//
// There are three kinds of live session. [P2PSession] plays, [SpectatorSession]
// watches, and [SyncTestSession] looks for nondeterminism with no network. A
// session starts no goroutine, never blocks, and is used from one goroutine at
// a time. Packets travel through a [socket.NonBlockingSocket], between all
// the players or, with [SessionBuilder.WithArbiter], to one server.
//
// Slices that a session returns, and what they point to, are valid until the
// next call of the same method.
package rollback
