package blackbox_test

import (
	"encoding/binary"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
)

func TestTokenDisplacesASessionThatStillRuns(t *testing.T) {
	r, ps := underWay(t, 3, tokens)
	r.joins(r.comeback(2, 3, "elsewhere"), ps[:2]...)
	assert.Equal(t, rollback.DisconnectRestarted, await[rollback.DisconnectedEvent](ps[0], 0).Reason)
	assert.Equal(t, rollback.DisconnectDroppedUs, await[rollback.DisconnectedEvent](ps[2], 0).Reason)
}

func TestEverySeatIsRetakenInTurn(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r, ps := underWay(t, 3, mode, tokens, sumEvery(10))
		witness := ps[0]
		for _, i := range []int{1, 2, 0, 1} {
			ps[i].crash()
			ps[i] = r.comeback(i, 3, addrOf(i), mode, sumEvery(10))
			sponsoring(r.peers...)
			await[rollback.JoinedEvent](ps[i], 5*second)
			r.until("all play", 5*second, func() bool { return ps[i].p2p.LastVerifiedFrame() > await[rollback.JoinedEvent](ps[i], 0).Frame+20 })
		}
		r.run(second)
		inSync(ps...)
		r.agree(append([]*peer{witness}, ps...)...)
	})
}

func TestRejoinWithLongDelaysAndLargeInputs(t *testing.T) {
	long(t)
	inEveryMode(t, func(t *testing.T, mode setup) {
		for slow := range 3 {
			r, ps := underWay(t, 3, mode, tokens, only(slow, delay(100)))
			r.script = chatting
			ps[2].crash()
			back := r.comeback(2, 3, "elsewhere", mode, only(slow, delay(100)))
			sponsoring(ps...)
			first := await[rollback.JoinedEvent](back, 10*second).Frame
			r.play(250, ps[0], ps[1], back)
			assert.False(t, ps[1].absent(2, first))
		}
	})
}

func TestJoinAndRepairUseTheGamesOwnChecksum(t *testing.T) {
	inEveryMode(t, func(t *testing.T, mode setup) {
		r := newRig(t, 2)
		setups := []setup{mode, tokens, repairing, sumEvery(1), lateSpectators(1)}
		own := func(p *peer) *peer {
			p.afterSave = func(q padRequest) { q.Cell.SetChecksum(p.world.Digest + uint64(p.world.Gold)) }
			return p
		}
		a, b, c := own(r.player(0, 3, setups...)), own(r.player(1, 3, setups...)), own(r.player(2, 3, setups...))
		r.play(20, a, b, c)
		c.crash()
		c = own(r.comeback(2, 3, "elsewhere", setups...))
		watcher := own(r.spectator("late", a, setups...))
		r.joins(c, a, b)
		r.play(10, a, watcher)
		b.corruptAt(b.CurrentFrame() + 5)
		r.play(80, a, b, c)
		inSync(a, b, c)
		assert.Equal(t, 1, b.snapshots)
	})
}

func TestJoinAfterFrameNumbersHaveWrapped(t *testing.T) {
	long(t)
	r := newRig(t, 2)
	r.script = idling
	seat := rollback.Reserved(tokenOf(1).Key())
	host := r.startOn(r.listen(addrOf(0)), r.builder(0, []int{0, -1}, lateSpectators(1)).AddPlayer(seat, 1))
	r.run(1<<16 - 30)
	r.script = mashing
	watcher := r.spectator("late", host)
	guest := r.comeback(1, 2, "anywhere")
	r.play(200, host, guest, watcher)
	assert.False(t, watcher.absent(1, watcher.confirmed))
	assert.Greater(t, guest.p2p.LastVerifiedFrame(), rollback.Frame(1<<16))
}

type (
	spell        struct{ Mana int }
	unregistered struct{ Mana int }
	// dice cannot be walked, and has a codec instead.
	dice struct{ roll func() uint64 }
	// secret can be copied, but its codec refuses to encode it.
	secret struct{ Word int }
)

func loadedDice(n uint64) dice { return dice{func() uint64 { return n }} }

var registerExtras = sync.OnceValue(func() error {
	return errors.Join(rollback.RegisterCodec(rollback.Codec[dice]{
		Copy:   func(dst, src *dice) { *dst = *src },
		Encode: func(buf []byte, d *dice) ([]byte, error) { return binary.AppendUvarint(buf, d.roll()), nil },
		Decode: func(data []byte, d *dice) error {
			n, _ := binary.Uvarint(data)
			*d = loadedDice(n)
			return nil
		},
	}), rollback.RegisterCodec(rollback.Codec[secret]{
		Copy:   func(dst, src *secret) { *dst = *src },
		Encode: func(buf []byte, _ *secret) ([]byte, error) { return buf, errors.New("it is a secret") },
		Decode: func([]byte, *secret) error { return nil },
	}), rollback.RegisterType[secret](), rollback.RegisterType[dice](), rollback.RegisterType[spell]())
})

