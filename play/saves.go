package play

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
)

// What a match begins with, how it is saved, and how one that has died goes on.

const (
	// An autosave is made every leastAutosaveGap, or less often so that it takes no more than one part in
	// autosaveShare of the loop's time and autosaveRate bytes a second. After a failure it waits the most.
	leastAutosaveGap, mostAutosaveGap = 3 * time.Second, 30 * time.Second
	autosaveShare                     = 200
	autosaveRate                      = 1 << 20
)

var errNoMatch = invalid("no match is being played")

// start is what a player would begin the next match with.
type start struct {
	content []byte
	// save is a file, or empty.
	save string
}

// Save writes the match at its last confirmed frame, for [Options.StartFrom]. An EventSaved follows once the file is
// whole or, with an Err, is left as it was. In a browser the file is a name in the local storage.
func (m *Match[I, S]) Save(file string) {
	m.busy.Lock()
	defer m.busy.Unlock()
	err := errNoMatch
	if m.session != nil && file != autosaveFile {
		err = m.saver.save(file, m.session.Save)
	}
	if err != nil {
		m.hearWritten(written{file: file, err: err}, m.now())
	}
}

// StartWith changes [Options.Content] and [Options.StartFrom] for the next match. It reads the save, and reports
// false with an EventRefused if that will not do.
func (m *Match[I, S]) StartWith(content []byte, save string) bool {
	next := start{content, save}
	if err := m.try(next); err != nil {
		m.cast.tell(Event{Kind: EventRefused, Text: Explain(err), Err: err})
		return false
	}
	m.next = next
	m.nextChanged = m.phase > Lobby && m.phase < Finished
	return true
}

// Unfinished reports whether there is an autosave for GoOn, and when it was made. It is of the last match at this
// machine, if that came to no end, as when its relay died or every player restarted.
func (m *Match[I, S]) Unfinished() (savedAt time.Time, ok bool) {
	return m.autosavedAt, !m.autosavedAt.IsZero() && m.session == nil
}

// GoOn has the next match go on from the Unfinished one, if there is one and this player is the room's host, and then
// does as Rematch. It reports false as StartWith does. After a match that has Closed, call it on the next Host.
func (m *Match[I, S]) GoOn() bool {
	if _, unfinished := m.Unfinished(); unfinished && (m.hosts() || m.room.Code == "") && !m.StartWith(nil, autosaveFile) {
		return false
	}
	m.Rematch()
	return true
}

func (m *Match[I, S]) hosts() bool {
	return m.way == offline || m.room.Code != "" && m.room.Self == m.room.Host
}

// try finds what is wrong with a start before anybody waits for it.
func (m *Match[I, S]) try(s start) error {
	if s.save == "" && len(s.content) <= rollback.MaxContent {
		return nil
	}
	trial := rollback.NewSessionBuilder[I, S]().WithNumPlayers(1).AddPlayer(rollback.Local(), 0)
	session, err := m.game.configure(trial.WithSaves(rollback.SaveOptions{Store: m.saver}).WithStartFrom(s.save).WithContent(s.content)).StartP2PSession(nil)
	if err != nil {
		return err
	}
	players := m.room.Players
	if players == 0 && m.way != joining {
		players = m.settings().Players
	}
	opening, _ := session.Opening() // with no peer it is there at once
	_, err = setupFrom(opening, blankSetup(max(players, 1), ""))
	return errors.Join(err, session.Close())
}

// bring gives a session its saves, and whatever it is for us to begin the match with.
func (m *Match[I, S]) bring(builder *rollback.SessionBuilder[I, S], metadata []byte) {
	builder.WithSaves(rollback.SaveOptions{Metadata: metadata, Store: m.saver})
	if m.nextChanged && m.phase == Loading { // we are coming back to the match before
		return
	}
	m.nextChanged = false
	switch s := m.next; {
	case m.way == watching:
	case s.save != "" && (s.save != autosaveFile || m.hosts()):
		builder.WithStartFrom(s.save)
		m.fromAutosave = s.save == autosaveFile
	case m.hosts():
		builder.WithContent(s.content)
	}
}

