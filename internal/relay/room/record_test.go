package room

import (
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// deaf is a link that only checks that it could be sent what it is told.
type deaf struct{ testing.TB }

func (d deaf) Send(message []byte) {
	_, err := relaywire.Decode(message)
	require.NoError(d, err)
}
func (deaf) SendArbitrated([]byte)      {}
func (deaf) Dismiss(*relaywire.Error)   {}
func (deaf) Redirect(relaywire.Address) {}
func (deaf) Backlog() int               { return 0 }
func (deaf) Address() string            { return "address 3" }
func (deaf) HeardAt() time.Duration     { return 0 }
func (deaf) Requeue(relaywire.Address)  {}
func (deaf) Wake()                      {}

func newTable() *Table {
	source := rand.NewChaCha8([32]byte{})
	return NewTable(Config{
		MaxRooms: 9, MaxSeats: 2000, MaxArbitrated: 2, ArbiterBytes: 1 << 20, LobbyTimeout: time.Hour, MatchTimeout: time.Hour,
		Invite: func(uint64, relaywire.Seat) (token, key [32]byte) { return token, key },
		Clock:  func() time.Time { return time.Unix(1e9, 0) },
		LogKey: func(uint64) [32]byte { return [32]byte{1} },
		Random: func(b []byte) { _, _ = source.Read(b) }, Logger: slog.New(slog.DiscardHandler),
	})
}

// started returns a table with a match and a spectator, and the room's record.
func started(t testing.TB) (*Table, Change) {
	table := newTable()
	for i, intent := range []relaywire.Intent{relaywire.IntentCreate, relaywire.IntentJoin, relaywire.IntentWatch} {
		m, refusal := table.Enter(0, deaf{t}, &relaywire.Enter{
			Intent: intent, Token: relaywire.Token{byte(i)}, Process: 1<<63 + 1, Attempt: 2, Code: "GAME", GameVersion: "v", Name: "n", Data: "d",
			Credential: []byte("secret"), Settings: relaywire.Settings{Players: 2, Spectators: 2, Data: []byte{1}, Direct: true},
		}, &Quota{Most: 1})
		require.Nil(t, refusal)
		m.Register(1)
		m.Say(0, &relaywire.Say{Count: 1, Text: "hi"})
		m.SetReady(0, &relaywire.Ready{Ready: true})
	}
	changes := table.TakeChanges(0, 9)
	require.Len(t, changes, 1)
	return table, changes[0]
}

func TestARestoredRoomIsTheSameRoom(t *testing.T) {
	_, before := started(t)
	successor := newTable()
	require.NoError(t, successor.Restore(0, "GAME", 2, before.State))
	for i := range 3 {
		token := relaywire.Token{byte(i)}
		assert.Contains(t, before.State, Proof(token))
		e := &relaywire.Enter{Intent: relaywire.IntentResume, Token: token, Process: 1<<63 + 1, Attempt: 2, GameVersion: "v"}
		_, refusal := successor.Enter(0, deaf{t}, e, nil)
		require.NotNil(t, refusal, "an attempt that was given up stays so")
		e.Attempt++
		_, refusal = successor.Enter(0, deaf{t}, e, nil)
		require.Nil(t, refusal)
	}
	assert.Equal(t, strings.ReplaceAll(before.State, `"attempt":2`, `"attempt":3`), successor.TakeChanges(0, 9)[0].State)
}

func TestAQuietRoomIsSavedAgainBeforeItsRecordExpires(t *testing.T) {
	table, change := started(t)
	change.Saved()
	table.Sweep(time.Second)
	assert.Zero(t, table.Backlog())
	table.Sweep(directory.RecordLife / 2)
	assert.Equal(t, 1, table.Backlog())
}

// crowded returns an arbitrated match with 20 players at one client and an audience of two, and its members.
func crowded(t testing.TB) (table *Table, members []*Member) {
	table = newTable()
	for i := range 1 + relaywire.NamedSpectators + 2 {
		e := &relaywire.Enter{Intent: relaywire.IntentWatch, Token: relaywire.Token{byte(i)}, Code: "GAME", GameVersion: "v", Name: "n", Data: "d"}
		if i == 0 {
			e.Intent, e.Guests, e.Settings = relaywire.IntentCreate, 19, relaywire.Settings{Players: 64, Spectators: 1000, Arbiter: true}
		}
		m, refusal := table.Enter(0, deaf{t}, e, &Quota{Most: 1})
		require.Nil(t, refusal)
		m.Register(1)
		m.SetReady(0, &relaywire.Ready{Ready: true, Short: true})
		members = append(members, m)
	}
	return table, members
}

func TestEachTakeoverOfAnArbitratedRoomHasTheNextEpoch(t *testing.T) {
	table, members := crowded(t)
	record := table.TakeChanges(0, 9)[0].State
	for takeovers := range uint32(3) {
		successor := newTable()
		require.NoError(t, successor.Restore(0, "GAME", 2, record))
		r := successor.rooms["GAME"]
		assert.Equal(t, takeovers+1, r.match.takeovers)
		assert.Equal(t, table.rooms["GAME"].match.open, r.match.open)
		for i, m := range r.members {
			want := members[i].state
			want.Connected = false
			assert.Equal(t, want, m.state)
			assert.Contains(t, record, Proof(relaywire.Token{byte(i)}))
		}
		assert.False(t, r.members[0].Arbitrate(0, nil))
		change := successor.TakeChanges(0, 9)[0]
		change.Saved()
		assert.True(t, r.members[0].Arbitrate(0, nil))
		record = change.State
	}
}

func TestTheAudienceIsSavedTwiceASecondAndHoldsUpOnlyItself(t *testing.T) {
	table, members := crowded(t)
	table.TakeChanges(0, 9)[0].Saved()
	fan, refusal := table.Enter(0, deaf{t}, &relaywire.Enter{Intent: relaywire.IntentWatch, Token: relaywire.Token{99}, Code: "GAME", GameVersion: "v"}, nil)
	require.Nil(t, refusal)
	for _, m := range append(members, fan) {
		unsaved, _ := m.Unsaved()
		assert.Equal(t, m == fan, unsaved)
	}
	table.Sweep(audienceSaveInterval - 1)
	assert.Zero(t, table.Backlog())
	table.Sweep(audienceSaveInterval)
	change := table.TakeChanges(audienceSaveInterval, 9)[0]
	assert.Contains(t, change.State, Proof(relaywire.Token{99}))
	change.Saved()
	unsaved, _ := fan.Unsaved()
	assert.False(t, unsaved)
}

func FuzzRestore(f *testing.F) {
	_, change := started(f)
	f.Add(change.State)
	f.Add(strings.Replace(change.State, `"tokenHash":"`, `"tokenHash":"0`, 1))
	f.Add(`{"state":"BQ=="}`)
	table, _ := crowded(f)
	f.Add(table.TakeChanges(0, 9)[0].State)
	for _, name := range []string{"format1-first-release", "format1-mesh", "format1-arbiter"} {
		f.Add(stored(f, name))
	}
	f.Fuzz(func(t *testing.T, record string) {
		table := newTable()
		if table.Restore(0, "GAME", 1, record) == nil {
			_, _ = table.Enter(0, deaf{t}, &relaywire.Enter{Intent: relaywire.IntentWatch, Token: relaywire.Token{9}, Code: "GAME", GameVersion: "v"}, nil)
			table.Sweep(time.Hour * 2)
		}
		rooms, seats := table.Size()
		require.Zero(t, rooms+seats)
		require.Zero(t, table.ArbiterStats())
	})
}
