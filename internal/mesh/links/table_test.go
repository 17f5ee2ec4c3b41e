package links_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/sessiontest"
)

func TestALinkTakesThePlaceOfTheOneAtItsAddress(t *testing.T) {
	b := sessiontest.New(sessiontest.Config())
	old, other := b.Link(links.Member, 1), b.Link(links.Member, 2)
	before := b.Links.All()
	assert.Equal(t, session.Never, b.Links.Deadline(2))
	next := b.Link(links.Candidate, 1)
	assert.True(t, old.Removed())
	assert.Equal(t, []*links.Link{old, other}, before, "a loop over the links is not disturbed")
	assert.Equal(t, []*links.Link{other, next}, b.Links.All())
	assert.Same(t, next, b.Links.Route(nil, "p1"))
	assert.Equal(t, session.AtOnce, b.Links.Deadline(1))
}
