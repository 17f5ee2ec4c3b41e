package relay

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// QuickMatch takes a seat in a public room of this game version whose settings are s,
// or opens one. Only Spectators may differ, and s is public whatever it says. A lobby
// is preferred to a match with an open seat, and a fuller room to an emptier one.
// Like [Create], it does not wait.
//
// Until its first match the client may be moved to a fuller room, with an [EventMoved]. Its
// readiness and data go with it, and a ticket that was saved earlier still works.
func QuickMatch(cfg Config, s Settings) (*Client, error) {
	var code error
	if strings.TrimSpace(s.Code) != "" {
		code = invalid("Settings.Code is %.40q; a quick match takes none", s.Code)
	}
	s.Public = true
	enter := relaywire.Enter{Intent: relaywire.IntentQuick, Settings: s.wire()}
	return start(cfg, newTicket(cfg), enter, errors.Join(code, s.check(), cfg.checkFit(s)))
}

// OpenRoom is a public room with a free player's seat, as it was when it was listed.
type OpenRoom struct {
	// Settings are the host's. Their Code is the one to [Join].
	Settings
	// HostName is the host's own choice, and proves nothing.
	HostName string
	// Free is the number of players' seats that can be taken.
	Free int
	// Started means that a player would join a match that is on.
	Started bool
}

// Page is up to 20 open rooms, in the order of their codes.
type Page struct {
	Rooms []OpenRoom
	// Next is for [List], to get the following page. It is empty on the last.
	Next string
}

// Listing is a request for a [Page]. It frees itself when it has given its result.
type Listing struct{ client *Client }

// List asks for the open public rooms of cfg's game version, across a fleet. after is
// "" for the first page, and then a [Page.Next]. It does not wait: its error is about
// its arguments. An address may ask for 60 pages a minute, unless the operator says otherwise.
func List(cfg Config, after string) (*Listing, error) {
	var err error
	if after != "" {
		after, err = ParseCode(after)
	}
	client, err := start(cfg, newTicket(cfg), relaywire.Enter{Intent: relaywire.IntentList, Code: after}, err)
	if err != nil {
		return nil, err
	}
	return &Listing{client}, nil
}

// Poll returns the page or the refusal, or false if the relay has not answered yet.
func (l *Listing) Poll() (page Page, done bool, err error) {
	if page, done, err = l.poll(); done {
		_ = l.client.Close() // the result stands, and this may be the second time
	}
	return page, done, err
}

func (l *Listing) poll() (page Page, done bool, err error) {
	c := l.client
	c.mu.Lock()
	defer c.mu.Unlock()
	c.poll()
	answer := c.machine.Page()
	if !answer.Complete {
		return Page{}, c.ended, c.errEnded
	}
	for _, r := range answer.Rooms {
		page.Rooms = append(page.Rooms, OpenRoom{Settings: settingsOf(r.Settings, r.Code), HostName: r.Host, Free: int(r.Free), Started: r.Started})
	}
	if answer.More {
		page.Next = page.Rooms[len(page.Rooms)-1].Code
	}
	return page, true, nil
}

// Wait waits for the page or the refusal. If ctx ends first, the request is given up.
func (l *Listing) Wait(ctx context.Context) (Page, error) {
	defer l.Cancel()
	ticker := time.NewTicker(waitInterval)
	defer ticker.Stop()
	for {
		if page, done, err := l.Poll(); done {
			return page, err
		}
		select {
		case <-ctx.Done():
			return Page{}, ctx.Err()
		case <-ticker.C:
		}
	}
}

// Cancel gives the request up, and frees its socket. After a result it does nothing.
func (l *Listing) Cancel() { _ = l.client.Close() } // nothing is left to do about a socket that fails to close