var errTooManyForSave = fmt.Errorf("%w: the room has more seats than the saved match had", rollback.ErrInvalidRequest)

// setupFrom returns what New gets: the match's own Setup, or that of the first match of its save.
func setupFrom(opening rollback.Opening, own Setup) (Setup, error) {
	setup := own
	var first Setup
	if json.Unmarshal(opening.Metadata, &first) == nil && first.fits(len(first.Names)) {
		setup = first
	}
	if len(setup.Names) < len(own.Names) {
		return setup, fmt.Errorf("%w: %d, and not %d", errTooManyForSave, len(own.Names), len(setup.Names))
	}
	setup.Content = opening.Content
	return setup, nil
}

// autosave saves a match that is being played, when that is due.
func (m *Match[I, S]) autosave(now time.Time) {
	switch {
	case m.phase != Playing || m.session == nil:
	case m.autosaveAt.IsZero():
		m.autosaveAt = now.Add(leastAutosaveGap)
	case !now.Before(m.autosaveAt):
		began := m.now()
		m.autosaveNow()
		m.putOffAutosave(now, m.now().Sub(began)*autosaveShare)
	}
}

func (m *Match[I, S]) putOffAutosave(now time.Time, gap time.Duration) {
	if at := now.Add(min(max(gap, leastAutosaveGap), mostAutosaveGap)); at.After(m.autosaveAt) {
		m.autosaveAt = at
	}
}

func (m *Match[I, S]) autosaveNow() {
	if m.session == nil || m.autosaveAt.IsZero() || !m.wallet.mayAutosave() {
		return
	}
	switch err := m.saver.save(autosaveFile, m.session.Save); {
	case err == nil:
		m.autosaved = true
	case !errors.Is(err, rollback.ErrRateLimited) && !errors.Is(err, rollback.ErrNotSynchronized):
		m.hearWritten(written{file: autosaveFile, err: err}, m.now())
	}
}

// dropAutosave removes that of a match which has come to an end, or which this player has given up.
func (m *Match[I, S]) dropAutosave() {
	if !m.autosaved {
		return
	}
	m.autosaved = false
	m.autosavedAt = time.Time{}
	m.wallet.dropAutosave(m.saver.pending(autosaveFile))
}

func (m *Match[I, S]) hearWrites(now time.Time) {
	for _, w := range m.saver.take() {
		m.hearWritten(w, now)
	}
}

func (m *Match[I, S]) hearWritten(w written, now time.Time) {
	switch {
	case w.file != autosaveFile && w.err != nil:
		m.unsaved = fmt.Errorf("the match is not saved: %w", w.err)
		m.cast.tell(Event{Kind: EventSaved, Text: "The match is not saved: " + w.err.Error(), Err: w.err})
	case w.file != autosaveFile:
		m.unsaved = nil
		m.cast.tell(Event{Kind: EventSaved, Text: "The match is saved"})
	case w.err != nil:
		m.notAutosaved = fmt.Errorf("the match could not go on if it died, since it is not autosaved: %w", w.err)
		m.putOffAutosave(now, mostAutosaveGap)
	case m.autosaved:
		m.notAutosaved = nil
		m.autosavedAt = now
		if w.bytes > autosaveRate {
			m.putOffAutosave(now, time.Duration(w.bytes/autosaveRate)*time.Second)
		}
	}
}

// offer is what Status adds about an unfinished match.
func (m *Match[I, S]) offer() string {
	switch _, unfinished := m.Unfinished(); {
	case m.phase == Lobby && m.next.save != "" && (m.next.save != autosaveFile || m.hosts()):
		return ". The match will go on from a save"
	case !unfinished || m.way == watching:
	case m.phase == Closed && m.err != nil && m.autosaved:
		return ". The match is saved, and can go on in a new room"
	case m.phase == Finished && m.result.Outcome == rollback.Abandoned && m.hosts():
		return ". It is saved, and you can go on with it"
	case m.phase == Lobby && m.hosts() && !m.room.Public:
		return ". You can also go on with an unfinished match"
	}
	return ""
}
