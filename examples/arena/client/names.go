package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// nameOf returns a name that no other player has: a later seat's "Bo" is "Bo (2)".
func (c *Client) nameOf(m relay.Member) string {
	if m.Name == "" && m.Seat.IsSpectator() {
		return "a spectator"
	}
	earlier := slices.Clone(c.room.Members)
	if c.world.Ships != nil { // a match also shows those who have left
		earlier = append(earlier, c.bout.crew[:]...)
	}
	earlier = slices.DeleteFunc(earlier, func(e relay.Member) bool { return e.Seat >= m.Seat || e == relay.Member{} })
	slices.SortStableFunc(earlier, func(a, b relay.Member) int { return cmp.Compare(a.Seat, b.Seat) })
	earlier = slices.CompactFunc(earlier, func(a, b relay.Member) bool { return a.Seat == b.Seat })

	var name string
	taken := map[string]bool{}
	for _, e := range append(earlier, m) {
		wanted := cmp.Or(e.Name, fmt.Sprintf("P%d", e.Seat+1))
		name = wanted
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s (%d)", wanted, n)
		}
		taken[strings.ToLower(name)] = true
	}
	return name
}

// nameAt returns the name of a seat's player in the match.
func (c *Client) nameAt(seat int) string {
	member := c.bout.crew[seat]
	member.Seat = relay.Seat(seat)
	return c.nameOf(member)
}

func (c *Client) names(handles []rollback.PlayerHandle) string {
	var names []string
	for _, handle := range handles {
		names = append(names, c.nameAt(int(handle)))
	}
	return strings.Join(names, ", ")
}
