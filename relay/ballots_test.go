package relay_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

// voter stands for a session, and casts the ballots that a test says.
type voter struct {
	*peer
	witness contract.Witness
}

func (w *world) voter(p *peer) voter {
	builder, err := relay.NewSessionBuilder[uint8, tally](p.Client)
	require.NoError(w, err)
	v := voter{p, contract.LobbyOf(builder).(contract.Witness)}
	v.cast(result.Ballot{})
	return v
}

func (w *world) voters(players []*peer) (voters []voter) {
	for _, p := range w.start(players) {
		voters = append(voters, w.voter(p))
	}
	w.run(time.Second)
	return voters
}

func end(sum uint64) result.Final { return result.Final{Frame: 100, Sum: sum} }

func (v voter) cast(b result.Ballot) { v.witness.Cast(0, b) }
func (v voter) finish(sum uint64)    { v.cast(result.Ballot{Stage: result.Finished, Final: end(sum)}) }

func (v voter) answered() bool {
	_, ok := v.witness.Result(0)
	return ok
}

func (w *world) told(outcome result.Outcome, sum uint64, voters ...voter) {
	w.Helper()
	for _, v := range voters {
		w.until("a result", v.answered)
		got, _ := v.witness.Result(0)
		assert.Equal(w, result.Result{Outcome: outcome, Final: end(sum)}, got)
	}
}

func newElection(t *testing.T, players int) (*world, *backend, []voter) {
	b := new(backend)
	w := newWorld(t, server.Config{Admit: identify, Record: b.take})
	return w, b, w.voters(w.lobby(relay.Settings{Players: players, Spectators: 1, Code: "ROOM"}))
}

func newFleetElection(t *testing.T) (*fleet, []voter) {
	f := newFleet(t, server.Limits{})
	f.each = f.pollNodes
	return f, f.voters(f.players)
}

func TestABallotOutlivesItsLinkAndTheHostsHaste(t *testing.T) {
	for name, haste := range map[string]func(host voter){
		"returns to the lobby": func(host voter) { require.NoError(t, host.ReturnToLobby()) },
		"leaves":               func(host voter) { host.Leave() },
	} {
		t.Run(name, func(t *testing.T) {
			w, b, v := newElection(t, 2)
			w.cut(v[1].peer)
			v[1].finish(7)
			v[0].finish(7)
			haste(v[0])
			w.run(1500 * time.Millisecond)
			w.heal(v[1].peer)
			w.told(result.Agreed, 7, v...)
			assert.Equal(t, &rollback.Result{Outcome: rollback.Agreed, Frame: 100, Checksum: 7}, w.room(v[1].peer).Result)
			assert.Len(t, v[1].of(relay.EventResult), 1)
			assert.Equal(t, "agreed: agreed agreed", outcomes(b.only(w, w.server)))
		})
	}
}

func TestOnlyOneOfTwoWhoEachFinishAloneIsGranted(t *testing.T) {
	w, b, v := newElection(t, 2)
	w.cut(v[1].peer)
	v[0].finish(1)
	v[1].finish(2)
	w.run(2 * time.Second)
	assert.False(t, v[0].answered(), "that is too short a silence")
	w.told(result.Forfeited, 1, v[0])
	w.heal(v[1].peer)
	w.told(result.Forfeited, 1, v[1])
	assert.Equal(t, rollback.Forfeited, b.only(w, w.server).Outcome)
}

func TestADeafRelayCallsNobodyAbsent(t *testing.T) {
	for name, deafen := range map[string]func(w *world, v []voter){
		"its network fails": func(w *world, v []voter) {
			w.cut(v[0].peer)
			w.run(10 * time.Second)
			w.heal(v[0].peer)
		},
		"its process sleeps": func(w *world, _ []voter) { w.elapsed.Add(int64(4 * time.Second)) },
	} {
		t.Run(name, func(t *testing.T) {
			w, _, v := newElection(t, 2)
			w.cut(v[1].peer)
			v[0].finish(7)
			deafen(w, v)
			v[1].finish(7)
			w.run(3500 * time.Millisecond)
			w.heal(v[1].peer)
			w.told(result.Agreed, 7, v...)
		})
	}
}

