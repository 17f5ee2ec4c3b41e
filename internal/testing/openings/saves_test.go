package openings_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestOtherAndFewerPlayersGoOnFromASaveInAnySeat(t *testing.T) {
	level := noise(5000)
	file, saved, digest := savedMatch(t, level)
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		for seat := range 2 {
			m := newMatch(t, 2, arbitrated, metadata("second"))
			m.endsAt = saved + 200
			ps := append(m.seat(seat, from(file)), m.spectator("watcher"))
			m.until("the save is loaded", 5*second, func() bool { return ps[1-seat].world != nil && ps[1-seat].world.Frame > 0 })
			assert.Equal(t, world{Frame: saved, Digest: digest, Level: ps[1-seat].world.Level}, *ps[1-seat].world)
			m.play(130, 5*second, ps...)
			assert.Equal(t, saved+120, ps[0].player.LastVerifiedFrame())
			m.end(ps...)
			for _, p := range ps {
				assert.Equal(t, rollback.Opening{Frame: saved, Content: level, Metadata: []byte("first")}, p.opening)
				end, _ := p.Result()
				assert.Equal(t, rollback.Agreed, end.Outcome)
				assert.Equal(t, m.endsAt, end.Frame)
				assert.Empty(t, p.violations.Violations())
			}
			if arbitrated {
				end, _ := m.arbiter.Result()
				assert.Equal(t, m.endsAt, end.Frame)
				assert.GreaterOrEqual(t, m.arbiter.Stats().ConfirmedFrame, m.endsAt)
			}
			// A save of a finished match has its final state, and the metadata of the first.
			again, f := ps[seat].save()
			assert.Equal(t, m.endsAt+1, f)
			info := infoOf(t, again)
			assert.Equal(t, "first", string(info.Metadata))
			assert.Equal(t, [2]rollback.Frame{f, f}, [2]rollback.Frame{info.FirstFrame, info.EndFrame})
		}
	})
}

func infoOf(t *testing.T, file string) rollback.ReplayInfo {
	info, err := rollback.ReadReplayInfo(bytes.NewReader(read(t, file)))
	require.NoError(t, err)
	return info
}

func read(t *testing.T, file string) []byte {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return data
}

func write(t *testing.T, data []byte) string {
	file := filepath.Join(t.TempDir(), "written")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	return file
}

func TestASaveIsOfTheLastConfirmedFrameHoweverTheSessionSaves(t *testing.T) {
	for name, c := range map[string]struct {
		mode setup
		lag  rollback.Frame
	}{
		"every frame": {func(*builder) {}, 0},
		"in place":    {func(b *builder) { b.WithSaveInPlace(true) }, 0},
		"runahead":    {func(b *builder) { b.WithRunahead(3) }, 0},
		"lockstep":    {func(b *builder) { b.WithMaxPredictionWindow(0).WithInputDelay(6) }, 0},
		"sparse":      {func(b *builder) { b.WithSaveMode(rollback.SaveSparse) }, 15},
	} {
		t.Run(name, func(t *testing.T) {
			inBothTopologies(t, func(t *testing.T, arbitrated bool) {
				m := newMatch(t, 2, arbitrated, c.mode)
				ps := append(m.seat(0), m.spectator("watcher"))
				m.play(100, 5*second, ps...)
				for _, p := range []*peer{ps[2], ps[1]} {
					next := p.ConfirmedFrame() + 1
					file, saved := p.save()
					assert.LessOrEqual(t, saved, next)
					assert.GreaterOrEqual(t, saved, next-c.lag)
					later := newMatch(t, 2, arbitrated, c.mode)
					qs := later.seat(0, from(file))
					later.until("it is loaded", 5*second, func() bool { return qs[1].world != nil && qs[1].world.Frame > 0 })
					assert.Equal(t, p.digests[saved], qs[1].world.Digest)
					later.play(70, 5*second, qs...)
				}
			})
		})
	}
}