func TestSnapshotsOfInterfacesAndCodecs(t *testing.T) {
	require.NoError(t, registerExtras())
	for _, extra := range []any{spell{3}, unregistered{3}, loadedDice(6)} {
		r := newRig(t, 1)
		host := r.player(0, 1, lateSpectators(1))
		host.world.Extra = extra
		r.run(10)
		watcher := r.spectator("late", host)
		r.run(2 * second)
		switch extra.(type) {
		case spell:
			assert.Equal(t, extra, watcher.world.Extra)
		case dice:
			assert.EqualValues(t, 6, watcher.world.Extra.(dice).roll())
		default:
			watcher.endedWith(rollback.ErrSerialization)
			assert.Regexp(t, "unregistered.*RegisterType|RegisterType.*unregistered", watcher.Err())
			assert.Equal(t, arena{}, watcher.world)
		}
		assert.Equal(t, rollback.StateRunning, host.CurrentState())
	}
}

func TestNobodyWaitsForASnapshotThatCannotBeMade(t *testing.T) {
	require.NoError(t, registerExtras())
	setups := []setup{tokens, sumEvery(0), lateSpectators(1)}
	const told = "has no snapshot to give"
	start := func(t *testing.T) (*rig, *peer, *peer) {
		r := newRig(t, 2)
		r.lawless = true
		donor, asker := r.player(0, 2, setups...), r.player(1, 2, setups...)
		donor.world.Extra = secret{1}
		r.play(30, donor, asker)
		return r, donor, asker
	}
	playsOn := func(t *testing.T, donor *peer) {
		require.NotEmpty(t, donor.violations.Violations())
		assert.Contains(t, donor.violations.Violations()[0].Message, "it is a secret")
		assert.Equal(t, rollback.StateRunning, donor.CurrentState())
	}
	t.Run("resync", func(t *testing.T) {
		r, donor, asker := start(t)
		require.NoError(t, asker.p2p.RequestResync())
		r.run(second)
		playsOn(t, donor)
		require.Len(t, asker.violations.Violations(), 1)
		assert.Contains(t, asker.violations.Violations()[0].Message, told)

		require.NoError(t, asker.p2p.RequestResync())
		r.run(second)
		assert.Len(t, asker.violations.Violations(), 2, "the first request had ended, so the second was sent")
	})
	t.Run("rejoin", func(t *testing.T) {
		r, donor, asker := start(t)
		asker.crash()
		back := r.comeback(1, 2, "elsewhere", setups...)
		r.run(3 * second)
		playsOn(t, donor)
		back.endedWith(rollback.ErrSerialization)
		assert.ErrorContains(t, back.Err(), told)
	})
	t.Run("late spectator", func(t *testing.T) {
		r, donor, _ := start(t)
		watcher := r.spectator("late", donor, setups...)
		r.run(3 * second)
		playsOn(t, donor)
		watcher.endedWith(rollback.ErrSerialization)
		assert.ErrorContains(t, watcher.Err(), told)
	})
}

func TestNewcomerServesItsOwnSpectator(t *testing.T) {
	r, ps := underWay(t, 2, tokens, watchedBy(2))
	ps[0].crash()
	back := r.comeback(0, 2, addrOf(0), watchedBy(2))
	watcher := r.spectator("watcher", back)
	r.joins(back, ps[1])
	r.play(30, ps[1], back, watcher)
}

func TestABadSnapshotIsRefusedAndLeavesTheStateAlone(t *testing.T) {
	const sizeAt = 11 // in the begin message
	parcel := func(state []byte) []byte { return append(codec.AppendPrefixed([]byte{1, 1}, seedRow(0)), state...) }
	sound := parcel(seedState(t))
	for name, c := range map[string]struct {
		parcel []byte
		spoil  func(begin []byte)
		cause  string
	}{
		"sound":             {parcel: sound},
		"wrong hash":        {sound, func(begin []byte) { begin[len(begin)-1] ^= 1 }, "SHA-256"},
		"malformed value":   {parcel: sound[:len(sound)-1], cause: "ends"},
		"another type":      {parcel: parcel(make([]byte, 40)), cause: "type"},
		"inflates too much": {parcel(make([]byte, 100_000)), func(begin []byte) { binary.LittleEndian.PutUint64(begin[sizeAt:], 1000) }, "block"},
	} {
		t.Run(name, func(t *testing.T) {
			r, from, to := fuzzMatch(t, hostToPlayer)
			from.frozen, r.lawless = true, c.cause == ""
			require.NoError(t, to.p2p.RequestResync())
			r.run(2)
			messages := snapshotOf(int32(to.ConfirmedFrame()), c.parcel)
			if c.spoil != nil {
				c.spoil(messages[0])
			}
			forge(from, to, compose(func(b *wire.Builder) { b.Reliable(reliableData(messages...)) }))
			r.run(3)
			if c.cause == "" {
				require.Equal(t, 1, to.snapshots, to)
				return
			}
			assert.Zero(t, to.snapshots)
			require.Len(t, to.violations.Violations(), 1)
			assert.Regexp(t, "refused a snapshot.*"+c.cause, to.violations.Violations()[0].Message)
			assert.Equal(t, rollback.StateRunning, to.CurrentState())
			r.agree(from, to)
		})
	}
}
