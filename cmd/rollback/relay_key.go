package main

import (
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
	if err := parseRelayFlags(flags, args, stderr, fromEnvironment); err != nil {
		return err
	}
	mistake := misspeltKeyVariable(*path)
	if mistake == "" && *path == "" {
		mistake = "rollback relay key needs --key-file, or " + variableOf("key-file")
	}
	if mistake != "" {
		fmt.Fprintln(stderr, mistake)
		return errUsage
	}
	key, _, err := loadKey(*path, *create)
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
		if path == "" && notPublicKey != nil && (strings.Contains(upper, "KEY") || strings.Contains(upper, "FILE")) {
			return fmt.Sprintf("%q is set, but is no option, and without a key file the key would be new; the variable for the key file is %s", name, variableOf("key-file"))
		}
	}
	return ""
}

// slip matches a file's name with a quote, a control character, a comment, a variable
// or a space at either end left in it, or one that is the next option.
var slip = regexp.MustCompile(`["“”‘’\pC]|^['\s-]|['\s]$|\s#|\$[{A-Za-z]|%\w+%`)

// loadKey also reports whether it has made the key. A slip in the path must not make
// one, since that locks out every game that pins the old one.
func loadKey(path string, mayCreate bool) (key server.Key, created bool, err error) {
	key, err = server.LoadKey(path)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return key, false, err
	case slip.MatchString(filepath.Base(path)) || path != strings.TrimSpace(path):
		return key, false, fmt.Errorf("there is no key file %q, and the name has a quote, a space, a comment, a variable or an option in it, "+
			"so none is made; give the bare path", path)
	case !mayCreate:
		return key, false, err
	}
	key, err = server.LoadOrCreateKey(path)
	return key, err == nil, err
}
