//go:build !js

package main

import (
	"context"
	"flag"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/relay/server"
)

// serveOnce starts a relay and stops it. Each setting is an argument or, with a =, a variable.
func serveOnce(t *testing.T, settings ...string) (status int, output string) {
	args := []string{"relay", "serve", "--bind", "127.0.0.1", "--port", "0"}
	for _, setting := range settings {
		if name, value, ok := strings.Cut(setting, "="); ok && !strings.HasPrefix(name, "-") {
			t.Setenv(name, value)
		} else {
			args = append(args, setting)
		}
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	var out strings.Builder
	return run(stopped, args, &out, &out), out.String()
}

func TestASlipNeverMakesANewKey(t *testing.T) {
	const theKey = ""
	for name, c := range map[string]struct {
		settings []string
		want     string
	}{
		"a script from Windows":  {[]string{"--key-file", "relay.key\r"}, `no key file "relay.key\r"`},
		"the same, with =":       {[]string{"--key-file=relay.key\r"}, "give the bare path"},
		"the same, with a space": {[]string{"--key-file", "relay.key", "\r"}, `only options, not "\r"`},
		"the same, with a flag":  {[]string{"--key-file", "relay.key", "--verbose\r"}, `not defined: -verbose\u000d`},
		"quotes":                 {[]string{`ROLLBACK_RELAY_KEY_FILE="relay.key"`}, "give the bare path"},
		"single quotes":          {[]string{"ROLLBACK_RELAY_KEY_FILE='relay.key'\r"}, "give the bare path"},
		"a space after it":       {[]string{"ROLLBACK_RELAY_KEY_FILE=relay.key "}, "give the bare path"},
		"a space before it":      {[]string{"ROLLBACK_RELAY_KEY_FILE= ./relay.key"}, "give the bare path"},
		"the variable":           {[]string{"ROLLBACK_RELAY_KEY_FILE=relay.key"}, theKey},
		"a stray beside it":      {[]string{"ROLLBACK_RELAY_KEYFILE=other.key", "--key-file", "relay.key"}, theKey},
		"one quote":              {[]string{`ROLLBACK_RELAY_KEY_FILE="relay.key`}, "give the bare path"},
		"a comment":              {[]string{"ROLLBACK_RELAY_KEY_FILE=relay.key # live"}, "give the bare path"},
		"a variable":             {[]string{"ROLLBACK_RELAY_KEY_FILE=${KEY}"}, "give the bare path"},
		"no value":               {[]string{"--key-file", "--verbose"}, "give the bare path"},
		"misspelt":               {[]string{"ROLLBACK_RELAY_KEYFILE=relay.key"}, `"ROLLBACK_RELAY_KEYFILE" is set, but is no option`},
		"another word":           {[]string{"ROLLBACK_RELAY_KEY_PATH=relay.key"}, "the key file is ROLLBACK_RELAY_KEY_FILE"},
		"half the prefix":        {[]string{"ROLLBACK_KEY_FILE=relay.key"}, "is no option"},
		"a byte order mark":      {[]string{"\ufeffROLLBACK_RELAY_KEY_FILE=relay.key"}, `"\ufeffROLLBACK_RELAY_KEY_FILE" is set`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			key, err := server.LoadOrCreateKey("relay.key")
			require.NoError(t, err)
			status, output := serveOnce(t, c.settings...)
			assert.Equal(t, c.want == theKey, status == 0, output)
			assert.Equal(t, c.want == theKey, strings.Contains(output, "public key "+key.String()), output)
			assert.Contains(t, output, c.want)
			files, err := os.ReadDir(".")
			require.NoError(t, err)
			assert.Len(t, files, 1)
		})
	}
}

func TestAKeyThatASlipOnceMadeIsNotLost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file has such a name")
	}
	t.Chdir(t.TempDir())
	key, err := server.LoadOrCreateKey("relay.key\r")
	require.NoError(t, err)
	_, output := serveOnce(t, "--key-file", "relay.key\r")
	assert.Contains(t, output, "public key "+key.String())
}

