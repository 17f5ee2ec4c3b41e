package rollbacktest

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rollback/rollback/socket"
)

var (
	updateFlag = flag.Bool("rollbacktest.update", false, "write rollbacktest's golden files")
	seedFlag   = flag.String("rollbacktest.seed", "", "the `seed` of rollbacktest's sync tests and matches: a number, or random")
)

// Option changes how a game is tested. A check ignores those that do not concern it.
type Option func(*settings)

type settings struct {
	frames, runs int
	// lengthIsDefault is set if neither Frames nor Replay was given.
	lengthIsDefault bool
	// seed is the test's own, and searchSeed what the command line makes of it.
	seed, searchSeed uint64
	snapshots        bool
	network          socket.Conditions
	spectators       int
	arbitrated       bool
	goldenFile       string
	replayFile       string
}

// Frames sets the length of a run. The default is 600, or the whole of a replay.
func Frames(n int) Option { return func(s *settings) { s.frames = n } }

// Runs sets how many input sequences [SyncTest] tries. The default is 4.
func Runs(n int) Option { return func(s *settings) { s.runs = n } }

// Seed sets the seed of the inputs and the network. The default is 1.
func Seed(seed uint64) Option { return func(s *settings) { s.seed = seed } }

// Snapshots makes [SyncTest] also check that the state survives being encoded and
// decoded, which replays, rejoining, late spectators and desync repair rely on. It
// fails a state that no snapshot can carry.
func Snapshots() Option { return func(s *settings) { s.snapshots = true } }

// Network sets the conditions of every link in a [Match]. The default is 40 to
// 70 ms each way, with 5% of packets lost, and some repeated or reordered.
func Network(c socket.Conditions) Option { return func(s *settings) { s.network = c } }

// Spectators adds spectators to a [Match], who watch through player 0 or the arbiter.
func Spectators(n int) Option { return func(s *settings) { s.spectators = n } }

// Arbiter makes the players of a [Match] meet through an arbiter, as more than 16 always do.
func Arbiter() Option { return func(s *settings) { s.arbitrated = true } }

// GoldenFile sets the file of [Golden]. The default is testdata/NAME.golden,
// after the test's name.
func GoldenFile(path string) Option { return func(s *settings) { s.goldenFile = path } }

const (
	defaultFrames = 600
	unset         = -1 << 31
	maxFrames     = 10_000_000
	maxSpectators = 64
)

func newSettings(options []Option) (settings, error) {
	s := settings{frames: unset, runs: 4, seed: 1, network: socket.Conditions{
		Delay: 40 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05, Duplicate: 0.02, Reorder: 0.02,
	}}
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	if s.frames == unset {
		s.lengthIsDefault = s.replayFile == ""
		s.frames = defaultFrames
		if s.replayFile != "" {
			s.frames = maxFrames
		}
	}
	switch {
	case s.frames < 1 || s.frames > maxFrames:
		return s, fmt.Errorf("the number of frames is %d; it must be 1 to %d", s.frames, maxFrames)
	case s.runs < 1:
		return s, fmt.Errorf("the number of runs is %d; it must be at least 1", s.runs)
	case s.spectators < 0 || s.spectators > maxSpectators:
		return s, fmt.Errorf("the number of spectators is %d; it must be 0 to %d", s.spectators, maxSpectators)
	}
	var err error
	switch text := cmp.Or(*seedFlag, getenv("ROLLBACKTEST_SEED")); text {
	case "":
		s.searchSeed = s.seed
	case "random":
		s.searchSeed = uint64(rand.Uint32())
	default:
		s.searchSeed, err = strconv.ParseUint(text, 10, 64)
		if err != nil {
			err = fmt.Errorf("the seed is %q; it must be a whole number, or random", text)
		}
	}
	return s, err
}

func updating() bool {
	on, _ := strconv.ParseBool(getenv("ROLLBACKTEST_UPDATE")) // anything else is off
	return on || *updateFlag
}

// getenv drops the space that Windows keeps in "set NAME=1 && go test".
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }
