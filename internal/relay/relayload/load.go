// Package relayload plays rooms of two through a relay with the real client, and
// measures what arrives.
package relayload

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollback/rollback/relay"
)

const (
	// Rate is how many packets each player sends in a second.
	Rate = 60
	// PacketSize is about that of a session's packet in steady play.
	PacketSize = 17

	openers = 16 // rooms being opened at once
	// openTimeout is for one room, and beyond the client's own patience.
	openTimeout = 30 * time.Second
	// grace is how long after the end a packet may be sent, and again to arrive.
	grace        = 2 * time.Second
	pollInterval = 50 * time.Millisecond
	// maxLag is how late the generator may be and still be said to keep time.
	maxLag = 100 * time.Millisecond
)

// Config describes a run.
type Config struct {
	// Client has the relay's UDP address, and its key and a credential if needed.
	Client   relay.Config
	Rooms    int
	Duration time.Duration
}

// Report is the outcome of a run.
type Report struct {
	// Due is how many packets the rate asks for. Sent is less if the generator
	// could not keep up, or a client ended.
	Due, Sent, Delivered int64
	// Lag is the furthest that the generator fell behind its schedule.
	Lag time.Duration
	// Latency is from one player's SendTo to the other's ReceiveFrom.
	Latency *Histogram
	// Ended counts clients that lost their seat, and Cause is the first one's error.
	Ended int
	Cause error
}

// Passed reports whether 99.9% of the packets that were due have arrived.
func (r Report) Passed() bool { return r.Delivered*1000 >= r.Due*999 }

// Shortfall returns nil for a run that passed, or says which side fell short. A
// generator that is late sends in bursts, so its losses prove nothing of the relay.
func (r Report) Shortfall() error {
	unsent, lost := r.Due-r.Sent, r.Sent-r.Delivered
	switch {
	case r.Passed():
		return nil
	case r.Lag > maxLag:
		return fmt.Errorf("the generator fell short: it was up to %v behind time, so that %d packets were not sent and %d were lost; "+
			"this says nothing of the relay, so give the generator a machine of its own, or fewer rooms", r.Lag.Round(time.Millisecond), unsent, lost)
	case r.Ended > 0:
		return fmt.Errorf("the relay or the network fell short: the generator kept time, and %d clients lost their seats", r.Ended)
	}
	return fmt.Errorf("the relay or the network fell short: the generator kept time, and %d of %d packets did not arrive", unsent+lost, r.Due)
}

type run struct {
	Config
	epoch     time.Time
	players   []atomic.Pointer[player] // a room's two are side by side
	readers   sync.WaitGroup
	delivered atomic.Int64
	latency   Histogram
}

// Run opens the rooms, plays them for the duration, and leaves them.
func Run(ctx context.Context, cfg Config) (Report, error) {
	r := &run{Config: cfg, epoch: time.Now(), players: make([]atomic.Pointer[player], 2*cfg.Rooms)}
	polling, stop := context.WithCancel(ctx)
	var poller sync.WaitGroup
	poller.Go(func() { r.poll(polling) })
	defer func() {
		stop()
		poller.Wait()
		r.each((*player).leave)
		r.readers.Wait()
	}()
	if err := r.open(ctx); err != nil {
		return Report{}, err
	}
	report := r.play(ctx)
	for end := time.Now().Add(grace); r.delivered.Load() < report.Sent && time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
	report.Delivered, report.Latency = r.delivered.Load(), &r.latency
	r.each(func(p *player) {
		if err := p.Err(); err != nil {
			if report.Ended++; report.Cause == nil {
				report.Cause = err
			}
		}
	})
	return report, ctx.Err()
}

func (r *run) each(do func(*player)) {
	for i := range r.players {
		if p := r.players[i].Load(); p != nil {
			do(p)
		}
	}
}

// poll runs the clients' timers, in place of a goroutine for each. It takes them
// in slices, so that their pings do not come all at once.
func (r *run) poll(ctx context.Context) {
	const slices = 10
	ticker := time.NewTicker(pollInterval / slices)
	defer ticker.Stop()
	for turn := 0; ctx.Err() == nil; turn = (turn + 1) % slices {
		<-ticker.C
		for i := turn; i < len(r.players); i += slices {
			if p := r.players[i].Load(); p != nil {
				p.Poll()
			}
		}
	}
}

func (r *run) open(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(openers)
	for i := 0; i < r.Rooms && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if err := r.openRoom(ctx, i); err != nil {
				return fmt.Errorf("room %d of %d: %w", i+1, r.Rooms, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *run) openRoom(ctx context.Context, i int) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	host, err := r.seat(2*i, func(c relay.Config) (*relay.Client, error) { return relay.Create(c, relay.Settings{Players: 2}) })
	if err != nil {
		return err
	}
	room, err := host.WaitRoom(ctx)
	if err != nil {
		return err
	}
	guest, err := r.seat(2*i+1, func(c relay.Config) (*relay.Client, error) { return relay.Join(c, room.Code) })
	if err != nil {
		return err
	}
	if _, err = guest.WaitStart(ctx); err == nil {
		_, err = host.WaitStart(ctx)
	}
	return err
}

func (r *run) seat(i int, enter func(relay.Config) (*relay.Client, error)) (*player, error) {
	sock, err := listen()
	if err != nil {
		return nil, err
	}
	cfg := r.Client
	cfg.Socket, cfg.Clock, cfg.GameVersion = sock, time.Now, "rollback relay load"
	client, err := enter(cfg)
	if err != nil {
		return nil, errors.Join(err, sock.conn.Close())
	}
	client.SetReady(true)
	p := &player{Client: client, sock: sock, peer: relay.Seat(1 - i%2).Addr()}
	r.players[i].Store(p)
	r.readers.Go(func() { p.read(r.arrived) })
	return p, nil
}

func (r *run) arrived(packet []byte) {
	if len(packet) == PacketSize {
		r.latency.add(time.Since(r.epoch) - time.Duration(binary.BigEndian.Uint64(packet)))
		r.delivered.Add(1)
	}
}

// play has the players take turns, evenly over each sixtieth of a second.
func (r *run) play(ctx context.Context) (report Report) {
	players := int64(len(r.players))
	report.Due = players * max(int64(r.Duration*Rate/time.Second), 1)
	step := float64(time.Second) / float64(Rate*players)
	var packet [PacketSize]byte
	start := time.Since(r.epoch)
	for turn := int64(0); turn < report.Due; {
		now := time.Since(r.epoch)
		lag := now - start - time.Duration(float64(turn)*step)
		if lag < 0 {
			time.Sleep(-lag)
			continue
		}
		if now-start > r.Duration+grace || ctx.Err() != nil {
			break
		}
		report.Lag = max(report.Lag, lag)
		binary.BigEndian.PutUint64(packet[:], uint64(now))
		if p := r.players[turn%players].Load(); p.SendTo(packet[:], p.peer) == nil {
			report.Sent++
		}
		turn++
	}
	return report
}
