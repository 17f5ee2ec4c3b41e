package play

import (
	"context"

	"github.com/rollback/rollback/internal/relay/lan"
	"github.com/rollback/rollback/relay"
)

// maxPages of 20 rooms is as many as anyone will look through.
const maxPages = 5

// List waits for the game's public rooms that have a free seat, up to 100. Each one's Code is for Join or Watch.
func List[I, S any](ctx context.Context, game Game[I, S], options Options) (rooms []relay.OpenRoom, err error) {
	var page relay.Page
	for i := 0; i == 0 || i < maxPages && page.Next != ""; i++ {
		listing, err := relay.List(options.config(game.Name), page.Next)
		if err != nil {
			return nil, err
		}
		page, err = listing.Wait(ctx)
		if err != nil {
			return nil, err
		}
		rooms = append(rooms, page.Rooms...)
	}
	return rooms, nil
}

// Nearby asks the local network for the game's hosts until ctx ends, for which a second is plenty. It needs [Options.LAN].
// Each room has only a Code and a HostName, which are the host's own word.
func Nearby[I, S any](ctx context.Context, game Game[I, S], options Options) (rooms []relay.OpenRoom, err error) {
	if !options.LAN {
		return nil, invalid("Nearby multicasts, so it needs Options.LAN")
	}
	hosts, err := lan.Find(ctx, game.Name)
	for _, host := range hosts {
		if v, err := parseInvitation(host.Invitation); err == nil {
			v.address = withIP(v.address, host.Addr)
			rooms = append(rooms, relay.OpenRoom{HostName: host.Name, Settings: relay.Settings{Code: v.String()}})
		}
	}
	return rooms, err
}