func TestRelayKeyReadsTheVariable(t *testing.T) {
	t.Chdir(t.TempDir())
	key, err := server.LoadOrCreateKey("relay.key")
	require.NoError(t, err)
	t.Setenv("ROLLBACK_RELAY_KEY_FILE", "relay.key")
	var out strings.Builder
	assert.Zero(t, run(t.Context(), []string{"relay", "key\r"}, &out, &out))
	assert.Equal(t, key.String()+"\n", out.String())
}

func TestTheVariablesOfAKubernetesServiceArePassedOver(t *testing.T) {
	for name, value := range map[string]string{
		"PORT": "udp://10.0.0.7:7777", "SERVICE_HOST": "10.0.0.7", "SERVICE_PORT_GAME": "7777", "PORT_7777_UDP_ADDR": "10.0.0.7",
		"REDIS_PORT": "tcp://10.0.0.8:6379", "MAXROOMS": "5",
	} {
		t.Setenv(envPrefix+"_"+name, value)
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	o := serveFlags(flags)
	require.NoError(t, parseRelayFlags(flags, nil, io.Discard, fromEnvironment))
	assert.EqualValues(t, defaultRelayPort, o.port.decimal)
	status, output := serveOnce(t)
	assert.Zero(t, status)
	assert.Equal(t, 1, strings.Count(output, "is no option"), output)
	assert.Contains(t, output, "ROLLBACK_RELAY_MAXROOMS")
}

func TestNumbersAreReadAsTypedOrTheFormIsNamed(t *testing.T) {
	for typed, want := range map[string]string{
		"port=047777": "47777", "port=0": "0", "port=0x1F": "plain digits", `port="7777"`: "plain digits", "port=7777\r": "plain digits",
		"max-rooms=010": "10", "max-rooms=10,000": "plain digits", "max-rooms=10.000": "plain digits", "max-rooms=10k": "plain digits",
		"max-seat-bytes=1MiB": "1048576", "max-seat-bytes=512kB": "512000", "max-seat-bytes=4096B": "4096", "max-seat-bytes=04096": "4096",
		"max-seat-bytes=8Mb": "like 65536, 512KiB", "max-seat-bytes=1M": "like 65536", "max-seat-bytes=1,5MB": "like 65536",
		"max-seat-bytes=99999999999999GiB": "like 65536", "lobby-timeout=90m": "1h30m0s",
		"lobby-timeout=60": "its unit, like 90s", "lobby-timeout='90m'": "its unit, like 90s", "verbose=yes": `invalid boolean value "yes"`,
	} {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		serveFlags(flags)
		var stderr strings.Builder
		name, _, _ := strings.Cut(typed, "=")
		if parseRelayFlags(flags, []string{"--" + typed}, &stderr) == nil {
			assert.Equal(t, want, flags.Lookup(name).Value.String(), typed)
		} else {
			assert.Contains(t, stderr.String(), "-"+name)
			assert.Contains(t, stderr.String(), want)
		}
	}
	assert.Zero(t, run(t.Context(), []string{"relay", "serve", "--help"}, io.Discard, io.Discard))
}

func TestAnOriginWithMoreThanASiteInItStopsTheRelay(t *testing.T) {
	for typed, want := range map[string]string{
		"game.example.com # or * for any":   "is not a pattern",
		`"game.example.com"`:                "is not a pattern",
		"game.example.com, *":               "must be the only one",
		"https://game.example.com:443":      "remove :443",
		"game.example.com, localhost:8000 ": "websocket on",
	} {
		status, output := serveOnce(t, "--websocket", "127.0.0.1:0", "ROLLBACK_RELAY_ORIGIN="+typed)
		assert.Equal(t, want == "websocket on", status == 0, typed)
		assert.Contains(t, output, want)
	}
}
