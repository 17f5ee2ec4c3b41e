package bot

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/rollback/rollback/examples/arena/client"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
)

// Team takes every other seat of a lone player's room. Its bots are peers like
// any other, each with a link and a session, so the player gets the real netcode.
type Team struct {
	// Options is how the bots reach the relay. They choose their own names.
	Options play.Options
	// Dropouts gives the first bot a terrible line. It may change between ticks.
	Dropouts bool

	bots  []*client.Client
	hired int
}

// Tick fills the room once the player's view has its code, and runs the bots.
func (t *Team) Tick(player client.View) error {
	for len(t.bots) < len(player.Seats)-1 {
		t.hired++
		cfg := client.Config{
			Options: t.Options, Role: client.Join, Code: player.Code, Pilot: New(rand.Uint64()).Input,
			Hull: scene.Hull(t.hired), AlwaysReady: true,
		}
		cfg.Name, cfg.Dir = fmt.Sprint("BOT", t.hired), os.DevNull
		c, err := client.Open(cfg)
		if err != nil {
			return err
		}
		t.bots = append(t.bots, c)
	}
	for i, c := range t.bots {
		if err := c.SetLag(client.Lag{Dropouts: t.Dropouts && i == 0}); err != nil {
			return err
		}
		c.Tick()
		if errors.Is(c.Err(), relay.ErrKicked) { // another takes its place
			t.bots = slices.Delete(t.bots, i, i+1)
			return c.Close()
		} else if c.Err() != nil {
			return fmt.Errorf("a bot failed: %w", c.Err())
		}
	}
	return nil
}

// Close takes the bots out of the room.
func (t *Team) Close() error {
	var errs []error
	for _, c := range t.bots {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
