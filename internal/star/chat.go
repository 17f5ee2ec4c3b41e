package star

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/star/journal"
)

var errChatFull = fmt.Errorf("%w: %d messages are waiting for the arbiter", base.ErrRateLimited, wire.MaxUnsentChat)

// chatSender holds our texts until the arbiter has them, and the newest for longer: a successor
// has none, and some reader may lack them.
type chatSender struct {
	link *session.Link
	// count is that of our newest text.
	count wire.ChatCount
	// held is oldest first. The first taken of them have been taken by the arbiter of this epoch, the
	// first settled by any, and the first sent have gone on the present link.
	held                 []wire.Chat
	taken, settled, sent int
	epoch                uint32
	open                 bool
}

func (s *chatSender) full() bool { return len(s.held)-s.settled >= wire.MaxUnsentChat }

// owes reports whether the arbiter lacks any.
func (s *chatSender) owes() bool { return s.taken < len(s.held) }

func (s *chatSender) add(seat base.Handle, text string) {
	s.count.Count++
	s.held = append(s.held, wire.Chat{Seat: seat, ChatCount: s.count, Text: text})
	s.flush()
}

// resume goes on with an arbiter that has just admitted us.
func (s *chatSender) resume(local base.Set, epoch uint32) {
	if epoch != s.epoch {
		s.taken = 0
	}
	s.epoch = epoch
	s.sent = s.taken
	s.open = true
	s.flush()
	if !local.Empty() {
		s.link.Say((&wire.Chat{Kind: wire.ChatHere, Seat: local.First(), ChatCount: s.count}).Message())
	}
}

func (s *chatSender) flush() {
	for ; s.open && s.sent < len(s.held); s.sent++ {
		chat := &s.held[s.sent]
		if s.sent >= s.settled {
			chat.Epoch = s.epoch
		}
		s.link.Say(chat.Message())
	}
}

func (s *chatSender) hearTaken(body []byte) error {
	count, err := wire.ParseChatTaken(body)
	if err != nil {
		return err
	}
	for s.taken < s.sent && s.held[s.taken].Count <= count {
		s.taken++
	}
	s.settled = max(s.settled, s.taken)
	old := max(s.taken-wire.KeptChat, 0)
	s.held = slices.Delete(s.held, 0, old)
	s.taken -= old
	s.settled -= old
	s.sent -= old
	return nil
}

// chatReader gives the game each of the others' texts once, and tells it of those that it will never get.
type chatReader struct {
	players *players
	place   wire.ChatPlace
	// since is the epoch of our first arbiter. What an earlier one took was said before we came.
	since uint32
	// last is each seat's newest text that we have had, or have given up.
	last [base.MaxPlayers]wire.ChatCount
	// gone is the handles of which we have had, or have given up, all that they will say. unsure is those whose
	// last texts may have been lost with an arbiter, and that have not reached its successor.
	gone, unsure base.Set
}

func (r *chatReader) hearFrom(body []byte, epoch uint32) error {
	from, err := wire.ParseChatFrom(body, r.players.cfg.Players)
	if err != nil {
		return err
	}
	switch {
	case !r.place.Known:
		r.since = epoch
		copy(r.last[:], from.Before)
	case epoch != r.place.Epoch || from.Serial != r.place.Serial:
		for seat, count := range from.Before {
			r.skipTo(base.Handle(seat), count)
		}
	}
	if r.place.Known && epoch != r.place.Epoch {
		r.unsure = r.players.all().Minus(r.players.cfg.Local).Minus(r.gone)
	}
	r.place = wire.ChatPlace{Known: true, Epoch: epoch, Serial: from.Serial}
	return nil
}

func (r *chatReader) hear(body []byte) error {
	chat, err := wire.ParseChat(body, r.players.cfg.Players)
	if err != nil {
		return err
	}
	r.place.Serial++
	handles := r.handlesOf(chat.Seat)
	if known := r.last[chat.Seat].Stream; known != 0 && known != chat.Stream {
		r.giveUpOn(handles)
	}
	switch chat.Kind {
	case wire.ChatText:
		r.hearText(&chat)
	case wire.ChatHere:
		r.skipTo(chat.Seat, chat.ChatCount)
		r.last[chat.Seat] = wire.ChatCount{Stream: chat.Stream, Count: r.had(chat.Seat, chat.Stream)}
		r.unsure = r.unsure.Minus(handles)
		r.gone = r.gone.Minus(handles)
	case wire.ChatGone:
		r.giveUpOn(handles)
		r.gone = r.gone.Union(handles)
	}
	return nil
}

func (r *chatReader) hearText(chat *wire.Chat) {
	if chat.Count <= r.had(chat.Seat, chat.Stream) {
		return
	}
	if chat.Epoch >= r.since {
		r.skipTo(chat.Seat, wire.ChatCount{Stream: chat.Stream, Count: chat.Count - 1})
		r.tell(chat.Seat, contract.Event{Kind: contract.Message, Text: chat.Text})
	}
	r.last[chat.Seat] = chat.ChatCount
}

// notePresence takes a coming or going that the arbiter of an epoch wrote in the log.
func (r *chatReader) notePresence(handles base.Set, absent base.Reason, epoch uint32) {
	switch remote := handles.Minus(r.players.cfg.Local); {
	case absent == base.Present:
		r.gone = r.gone.Minus(handles)
	case absent == base.Vacant:
		r.gone = r.gone.Union(handles)
		r.unsure = r.unsure.Minus(handles)
	case absent != base.TimedOut && epoch >= r.since && epoch < r.place.Epoch:
		// We learn only now of a session that no successor will meet.
		r.unsure = r.unsure.Union(remote.Minus(r.gone))
		r.giveUpOn(remote)
	}
}

// giveUpOnAbsent is giveUpOn for those whom the successor has stopped waiting for.
func (r *chatReader) giveUpOnAbsent(tip *journal.Ledger) {
	for handle := range r.unsure.Minus(tip.Present()).All() {
		if tip.Columns[handle].Absent == base.Vacant {
			r.unsure = r.unsure.Without(handle)
		}
		r.giveUpOn(base.SetOf(handle))
	}
}

// giveUpOn tells the game that the last texts of some players may be lost, if they are among the unsure.
func (r *chatReader) giveUpOn(handles base.Set) {
	for handle := range handles.All() {
		if group := r.handlesOf(handle); r.unsure.Has(handle) {
			r.unsure = r.unsure.Minus(group)
			r.gone = r.gone.Union(group)
			r.tell(handle, contract.Event{Kind: contract.MessagesMissed})
		}
	}
}

func (r *chatReader) handlesOf(seat base.Handle) base.Set {
	return r.players.group(seat).Union(r.players.added(seat).Handles)
}

// had counts the texts of a stream that are behind us.
func (r *chatReader) had(seat base.Handle, stream uint32) int {
	if r.last[seat].Stream != stream {
		return 0
	}
	return r.last[seat].Count
}

func (r *chatReader) skipTo(seat base.Handle, to wire.ChatCount) {
	if missed := to.Count - r.had(seat, to.Stream); missed > 0 {
		r.last[seat] = to
		r.tell(seat, contract.Event{Kind: contract.MessagesMissed, Count: missed})
	}
}

func (r *chatReader) tell(seat base.Handle, e contract.Event) {
	if !r.players.cfg.Local.Has(seat) {
		r.players.tell(r.handlesOf(seat), e)
	}
}
