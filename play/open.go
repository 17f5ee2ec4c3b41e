package play

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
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
	rejoining
	offline
	replaying
)

// Host opens a room, whose [Match.Code] the other players need. If a game has crashed in a room
// of that relay, it takes its seat there back instead.
func Host[I, S any](game Game[I, S], options Options) (*Match[I, S], error) {
	return open(game, options, hosting, "")
}

// Join takes a seat by a room's code, an invitation or a link with room=CODE, as typed or pasted. It takes back
// the one that a crashed game had there.
func Join[I, S any](game Game[I, S], code string, options Options) (*Match[I, S], error) {
	return open(game, options, joining, code)
}

// Open is Join, or Host if the code is empty, as for a command line.
func Open[I, S any](game Game[I, S], code string, options Options) (*Match[I, S], error) {
	if code == "" {
		return Host(game, options)
	}
	return Join(game, code, options)
}

// Rejoin is Join that takes no new seat, as for a link that is opened again. Unless a crashed game has one in that
// room, or with an empty code in any, the Match closes with [relay.ErrStaleTicket].
func Rejoin[I, S any](game Game[I, S], code string, options Options) (*Match[I, S], error) {
	return open(game, options, rejoining, code)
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

// Replay plays a replay, and reads r as it goes. For one that [Options.Record] has not kept, New gets
// a Setup that has only the number of players, and the replay's first state is loaded.
func Replay[I, S any](game Game[I, S], r io.Reader, options Options) (*Match[I, S], error) {
	m, err := newMatch(game, options, replaying)
	if err != nil {
		return nil, err
	}
	session, err := game.configure(rollback.NewSessionBuilder[I, S]().WithSaves(rollback.SaveOptions{Store: m.saver})).StartReplaySession(r)
	if err != nil {
		return nil, err
	}
	var setup Setup
	if err := json.Unmarshal(session.Info().Metadata, &setup); err != nil || !setup.fits(session.NumPlayers()) {
		setup = blankSetup(session.NumPlayers(), "")
	}
	m.cast.fromSetup(setup, false)
	if err := m.begin(session, setup); err != nil {
		return nil, err
	}
	return m, nil
}

func blankSetup(players int, first string) Setup {
	setup := Setup{Names: make([]string, players), Choices: make([]string, players)}
	setup.Names[0] = first
	tellApart(setup.Names)
	return setup
}

func (s *Setup) fits(players int) bool {
	return players > 0 && players <= base.MaxPlayers && len(s.Names) == players && len(s.Choices) == players && !slices.ContainsFunc(slices.Concat(s.Names, s.Choices), func(text string) bool { return !base.IsText(text) })
}

func newMatch[I, S any](game Game[I, S], options Options, how way) (*Match[I, S], error) {
	m := &Match[I, S]{game: game, options: options, way: how, now: options.Clock}
	m.round = newRound[I, S](0)
	if m.now == nil {
		m.now = time.Now
	}
	m.next = start{options.Content, options.StartFrom}
	m.saver = &saver{writing: map[string]chan struct{}{}}
	if err := game.check(); err != nil || how == watching || how == replaying {
		return m, err
	}
	return m, m.try(m.next)
}

func open[I, S any](game Game[I, S], options Options, how way, code string) (*Match[I, S], error) {
	m, err := newMatch(game, options, how)
	if err != nil {
		return nil, err
	}
	m.config = options.config(game.Name)
	if err := m.findRelay(code); err != nil {
		return nil, err
	}
	if how != watching && options.Dir != os.DevNull {
		m.wallet = openWallet(options.Dir, game.Name, m.relayName(), cmp.Or(m.invitation.code, options.Room.Code))
		m.saver.wallet = m.wallet
	}
	if err := m.enter(); err != nil {
		m.shut(nil)
		m.wallet.wait()
		return nil, err
	}
	return m, nil
}

// relayName is what tickets are kept under. It is empty for our own relay, whose seats end with this process.
func (m *Match[I, S]) relayName() string {
	switch {
	case m.own != nil:
		return ""
	case m.invitation.address != "":
		return "invited" // each run of a host has another address, and their tickets must not pile up
	}
	return m.config.Address
}

// findRelay works out where the room is, and starts the relay if that is here.
func (m *Match[I, S]) findRelay(typed string) (err error) {
	if m.way == joining || m.way == watching || typed != "" {
		if m.invitation, err = parseInvitation(typed); err != nil {
			return err
		}
	}
	switch {
	case m.invitation.address != "":
		m.config.Address = m.invitation.address
		m.config.Key = m.invitation.key
		m.config.Credential = nil // it is not for a stranger's relay
	case m.config.Address != "":
	case m.invitation.code != "":
		err = invalid("a room's code needs Options.Relay; without one, give the host's whole invitation")
	case m.way != hosting || m.config.Socket != nil:
		err = invalid("Quick, Rejoin and Options.Socket need Options.Relay")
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

// enter asks for a crashed game's seat if there is a ticket for it, and else for a new one. It does nothing until the wallet is open.
func (m *Match[I, S]) enter() (err error) {
	if !m.wallet.open() {
		return nil
	}
	m.autosavedAt = m.wallet.unfinished()
	ticket, returning := m.wallet.found()
	if !returning {
		return m.askForSeat()
	}
	m.returning = true
	m.client, err = relay.Rejoin(m.config, ticket)
	return err
}

// settings are those of a room that the game opens. Strangers get an arbiter, so that none can stall the others.
func (m *Match[I, S]) settings() relay.Settings {
	s := m.options.Room
	s.Players = cmp.Or(s.Players, m.game.Players, 2)
	s.Spectators = cmp.Or(s.Spectators, spectators)
	s.PlayOn = true
	s.Pauses = cmp.Or(s.Pauses, m.game.Pauses)
	if !s.Public && m.way != seeking {
		s.Pauses = cmp.Or(s.Pauses, friendlyPauses)
	}
	s.Direct = s.Direct || m.options.Direct
	s.Open = s.Open || m.game.Open
	s.Arbiter = s.Arbiter || s.Players > largestMesh || (m.way == seeking || s.Open) && !s.Direct
	return s
}

func (m *Match[I, S]) askForSeat() (err error) {
	m.returning = false
	switch m.way {
	case hosting:
		m.client, err = relay.Create(m.config, m.settings())
	case seeking:
		m.client, err = relay.QuickMatch(m.config, m.settings())
	case joining:
		m.client, err = relay.Join(m.config, m.invitation.code)
	case watching:
		m.client, err = relay.Watch(m.config, m.invitation.code)
	default:
		m.shut(relay.ErrStaleTicket)
	}
	return err
}
