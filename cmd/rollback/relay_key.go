package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

func relayKey(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback relay key", flag.ContinueOnError)
	path := flags.String("key-file", "", "the `file` that keeps the relay's secret key (default $"+variableOf("key-file")+")")
	create := flags.Bool("create", false, "make the file if it is missing")
	if err := parseRelayFlags(flags, args, stderr); err != nil {
		return err
	}
	mistake := fromEnvironment(flags, []string{"key-file"})
	mistake = cmp.Or(mistake, misspeltKeyVariable(*path))
	if mistake == "" && tidy(*path) == "" {
		mistake = "rollback relay key needs --key-file, or " + variableOf("key-file")
	}
	if mistake != "" {
		fmt.Fprintln(stderr, mistake)
		return errUsage
	}
	key, _, err := keyFile(*path).load(*create)
	if err == nil {
		_, err = fmt.Fprintln(stdout, key.Public())
	}
	return err
}

// misspeltKeyVariable refuses to go without a key file if a variable seems meant to name one.
func misspeltKeyVariable(path string) (mistake string) {
	for _, name := range strayVariables() {
		upper := strings.ToUpper(name)
		_, notPublicKey := relay.ParsePublicKey(os.Getenv(name)) // which a game on the same machine may be given
		if tidy(path) == "" && notPublicKey != nil && (strings.Contains(upper, "KEY") || strings.Contains(upper, "FILE")) {
			return fmt.Sprintf("%q is set, but is no option, and without a key file the key would be new; the variable for the key file is %s", name, variableOf("key-file"))
		}
	}
	return ""
}

// keyFile is the path of a key file as it was given. A slip in it must not make a
// new key, since that locks out every game that pins the old one.
type keyFile string

// slip matches a file's name with a quote, a control character, a comment or a
// variable left in it, or one that is the next option.
var slip = regexp.MustCompile(`["“”‘’\pC]|^['-]|'$|\s#|\$[{A-Za-z]|%\w+%`)

// load also reports whether it has made the key.
func (given keyFile) load(mayCreate bool) (key server.Key, created bool, err error) {
	path := tidy(string(given))
	key, err = server.LoadKey(path)
	missing := errors.Is(err, fs.ErrNotExist)
	// A file that has the slip in its name holds a key that has been in use.
	if other, otherErr := server.LoadKey(string(given)); otherErr == nil && missing {
		return other, false, nil
	} else if otherErr == nil && err == nil && other != key {
		return server.Key{}, false, fmt.Errorf("the key file is given as %q, and both that and %q exist, with the keys %s and %s; "+
			"keep the one that games pin, under the plain name", given, path, other, key)
	}
	switch {
	case !missing || !mayCreate:
		return key, false, err
	case slip.MatchString(filepath.Base(path)):
		return key, false, fmt.Errorf("there is no key file %q, and the name has a quote, a comment, a variable or an option in it, "+
			"so none is made; give the bare path", path)
	}
	key, err = server.LoadOrCreateKey(path)
	return key, err == nil, err
}
