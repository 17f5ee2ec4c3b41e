// Command referee is the backend of a ranked game. It runs a relay, names each player by a login, and
// checks each match by playing its record's replay with the game's own step function. The part to
// copy is here and in referee.go.
//
// It plays one quick match of three seconds over UDP on loopback. Two of the three players run a
// changed game and agree on a false result, so no vote among the players would find the truth.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// accounts stands for a login service: it knows whose each credential is.
var accounts = map[string]string{"login a": "honest", "login b": "cheat", "login c": "accomplice"}

func admit(_ context.Context, r server.Request) error {
	account, ok := accounts[string(r.Credential)]
	if !ok {
		return errors.New("log in first")
	}
	r.Identify(account)
	return nil
}

func run(out io.Writer) error {
	var report string
	backend, err := server.Listen("127.0.0.1:0", server.Config{
		Admit: admit,
		Record: func(_ context.Context, record server.Record) error {
			ruling, err := judge(record)
			if err != nil {
				report += fmt.Sprintf("referee: no ruling: %v\n", err)
				return nil // an error would have the relay hand the record over again
			}
			report += fmt.Sprintf("referee: %s won\n", ruling.Winner)
			for _, account := range ruling.Differ {
				report += fmt.Sprintf("referee: %s voted for another final state\n", account)
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	err = playMatch(backend, out)
	if err := errors.Join(err, backend.Close()); err != nil { // Close hands over the last records
		return err
	}
	_, err = io.WriteString(out, report)
	return err
}

// playMatch runs the three games, whose players all call themselves the same.
func playMatch(backend *server.Server, out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	logins, crowned := [players]string{"login a", "login b", "login c"}, [players]string{"", "cheat", "cheat"}
	var shown [players]string
	var errs [players]error
	var wg sync.WaitGroup
	for i, login := range logins {
		cfg := relay.Config{Address: backend.Addr(), Key: backend.PublicKey(), GameVersion: gameVersion, Name: "player", Credential: []byte(login)}
		wg.Go(func() { shown[i], errs[i] = play(ctx, cfg, crowned[i]) })
	}
	wg.Wait()
	for i, login := range logins {
		fmt.Fprintf(out, "the game of %s shows: %s\n", accounts[login], shown[i])
	}
	return errors.Join(errs[:]...)
}
