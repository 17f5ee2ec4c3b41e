package openings_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

// requireProgress checks that a download was told in many steps, none of them back.
func requireProgress(t *testing.T, p *peer) {
	t.Helper()
	require.True(t, slices.IsSorted(p.progress))
	require.Greater(t, len(slices.Compact(slices.Clone(p.progress))), 10)
}

func TestALevelReachesEveryoneBeforeTheirFirstFrame(t *testing.T) {
	for _, size := range []int{1 << 20, rollback.MaxContent} {
		t.Run(fmt.Sprint(size>>20, " MiB"), func(t *testing.T) {
			if testing.Short() && size > 1<<20 {
				t.Skip("long, and in one goroutine")
			}
			level := noise(size)
			inBothTopologies(t, func(t *testing.T, arbitrated bool) {
				// The download outlasts every timeout.
				m := newMatch(t, 2, arbitrated, func(b *builder) { b.WithSyncTimeout(4 * time.Second) })
				m.line(socket.Conditions{Delay: 20 * time.Millisecond, Bandwidth: max(size/12, 100_000), QueueBytes: max(size/200, 32<<10)})
				ps := append(m.seat(1, brings(level)), m.spectator("watcher"))
				began := m.now
				m.play(70, 200*second, ps...)
				t.Log("all play after", m.now.Sub(began))
				ps[1].crash()
				began = m.now
				ps[1] = m.player(1)
				m.until("it is back", 200*second, func() bool { return len(eventsOf[rollback.JoinedEvent](ps[1].events)) > 0 })
				t.Log("the rejoin takes", m.now.Sub(began))
				m.play(70, second, ps...)
				for _, p := range ps {
					require.True(t, bytes.Equal(level, p.opening.Content))
					requireProgress(t, p)
					assert.Empty(t, p.violations.Violations())
				}
			})
		})
	}
}

func TestAnInvitedSpectatorGetsTheLevelOfAPlayerWhoComesAfterIt(t *testing.T) {
	for _, speed := range []int{0, 50_000} { // on the slow line it misses the start, and gets a snapshot
		m := newMatch(t, 2, false)
		require.NoError(t, m.net.SetLink(addrOf(0), "watcher", socket.Conditions{Delay: tick, Bandwidth: speed}))
		ps := []*peer{m.player(0, func(b *builder) { b.AddPlayer(rollback.Spectator("watcher"), 2) }), m.spectator("watcher")}
		m.run(second)
		ps = append(ps, m.player(1, brings(noise(1<<20))))
		m.play(70, 60*second, ps...)
		assert.Len(t, ps[1].opening.Content, 1<<20)
		assert.Equal(t, speed > 0, len(eventsOf[rollback.SnapshotLoadedEvent](ps[1].events)) > 0)
	}
}

func TestThoseWhoBringTheSameLevelDownloadNothing(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		m := newMatch(t, 3, arbitrated, brings(noise(4<<20)))
		m.line(socket.Conditions{Delay: tick, Bandwidth: 125_000})
		ps := append(m.seat(0), m.spectator("watcher"))
		m.play(10, 2*second, ps...)
		ps[1].crash()
		ps[1] = m.player(1)
		m.play(10, 3*second, ps...)
	})
}

func TestTwoWhoBringDifferentLevelsAreToldSo(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		m := newMatch(t, 2, arbitrated)
		m.player(0, brings(noise(10)))
		m.run(second)
		later := m.player(1, brings(noise(11)))
		m.run(second)
		assert.ErrorIs(t, later.Err(), rollback.ErrIncompatiblePeer)
		assert.ErrorContains(t, later.Err(), "other content")
	})
}

func TestALatecomerTakesTheMatchsLevelInPlaceOfItsOwn(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		for _, level := range [][]byte{nil, noise(10)} {
			m := newMatch(t, 3, arbitrated)
			m.reserved = 1
			ps := m.seat(0, brings(level))
			m.play(10, 2*second, ps...)
			ps = append(ps, m.player(2, brings(noise(11))), m.spectator("watcher", brings(noise(12))))
			m.play(70, 5*second, ps...)
			for _, p := range ps[2:] {
				assert.Equal(t, string(level), string(p.opening.Content))
				require.Len(t, p.violations.Violations(), 1)
				assert.Contains(t, p.violations.Violations()[0].Message, "is not used")
			}
		}
	})
}

