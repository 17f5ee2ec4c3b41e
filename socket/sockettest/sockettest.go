// Package sockettest checks that a transport keeps the contract of
// [socket.NonBlockingSocket].
package sockettest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rollback/rollback/socket"
)

// Pair is two new sockets that can reach each other and hear nobody else.
type Pair struct {
	A, B socket.NonBlockingSocket
	// AddrA is the address at which B reaches A, and AddrB the reverse. They
	// are resolved first if the sockets implement [socket.Resolver].
	AddrA, AddrB socket.Addr

	// Wait lets some time pass between polls. A transport on a virtual clock
	// advances it here. The default sleeps for a millisecond.
	Wait func()
	// Timeout is how long a delivery may take, resends included, and how long
	// a call may hang before Check gives up on it. 0 means ten seconds.
	Timeout time.Duration
}

// Check exercises a pair of sockets and returns an error that describes the
// first breach of the contract, or nil. It checks that
//
//   - Resolve, if there is one, leaves a resolved address as it is;
//   - an idle ReceiveFrom returns [socket.ErrNoPacket] without waiting;
//   - packets of up to [socket.MaxPacketSize] bytes arrive whole and apart, both
//     ways, from the sender's address;
//   - SendTo neither changes nor keeps the caller's slice;
//   - a packet too long for the buffer is not passed off as a shorter one;
//   - neither that, an empty packet nor an empty address stops later packets;
//   - SendTo does not wait when the peer stops reading;
//   - a socket that has a Close() error method returns [net.ErrClosed] after it.
//
// The transport may lose, repeat, reorder and delay packets, and deliver them
// from another goroutine. Check calls it from one goroutine, and closes the
// sockets that can be closed once everything else has passed. If a call never
// returns, that goroutine is left behind.
func Check(p Pair) error {
	if p.A == nil || p.B == nil {
		return errors.New("sockettest: Pair.A and Pair.B must both be set")
	}
	if p.Timeout < 0 {
		return fmt.Errorf("sockettest: Pair.Timeout is %v; it must not be negative", p.Timeout)
	}
	c := &checker{wait: p.Wait, timeout: cmp.Or(p.Timeout, 10*time.Second)}
	if c.wait == nil {
		c.wait = func() { time.Sleep(time.Millisecond) }
	}
	c.a = &side{checker: c, name: "A", sock: p.A, addr: p.AddrA, sent: map[string]bool{}}
	c.b = &side{checker: c, name: "B", sock: p.B, addr: p.AddrB, sent: map[string]bool{}}
	c.a.peer, c.b.peer = c.b, c.a
	if err := c.watch(); err != nil {
		return fmt.Errorf("sockettest: %w", err)
	}
	return nil
}

type checker struct {
	a, b    *side
	wait    func()
	timeout time.Duration
	serial  uint64                 // of the last packet made
	call    atomic.Pointer[string] // the call in progress; a new pointer each time
}

// watch runs the steps on a goroutine, so that a call that hangs or panics
// becomes an error.
func (c *checker) watch() error {
	done := make(chan error, 1)
	go func() {
		err := errors.New("a socket or Wait stopped its goroutine, as t.Fatal does")
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("a call panicked: %v\n%s", r, debug.Stack())
			}
			done <- err
		}()
		err = c.run()
	}()

	var last *string
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(c.timeout):
			call := c.call.Load()
			if call != nil && call == last {
				return fmt.Errorf("%s has not returned for %v; it must never wait", *call, c.timeout)
			}
			last = call
		}
	}
}

func (c *checker) run() error {
	steps := []struct {
		name string
		run  func(*side) error
	}{
		{"resolving", (*side).checkResolve},
		{"polling an idle socket", (*side).checkIdle},
		{"delivering packets", (*side).checkDelivery},
		{"reading into a short buffer", (*side).checkShortBuffer},
		{"after an empty packet and an empty address", (*side).checkOddSends},
		{"sending to a peer that does not read", (*side).checkFlood},
		{"closing", (*side).checkClose},
	}
	for _, step := range steps {
		for _, s := range []*side{c.a, c.b} {
			if err := step.run(s); err != nil {
				return fmt.Errorf("%s: %w", step.name, err)
			}
		}
	}
	return nil
}

// until calls try until it reports true or fails. It returns false if the time
// runs out. A least number of tries keeps a stalled machine from causing that.
func (c *checker) until(try func(round int) (bool, error)) (bool, error) {
	const leastRounds = 500
	start := time.Now()
	for round := 0; round < leastRounds || time.Since(start) < c.timeout; round++ {
		if done, err := try(round); done || err != nil {
			return done, err
		}
		c.wait()
	}
	return false, nil
}
