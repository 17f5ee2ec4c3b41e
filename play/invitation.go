package play

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/rollback/rollback/relay"
)

var (
	errNoCode        = fmt.Errorf("%w: that is not a room's code", relay.ErrInvalidRequest)
	errBadLink       = fmt.Errorf("%w: the link has no room=CODE", relay.ErrInvalidRequest)
	errBadInvitation = fmt.Errorf("%w: the invitation is cut short or mistyped", relay.ErrInvalidRequest)
)

// invitation is the way to a room: a code or, at a relay in a player's process, CODE@ADDRESS/KEY.
type invitation struct {
	code, address string
	key           relay.PublicKey
}

func (v invitation) String() string {
	if v.address == "" || v.code == "" {
		return v.code
	}
	return fmt.Sprintf("%s@%s/%s", v.code, v.address, v.key)
}

var roomInLink = regexp.MustCompile(`(?i)[?&]room=([\w%+-]*)`)

// parseInvitation takes a code, an invitation, or a link that has room=CODE. It passes over the spaces,
// line breaks and quotes that pasting brings, and whatever a messenger has put round a link.
func parseInvitation(text string) (invitation, error) {
	if link := roomInLink.FindStringSubmatch(text); link != nil {
		text, _ = url.QueryUnescape(link[1]) // empty if it is damaged
	}
	text = strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`<>“”.")
	typed, rest, whole := strings.Cut(text, "@")
	code, codeErr := relay.ParseCode(typed)
	switch {
	case !whole && strings.Contains(text, "/"):
		return invitation{}, errBadLink
	case !whole && codeErr != nil:
		return invitation{}, errors.Join(errNoCode, codeErr)
	case !whole:
		return invitation{code: code}, nil
	}
	address, keyText, _ := strings.Cut(rest, "/")
	_, addressErr := netip.ParseAddrPort(address)
	key, keyErr := relay.ParsePublicKey(keyText)
	if err := cmp.Or(codeErr, addressErr, keyErr); err != nil {
		return invitation{}, fmt.Errorf("%w: %w", errBadInvitation, err)
	}
	return invitation{code, address, key}, nil
}