func TestRejoinsRepairsRewindsReportsAndReplaysWorkInAMatchFromASave(t *testing.T) {
	level := noise(200_000)
	file, saved, _ := savedMatch(t, level)
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		var recorded bytes.Buffer
		recorder := rollback.NewRecorder(&recorded, rollback.RecorderOptions{Metadata: []byte("second"), KeyframeInterval: 100})
		reports := t.TempDir()
		m := newMatch(t, 4, arbitrated, func(b *builder) { b.WithDesyncReports(reports) })
		m.reserved = 1
		m.endsAt = saved + 1500
		ps := []*peer{m.player(0, func(b *builder) { b.WithRecorder(recorder) }), m.player(1), m.player(2, from(file))}
		ps[1].wrongAt = saved + 70
		m.until("a repair", 10*second, func() bool { return len(eventsOf[rollback.DesyncResolvedEvent](ps[1].events)) > 0 })
		assert.Equal(t, saved+120, eventsOf[rollback.DesyncDetectedEvent](ps[1].events)[0].Frame)
		assert.Contains(t, ps[1].violations.Violations()[0].Message, fmt.Sprint("frame ", saved+120))

		ps[2].crash()
		m.run(second)
		ps[2] = m.player(2)
		viewer := m.spectator("watcher", func(b *builder) { b.WithRewind(time.Minute) })
		ps = append(ps, m.player(3), viewer)
		m.play(2*second, 10*second, ps...)
		back := viewer.CurrentFrame() - 50
		require.NoError(t, viewer.viewer.Seek(back))
		m.until("the rewind", second, func() bool { return !viewer.viewer.Seeking() })
		assert.Equal(t, ps[0].digests[back], viewer.world.Digest)
		viewer.viewer.ReturnToLive()
		m.end(ps...)
		want, _ := ps[0].Result()
		require.Equal(t, rollback.Agreed, want.Outcome)
		for _, p := range ps {
			got, _ := p.Result()
			assert.Equal(t, want, got)
			assert.Equal(t, level, p.opening.Content)
			require.NoError(t, p.Close())
		}
		written, _ := filepath.Glob(filepath.Join(reports, fmt.Sprintf("desync-frame-%d-*", saved+120)))
		assert.NotEmpty(t, written)

		require.NoError(t, recorder.Close())
		replays := []*bytes.Buffer{&recorded}
		if arbitrated {
			replays = append(replays, new(bytes.Buffer))
			require.NoError(t, m.arbiter.WriteReplay(replays[1]))
		}
		for _, replay := range replays {
			p := m.local(rollback.NewSessionBuilder[uint8, world]().StartReplaySession(replay))
			m.end(p)
			require.NoError(t, p.Err())
			got, _ := p.Result()
			assert.Equal(t, [2]any{want.Frame, want.Checksum}, [2]any{got.Frame, got.Checksum})
			assert.Equal(t, rollback.Opening{Frame: saved, Content: level, Metadata: []byte("first")}, p.opening)
		}
	})
}

func TestAReplayAtAnyFrameIsASave(t *testing.T) {
	var recorded bytes.Buffer
	recorder := rollback.NewRecorder(&recorded, rollback.RecorderOptions{Metadata: []byte("first"), KeyframeInterval: 100})
	first := newMatch(t, 3, false)
	ps := first.seat(0, brings(noise(100)), func(b *builder) { b.WithRecorder(recorder) })
	first.play(260, 5*second, ps...)
	require.NoError(t, ps[0].Close())
	require.NoError(t, recorder.Close())
	whole := write(t, recorded.Bytes())
	files := map[string]rollback.Frame{whole: infoOf(t, whole).EndFrame}
	for _, byTick := range []bool{true, false} {
		replay, err := rollback.NewSessionBuilder[uint8, world]().StartReplaySession(bytes.NewReader(recorded.Bytes()))
		p := first.local(replay, err)
		p.tick()
		for require.NoError(t, replay.Seek(137)); replay.Seeking(); {
			requests, err := replay.AdvanceFrame()
			require.NoError(t, err)
			if !byTick {
				requests = slices.Clone(requests) // as from a loop of the game's own
			}
			rollback.Fulfill(requests, p.world, p.step)
		}
		file, f := p.save()
		assert.EqualValues(t, 137, f)
		files[file] = f
	}
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		for file, f := range files {
			m := newMatch(t, 2, arbitrated)
			qs := m.seat(1, from(file))
			m.until("it stands at the save", 5*second, func() bool { return qs[0].world != nil && qs[0].world.Frame == f })
			assert.Equal(t, ps[0].digests[f], qs[0].world.Digest)
			assert.Equal(t, rollback.Opening{Frame: f, Content: noise(100), Metadata: []byte("first")}, qs[0].opening)
			m.play(70, 5*second, qs...)
		}
	})
}

func TestASyncTestAndALonePlayerGoOnFromASave(t *testing.T) {
	file, saved, digest := savedMatch(t, noise(100))
	m := newMatch(t, 1, false)
	m.endsAt = saved + 50
	b := rollback.NewSessionBuilder[uint8, world]().WithNumPlayers(1).WithClock(m.clock).WithStartFrom(file).AddPlayer(rollback.Local(), 0)
	for _, p := range []*peer{m.local(b.StartSyncTestSession()), m.local(b.StartP2PSession(nil))} {
		opening, ok := p.Opening()
		require.True(t, ok)
		assert.Equal(t, saved, opening.Frame)
		assert.Equal(t, saved, p.CurrentFrame())
		assert.ErrorIs(t, p.Save(file), rollback.ErrNotSynchronized)
	}
	m.run(2)
	for _, p := range m.peers {
		assert.Equal(t, digest, p.world.Digest)
	}
	m.end(m.peers...)
	for _, p := range m.peers {
		end, _ := p.Result()
		assert.Equal(t, [2]any{rollback.Agreed, m.endsAt}, [2]any{end.Outcome, end.Frame})
		_, f := p.save()
		assert.Equal(t, m.endsAt+1, f)
	}
}

