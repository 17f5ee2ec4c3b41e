package rollback

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/tools/saves"
)

// MaxContent is the size of the largest content.
const MaxContent = replay.MaxContent

// Opening is what a match begins with. It is the same for every player, spectator and replay.
type Opening struct {
	// Frame is the first that is played: 0, or that of the save which the match goes on from.
	Frame Frame
	// Content is that of [SessionBuilder.WithContent], or of the save. The game must not change it.
	Content []byte
	// Metadata is the save's, and so that of the first match; see [SaveOptions]. It is nil without a save.
	Metadata []byte

	_ struct{}
}

// WithContent has this player give the others a level or a mod, of up to [MaxContent] bytes. Every
// player and spectator has it from [Session.Opening] before its first frame, however late it comes, and
// replays and saves keep it. Whoever else brings content must bring the same, and is spared the download.
func (b *SessionBuilder[I, S]) WithContent(content []byte) *SessionBuilder[I, S] {
	b.content = content
	return b
}

// WithStartFrom has the match go on from a file of [Session.Save], or from the last frame of a replay. One
// player gives it, in any seat, and the others get it with its content before the first frame. The players
// may be others, and fewer. Every game builds its frame 0 as for a new match, and is then asked to load
// the save into that. Frame numbers go on from the saved one.
//
// The Start methods read the file. They refuse one that is damaged, is of another game version, input
// type or state type, or has a state beyond [SessionBuilder.WithSnapshotLimit]. With "" there is none.
func (b *SessionBuilder[I, S]) WithStartFrom(file string) *SessionBuilder[I, S] {
	b.startFrom = file
	return b
}

// bring puts the builder's save or content in a configuration, unless it has mistakes already.
func (b *SessionBuilder[I, S]) bring(cfg *contract.Config, g *game[I, S], found *mistakes) {
	cfg.ParcelLimit = replay.ParcelLimit(cfg.SnapshotLimit)
	within(found, "the size of the content", len(b.content), 0, MaxContent)
	if len(*found) > 0 || b.startFrom == "" && len(b.content) == 0 {
		return
	}
	save, content, err := b.readSave(cfg, g)
	if save != nil {
		cfg.First = save.End()
	}
	if err == nil {
		cfg.Parcel, err = replay.Parcel(save, content)
	}
	if err != nil {
		*found = append(*found, fmt.Errorf("cannot start from %s: %w", b.startFrom, err))
	}
}

// readSave returns the builder's, or nil, and the content that goes with it.
func (b *SessionBuilder[I, S]) readSave(cfg *contract.Config, g *game[I, S]) (*replay.Save, []byte, error) {
	if b.startFrom == "" {
		return nil, b.content, nil
	}
	source, err := b.saves.store().Open(b.startFrom)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close() //nolint:errcheck // It is only read.
	file, err := b.openReplay(source, cfg, g)
	if err != nil {
		return nil, nil, err
	}
	_, end := file.Span()
	save, err := file.SaveAt(end, cfg.SnapshotLimit)
	if err != nil {
		return nil, nil, err
	}
	opening, err := file.Opening()
	if keeper, ok := b.saves.store().(saves.ContentKeeper); ok && err == nil && len(opening.Content) == 0 {
		opening.Content, err = keeper.Content(b.startFrom)
	}
	if err == nil && len(b.content) > 0 && !bytes.Equal(b.content, opening.Content) {
		err = fmt.Errorf("%w: a save goes on with the content that it began with; leave out WithContent", ErrInvalidRequest)
	}
	if err := cmp.Or(err, g.checkSave(save, cfg)); err != nil {
		return nil, nil, err
	}
	if _, err := g.vault.Decode(save.State); err != nil {
		return nil, nil, fmt.Errorf("%w its state: %w", ErrSerialization, err)
	}
	return save, opening.Content, nil
}

