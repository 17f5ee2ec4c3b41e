package mesh

import (
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
)

// reportCatchUp tells the game how far a spectator that comes late has got.
func (s *Spectator) reportCatchUp() {
	var arrears session.Arrears
	switch {
	case s.hurrying:
		arrears = s.follower.Arrears()
	case !s.phase.Started():
		arrears = s.links.Opening.Downloading(s.links.Downloaded(0))
	default:
		s.meter.Stop()
		return
	}
	if report, due := s.meter.Sample(s.clock.Now(), arrears); due {
		s.host.Event(session.CatchUpEvent(report))
	}
}

// hearCatchUp takes what the host passes on of a player's.
func (s *Spectator) hearCatchUp(body []byte) {
	report, err := wire.ParseCatchUp(body)
	if err != nil {
		s.expelHost(err)
	} else if int(report.Seat) < len(s.seats) && !s.seats[report.Seat].Empty() {
		s.tell(report.Seat, session.CatchUpEvent(report))
	}
}
