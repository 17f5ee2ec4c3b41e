package rollback_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"github.com/rollback/rollback"
)

// tally is a tiny game: each player adds to a score.
type tally struct{ Scores [2]int }

func (t *tally) step(r rollback.Request[uint8, tally]) {
	for player, in := range r.Inputs {
		t.Scores[player] += int(in.Input)
	}
}

// recordTally plays 1,000 frames, and returns their replay.
func recordTally() []byte {
	var file bytes.Buffer // or an os.File
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{Metadata: []byte("map=dunes")})
	session, err := rollback.NewSessionBuilder[uint8, tally]().WithRecorder(recorder).StartSyncTestSession()
	var game tally
	for err == nil && session.CurrentFrame() < 1000 {
		err = rollback.Tick(session, &game, func(h rollback.PlayerHandle) uint8 { return uint8(h) + 1 }, (*tally).step)
	}
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(session.Close(), recorder.Close()); err != nil {
		log.Fatal(err)
	}
	return file.Bytes()
}

func ExampleRecorder() {
	var file bytes.Buffer // or an os.File
	recorder := rollback.NewRecorder(&file, rollback.RecorderOptions{Metadata: []byte("map=dunes")})
	session, err := rollback.NewSessionBuilder[uint8, tally]().
		WithNumPlayers(1).
		AddPlayer(rollback.Local(), 0).
		WithRecorder(recorder).
		StartP2PSession(nil)
	if err != nil {
		log.Fatal(err)
	}
	var game tally
	for range 120 {
		if err := rollback.Tick(session, &game, func(rollback.PlayerHandle) uint8 { return 1 }, (*tally).step); err != nil {
			log.Fatal(err)
		}
	}
	// The session first, so that its last frames are recorded.
	if err := errors.Join(session.Close(), recorder.Close()); err != nil {
		log.Fatal(err)
	}

	info, err := rollback.ReadReplayInfo(&file)
	fmt.Println(string(info.Metadata), info.Duration(), err)
	// Output: map=dunes 2s <nil>
}

func ExampleReplaySession() {
	replay, err := rollback.NewSessionBuilder[uint8, tally]().StartReplaySession(bytes.NewReader(recordTally()))
	if err != nil {
		log.Fatal(err)
	}
	var game tally
	for replay.CurrentState() != rollback.StateEnded {
		if err := rollback.Tick(replay, &game, nil, (*tally).step); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(replay.CurrentFrame(), game.Scores)

	for err = replay.Seek(700); err == nil && replay.Seeking(); {
		err = rollback.Tick(replay, &game, nil, (*tally).step)
	}
	fmt.Println(replay.CurrentFrame(), game.Scores, err)
	// Output:
	// 1000 [1000 2000]
	// 700 [700 1400] <nil>
}
