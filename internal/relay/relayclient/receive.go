package relayclient

import (
	"errors"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

func (m *Machine) readMessages() {
	for m.link != nil {
		encoded, ok := m.link.Control.Receive()
		if !ok {
			return
		}
		message, err := relaywire.Decode(encoded)
		if err == nil {
			err = m.handleMessage(message)
		}
		if err != nil {
			m.stop(relaywire.Refuse(relaywire.CauseProtocolVersion, "the relay is at fault: %v", err))
		}
	}
}

var errBadRoom = errors.New("its room makes no sense")

func (m *Machine) handleMessage(message relaywire.Message) error {
	switch msg := message.(type) {
	case *relaywire.Welcome:
		m.boot = msg.Boot
		return nil
	case *relaywire.Error:
		m.handleError(msg)
		return nil
	case *relaywire.Nodes:
		m.learn(msg)
		return nil
	case *relaywire.Regions:
		m.hearRegions(msg)
		return nil
	case *relaywire.Redirect:
		m.follow(msg.To)
		return nil
	case *relaywire.Requeue:
		m.requeue(msg.At)
		return nil
	case *relaywire.RoomState:
		return m.replaceRoom(msg)
	case *relaywire.Lineup:
		return m.ahead.addLineup(msg)
	}
	if !m.seated {
		return m.handleUnseated(message)
	}
	switch msg := message.(type) {
	case *relaywire.MemberState:
		if i := bySerial(m.room.Members, msg.Member.Serial); i >= 0 && m.room.Members[i].Seat != msg.Member.Seat {
			return errBadRoom
		}
		m.update(msg.Member)
	case *relaywire.MemberLeft:
		m.remove(msg.Seat, msg.Cause)
		m.setHost(msg.Host)
	case *relaywire.Start:
		m.start(*msg)
	case *relaywire.Lobby:
		return m.lobby(msg)
	case *relaywire.Said:
		m.hear(msg)
	case *relaywire.Unsaid:
		m.hearUnsaid(msg)
	case *relaywire.Missed:
		m.miss(msg)
	case *relaywire.Verdict:
		m.hearVerdict(msg)
	case *relaywire.Unnamed:
		m.unnamed = int(msg.Count)
	}
	return nil
}

func (m *Machine) handleUnseated(message relaywire.Message) error {
	listing := m.cfg.Enter.Intent == relaywire.IntentList
	switch msg := message.(type) {
	case *relaywire.MemberState:
		if len(m.ahead.members) < relaywire.MaxNamed {
			m.ahead.members = append(m.ahead.members, msg.Member)
			return nil
		}
	case *relaywire.Listed:
		if listing && len(m.page.Rooms) < relaywire.PageSize {
			m.page.Rooms = append(m.page.Rooms, *msg)
			return nil
		}
	case *relaywire.ListEnd:
		if listing {
			m.page.Complete, m.page.More = true, msg.More && len(m.page.Rooms) > 0
			m.Close()
			return nil
		}
	}
	return errBadRoom
}

func (m *Machine) handleError(e *relaywire.Error) {
	switch {
	case !e.Fatal:
		m.refused(e)
	case e.Cause == relaywire.CauseUnavailable:
		m.unavailable(e)
	case m.room != nil && m.boot != m.firstBoot && e.Cause != relaywire.CauseProtocolVersion:
		m.stop(relaywire.Refuse(relaywire.CauseRoomLost, "it has restarted"))
	case m.seatGone(e) && m.mayRequeue():
		m.requeue(relaywire.Address{})
	default:
		m.stop(e)
	}
}
