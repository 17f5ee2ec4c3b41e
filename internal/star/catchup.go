package star

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// How a join that takes long is told.

// arrears counts the frames that are still on their way too, since a long log is played as it comes.
func (s *source) arrears() session.Arrears {
	if !s.hasState() {
		received, _ := s.link.Downloaded()
		return session.Arrears{Received: received}
	}
	a := session.Arrears{Received: 1, Frame: s.driver.Current(), Behind: s.behind()}
	newest := base.Frame(s.clock / wire.ReadingsPerFrame)
	if s.cfg.Local.Empty() {
		newest -= base.Frame(s.cfg.Frames(s.start.BroadcastDelay))
	}
	a.Behind = max(a.Behind, int(newest-a.Frame))
	played := max(float64(a.Frame-s.from), 0)
	a.Played = played / (played + float64(a.Behind) + 1)
	return a
}

// reportCatchUp tells the game how far we have got, and for a player the arbiter too.
func (c *client) reportCatchUp(catchingUp bool) {
	if !catchingUp && !c.port.Opening.Fetching() {
		c.meter.Stop()
		return
	}
	arrears := c.source.arrears()
	if !c.source.hasState() {
		arrears = c.port.Opening.Downloading(arrears.Received)
	}
	report, due := c.meter.Sample(c.clock.Now(), arrears)
	if !due {
		return
	}
	event := session.CatchUpEvent(report)
	event.Handles = c.cfg.Local.List()
	c.host.Event(event)
	if c.link.Running() && !c.cfg.Local.Empty() {
		c.link.Say(report.Message())
	}
}

// hearCatchUp takes what the arbiter passes on of another player's. An error means that it broke the protocol.
func (p *players) hearCatchUp(body []byte) error {
	report, err := wire.ParseCatchUp(body)
	if err == nil && !p.all().Has(report.Seat) {
		err = fmt.Errorf("%w: player %d is said to catch up", codec.ErrMalformed, report.Seat)
	}
	if err == nil {
		p.tell(p.group(report.Seat), session.CatchUpEvent(report))
	}
	return err
}
