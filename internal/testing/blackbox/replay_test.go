package blackbox_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
)

func TestReplayGoldenFileKeepsPlaying(t *testing.T) {
	file, err := os.ReadFile("../../../testdata/replay/v1.replay")
	require.NoError(t, err)
	s := openDuel(t, bytes.NewReader(file))
	assert.Equal(t, rollback.ReplayInfo{
		Metadata: []byte("map=dunes"), GameVersion: "1.2", MatchID: 42, NumPlayers: 2, FPS: 60, KeyframeInterval: 250, EndFrame: 700,
	}, s.Info())
	state, err := playDuel(s, (*duel).step)
	require.NoError(t, err)
	assert.Equal(t, duelAt(700), state)
	assert.ErrorIs(t, rollback.Tick(s, &state, nil, (*duel).step), rollback.ErrSessionEnded)
}

func TestReplaySeeksBothWaysWithinOneInterval(t *testing.T) {
	const frames, interval = 1000, 150
	file := recordDuel(t, buildDuel().WithDesyncDetection(7), frames, interval)
	offset := bytes.NewReader(append([]byte("junk"), file...))
	_, _ = offset.Seek(4, io.SeekStart)
	for name, source := range map[string]io.Reader{"seeker": offset, "stream": iotest.OneByteReader(bytes.NewReader(file))} {
		s, random := openDuel(t, source), rand.New(rand.NewPCG(1, 2))
		targets := []rollback.Frame{0, frames, 0, 149, 150, 151, 151, 150, 999}
		for range 60 {
			targets = append(targets, rollback.Frame(random.IntN(frames+1)))
		}
		var state duel
		for _, target := range targets {
			require.NoError(t, s.Seek(target))
			total := 0
			for s.Seeking() {
				advances := 0
				require.NoError(t, rollback.Tick(s, &state, nil, func(d *duel, r duelRequest) {
					advances++
					assert.True(t, r.Resimulated)
					d.step(r)
				}))
				require.LessOrEqual(t, advances, 64)
				total += advances
			}
			require.LessOrEqual(t, total, interval)
			require.Equal(t, target, s.CurrentFrame(), name)
			require.Equal(t, duelAt(target), state, name)
			require.NoError(t, rollback.Tick(s, &state, nil, (*duel).step))
		}
		assert.ErrorIs(t, s.Seek(-1), rollback.ErrInvalidFrame)
		assert.ErrorIs(t, s.Seek(frames+1), rollback.ErrInvalidFrame)
		require.NoError(t, s.Close())
		assert.ErrorIs(t, s.Seek(0), rollback.ErrSessionEnded)
	}
}

func TestReplayNamesTheFirstFrameThatDiffers(t *testing.T) {
	lives := []rollback.Difference{{Path: "Lives[1]", Ours: "4", Theirs: "5"}}
	for _, c := range []struct {
		sumInterval int
		faultAt     rollback.Frame
		want        rollback.ReplayMismatchError
	}{
		{60, 130, rollback.ReplayMismatchError{Frame: 180, LastVerified: 120, Keyframe: 250, Differences: lives}},
		{1, 130, rollback.ReplayMismatchError{Frame: 131, LastVerified: 130, Keyframe: 250, Differences: lives}},
		{0, 130, rollback.ReplayMismatchError{Frame: 250, LastVerified: 0, Keyframe: 250, Differences: lives}},
		{60, 245, rollback.ReplayMismatchError{Frame: 250, LastVerified: 240, Keyframe: 250, Differences: lives}},
		{60, 590, rollback.ReplayMismatchError{Frame: 600, LastVerified: 540, Keyframe: rollback.NullFrame, Differences: []rollback.Difference{}}},
	} {
		s := openDuel(t, bytes.NewReader(recordDuel(t, buildDuel().WithDesyncDetection(c.sumInterval), 601, 250)))
		_, err := playDuel(s, func(d *duel, r duelRequest) {
			if d.step(r); r.Frame == c.faultAt {
				d.Lives[1]--
			}
		})
		assert.ErrorIs(t, err, rollback.ErrMismatchedChecksum)
		assert.Equal(t, &c.want, err)

		require.NoError(t, s.Seek(s.CurrentFrame()), "a seek starts afresh from a keyframe")
		state, err := playDuel(s, (*duel).step)
		require.NoError(t, err)
		assert.Equal(t, duelAt(601), state)
	}
}

func TestReplayTrustsTheGamesOwnChecksum(t *testing.T) {
	drive := func(s rollback.Session[duelInput, duel], d *duel, noise int) {
		for s.CurrentState() != rollback.StateEnded && s.CurrentFrame() < 300 {
			for _, h := range s.LocalPlayerHandles() {
				require.NoError(t, s.AddLocalInput(h, duelPad(h, s.CurrentFrame())))
			}
			requests, err := s.AdvanceFrame()
			require.NoError(t, err)
			for i, r := range requests {
				rollback.Fulfill(requests[i:i+1], d, (*duel).step)
				if d.Lives[0] = noise; r.Kind == rollback.SaveGameState {
					r.Cell.SetChecksum(d.Hashes[0])
				}
			}
		}
	}
	d := newDuelist(100)
	var err error
	d.session, err = buildDuel().WithRecorder(d.recorder).StartSyncTestSession()
	require.NoError(t, err)
	drive(d.session, &d.state, 1)
	s := openDuel(t, bytes.NewReader(d.finish(t)))
	drive(s, &duel{}, 2)
	assert.NoError(t, s.Close())
}

