package client

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/effects"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

const (
	noticeTime = 4 * time.Second
	chatLines  = 50
)

// View is all that a front end shows. It is valid until the next Tick.
type View struct {
	// Settings are the room's. A replay has none.
	relay.Settings
	Past
	Phase  play.Phase
	Status string
	// Self is our seat, or rules.Nobody for a spectator.
	Self  int
	Seats []play.Player
	Hulls [rules.MaxPlayers]scene.Hull
	// Hosting says that we may start early, change the seats and remove players, and Alone that
	// all the others have left the match.
	Hosting, Alone, Replay bool
	// Unfinished says that a match has died, and can go on.
	Unfinished bool
	// Rounds is how many win the match, or 0.
	Rounds int
	// World is nil in the lobby. It must not be changed.
	World *rules.World
	// Motion lets the ships glide after a rollback. It is zero unless Smoothing is on.
	Motion    scene.Motion
	Smoothing bool
	// Cues is what the last Tick found to play or to take back.
	Cues []effects.Change[rules.Cue]
	Net  play.Stats
	Lag  Lag
	// Direct counts the peers whose packets go past the relay.
	Direct int
	// Notice is the latest news, for a few seconds, and Standing what stays true.
	Notice   string
	Standing []string
}

// Past is what the relay does not tell a returning player: the latest chat, and who won the last match.
type Past struct {
	Chat    []Line
	Outcome string
}

// Line is one of the chat. Its Name and Text are a stranger's.
type Line struct {
	// Number counts the lines, from 1. Seat is rules.Nobody for a spectator.
	Number, Seat int
	Name, Text   string
	At           time.Time
}

// hud is what a View needs to have been remembered.
type hud struct {
	Past
	notice   string
	noticeAt time.Time
	// These are as last logged.
	code   string
	second int
	warned bool
}

// View returns what to show now.
func (c *Client) View() View {
	room := c.Room()
	v := View{
		Settings: room.Settings, Past: c.hud.Past, Phase: c.Phase(), Status: c.Status(), Self: rules.Nobody, Replay: c.cfg.Role == Replay,
		Hosting: room.Code != "" && room.Self == room.Host, Rounds: termsOf(room.Data).rounds,
		Motion: c.offsets(c.motion.ships.Latest, c.motion.tickedAt), Smoothing: !c.motion.off, Cues: c.changes, Net: c.Stats(), Lag: c.cfg.Lag,
	}
	_, v.Unfinished = c.Unfinished()
	if v.Status != "" && (v.Phase == play.Playing || c.OutOfTouch()) {
		v.Standing = []string{v.Status}
	}
	players := min(room.Players, rules.MaxPlayers)
	if c.world.Ships != nil {
		v.World, players = &c.world, len(c.world.Ships)
	}
	for seat := range players {
		p := play.Player{Name: fmt.Sprint("Player ", seat+1), Presence: play.Vacant}
		if i := slices.IndexFunc(c.Players(), func(p play.Player) bool { return int(p.Handle) == seat }); i >= 0 {
			p = c.Players()[i]
		}
		if p.Local {
			v.Self = seat
		}
		v.Seats = append(v.Seats, p)
		_ = v.Hulls[seat].UnmarshalText([]byte(p.Choice)) // any other choice is an Orb
		c.wire.addRoute(&v, p)
	}
	v.Alone = v.World != nil && v.Self != rules.Nobody && len(v.Seats) > 1 &&
		!slices.ContainsFunc(v.Seats, func(p play.Player) bool { return !p.Local && p.Presence < play.Left })
	if c.now().Sub(c.hud.noticeAt) < noticeTime {
		v.Notice = c.hud.notice
	}
	return v
}

// follow turns what has happened into notices, chat and lines of the log.
func (c *Client) follow() {
	h := &c.hud
	if code := c.Code(); code != h.code {
		if h.code == "" && (c.Rejoined() || c.cfg.Role == Watch) {
			h.Past = c.cfg.Past
		}
		h.code = code
		c.log("room " + code)
	}
	for _, e := range c.Events() {
		switch e.Kind {
		case play.EventMessage:
			line := Line{Number: 1, Seat: int(e.Handle), Name: e.Name, Text: e.Text, At: c.now()}
			if n := len(h.Chat); n > 0 {
				line.Number = h.Chat[n-1].Number + 1
			}
			h.Chat = append(h.Chat[max(len(h.Chat)+1-chatLines, 0):], line)
			c.log(fmt.Sprintf("%q says %q", e.Name, e.Text))
		case play.EventStarted, play.EventFinished, play.EventDesync, play.EventBudget:
			c.log(e.Text)
		default:
			c.note(e.Text)
		}
	}
	if second := int(c.world.Frame / rules.FPS); second != h.second && c.Phase() == play.Playing && c.cfg.Role != Replay {
		h.second = second
		c.log(fmt.Sprintf("frame %d ping %v rollbacks %d", second*rules.FPS, c.Stats().Ping.Round(time.Millisecond), c.Stats().Rollbacks))
	}
	if err := c.Warning(); err != nil && !h.warned {
		h.warned = true
		c.note(err.Error())
	}
}

// note shows a line, and logs it.
func (c *Client) note(line string) {
	c.hud.notice, c.hud.noticeAt = line, c.now()
	c.log(line)
}

func (c *Client) log(line string) {
	if c.cfg.Log != nil {
		c.cfg.Log(line)
	}
}
