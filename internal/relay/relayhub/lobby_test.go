package relayhub

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

func TestATextThatIsRepeatedIsPassedOnOnce(t *testing.T) {
	c := newBench(t, testLimits, nil).enterWith(relaywire.Enter{Intent: relaywire.IntentCreate, Settings: relaywire.Settings{Players: 2}})
	before := len(c.heard)
	c.say(&relaywire.Say{Count: 1, Text: "a"}, &relaywire.Say{Count: 1, Text: "a"}, &relaywire.Say{Count: 2, Text: "b"})
	assert.Len(t, c.heard, before+2)
}
