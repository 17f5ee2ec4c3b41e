package relayclient

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// Each region is probed every surveyInterval until it has given enoughAnswers, for at most surveyFor.
	surveyInterval = 50 * time.Millisecond
	enoughAnswers  = 3
	surveyFor      = 1500 * time.Millisecond
	// chooseAfter is how long the choice of the nearest waits for regions that have not answered.
	chooseAfter = 500 * time.Millisecond
)

// survey measures the round trip to each region of a fleet, once.
type survey struct {
	regions []*region
	probes  []probe
	// measuring is set from the news of a region, which came at beganAt, until all are measured or given up.
	measuring       bool
	beganAt, sendAt time.Duration
	// choosing is set while the machine has no link because it does not know which is nearest.
	choosing bool
	// toldOn is the link that has been sent the result.
	toldOn *relaywire.Link
}

type region struct {
	name    relaywire.Region
	address string
	answers int
	// rtt is the least of them.
	rtt time.Duration
}

type probe struct {
	id     secure.LinkID
	to     *region
	sentAt time.Duration
}

// Measuring reports whether the times of the next datagrams matter, so that the owner should poll often.
func (m *Machine) Measuring() bool { return m.survey.measuring }

func (s *survey) uses(address string) bool {
	return s.measuring && slices.ContainsFunc(s.regions, func(r *region) bool { return r.address == address })
}

func (m *Machine) hearRegions(told *relaywire.Regions) {
	if intent := m.cfg.Enter.Intent; intent == relaywire.IntentList || intent == relaywire.IntentWatch {
		return
	}
	m.addRegion(told.Own, m.at)
	for _, other := range told.Others {
		m.addRegion(other.Region, m.pick(other.Node))
	}
	if told.Choose {
		m.hangUp(0)
		m.cfg.Enter.Nearest = true
		m.survey.choosing = true
	}
}

func (m *Machine) addRegion(name relaywire.Region, address string) {
	s := &m.survey
	if address == "" || len(s.regions) == relaywire.MaxRegions || slices.ContainsFunc(s.regions, func(r *region) bool { return r.name == name }) {
		return
	}
	s.regions = append(s.regions, &region{name: name, address: address})
	s.measuring = true
	s.beganAt = m.now
	s.toldOn = nil
}

// hearProbe takes the id of a Retry.
func (m *Machine) hearProbe(id secure.LinkID) {
	s := &m.survey
	i := slices.IndexFunc(s.probes, func(p probe) bool { return p.id == id })
	if i < 0 {
		return
	}
	r, rtt := s.probes[i].to, m.now-s.probes[i].sentAt
	s.probes = slices.Delete(s.probes, i, i+1)
	if r.answers == 0 || rtt < r.rtt {
		r.rtt = rtt
	}
	r.answers++
}

func (m *Machine) tickSurvey() {
	s := &m.survey
	lacking := slices.ContainsFunc(s.regions, func(r *region) bool { return r.answers < enoughAnswers })
	s.measuring = s.measuring && lacking && m.now-s.beganAt < surveyFor
	if s.measuring {
		m.sendProbes()
	} else {
		s.probes = nil
	}
	if s.choosing {
		m.choose()
	}
	if m.seated && !s.measuring && len(s.regions) > 0 && s.toldOn != m.link && m.link != nil && m.queue(m.distances()) {
		s.toldOn = m.link
	}
}

func (m *Machine) sendProbes() {
	s := &m.survey
	if m.now < s.sendAt {
		return
	}
	s.sendAt = m.now + surveyInterval
	for _, r := range s.regions {
		if r.answers < enoughAnswers {
			id := secure.LinkID(m.cfg.Random.Uint64())
			s.probes = append(s.probes, probe{id, r, m.now})
			m.cfg.Send(secure.AppendProbe(m.buf[:0], id), r.address)
		}
	}
}

// choose dials the nearest region, once that is known. If none has answered, any node will do.
func (m *Machine) choose() {
	s := &m.survey
	heard := slices.DeleteFunc(slices.Clone(s.regions), func(r *region) bool { return r.answers == 0 })
	if s.measuring && (len(heard) == 0 || m.now-s.beganAt < chooseAfter) {
		return
	}
	s.choosing = false
	m.next = m.candidates()
	if len(heard) > 0 {
		m.next = slices.Insert(m.next, 0, slices.MinFunc(heard, func(a, b *region) int { return cmp.Compare(a.rtt, b.rtt) }).address)
	}
}

func (m *Machine) distances() *relaywire.Distances {
	told := &relaywire.Distances{WaitedMillis: uint32(min(m.now.Milliseconds(), math.MaxUint32))}
	for _, r := range m.survey.regions {
		if r.answers > 0 {
			told.To = append(told.To, relaywire.Distance{Region: r.name, Millis: uint16(r.rtt.Milliseconds())})
		}
	}
	return told
}
