package main

import (
	"bytes"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/scripts/internal/savecost"
	"github.com/rollback/rollback/rollbacktest"
)

func TestTheCommandPrintsOneChecksumFourTimes(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, run(&out))
	sums := regexp.MustCompile(`checksum \w{16}`).FindAllString(out.String(), -1)
	require.Len(t, sums, 4, "both players, and both replays:\n%s", &out)
	assert.Equal(t, []string{sums[0], sums[0], sums[0]}, sums[1:])
}

// churn keeps much more of the interpreter busy than the example's rules do.
const churn = `
local Unit = {}
Unit.__index = Unit
function Unit:hurt(n) self.health = self.health - n; if self.health <= 0 then error({ dead = self }) end end

local units, owners, log, made, total = {}, {}, "", 0, 0

local function spawn()
  made = made + 1
  local unit = setmetatable({ id = made, health = 20 + made % 7, [made / 4] = true }, Unit)
  unit.brain = coroutine.create(function(push)
    local memory = 0
    while true do
      memory = (memory * 31 + push) % 1009
      push = coroutine.yield(memory)
    end
  end)
  owners[unit] = "u" .. made
  units[#units + 1] = unit
end

function step(a, b)
  if #units < 6 then spawn() end
  for i = #units, 1, -1 do
    local unit = units[i]
    local _, thought = coroutine.resume(unit.brain, a + 2 * b + i)
    total = (total + thought) % 1000003
    local ok, err = pcall(unit.hurt, unit, thought % 3)
    if not ok then
      log = string.sub(log .. string.format("%s:%d ", owners[err.dead], thought), -40):gsub("u(%d)", "v%1")
      owners[unit] = nil
      table.remove(units, i)
    end
  end
  table.sort(units, function(x, y) return x.health * 1000 + x.id < y.health * 1000 + y.id end)
  for _, name in pairs(owners) do total = total + #name end
  return total, made, #log + string.byte(log .. " ")
end`

type builder = rollback.SessionBuilder[Input, World]

func gameOf(script string, configure func(*builder)) rollbacktest.Game[Input, World] {
	return rollbacktest.Game[Input, World]{
		New:  func() *World { return worldOf(script) },
		Step: (*World).run,
		Configure: func(b *builder) {
			configure(b.WithSaveInPlace(true))
		},
	}
}

func TestALossyMatchEqualsAStraightRun(t *testing.T) {
	for name, configure := range map[string]func(*builder){
		"rollback": func(*builder) {},
		"sparse":   func(b *builder) { b.WithSaveMode(rollback.SaveSparse) },
		"lockstep": func(b *builder) { b.WithMaxPredictionWindow(0) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, script := range []string{rules, churn} {
				result := rollbacktest.Match(t, gameOf(script, configure), rollbacktest.Frames(300), rollbacktest.Spectators(1))
				assert.Empty(t, result.State.Fault)
				assert.Positive(t, result.State.Scores[0])
				assert.Greater(t, result.State.Scores[1], int64(20))
				assert.Equal(t, name == "lockstep", result.Stats[0].Rollbacks == 0)
			}
		})
	}
}

// Under the race detector, this shows that two interpreters share nothing through the saver.
func TestSyncTestsOnTwoGoroutines(t *testing.T) {
	var wg sync.WaitGroup
	for name, script := range map[string]string{"rules": rules, "churn": churn} {
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				rollbacktest.SyncTest(t, gameOf(script, func(*builder) {}), rollbacktest.Frames(100), rollbacktest.Runs(1), rollbacktest.Snapshots())
			})
		})
	}
	wg.Wait()
}

func TestWithoutTheOptionTheRefusalNamesIt(t *testing.T) {
	_, err := rollback.NewSessionBuilder[Input, World]().StartSyncTestSession()
	assert.ErrorIs(t, err, rollback.ErrSerialization)
	assert.ErrorContains(t, err, "WithSaveInPlace(true)")
}

func BenchmarkSaveAndLoad(b *testing.B) {
	input := func(handle rollback.PlayerHandle, f rollback.Frame) Input {
		return [...]Input{{int8(f/9%3) - 1}, {1}}[handle]
	}
	savecost.Game[Input, World]{New: NewWorld, Input: input, Step: (*World).run, Distance: 4, Target: 5}.Run(b)
}
