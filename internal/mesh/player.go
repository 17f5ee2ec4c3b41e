// Package mesh is the topology without a server: every player has a link to every other, and
// a frame is final when all their inputs have come. A spectator watches through one of them.
//
// A poll is Begin, Handle for each packet, then Poll or Advance.
package mesh

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/mesh/feed"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/membership"
	"github.com/rollback/rollback/internal/mesh/pacer"
	"github.com/rollback/rollback/internal/mesh/verifier"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// Player is a session that plays.
type Player struct {
	cfg  *contract.Config
	host session.Host
	game contract.Game

	phase session.Phase
	// err is nil unless the session has Ended, and not in good order.
	err       error
	readiness session.Readiness
	stats     session.Stats

	clock    *session.Clock
	driver   *driver.Driver
	links    *links.Table
	members  *membership.Membership
	verifier *verifier.Verifier
	repair   *desync.Repair
	feed     *feed.Feed
	pacer    *pacer.Pacer
	chat     *session.Chat
	ending   *session.Ending
	pause    *session.Pause
	// pauseVersion counts the changes to that.
	pauseVersion int
	// exit is nil until the session leaves, and failure is the error that it then ends with.
	exit    *session.Exit
	failure error

	// witness is nil unless the lobby decides the result. It has been given the ballot witnessed,
	// and was last seen to have no result at undecidedAt.
	witness     contract.Witness
	witnessed   result.Ballot
	undecidedAt time.Duration

	// serviceAt is the earliest of the machines' deadlines, and linksAt that of
	// the links. Input that any of them may care about makes serviceAt AtOnce.
	serviceAt, linksAt time.Duration
	// tickedAt is when Advance last sent.
	tickedAt time.Duration
	// owedDelay is the frames by which the input delay has yet to be lengthened.
	owedDelay int
	// wantedLag is the frames that we are to play behind the others.
	wantedLag int
	stall     stall
}

// NewPlayer returns a session at time zero, which starts shaking hands when polled.
func NewPlayer(cfg *contract.Config, host contract.Host, game contract.Game) *Player {
	p := &Player{cfg: cfg, host: session.Host{Host: host}, game: game, clock: session.NewClock(cfg.Timeout), driver: driver.New(cfg, game)}
	p.driver.FillDelay()
	p.links = links.NewTable(cfg, p.host, p.clock)
	p.repair = desync.NewRepair(cfg, p.host, game, p.driver, p.clock, &p.phase)
	p.feed = feed.New(cfg, p.host, game, p.driver, p.links, p.clock, &p.phase)
	p.pacer = pacer.New(cfg, &p.links.Local.Report)
	p.chat = session.NewChat(cfg.Local, p.host)
	p.pause = session.NewPause(cfg, p.driver, p.clock, p.tellOfSeat)
	p.ending = session.NewEnding(p.driver, p.clock)
	p.members = membership.New(cfg, game, p.driver, p.links, p.clock, &p.phase)
	p.verifier = verifier.New(cfg, p.host, game, p.driver, p.repair, p.members)
	p.witness, _ = cfg.Lobby.(contract.Witness)
	if p.witness != nil {
		p.witness.Cast(cfg.MatchID, p.witnessed)
	}
	p.feed.Invite()
	// With nobody to wait for, the match starts here.
	p.apply(p.members.Admit())
	return p
}

// Phase is the session's. Only the session changes it.
func (p *Player) Phase() *session.Phase { return &p.phase }

// Driver is the session's frames. Only the session changes them.
func (p *Player) Driver() *driver.Driver { return p.driver }

// Err is why the session ended, or nil.
func (p *Player) Err() error { return p.err }

// State returns the stage of the session.
func (p *Player) State() session.State {
	// A leaver may have to sit out a pause too.
	if p.phase.Started() && p.members.Paused() {
		return session.StatePaused
	}
	return p.pause.Shown(p.readiness.State(p.phase, p.members.HasState()))
}

// apply carries out what the membership has asked for.
func (p *Player) apply(notices []membership.Notice) {
	for i := range notices {
		p.carryOut(&notices[i])
	}
}

func (p *Player) carryOut(n *membership.Notice) {
	p.serviceAt = session.AtOnce
	switch l := n.Link; n.Kind {
	case membership.Report:
		p.host.Event(n.Event)
	case membership.MemberAdded:
		p.verifier.Add(&l.Link, n.From, n.Since)
		p.pacer.Add(l.Seat(), pacer.Gauges{Quality: &l.Quality, Sent: l.Own(), Received: n.Inputs})
	case membership.MemberLeaving:
		p.verifier.TakeLast(&l.Link, n.Last)
	case membership.MemberRemoved:
		p.verifier.Remove(&l.Link, n.From)
		p.pacer.Remove(l.Seat())
		l.DropTransfers()
	case membership.Sponsoring:
		p.feed.Begin(l)
	case membership.Watching:
		if refusal, admitted := p.feed.Admit(n.Hello, n.Addr); !admitted {
			p.links.Answer(n.Addr, n.Hello, n.Hello.Echo, refusal, base.Set{})
		}
	case membership.Awaiting:
		p.phase.SetPaused(n.Paused)
		p.feed.Await(n.Seats)
	case membership.CatchingUp:
		p.feed.PassOn(n.CatchUp)
	case membership.Started:
		p.start(n.Paused)
	case membership.MustJoin:
		p.phase.Join()
		p.forgetPause()
		p.endStall()
	case membership.Joined:
		p.start(n.Paused)
		p.verifier.Restart(n.From)
		p.feed.RestartSpectators()
	case membership.Failed:
		p.end(n.Err, n.Reason)
	}
}

func (p *Player) start(paused bool) {
	p.phase.Start()
	p.cfg.Lobby.Played(p.cfg.MatchID)
	p.phase.SetPaused(paused)
	if p.driver.Finished() { // with the last frame that it caught up
		p.Finish()
	}
}