// checkSave refuses one that this game cannot go on from.
func (g *game[I, S]) checkSave(save *replay.Save, cfg *contract.Config) error {
	if err := g.checkHeader(&save.Header, cfg, true); err != nil {
		return err
	}
	if save.Format != cfg.Format {
		return fmt.Errorf("%w: its inputs have another size than their type", ErrReplayDamaged)
	}
	if save.End() > base.MaxFrame/2 {
		return fmt.Errorf("%w: it is of frame %d, and a match can go on from at most %d", ErrInvalidFrame, save.End(), base.MaxFrame/2)
	}
	row := inputlog.NewRow(save.Players)
	for i, record := range save.Rows {
		if i > 0 && &record[0] == &save.Rows[i-1][0] {
			continue
		}
		err := cfg.Format.ParseRow(record, &row)
		for player := 0; err == nil && player < save.Players; player++ {
			err = g.CheckInput(row.Inputs[player])
		}
		if err != nil {
			return fmt.Errorf("%w: the inputs of frame %d: %w", ErrReplayDamaged, int(save.Start)+i, err)
		}
	}
	return nil
}

// prelude is the requests that take a game from its frame 0 to where a save left off.
type prelude struct {
	// save is nil once they have all been made, or if there is none.
	save   *replay.Save
	loaded bool
	played int
}

// open takes the match's parcel, which may be nil, before any request.
func (g *game[I, S]) open(parcel []byte, cfg *contract.Config) (prelude, error) {
	if parcel == nil {
		cfg.First = 0
		g.opened = true
		return prelude{}, nil
	}
	save, opening, err := replay.ParseParcel(parcel, cfg.SnapshotLimit)
	if err == nil && save != nil {
		err = g.checkSave(save, cfg)
	}
	if err != nil {
		return prelude{}, fmt.Errorf("cannot start from the match's save: %w", err)
	}
	cfg.First = opening.First
	g.first = opening.First
	g.begins(&opening, save)
	return prelude{save: save}, nil
}

// begins notes what the match began with, for the game, its saves and its recorder.
func (g *game[I, S]) begins(opening *replay.Opening, save *replay.Save) {
	g.opening = *opening
	g.opened = true
	if g.recording != nil {
		g.recording.open(opening, g.first, save)
	}
}

func (g *game[I, S]) publicOpening() (Opening, bool) {
	return Opening{Frame: Frame(g.opening.First), Content: g.opening.Content, Metadata: bytes.Clone(g.opening.Inherited)}, g.opened
}

// share is how much of the prelude has been requested, and stays short of 1.
func (p *prelude) share() float64 {
	if p.save == nil {
		return 0
	}
	return float64(p.played) / float64(len(p.save.Rows)+1)
}

// play makes one call's share of a prelude's requests. With the load of the state comes an event.
func (g *game[I, S]) play(p *prelude) (loaded *contract.Event, err error) {
	save := p.save
	if !p.loaded && g.Prepare(save.State) {
		return nil, nil
	}
	if !p.loaded {
		if err := g.Decode(save.State); err != nil {
			return nil, fmt.Errorf("%w the save of frame %d: %w", ErrSerialization, save.Start, err)
		}
		p.loaded = true
		g.LoadSnapshot(save.Start - g.first)
		loaded = &contract.Event{Kind: contract.SnapshotLoaded, Frame: save.Start}
	} else {
		g.playRows(p)
	}
	if p.played == len(save.Rows) {
		p.save = nil
	}
	return loaded, nil
}

// playRows plays frames of the saved match, which may have had more players.
func (g *game[I, S]) playRows(p *prelude) {
	defer func(players int) { g.players = players }(g.players)
	g.players = p.save.Players
	row := inputlog.NewRow(g.players)
	for end := min(p.played+driver.CatchUpFrames, len(p.save.Rows)); p.played < end; p.played++ {
		_ = p.save.Format.ParseRow(p.save.Rows[p.played], &row) // checkSave has parsed it
		driver.Play(g, p.save.Start+base.Frame(p.played)-g.first, &row, true)
	}
}
