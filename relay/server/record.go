package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/relay"
)

// Record is what became of one match, for a game's backend. See [Config.Record].
//
// In JSON, numbers of 64 bits are strings, which no reader rounds.
type Record struct {
	// ID is MatchID in 16 hexadecimal digits. A fleet that loses a node may give a record
	// twice: of those with one ID, keep the one that Ended last.
	ID string `json:"id"`
	// MatchID, Seed and Code are those of the players' [relay.Room].
	MatchID uint64 `json:"matchId,string"`
	Seed    uint64 `json:"seed,string"`
	Code    string `json:"code"`
	// GameVersion, and the settings that follow, are the room's. Its creator or host chose them.
	GameVersion string        `json:"gameVersion"`
	Seats       int           `json:"seats"`
	Netcode     relay.Netcode `json:"netcode"`
	Data        []byte        `json:"data,omitempty"`
	Public      bool          `json:"public"`
	Arbiter     bool          `json:"arbiter"`
	// Ended is when the last ballot had come, or the relay stopped waiting for it.
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`

	// Outcome is the match's. It is Abandoned if nobody finished, and Unconfirmed if somebody did
	// and nothing was decided. Frame is then [rollback.NullFrame], as it is if no end had a majority.
	Outcome  rollback.Outcome        `json:"outcome"`
	Frame    rollback.Frame          `json:"frame"`
	Checksum uint64                  `json:"checksum,string"`
	Absent   []rollback.PlayerHandle `json:"absent,omitempty"`
	// Players is all who had a player's seat, late ones too, in the order of their seats.
	Players []PlayerRecord `json:"players"`

	// Replay is the arbiter's log as a replay file, with nothing that a player has said of the state.
	// It is nil without an arbiter, or if there is no log. One that lacks frames reads as truncated.
	Replay []byte `json:"-"`
}

// PlayerRecord is one member's part in a [Record].
type PlayerRecord struct {
	// Handles has more than one if several played at this client.
	Handles []rollback.PlayerHandle `json:"handles"`
	// Identity is from [Request.Identify], or empty. Name and Data are the player's own word.
	Identity string `json:"identity"`
	Name     string `json:"name"`
	Data     string `json:"data"`
	// These are the player's own [rollback.Result]. Unless Away, Frame and Checksum are what it voted for.
	Outcome  rollback.Outcome `json:"outcome"`
	Frame    rollback.Frame   `json:"frame"`
	Checksum uint64           `json:"checksum,string"`
	Away     bool             `json:"away"`
}

func idOf(matchID uint64) string { return fmt.Sprintf("%016x", matchID) }

// recordOf leaves the replay out.
func recordOf(s *room.Summary) Record {
	r := Record{
		ID: idOf(s.MatchID), MatchID: s.MatchID, Seed: s.Seed, Code: s.Code, GameVersion: s.GameVersion,
		Seats: int(s.Settings.Players), Netcode: relay.Netcode(s.Settings.Netcode), Data: append([]byte(nil), s.Settings.Data...),
		Public: s.Settings.Public, Arbiter: s.Settings.Arbiter, Started: s.Started.UTC(), Ended: s.Ended.UTC(),
		Outcome: s.Result.Outcome, Frame: rollback.Frame(s.Result.Shown()), Checksum: s.Result.Sum, Absent: handlesOf(s.Result.Absent),
	}
	for _, p := range s.Players {
		r.Players = append(r.Players, PlayerRecord{
			Handles: handlesOf(p.Seats()), Identity: p.Identity, Name: p.Name, Data: p.Data,
			Outcome: p.Result.Outcome, Frame: rollback.Frame(p.Result.Shown()), Checksum: p.Result.Sum, Away: p.Result.Away,
		})
	}
	return r
}

func handlesOf(set base.Set) (handles []rollback.PlayerHandle) {
	for handle := range set.All() {
		handles = append(handles, rollback.PlayerHandle(handle))
	}
	return handles
}

const recordFormat = 1

// recordFile is a record as it is stored.
type recordFile struct {
	Format int `json:"format"`
	Record
	// HasReplay says that there is one beside it.
	HasReplay bool `json:"replay"`
}

var recordID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// Save writes the record into a folder, which it makes if need be: first any replay as ID.replay,
// and then ID.json. Each file appears whole or not at all, and replaces any of its name. They may
// be read by whoever may enter the folder.
func (r Record) Save(folder string) error {
	if err := r.save(folder); err != nil {
		return fmt.Errorf("relay server: cannot save the record: %w", err)
	}
	return nil
}

func (r Record) save(folder string) error {
	if !recordID.MatchString(r.ID) {
		return fmt.Errorf("its ID is %.40q, and not 16 hexadecimal digits", r.ID)
	}
	text, err := json.MarshalIndent(recordFile{recordFormat, r, r.Replay != nil}, "", "\t")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	stem := filepath.Join(folder, r.ID)
	if r.Replay != nil {
		if err := keytext.Replace(stem+".replay", r.Replay, 0o644); err != nil {
			return err
		}
	}
	return keytext.Replace(stem+".json", append(text, '\n'), 0o644)
}

// LoadRecord reads a .json file that [Record.Save] wrote, and the replay beside it.
func LoadRecord(path string) (Record, error) {
	r, err := loadRecord(path)
	if err != nil {
		return Record{}, fmt.Errorf("relay server: cannot load the record %s: %w", path, err)
	}
	return r, nil
}

func loadRecord(path string) (Record, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Record{}, err
	}
	var file recordFile
	err = json.Unmarshal([]byte(keytext.Decode(text)), &file)
	switch {
	case file.Format > recordFormat:
		err = fmt.Errorf("it has format %d, and this release reads up to %d", file.Format, recordFormat)
	case err != nil:
	case file.Format < 1 || !recordID.MatchString(file.ID):
		err = errors.New("it is not a match's record")
	case file.HasReplay:
		file.Replay, err = os.ReadFile(strings.TrimSuffix(path, filepath.Ext(path)) + ".replay")
	}
	return file.Record, err
}