func TestAGameThatAdvancesOnlyWhileRunningGoesOnFromASave(t *testing.T) {
	file, saved, _ := savedMatch(t, nil)
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		m := newMatch(t, 2, arbitrated)
		ps := m.seat(0, from(file))
		for _, p := range ps {
			p.dead = true // the loop below is theirs
			p.world = new(world)
		}
		m.until("they play", 5*second, func() bool {
			for _, p := range ps {
				if p.PollRemoteClients(); p.CurrentState() == rollback.StateRunning {
					p.tick()
				}
			}
			return ps[1].player.LastVerifiedFrame() >= saved+60
		})
	})
}

func TestABadSaveIsRefusedAtOnceWithItsCause(t *testing.T) {
	file, _, _ := savedMatch(t, noise(3000))
	good := read(t, file)
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 1
	for cause, c := range map[string]struct {
		file string
		with setup
		is   error
	}{
		`game version "", and this is "2"`: {file, func(b *builder) { b.WithGameVersion("2") }, rollback.ErrIncompatibleReplay},
		"fails its checksum":               {write(t, flipped), func(*builder) {}, rollback.ErrReplayDamaged},
		"cut short":                        {write(t, good[:len(good)-1]), func(*builder) {}, rollback.ErrReplayTruncated},
		"another kind of file":             {write(t, []byte("not a save at all")), func(*builder) {}, rollback.ErrReplayDamaged},
		"the snapshot limit is 8":          {file, func(b *builder) { b.WithSnapshotLimit(8) }, rollback.ErrSerialization},
		"leave out WithContent":            {file, brings([]byte("other")), rollback.ErrInvalidRequest},
		"size of the content":              {"", brings(make([]byte, rollback.MaxContent+1)), rollback.ErrInvalidRequest},
		"missing.save":                     {filepath.Join(t.TempDir(), "missing.save"), func(*builder) {}, os.ErrNotExist},
	} {
		b := rollback.NewSessionBuilder[uint8, world]().WithStartFrom(c.file)
		c.with(b)
		_, err := b.StartSyncTestSession()
		assert.ErrorIs(t, err, c.is)
		assert.ErrorContains(t, err, cause)
	}
	_, err := rollback.NewSessionBuilder[uint8, struct{ Other int }]().WithStartFrom(file).StartSyncTestSession()
	assert.ErrorIs(t, err, rollback.ErrIncompatibleReplay)
	assert.ErrorContains(t, err, "state type")
}

func TestAPeerRefusesASaveThatIsOverItsOwnLimit(t *testing.T) {
	file, _, _ := savedMatch(t, nil)
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		m := newMatch(t, 2, arbitrated)
		m.player(0, from(file))
		strict := m.player(1, func(b *builder) { b.WithSnapshotLimit(8) })
		m.run(second)
		assert.ErrorIs(t, strict.Err(), rollback.ErrSerialization)
		assert.ErrorContains(t, strict.Err(), "the snapshot limit is 8")
	})
}

func TestAStateWithoutSnapshotsSaysWhyItCannotBeSaved(t *testing.T) {
	m := newMatch(t, 2, false, func(b *builder) { b.WithSaveInPlace(true) })
	ps := m.seat(0)
	m.scriptAt = 5
	m.play(20, 5*second, ps...)
	err := ps[0].Save(filepath.Join(t.TempDir(), "never"))
	assert.ErrorIs(t, err, rollback.ErrSerialization)
	assert.ErrorContains(t, err, "Script")
}

func TestAStateWithFuncsIsSavedAndGoesOn(t *testing.T) {
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		inPlace, start := func(b *builder) { b.WithSaveInPlace(true) }, brings(noise(100))
		var digest uint64
		for range 3 {
			var recorded bytes.Buffer
			recorder := rollback.NewRecorder(&recorded, rollback.RecorderOptions{KeyframeInterval: 50})
			m := newMatch(t, 2, arbitrated, inPlace)
			m.scripted = true
			ps := []*peer{m.player(0, func(b *builder) { b.WithRecorder(recorder) }), m.player(1, start)}
			m.until("it stands at the save", 5*second, func() bool { return ps[0].world != nil && ps[0].world.Frame == ps[0].opening.Frame })
			assert.Equal(t, digest, ps[0].world.Digest)
			m.play(70, 5*second, ps...)
			ps[1].crash()
			ps[1] = m.player(1)
			ps = append(ps, m.spectator("watcher"))
			m.play(70, 10*second, ps...)
			file, f := ps[2].save() // from its live state
			require.NoError(t, ps[0].Close())
			require.NoError(t, recorder.Close())
			p := m.local(rollback.NewSessionBuilder[uint8, world]().WithSaveInPlace(true).StartReplaySession(&recorded))
			m.end(p)
			require.NoError(t, p.Err())
			assert.Equal(t, ps[0].digests[p.CurrentFrame()], p.world.Digest)
			start, digest = from(file), ps[0].digests[f]
		}
	})
}

