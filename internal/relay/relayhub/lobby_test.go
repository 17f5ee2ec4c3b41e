package relayhub

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// modern is bench.enter for a client with FeatureLobby.
func (b *bench) modern(e relaywire.Enter) *rawClient {
	c := b.dial()
	e.Token, e.Code = b.random.Key(), "ROOM"
	c.say(&relaywire.Hello{Version: relaywire.Version, Features: relaywire.FeatureLobby}, &e)
	return c
}

func TestAClientWithoutTheLobbyFeatureIsNeverLedAstray(t *testing.T) {
	b := newBench(t, testLimits, nil)
	host := b.modern(relaywire.Enter{Intent: relaywire.IntentCreate, Settings: relaywire.Settings{Players: 4}, Data: "red"})
	old := b.enter(relaywire.IntentJoin, "ROOM")
	require.IsType(t, &relaywire.RoomState{}, old.heard[1], "nothing may come before it")

	const why = "the player in seat 1 has an earlier release of the game"
	assert.Equal(t, why, b.modern(relaywire.Enter{Intent: relaywire.IntentJoin, Guests: 1}).lastError().Detail)
	host.say(&relaywire.SetSettings{Settings: relaywire.Settings{Players: 2}})
	assert.Equal(t, relaywire.Error{Cause: relaywire.CauseProtocolVersion, Detail: why, About: relaywire.RequestSettings}, host.lastError())
	host.say(&relaywire.Ready{Ready: true, Short: true})
	assert.Contains(t, host.heard, &relaywire.Error{Cause: relaywire.CauseProtocolVersion, Detail: why, About: relaywire.RequestStart})

	for _, c := range []*rawClient{old, b.enter(relaywire.IntentJoin, "ROOM"), b.enter(relaywire.IntentJoin, "ROOM")} {
		c.say(&relaywire.Ready{Ready: true})
	}
	b.run(relaywire.PingInterval, host, old)
	require.IsType(t, &relaywire.Start{}, old.heard[len(old.heard)-1])
	host.say(&relaywire.Return{All: true})
	assert.Equal(t, relaywire.CauseRoomClosed, old.lastError().Cause)

	host.say(&relaywire.SetSettings{Round: 1, Settings: relaywire.Settings{Players: 2, PlayOn: true}})
	assert.Contains(t, b.enter(relaywire.IntentJoin, "ROOM").lastError().Detail, "needs a later release")
}

func TestATextThatIsRepeatedIsPassedOnOnce(t *testing.T) {
	c := newBench(t, testLimits, nil).modern(relaywire.Enter{Intent: relaywire.IntentCreate, Settings: relaywire.Settings{Players: 2}})
	before := len(c.heard)
	c.say(&relaywire.Say{Count: 1, Text: "a"}, &relaywire.Say{Count: 1, Text: "a"}, &relaywire.Say{Count: 2, Text: "b"})
	assert.Len(t, c.heard, before+2)
}
