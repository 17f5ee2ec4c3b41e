package star

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
)

// Finish says that the driver has just finished.
func (c *client) Finish() {
	c.phase.Start()
	c.phase.Finish()
	c.ending.Begin()
}

// Result is how the match ended for us.
func (c *client) Result() result.Result { return c.ending.Result(base.Set{}) }
