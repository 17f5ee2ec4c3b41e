package relayclient

import (
	"maps"
	"slices"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// speaker is the last text that we have of one member. A room's new node passes a text on
// again if its old one could not save it.
type speaker struct {
	process, count uint32
	seat           relaywire.Seat
}

func (m *Machine) hear(said *relaywire.Said) {
	m.cfg.Enter.Heard = said.Number
	if said.From.Serial == m.self().Serial && said.Process == uint32(m.cfg.Enter.Process) {
		m.dropDelivered(said.Count)
	}
	// A text from a record of format 1 names no process.
	if last := m.speakers[said.From.Serial]; said.Process != 0 && said.Process == last.process && said.Count <= last.count {
		return
	}
	if len(m.speakers) >= 2*relaywire.MaxNamed {
		maps.DeleteFunc(m.speakers, func(serial uint32, _ speaker) bool { return bySerial(m.room.Members, serial) < 0 })
	}
	m.speakers[said.From.Serial] = speaker{said.Process, said.Count, said.From.Seat}
	m.emit(Event{Kind: Message, Member: said.From, Text: said.Text})
}

func (m *Machine) miss(gap *relaywire.Missed) {
	m.cfg.Enter.Heard = max(m.cfg.Enter.Heard, gap.Through)
	m.emit(Event{Kind: Missed})
}

// lastSpeakerIn is the serial of the last member whom we know to have spoken from a seat, or 0.
func (m *Machine) lastSpeakerIn(seat relaywire.Seat) (last uint32) {
	for serial, s := range m.speakers {
		if s.seat == seat {
			last = max(last, serial)
		}
	}
	return last
}

var errUnsaid = relaywire.Refuse(relaywire.CauseRateLimited, "the audience, or this member of it, has sent too many messages just now")

func (m *Machine) hearUnsaid(unsaid *relaywire.Unsaid) {
	m.outbox = slices.DeleteFunc(m.outbox, func(s relaywire.Say) bool { return s.Count == unsaid.Count })
	m.emitRefusal(errUnsaid)
}
