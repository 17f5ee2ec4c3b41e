package room

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// The files of format 1 are what released relays wrote: the first 1448b36, and the rest eea64f8.
func stored(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func restored(t *testing.T, name string) (*Table, *room) {
	table := newTable()
	require.NoError(t, table.Restore(0, "GAME", 2, stored(t, name)))
	return table, table.rooms["GAME"]
}

func rejoin(t *testing.T, table *Table, token byte) *Member {
	assert.Contains(t, table.rooms["GAME"].encode(), Proof(relaywire.Token{token}))
	m, refusal := table.Enter(0, deaf{t}, &relaywire.Enter{Intent: relaywire.IntentRejoin, Token: relaywire.Token{token}, GameVersion: "v"}, nil)
	require.Nil(t, refusal)
	return m
}

func TestTheFirstReleasesRecordOpens(t *testing.T) {
	table, r := restored(t, "format1-first-release")
	for i, seat := range []relaywire.Seat{0, 1, 256} {
		assert.Contains(t, stored(t, "format1-first-release"), Proof(relaywire.Token{byte(i)}))
		assert.Equal(t, seat, rejoin(t, table, byte(i)).Seat())
	}
	assert.Equal(t, relaywire.Settings{Players: 2, Spectators: 2, Data: []byte{1}, Direct: true}, r.settings)
	assert.Equal(t, relaywire.Lineup{Players: r.playerStates()}, r.match.lineup)
	assert.Zero(t, table.ArbiterStats())
}

func TestTheSecondReleasesRecordsOpenWhole(t *testing.T) {
	small := relaywire.Settings{Players: 5, Spectators: 2, Netcode: 1, Data: []byte{1, 2}, Direct: true, Public: true, PlayOn: true}
	large := small
	large.Players, large.Spectators, large.Arbiter = 22, 1000, true
	member := func(token byte, serial uint32, seat relaywire.Seat, guests uint64, ready bool) relaywire.Member {
		name, data := fmt.Sprint("name ", token), fmt.Sprint("data ", token)
		return relaywire.Member{Seat: seat, Serial: serial, Ready: ready, Connected: true, Name: name, Guests: base.Words{guests}.Set(), Data: data}
	}
	spectator := member(2, 3, 256, 0, false)
	for name, want := range map[string]struct {
		settings   relaywire.Settings
		members    []relaywire.Member
		open       uint64
		spectators []relaywire.Seat
		next       relaywire.Seat
	}{
		"lobby": {small, []relaywire.Member{member(0, 1, 0, 2, true), member(1, 2, 2, 8, false), spectator}, 0, nil, 258},
		"mesh":  {small, []relaywire.Member{member(0, 1, 0, 2, true), member(1, 2, 2, 8, true), spectator}, 1 << 4, []relaywire.Seat{256}, 258},
		"arbiter": {large, []relaywire.Member{
			member(0, 1, 0, 1<<17-2, true), member(1, 2, 17, 1<<18, true), spectator, member(4, 68, 368, 0, false),
		}, 7 << 19, nil, 321},
	} {
		t.Run(name, func(t *testing.T) {
			table, r := restored(t, "format1-"+name)
			assert.Equal(t, want.settings, r.settings)
			assert.Equal(t, []any{relaywire.Round(1), -time.Second, true}, []any{r.round, r.since, r.hostMember().short})
			assert.EqualValues(t, 1, r.members[1].said)
			require.Len(t, r.members, len(want.members))
			for _, m := range want.members {
				assert.Equal(t, m, rejoin(t, table, m.Name[len(m.Name)-1]-'0').state)
			}
			talker := want.members[1]
			talker.Ready = false
			assert.Equal(t, []*relaywire.Said{
				{Number: 1, From: talker, Say: relaywire.Say{Count: 1, Text: "héllo"}},
				{Number: 2, From: spectator, Say: relaywire.Say{Count: 1, Text: "hi"}},
			}, []*relaywire.Said{r.chat.texts[0].said, r.chat.texts[1].said})
			assert.Equal(t, relaywire.CauseKicked, r.refuses("address 3", &relaywire.Enter{Intent: relaywire.IntentWatch}).Cause)
			assert.Equal(t, want.next, r.takeSpectatorSeat())
			assert.Equal(t, want.settings.Arbiter, r.arbiter != nil)
			require.Equal(t, name == "lobby", r.match == nil)
			if r.match != nil {
				assert.Equal(t, relaywire.Start{MatchID: 0xd9877ece6d368aac, Seed: 0x1a6f419ec627c76b, Spectators: want.spectators}, r.match.start)
				assert.Equal(t, want.members[:2], r.match.lineup.Players)
				assert.Equal(t, []base.Words{{want.open}, {want.open}}, []base.Words{r.match.open.Words(), r.match.lineup.OpenSeats().Words()})
			}
		})
	}
}

func TestFormat2StaysAsItIs(t *testing.T) {
	for _, name := range []string{"mesh", "arbiter"} {
		_, r := restored(t, "format1-"+name)
		assert.Equal(t, stored(t, "format2-"+name), r.encode())
		_, again := restored(t, "format2-"+name)
		again.match.takeovers = r.match.takeovers
		assert.Equal(t, r.encode(), again.encode())
	}
	assert.ErrorContains(t, newTable().Restore(0, "GAME", 2, `{"format":3,"members":0}`), "format 3, and this release reads up to 2")
}

func TestAProofCannotBePlanted(t *testing.T) {
	table, _ := started(t)
	proof := Proof(relaywire.Token{9})
	rejoin(t, table, 0).Say(0, &relaywire.Say{Count: 1, Text: proof})
	assert.Contains(t, table.rooms["GAME"].encode(), proof[len(proof)-65:len(proof)-1])
	assert.NotContains(t, table.rooms["GAME"].encode(), proof)
}