func TestTheOthersAreToldWhenTheLevelGoesWithItsOwner(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		m := newMatch(t, 3, arbitrated, func(b *builder) { b.WithSyncTimeout(10 * time.Second) })
		m.line(socket.Conditions{Delay: tick, Bandwidth: 125_000})
		ps := m.seat(1, brings(noise(1<<20)))
		m.run(2 * second)
		ps[1].crash()
		m.run(15 * second)
		for _, p := range []*peer{ps[0], ps[2]} {
			assert.ErrorIs(t, p.Err(), map[bool]error{false: rollback.ErrSyncTimeout, true: rollback.ErrMatchGone}[arbitrated])
			assert.ErrorContains(t, p.Err(), "save or content")
		}
	})
}

func TestADownloadGoesOnFromAnotherPlayerWhenItsSourceIsLost(t *testing.T) {
	for lost := range 2 {
		m := newMatch(t, 3, false)
		m.reserved = 1
		ps := m.seat(0, brings(noise(1<<20)))
		m.play(10, 10*second, ps...)
		m.line(socket.Conditions{Delay: tick, Bandwidth: 125_000})
		late := m.player(2)
		m.until("half has come", 20*second, func() bool { return late.received() > 0.5 })
		ps[lost].crash()
		m.play(70, 30*second, ps[1-lost], late)
		requireProgress(t, late)
	}
}

// Whatever befalls them on the way, all come to play with the level, from the save.
func TestOpeningsUnderSeededFaults(t *testing.T) {
	level := noise(150_000)
	file, saved, _ := savedMatch(t, level)
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				dice := rand.New(rand.NewPCG(seed, 0))
				m := newMatch(t, 2+dice.IntN(3), arbitrated)
				m.line(socket.Conditions{
					Delay: time.Duration(1+dice.IntN(60)) * time.Millisecond, Jitter: 3 * time.Millisecond,
					Loss: 0.04 * dice.Float64(), Duplicate: 0.01, Bandwidth: 125_000,
				})
				owner := dice.IntN(m.players)
				ps := m.seat(owner, from(file))
				for range 1 + dice.IntN(3) {
					m.run(dice.IntN(2 * second))
					m.befall(dice, ps, owner, file)
				}
				ps = append(ps, m.spectator("watcher"))
				m.run(20 * second)
				m.play(70, 40*second, ps...)
				for _, p := range ps {
					require.True(t, p.opening.Frame == saved && bytes.Equal(level, p.opening.Content))
					require.Empty(t, eventsOf[rollback.DesyncDetectedEvent](p.events))
				}
			})
		}
	})
}

var seeds = flag.Int("seeds", 40, "how many seeds TestOpeningsUnderSeededFaults plays in each topology")

// befall restarts a player, or cuts it off for up to a second and a half.
func (m *match) befall(dice *rand.Rand, ps []*peer, owner int, file string) {
	seat := dice.IntN(m.players)
	if dice.IntN(2) == 0 && !slices.ContainsFunc(ps, func(p *peer) bool {
		return p != ps[seat] && p.ConfirmedFrame().IsNull() && !ps[seat].ConfirmedFrame().IsNull()
	}) {
		ps[seat].crash()
		m.run(dice.IntN(second))
		if seat == owner {
			ps[seat] = m.player(seat, from(file))
		} else {
			ps[seat] = m.player(seat)
		}
		return
	}
	others := []socket.Addr{"arbiter", addrOf(0), addrOf(1), addrOf(2), addrOf(3)}
	for _, change := range []func(from, to socket.Addr){m.net.Cut, m.net.Heal} {
		for _, other := range others {
			change(addrOf(seat), other)
			change(other, addrOf(seat))
		}
		m.run(dice.IntN(3 * second / 2))
	}
}