func TestReplayCutShortPlaysToItsLastWholeBlock(t *testing.T) {
	file := recordDuel(t, buildDuel(), 700, 250)
	ends := map[rollback.Frame]bool{}
	for size := range file {
		s, err := buildDuel().StartReplaySession(bytes.NewReader(file[:size]))
		if err != nil {
			require.ErrorIs(t, err, rollback.ErrReplayTruncated)
			require.Empty(t, ends, "only a cut in the header is refused")
			continue
		}
		info := s.Info()
		require.True(t, info.Truncated)
		zeroed, err := rollback.ReadReplayInfo(bytes.NewReader(append(file[:size:size], make([]byte, 4096)...)))
		require.NoError(t, err, "as after a power cut at byte %d", size)
		require.GreaterOrEqual(t, zeroed.EndFrame, info.EndFrame)
		if !ends[info.EndFrame] {
			ends[info.EndFrame] = true
			state, err := playDuel(s, (*duel).step)
			require.ErrorIs(t, err, rollback.ErrReplayTruncated)
			if info.EndFrame > 0 {
				require.Equal(t, duelAt(info.EndFrame), state)
			}
		}
	}
	assert.Equal(t, map[rollback.Frame]bool{0: true, 180: true, 250: true, 430: true, 500: true, 680: true, 700: true}, ends)
}

func TestReplayNoticesEveryChangedByte(t *testing.T) {
	file := recordDuel(t, buildDuel(), 300, 250)
	for i := range file {
		changed := bytes.Clone(file)
		changed[i] ^= 1 << (i % 8)
		_, err := rollback.ReadReplayInfo(bytes.NewReader(changed))
		require.ErrorIs(t, err, rollback.ErrReplayDamaged, "byte %d", i)
	}

	s := openDuel(t, bytes.NewReader(file))
	file[len(file)-30]++
	_, err := playDuel(s, (*duel).step)
	assert.ErrorContains(t, err, "has changed since the replay was opened", "a source that seeks is not held in memory")
}

func TestReplayRefusalsNameTheCause(t *testing.T) {
	file := recordDuel(t, buildDuel(), 10, 0)
	refused := func(err, kind error, text string) {
		t.Helper()
		assert.ErrorIs(t, err, kind)
		assert.ErrorContains(t, err, text)
	}
	_, err := buildDuel().WithGameVersion("1.3").StartReplaySession(bytes.NewReader(file))
	refused(err, rollback.ErrIncompatibleReplay, `game version "1.2", and this is "1.3"`)
	_, err = rollback.NewSessionBuilder[int8, duel]().WithGameVersion("1.2").StartReplaySession(bytes.NewReader(file))
	refused(err, rollback.ErrIncompatibleReplay, "{u16,[2]i8,string}, and this game's is i8")
	_, err = rollback.NewSessionBuilder[duelInput, struct{ Scores [2]int }]().WithGameVersion("1.2").StartReplaySession(bytes.NewReader(file))
	refused(err, rollback.ErrIncompatibleReplay, "state type")
	_, err = buildDuel().WithSnapshotLimit(20).StartReplaySession(bytes.NewReader(file))
	refused(err, rollback.ErrSerialization, "allows 20")
	_, err = buildDuel().StartReplaySession(nil)
	refused(err, rollback.ErrInvalidRequest, "nil")
	_, err = buildDuel().StartReplaySession(iotest.ErrReader(os.ErrPermission))
	refused(err, os.ErrPermission, "reading the replay")
	_, err = buildDuel().StartReplaySession(bytes.NewReader([]byte("PK")))
	refused(err, rollback.ErrReplayDamaged, "another kind of file")
	_, err = buildDuel().StartReplaySession(bytes.NewReader(append(bytes.Clone(file), file...)))
	refused(err, rollback.ErrReplayDamaged, "more bytes follow")
	file[8], file[10] = 4, ^byte(4)
	_, err = buildDuel().StartReplaySession(bytes.NewReader(file))
	refused(err, rollback.ErrIncompatibleReplay, "newer format version 4")
}

func TestADamagedReplayPlaysUpToTheDamageIfAsked(t *testing.T) {
	whole := recordDuel(t, buildDuel(), 1000, 300)
	played := map[rollback.Frame]bool{}
	for at := 0; at < len(whole); at += 7 {
		file := bytes.Clone(whole)
		file[at] ^= 0x10
		s, err := buildDuel().WithDamagedReplays(true).StartReplaySession(iotest.OneByteReader(bytes.NewReader(file)))
		if err != nil {
			require.ErrorIs(t, err, rollback.ErrReplayDamaged)
			require.Empty(t, played, "only damage before the first rows refuses it")
			continue
		}
		if end := s.Info().EndFrame; !played[end] {
			played[end] = true
			state, err := playDuel(s, (*duel).step)
			require.ErrorIs(t, err, rollback.ErrReplayDamaged)
			require.True(t, s.Info().Damaged)
			require.Equal(t, duelAt(end), state)
			require.NoError(t, s.Seek(end/2))
		}
	}
	assert.Greater(t, len(played), 5)
}
