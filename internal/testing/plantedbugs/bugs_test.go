package plantedbugs

import (
	"testing"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/testing/plantedbugs/testdata/buggy"
	"github.com/rollback/rollback/internal/testing/plantedbugs/testdata/mended"
	"github.com/rollback/rollback/rollbacktest"
)

// bug is a pair of games, and the patterns of what each tool says of the first.
type bug struct {
	file          string
	buggy, mended game
	vet, syncTest string
	// golden is said of a recording from amd64 or of one from otherArch.
	golden, otherArch string
}

const twinsDiffer = `(?s)two runs with the same inputs differ\n.*`

var bugs = []bug{{
	file: "maporder", buggy: of(buggy.NewLoot, (*buggy.Loot).Step), mended: of(mended.NewLoot, (*mended.Loot).Step),
	vet: `range over map g.Coins goes in a random order; use slices.Sorted`, syncTest: twinsDiffer + `Purse: \d+ in one, \d+ in the other.*map order`,
}, {
	file: "sortties", buggy: of(buggy.NewRace, (*buggy.Race).Step), mended: of(mended.NewRace, (*mended.Race).Step),
	vet: `entries that tie in this comparison`, syncTest: twinsDiffer + `Leader: "\w+" in one, "\w+" in the other.*map order`,
}, {
	file: "clock", buggy: of(nil, (*buggy.Cannon).Step), mended: of(nil, (*mended.Cannon).Step),
	vet: `time.Now depends on the clock.*count frames`,
}, {
	file: "globalrand", buggy: of(nil, (*buggy.Brawl).Step), mended: of(nil, (*mended.Brawl).Step),
	vet: `rand.IntN gives other numbers.*det.Rand`, syncTest: twinsDiffer + `Damage: .*global randomness`,
}, {
	file: "hashseed", buggy: of(buggy.NewDungeon, (*buggy.Dungeon).Step), mended: of(mended.NewDungeon, (*mended.Dungeon).Step),
	vet: `maphash.\w+ uses a seed that differs in every process`, syncTest: `(?s)Game.New returns a different state each time.*Layout: `,
}, {
	file: "goroutines", buggy: of(nil, (*buggy.Grab).Step), mended: of(nil, (*mended.Grab).Step),
	vet: `starts a goroutine, which runs in an order that the scheduler chooses`,
}, {
	file: "select", buggy: of(nil, (*buggy.Medic).Step), mended: of(nil, (*mended.Medic).Step),
	vet: `select`, syncTest: twinsDiffer + `Health: `,
}, {
	file: "packagevar", buggy: of(nil, (*buggy.Spawner).Step), mended: of(nil, (*mended.Spawner).Step),
	vet: `package variable lastID.*move it into the state`, syncTest: twinsDiffer + `Newest: .*package variable.*Shrunk to 1 frame.*Fire:true`,
}, {
	file: "machine", buggy: of(nil, (*buggy.Swarm).Step), mended: of(nil, (*mended.Swarm).Step),
	vet: `runtime.NumCPU differs between machines`,
}, {
	file: "fixedproduct", buggy: of(buggy.NewPuck, (*buggy.Puck).Step), mended: of(mended.NewPuck, (*mended.Puck).Step),
	vet: `two det.Fixed values.*use the Mul method`,
}, {
	file: "fused", buggy: of(nil, (*buggy.Glider).Step), mended: of(nil, (*mended.Glider).Step),
	vet: `may be fused.*write float64\(g.Speed \* 0.3\)`, golden: `(?s)X: \S+ recorded, \S+ here.*fused multiply-adds`, otherArch: "arm64",
}, {
	file: "sine", buggy: of(nil, (*buggy.Turret).Step), mended: of(nil, (*mended.Turret).Step),
	vet: `math.Sin gives different results.*det.Fixed's Sin`, golden: `(?s)AimY: \S+ recorded, \S+ here.*math functions`, otherArch: "arm64",
}, {
	file: "intwidth", buggy: of(nil, (*buggy.Combo).Step), mended: of(nil, (*mended.Combo).Step),
	vet: `g.Score is multiplied until it overflows`, golden: `(?s)Score: \S+ recorded, \S+ here.*int that overflows 32 bits`, otherArch: "386",
}, {
	file: "floatrange", buggy: of(nil, (*buggy.Rocket).Step), mended: of(nil, (*mended.Rocket).Step),
	vet: `Thrust is multiplied without limit; clamp`, golden: `(?s)Altitude: \S+ recorded, \S+ here.*float converted to an integer`, otherArch: "arm64",
}, {
	file: "predicted", buggy: of(nil, (*buggy.Parry).Step), mended: of(nil, (*mended.Parry).Step),
	syncTest: `(?s)predicted or confirmed.*Blows: \d when confirmed, 0 when predicted.*Shrunk to 1 frame.*\{Move:0 Fire:true\}$`,
}, {
	file: "resimulated", buggy: of(buggy.NewSparks, (*buggy.Sparks).Step), mended: of(mended.NewSparks, (*mended.Sparks).Step),
	syncTest: `(?s)depends on Request.Resimulated.*Lit: 1 the first time, 0 when resimulated.*package effects`,
}, {
	file: "keptinputs", buggy: of(nil, (*buggy.Jumper).Step), mended: of(nil, (*mended.Jumper).Step),
	syncTest: `(?s)keeps the request's Inputs slice.*Before\[\d\].Input`,
}, {
	file: "unsaved", buggy: of(nil, (*buggy.Dash).Step), mended: of(nil, (*mended.Dash).Step),
	syncTest: `(?s)a rollback does not restore.*X: .*does not copy these: cooldown \(rollback:"-"\)`,
}, {
	file: "sharedlevel", buggy: of(buggy.NewMiner, (*buggy.Miner).Step), mended: of(mended.NewMiner, (*mended.Miner).Step),
	syncTest: `(?s)a rollback does not restore.*Ore: .*does not copy these: Dug \(rollback:"shared"\)`,
}, {
	file: "capacity", buggy: of(buggy.NewQuiver, (*buggy.Quiver).Step), mended: of(mended.NewQuiver, (*mended.Quiver).Step),
	syncTest: `(?s)does not survive a snapshot.*Arrows.*a slice's capacity`,
}, {
	file: "closure", buggy: of(nil, (*buggy.Bomb).Step), mended: of(nil, (*mended.Bomb).Step),
	syncTest: `the state cannot be saved: .*OnBlast.*func`,
}, {
	file: "unregistered", buggy: of(nil, (*buggy.Hero).Step), mended: of(nil, (*mended.Hero).Step),
	syncTest: `cannot be put into a snapshot.*Sword.*RegisterType`,
}}

// game is rollbacktest's checks on one game, whatever its types.
type game struct {
	syncTest, match, golden func(testing.TB, ...rollbacktest.Option)
}

func of[I, S any](start func() *S, step func(*S, rollback.Request[I, S])) game {
	g := rollbacktest.Game[I, S]{New: start, Step: step}
	return game{
		syncTest: func(t testing.TB, options ...rollbacktest.Option) { rollbacktest.SyncTest(t, g, options...) },
		match:    func(t testing.TB, options ...rollbacktest.Option) { rollbacktest.Match(t, g, options...) },
		golden:   func(t testing.TB, options ...rollbacktest.Option) { rollbacktest.Golden(t, g, options...) },
	}
}