func TestOneWhoFinishesWhereTheOthersPlayOnIsDismissedAndMayComeBack(t *testing.T) {
	w, b, v := newElection(t, 3)
	v[0].finish(9)
	v[1].cast(result.Ballot{Passed: 101})
	v[2].cast(result.Ballot{Passed: 101})
	w.told(result.Disputed, 9, v[0])
	assert.False(t, v[1].answered())
	assert.Nil(t, w.room(v[0].peer).Result)

	w.cut(v[0].peer) // so that the next session's ballots wait together
	v[0] = w.voter(v[0].peer)
	assert.False(t, v[0].answered(), "the dismissal was the last session's")
	later := result.Ballot{Stage: result.Finished, Final: result.Final{Frame: 200, Sum: 3}}
	for _, v := range v {
		v.cast(later)
	}
	w.run(2 * time.Second)
	w.heal(v[0].peer)
	assert.Equal(t, "agreed: agreed agreed agreed", outcomes(b.only(w, w.server)))
}

func TestAPlayerWhoWasAwayAtTheEndGetsTheResult(t *testing.T) {
	for name, c := range map[string]struct {
		others  func(voter)
		after   time.Duration
		started bool
	}{
		"while the other waits":    {func(voter) {}, 55 * time.Second, true},
		"after the other has left": {func(v voter) { v.Leave() }, 55 * time.Second, true},
		"in the next round":        {func(v voter) { require.NoError(t, v.ReturnToLobby()) }, 15 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, b, v := newElection(t, 2)
			v[1].frozen = true
			v[0].finish(7)
			w.told(result.Forfeited, 7, v[0])
			c.others(v[0])
			w.run(c.after)
			back := w.rejoin(w.ticket(v[1].peer))
			room := w.room(back)
			assert.Equal(t, &rollback.Result{Outcome: rollback.Forfeited, Frame: 100, Checksum: 7}, room.Result)
			require.Equal(t, c.started, room.Started)
			if c.started {
				assert.True(t, w.voter(back).answered())
			}
			assert.Equal(t, "forfeited: forfeited forfeited(away)", outcomes(b.only(w, w.server)))
		})
	}
}

func TestASeatIsHeldForItsResultOnlySoLongAndHoldsUpNoRematch(t *testing.T) {
	for hold, others := range map[time.Duration]func(voter){
		20 * time.Second: func(v voter) { require.NoError(t, v.ReturnToLobby()) },
		65 * time.Second: func(voter) {},
	} {
		w, _, v := newElection(t, 2)
		v[1].frozen = true
		v[0].finish(7)
		w.run(4 * time.Second)
		others(v[0])
		w.run(hold - 5*time.Second)
		assert.Len(t, w.room(v[0].peer).Members, 2)
		w.run(2 * time.Second)
		assert.Len(t, w.room(v[0].peer).Members, 1)
	}
}

func TestAProcessThatHasYetToPlayHoldsUpNoResult(t *testing.T) {
	for _, backFirst := range []bool{false, true} {
		w, _, v := newElection(t, 2)
		v[1].frozen = true
		if !backFirst {
			v[0].finish(7)
		}
		w.run(time.Second)
		back := w.voter(w.rejoin(w.ticket(v[1].peer)))
		w.run(time.Second)
		v[0].finish(7)
		w.told(result.Forfeited, 7, back, v[0])
	}
}

func TestAProcessThatHasRejoinedAndPlaysIsWaitedFor(t *testing.T) {
	w, _, v := newElection(t, 2)
	v[1].frozen = true
	back := w.voter(w.rejoin(w.ticket(v[1].peer)))
	back.witness.(contract.Lobby).Played(0)
	v[0].finish(7)
	w.run(10 * time.Second)
	back.finish(7)
	w.told(result.Agreed, 7, back, v[0])
}

