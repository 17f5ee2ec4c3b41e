package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/bot"
	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket/webrtc"
)

const (
	tickTime = time.Second / rules.FPS
	// maxBacklog is how many ticks a slow drawing may be made up for by. The rest
	// of a longer gap, as in a hidden tab, is the session's to deal with.
	maxBacklog = 8
)

// options are the menu's choices.
type options struct {
	Mode              string // solo, or one of roles
	Relay, Name, Code string
	Players           int
	Netcode           relay.Netcode
	Arbiter           bool
	Direct, Public    bool
	Ship              scene.Hull
	Rounds            int
	Past              client.Past
}

// controls are what may change during a match.
type controls struct {
	DelayMS, LossPercent int
	Autopilot, Smooth    bool
	Dropouts             string // who has them: nobody, me or bot
}

// game is the page's state. Between matches it has no client.
type game struct {
	client *client.Client
	bots   *bot.Team // in solo mode
	err    error     // the bots'
	look   scene.Scene

	keys        keys
	lag         client.Lag
	autopilot   *bot.Bot
	smooth      bool
	botDropouts bool

	lastFrame, owed time.Duration
	// fast is set while the display is faster than the game, and is drawn between ticks.
	fast bool
}

func newGame() *game { return &game{keys: keys{held: map[string]bool{}}} }

var roles = map[string]client.Role{
	"host": client.Host, "quick": client.Quick, "world": client.Quick, "join": client.Join, "rejoin": client.Rejoin, "watch": client.Watch,
}

func (g *game) open(o options) (err error) {
	g.close()
	cfg := client.Config{Role: roles[o.Mode], Code: o.Code, Pilot: g.pilot, Lag: g.lag, Hull: o.Ship, Rounds: o.Rounds, Past: o.Past}
	cfg.Relay, cfg.Name = o.Relay, o.Name
	cfg.Room = relay.Settings{Players: o.Players, Netcode: o.Netcode, Arbiter: o.Arbiter, Public: o.Public}
	if o.Mode == "world" {
		cfg.Room.Open = true
		cfg.Room.Players = rules.MaxPlayers
		cfg.Rounds = 0
	}
	if o.Mode == "solo" {
		cfg.Dir = os.DevNull
		g.bots = &bot.Team{Options: play.Options{Relay: o.Relay}}
	}
	if o.Direct {
		cfg.WebRTC = &webrtc.Config{}
	}
	if g.client, err = client.Open(cfg); err != nil {
		return errors.New(play.Explain(err))
	}
	return nil
}

func (g *game) adjust(c controls) error {
	g.autopilot = nil
	if c.Autopilot {
		g.autopilot = bot.New(rand.Uint64())
	}
	g.smooth = c.Smooth
	g.lag = client.Lag{Delay: time.Duration(c.DelayMS) * time.Millisecond, Loss: float64(c.LossPercent) / 100}
	g.lag.Dropouts, g.botDropouts = c.Dropouts == "me", c.Dropouts == "bot"
	if g.client == nil {
		return nil
	}
	return g.client.SetLag(g.lag)
}

// request is something that the player asks of the room.
type request struct {
	Do, Text string
	Ship     scene.Hull
	Number   int
}

func (g *game) act(r request) error {
	if g.client == nil {
		return nil
	}
	switch r.Do {
	case "ready", "unready":
		g.client.SetReady(r.Do == "ready")
	case "ship":
		g.client.Choose(r.Ship.String())
	case "say":
		if !g.client.Send(r.Text) {
			return errors.New("not sent")
		}
	case "start":
		g.client.Start()
	case "seats":
		g.client.Resize(min(r.Number, rules.MaxPlayers))
	case "kick", "ban":
		g.client.Kick(rollback.PlayerHandle(r.Number), r.Do == "ban")
	case "pause":
		g.client.TogglePause()
	case "go-on":
		g.client.GoOn()
	case "lobby":
		g.client.Rematch()
	default:
		return fmt.Errorf("no request %q", r.Do)
	}
	return nil
}

func (g *game) pilot(w *rules.World, seat int) rules.Input {
	if in := g.keys.input(); in != (rules.Input{}) || g.autopilot == nil {
		return in
	}
	return g.autopilot.Input(w, seat)
}

// advance makes the ticks that are due at a display's frame, and reports whether the picture has changed.
func (g *game) advance(now time.Duration) (changed bool) {
	elapsed := now - g.lastFrame
	if (elapsed - tickTime).Abs() < time.Millisecond {
		elapsed = tickTime // at 60 Hz, one tick a frame, and not 0 and 2 by turns
	}
	g.fast = g.smooth && elapsed < tickTime
	if g.client != nil {
		g.client.SetSmoothing(g.smooth)
	}
	g.lastFrame, g.owed = now, min(g.owed+elapsed, maxBacklog*tickTime)
	for ; g.owed >= tickTime && g.client != nil; g.owed -= tickTime {
		g.client.Tick()
		view := g.client.View()
		g.look.Update(view.Cues)
		g.look.Hulls = view.Hulls
		if g.bots != nil && g.err == nil && !g.client.Done() {
			g.bots.Dropouts = g.botDropouts
			g.err = g.bots.Tick(view)
		}
		changed = true
	}
	return changed || g.fast
}

func (g *game) draw(p scene.Painter) {
	if g.client != nil {
		if view := g.client.View(); view.World != nil {
			if g.fast {
				view.Motion = g.client.Motion(g.owed)
			}
			g.look.Draw(p, view.World, view.Motion, view.Self)
			return
		}
	}
	scene.DrawField(p)
}

func (g *game) quit() {
	if g.client != nil {
		g.client.Leave()
	}
}

// close drops the errors of closing, since they concern a match that is over.
func (g *game) close() {
	if g.client != nil {
		_ = g.client.Close()
	}
	if g.bots != nil {
		_ = g.bots.Close()
	}
	g.client, g.bots, g.err, g.look = nil, nil, nil, scene.Scene{}
	g.keys.releaseAll()
}
