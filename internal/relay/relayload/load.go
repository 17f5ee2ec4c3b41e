// Package relayload plays rooms through a relay with the real client, and measures
// what arrives. In a mesh the players send packets like a session's. With an arbiter
// they are real sessions, of a game that only adds up its inputs.
package relayload

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollback/rollback/relay"
)

const (
	// Rate is the frames in a second.
	Rate = 60

	openers = 16 // rooms being opened at once
	// openTimeout is for one room, and beyond the client's own patience.
	openTimeout = 30 * time.Second
	// grace is how long after the end a packet may be sent, and again to arrive.
	grace        = 2 * time.Second
	pollInterval = 50 * time.Millisecond
)

// Config describes a run.
type Config struct {
	// Client has the relay's UDP address, and its key and a credential if needed.
	Client relay.Config
	Rooms  int
	// Players is the size of a room, from 2. Zero means 2.
	Players int
	Arbiter bool
	// Spectators watch each room. They need an Arbiter.
	Spectators int
	Duration   time.Duration
	// Metrics, if set, is the URL of the relay's metrics.
	Metrics string
}

func (c *Config) members() int { return c.Players + c.Spectators }

type run struct {
	Config
	epoch     time.Time
	ports     *ports
	players   []atomic.Pointer[player] // a room's are side by side, with its spectators last
	delivered atomic.Int64
	latency   Histogram
}

// Run opens the rooms, plays them for the duration, and leaves them.
func Run(ctx context.Context, cfg Config) (Report, error) {
	idle, err := scrape(ctx, cfg.Metrics)
	if err != nil {
		return Report{}, err
	}
	cfg.Players = cmp.Or(cfg.Players, 2)
	r := &run{Config: cfg, epoch: time.Now(), players: make([]atomic.Pointer[player], cfg.members()*cfg.Rooms)}
	r.ports, err = openPorts()
	if err != nil {
		return Report{}, err
	}
	polling, stop := context.WithCancel(ctx)
	var poller sync.WaitGroup
	poller.Go(func() { r.poll(polling) })
	defer func() {
		stop()
		poller.Wait()
		r.each((*player).leave)
		r.ports.close()
	}()
	if err := r.open(ctx); err != nil {
		return Report{}, err
	}
	if cfg.Arbiter {
		return r.playArbitrated(ctx, idle)
	}
	return r.metered(ctx, idle, func() Report { return r.playMesh(ctx) })
}

// metered adds to a report what the relay has spent while play made it.
func (r *run) metered(ctx context.Context, idle Usage, play func() Report) (Report, error) {
	before, beforeErr := scrape(ctx, r.Metrics)
	start := time.Now()
	report := play()
	after, afterErr := scrape(ctx, r.Metrics)
	report.Cores = float64(after.CPU-before.CPU) / float64(time.Since(start))
	report.Memory = after.ResidentBytes - idle.ResidentBytes
	return report, cmp.Or(ctx.Err(), beforeErr, afterErr)
}

func (r *run) frames() int64 { return max(int64(r.Duration*Rate/time.Second), 1) }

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
			if err := r.openRoom(ctx, r.players[i*r.members():][:r.members()]); err != nil {
				return fmt.Errorf("room %d of %d: %w", i+1, r.Rooms, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *run) openRoom(ctx context.Context, places []atomic.Pointer[player]) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	settings := relay.Settings{Players: r.Players, Spectators: r.Spectators, Arbiter: r.Arbiter}
	if err := r.seat(&places[0], func(c relay.Config) (*relay.Client, error) { return relay.Create(c, settings) }); err != nil {
		return err
	}
	room, err := places[0].Load().WaitRoom(ctx)
	// The last player's seat starts the match, so the spectators come first. A refusal would leave
	// the others waiting, so each has its seat before anybody waits for that.
	for i := len(places) - 1; i > 0 && err == nil; i-- {
		enter := relay.Join
		if i >= r.Players {
			enter = relay.Watch
		}
		err = r.seat(&places[i], func(c relay.Config) (*relay.Client, error) { return enter(c, room.Code) })
		if err == nil && (i-1)%openers == 0 {
			err = waitSeated(ctx, places[i:min(i+openers, len(places))])
		}
	}
	for i := 0; i < len(places) && err == nil; i++ {
		p := places[i].Load()
		room, err = p.WaitStart(ctx)
		for _, member := range room.Lineup {
			if member.Seat != room.Self && !r.Arbiter {
				p.peers = append(p.peers, member.Seat.Addr())
			}
		}
	}
	return err
}

func waitSeated(ctx context.Context, places []atomic.Pointer[player]) error {
	for i := range places {
		if _, err := places[i].Load().WaitRoom(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) seat(place *atomic.Pointer[player], enter func(relay.Config) (*relay.Client, error)) (err error) {
	p := new(player)
	p.sock.port, err = r.ports.listen(func(datagram []byte) { r.deliver(place.Load(), datagram) })
	if err != nil {
		return err
	}
	cfg := r.Client
	cfg.Socket, cfg.Clock, cfg.GameVersion = &p.sock, time.Now, "rollback relay load"
	p.Client, err = enter(cfg)
	if err != nil {
		return err
	}
	place.Store(p)
	p.SetReady(true)
	return nil
}

// deliver hands a datagram to its client as it comes, so that the latency holds no
// wait for a poll. One that overtakes the player's seating is lost, and sent again.
func (r *run) deliver(p *player, datagram []byte) {
	if p == nil {
		return
	}
	p.sock.put(datagram)
	if r.Arbiter {
		p.Poll() // which keeps the packet for the session
	} else {
		r.receive(p)
	}
	p.sock.put(nil)
}

// takeTurns calls play for so many players in each frame, evenly, and tells it how
// late it is. It stops when play returns false, or at the end of the grace.
func takeTurns(ctx context.Context, players int, frames int64, play func(lag time.Duration) bool) {
	count := int64(players)
	step := float64(time.Second) / float64(Rate*count)
	end := time.Duration(frames)*time.Second/Rate + grace
	start := time.Now()
	for turn := int64(0); turn < count*frames; {
		now := time.Since(start)
		lag := now - time.Duration(float64(turn)*step)
		if lag < 0 {
			time.Sleep(-lag)
			continue
		}
		if now > end || ctx.Err() != nil {
			break
		}
		if !play(lag) {
			break
		}
		turn++
	}
}
