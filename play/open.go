package play

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/relay"
)

// None of the ways in waits. An error is about the arguments, and the relay's answer shows in the Match.

// way is how a match was entered.
type way uint8

const (
	hosting way = iota
	joining
	seeking
	watching
	offline
	replaying
)

// Host opens a room, whose [Match.Code] the other players need. If a game has crashed in a room
// of that relay, it takes its seat there back instead.
func Host[I, S any](game Game[I, S], options Options) (*Match[I, S], error) {
	return open(game, options, hosting, "")
}

// Join takes a seat by a room's code or an invitation, or takes back the one that a crashed game had there.
func Join[I, S any](game Game[I, S], code string, options Options) (*Match[I, S], error) {
	return open(game, options, joining, code)
}

// Quick finds strangers to play with, or like Host takes a crashed game's seat back. It needs a relay.
func Quick[I, S any](game Game[I, S], options Options) (*Match[I, S], error) {
	return open(game, options, seeking, "")
}

// Watch follows a room's matches as a spectator.
func Watch[I, S any](game Game[I, S], code string, options Options) (*Match[I, S], error) {
	return open(game, options, watching, code)
}

// Offline plays with every player at this machine, and no network.
func Offline[I, S any](game Game[I, S], options Options) (*Match[I, S], error) {
	m, err := newMatch(game, options, offline)
	if err == nil {
		err = m.startOffline()
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Replay plays what [Options.Record] has kept. It reads r as it plays.
func Replay[I, S any](game Game[I, S], r io.Reader, options Options) (*Match[I, S], error) {
	m, err := newMatch(game, options, replaying)
	if err != nil {
		return nil, err
	}
	session, err := game.configure(rollback.NewSessionBuilder[I, S]()).StartReplaySession(r)
	if err != nil {
		return nil, err
	}
	var setup Setup
	if err := json.Unmarshal(session.Info().Metadata, &setup); err != nil || !setup.fits(session.NumPlayers()) {
		return nil, fmt.Errorf("%w: package play has not recorded it", rollback.ErrIncompatibleReplay)
	}
	m.cast.fromSetup(setup, false)
	if err := m.begin(session, setup); err != nil {
		return nil, err
	}
	return m, nil
}

func (s *Setup) fits(players int) bool {
	return len(s.Names) == players && len(s.Choices) == players && !slices.ContainsFunc(slices.Concat(s.Names, s.Choices), func(text string) bool { return !base.IsText(text) })
}

func newMatch[I, S any](game Game[I, S], options Options, how way) (*Match[I, S], error) {
	m := &Match[I, S]{game: game, options: options, way: how, now: options.Clock}
	if m.now == nil {
		m.now = time.Now
	}
	return m, game.check()
}

func open[I, S any](game Game[I, S], options Options, how way, code string) (*Match[I, S], error) {
	m, err := newMatch(game, options, how)
	if err != nil {
		return nil, err
	}
	m.config = relay.Config{
		Address: options.Relay, Key: options.Key, Credential: options.Credential,
		GameVersion: game.Name, Name: options.Name, Data: options.Choice, Socket: options.Socket, Clock: options.Clock,
	}
	if err := m.findRelay(code); err != nil {
		return nil, err
	}
	if err := m.enter(); err != nil {
		m.shut(nil)
		return nil, err
	}
	return m, nil
}

// findRelay works out where the room is, and starts the relay if that is here.
func (m *Match[I, S]) findRelay(typed string) (err error) {
	switch {
	case isInvitation(typed):
		m.invitation, err = parseInvitation(typed)
		m.config.Address = m.invitation.address
		m.config.Key = m.invitation.key
		m.config.Credential = nil // it is not for a stranger's relay
		m.code = m.invitation.code
	case m.way == joining || m.way == watching:
		m.code, err = relay.ParseCode(typed)
		if err == nil && m.config.Address == "" {
			err = invalid("a room's code needs Options.Relay; without one, give the host's whole invitation")
		}
	case m.config.Address != "":
	case m.way == seeking || m.config.Socket != nil:
		err = invalid("Quick and Options.Socket need Options.Relay")
	default:
		m.own, err = startOwnRelay(m.options.Listen)
		if err == nil {
			m.invitation = m.own.invitation
			m.config.Address = m.own.loopback
			m.config.Key = m.invitation.key
		}
	}
	return err
}

// enter asks for a crashed game's seat if there is a ticket for it, and else for a new one.
func (m *Match[I, S]) enter() (err error) {
	switch {
	case m.own != nil:
	case m.options.Tickets != nil:
		m.wallet = borrowWallet(m.options.Tickets, cmp.Or(m.code, m.settings().Code))
	case m.way != watching:
		m.wallet = openWallet(m.options.Dir, m.game.Name+" "+m.config.Address, cmp.Or(m.code, m.settings().Code))
	}
	ticket, returning := m.wallet.found()
	if !returning {
		return m.askForSeat()
	}
	m.returning = true
	m.client, err = relay.Rejoin(m.config, ticket)
	return err
}

func (m *Match[I, S]) settings() relay.Settings {
	settings := m.game.settings(m.way == seeking)
	if m.options.Room != nil {
		m.options.Room(&settings)
	}
	return settings
}

func (m *Match[I, S]) askForSeat() (err error) {
	m.returning = false
	switch m.way {
	case hosting:
		m.client, err = relay.Create(m.config, m.settings())
	case seeking:
		m.client, err = relay.QuickMatch(m.config, m.settings())
	case joining:
		m.client, err = relay.Join(m.config, m.code)
	default:
		m.client, err = relay.Watch(m.config, m.code)
	}
	return err
}