func TestARoomsResultLastsUntilItsNextMatch(t *testing.T) {
	w, b, v := newElection(t, 2)
	for round := range uint64(4) {
		assert.Nil(t, w.room(v[0].peer).Result)
		for _, v := range v {
			v.finish(round)
			require.NoError(t, v.ReturnToLobby())
		}
		w.told(result.Agreed, round, v...)
		late := w.watch("ROOM")
		assert.Equal(t, round, w.room(late).Result.Checksum)
		late.Leave()
		v = w.voters([]*peer{v[0].peer, v[1].peer})
	}
	assert.Len(t, b.all(w, w.server), 4)
}

func TestNobodyIsToldAResultThatTheDirectoryLacks(t *testing.T) {
	f, v := newFleetElection(t)
	f.cutAll(true)
	for _, v := range v {
		v.finish(7)
	}
	require.NoError(t, v[0].Send("gg"))
	f.run(6 * time.Second)
	assert.False(t, v[0].answered())
	assert.Empty(t, f.records(f.servers()...))
	assert.Equal(t, []string{"gg"}, v[1].texts())
	assert.True(t, f.reaches(v[0].peer, v[1].peer))
	f.cutAll(false)
	f.told(result.Agreed, 7, v...)
	assert.Equal(t, "agreed: agreed agreed agreed", outcomes(f.only(f.world, f.servers()...)))
}

func TestANodeThatHasLostItsRoomGrantsAndRecordsNothing(t *testing.T) {
	f, v := newFleetElection(t)
	old := f.nodes[0]
	old.cut = true
	f.apart(v[0].peer, f.nodes[1:]...)
	f.apart(v[1].peer, old)
	f.apart(v[2].peer, old)
	v[0].finish(1)
	v[1].finish(2)
	v[2].finish(2)
	f.told(result.Agreed, 2, v[1:]...)
	f.run(2 * time.Second)
	old.cut = false
	f.run(30 * time.Second)
	got, told := v[0].witness.Result(0)
	assert.False(t, told, "%+v", got)
	assert.EqualValues(t, 2, f.only(f.world, f.servers()...).Checksum)
}

func TestAResultOutlivesItsNodeAtEveryStep(t *testing.T) {
	for name, sign := range map[string]string{"a ballot": `"finished"`, "the result": `"result"`, "the close": `"closed"`} {
		for _, saved := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				f, v := newFleetElection(t)
				old := f.nodes[0]
				old.before = func(b directory.Batch) error {
					if len(b.Saves) == 0 || !strings.Contains(b.Saves[0].State, sign) {
						return nil
					}
					if saved {
						_, _ = f.store.Sync(t.Context(), b)
					}
					old.dead = true
					return errors.New("it dies")
				}
				for _, v := range v {
					v.finish(7)
					f.run(200 * time.Millisecond)
				}
				f.told(result.Agreed, 7, v...)
				f.run(10 * time.Second)
				require.True(t, old.dead)
				assert.Equal(t, "agreed: agreed agreed agreed", outcomes(f.only(f.world, f.servers()...)))
			})
		}
	}
}

func TestASuccessorWaitsForThoseWhoHaveYetToFindIt(t *testing.T) {
	f, v := newFleetElection(t)
	f.nodes[0].dead = true
	v[0].finish(1)
	for _, late := range v[1:] {
		late.frozen = true
	}
	f.until("the takeover", func() bool { return f.rooms()[1]+f.rooms()[2] > 0 })
	f.run(2500 * time.Millisecond)
	for _, late := range v[1:] {
		late.frozen = false
		late.finish(2)
	}
	f.told(result.Agreed, 2, v...)
	assert.Equal(t, "agreed: disputed agreed agreed", outcomes(f.only(f.world, f.servers()...)))
}

func TestADismissalOutlivesItsNode(t *testing.T) {
	f, v := newFleetElection(t)
	v[0].finish(9)
	v[1].cast(result.Ballot{Passed: 101})
	v[2].cast(result.Ballot{Passed: 101})
	f.told(result.Disputed, 9, v[0])
	f.nodes[0].dead = true
	v[1].frozen = true
	v[2].frozen = true
	f.run(30 * time.Second)
	assert.Nil(t, f.room(v[0].peer).Result)
}