func TestAMatchFromASaveIsJoinedByTheLogAndRecordedWhole(t *testing.T) {
	file, saved, _ := savedMatch(t, noise(100))
	inPlace := func(b *builder) { b.WithSaveInPlace(true) }
	inBothTopologies(t, func(t *testing.T, arbitrated bool) {
		m := newMatch(t, 2, arbitrated, inPlace)
		m.scriptAt = saved + 5
		ps := m.seat(0, from(file))
		m.play(100, 5*second, ps...)
		ps[1].crash()
		var recorded bytes.Buffer
		recorder := rollback.NewRecorder(&recorded, rollback.RecorderOptions{})
		ps[1] = m.player(1, func(b *builder) { b.WithRecorder(recorder) })
		m.play(100, 10*second, ps...)
		require.NoError(t, ps[1].Close())
		require.NoError(t, recorder.Close())
		p := m.local(rollback.NewSessionBuilder[uint8, world]().WithSaveInPlace(true).StartReplaySession(bytes.NewReader(recorded.Bytes())))
		m.end(p)
		require.NoError(t, p.Err())
		assert.Equal(t, ps[0].digests[p.CurrentFrame()], p.world.Digest)
		assert.Contains(t, p.digests, saved+1)
	})
}

// stuckStore takes a save only when it is let.
type stuckStore struct {
	began, let chan struct{}
	files      []string
}

func (*stuckStore) Open(string) (io.ReadCloser, error) { return nil, os.ErrNotExist }

func (s *stuckStore) Replace(file string, data io.Reader) error {
	s.began <- struct{}{}
	<-s.let
	s.files = append(s.files, file)
	if file == "full" {
		return errors.New("the disk is full")
	}
	_, err := io.Copy(io.Discard, data)
	return err
}

func TestASlowDiskHoldsNoFrameUpAndAFailureIsTold(t *testing.T) {
	store := &stuckStore{began: make(chan struct{}, 16), let: make(chan struct{})}
	m := newMatch(t, 2, false, func(b *builder) { b.WithSaves(rollback.SaveOptions{Store: store}) })
	ps := m.seat(0)
	m.play(10, 5*second, ps...)
	require.NoError(t, ps[0].Save("first"))
	<-store.began
	for _, file := range []string{"a", "b", "c", "a", "full"} {
		require.NoError(t, ps[0].Save(file))
		m.play(10, second, ps...)
	}
	assert.ErrorIs(t, ps[0].Save("one too many"), rollback.ErrRateLimited)
	close(store.let)
	assert.ErrorContains(t, ps[0].Close(), "saving full: the disk is full")
	assert.Equal(t, []string{"first", "b", "c", "a", "full"}, store.files)
	saved := eventsOf[rollback.SavedEvent](ps[0].Events())
	require.Len(t, saved, 5)
	assert.NoError(t, saved[3].Err)
	assert.Error(t, saved[4].Err)
}

var create = flag.Bool("create", false, "write the golden files that do not exist")

func TestReplayVersion3KeepsPlaying(t *testing.T) {
	const save, replay = "../../../testdata/replay/v3.save", "../../../testdata/replay/v3.replay"
	level := bytes.Repeat([]byte("level"), 300_000)
	if _, err := os.Stat(save); *create && err != nil {
		file, _, _ := savedMatch(t, level)
		require.NoError(t, os.WriteFile(save, read(t, file), 0o666))
	}
	var recorded bytes.Buffer
	recorder := rollback.NewRecorder(&recorded, rollback.RecorderOptions{KeyframeInterval: 100})
	m := newMatch(t, 1, false)
	m.endsAt = 450
	m.end(m.player(0, from(save), func(b *builder) { b.WithRecorder(recorder) }))
	require.NoError(t, recorder.Close())
	if _, err := os.Stat(replay); *create && err != nil {
		require.NoError(t, os.WriteFile(replay, recorded.Bytes(), 0o666))
	}
	m.end(m.local(rollback.NewSessionBuilder[uint8, world]().StartReplaySession(bytes.NewReader(read(t, replay)))))
	for _, p := range m.peers {
		require.NoError(t, p.Err())
		assert.Equal(t, rollback.Opening{Frame: 204, Content: level, Metadata: []byte("first")}, p.opening)
		assert.Equal(t, uint64(0x9ac4ab682c404a42), p.world.Digest)
	}
}
