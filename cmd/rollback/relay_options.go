package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3"

	"github.com/rollback/rollback/internal/tools/safetext"
)

const envPrefix = "ROLLBACK_RELAY"

// fromEnvironment lets --max-rooms come from ROLLBACK_RELAY_MAX_ROOMS, and so on.
var fromEnvironment = ff.WithEnvVarPrefix(envPrefix)

func parseRelayFlags(flags *flag.FlagSet, args []string, stderr io.Writer, options ...ff.Option) error {
	flags.SetOutput(io.Discard)
	err := ff.Parse(flags, args, options...)
	switch {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(stderr)
		flags.Usage()
		return err
	case err != nil:
		fmt.Fprintf(stderr, "%s\nsee %s --help\n", safetext.Escape(err.Error()), flags.Name())
		return errUsage
	case flags.NArg() > 0:
		fmt.Fprintf(stderr, "%s takes only options, not %q; see --help\n", flags.Name(), flags.Arg(0))
		return errUsage
	}
	return nil
}

// decimal is a whole number. Package flag would read 010 as 8.
type decimal int

func (d *decimal) String() string { return strconv.Itoa(int(*d)) }

func (d *decimal) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil {
		return fmt.Errorf("write a whole number in plain digits, like 10000, not %q", text)
	}
	*d = decimal(n)
	return nil
}

// byteCount is a decimal that may have a unit.
type byteCount int

func (b *byteCount) String() string { return strconv.Itoa(int(*b)) }

var byteUnits = map[string]int{"": 1, "B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}

func (b *byteCount) Set(text string) error {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.Atoi(strings.TrimSuffix(text, unit))
	size := byteUnits[unit]
	if err != nil || size == 0 || n > math.MaxInt/size {
		return fmt.Errorf("write a number of bytes, like 65536, 512KiB or 2MB, not %q", text)
	}
	*b = byteCount(n * size)
	return nil
}

// duration says what form it has, where package flag says only "parse error".
type duration time.Duration

func (d *duration) String() string { return time.Duration(*d).String() }

func (d *duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("write a number and its unit, like 90s, 10m or 1h30m, not %q", text)
	}
	*d = duration(parsed)
	return nil
}

// Kubernetes sets variables like these for every service whose name begins with rollback-relay.
var serviceVariable = regexp.MustCompile(`^\w+(_SERVICE_HOST|_SERVICE_PORT\w*|_PORT_\d+_\w+)=|^\w+_PORT=(tcp|udp|sctp)://`)

// listenPort is a decimal that passes over the value which Kubernetes gives ROLLBACK_RELAY_PORT.
type listenPort struct{ decimal }

func (p *listenPort) Set(text string) error {
	if serviceVariable.MatchString(variableOf("port") + "=" + text) {
		return nil
	}
	return p.decimal.Set(text)
}

func variableOf(option string) string {
	return envPrefix + "_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_"))
}

// strayVariables returns the variables that seem meant for the relay, and set no option.
func strayVariables() (names []string) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	serveFlags(flags)
	known := map[string]bool{}
	flags.VisitAll(func(f *flag.Flag) { known[variableOf(f.Name)] = os.Getenv(variableOf(f.Name)) != "" })
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name) // Windows ignores case
		meant := strings.Contains(upper, envPrefix) || upper == "ROLLBACK_KEY_FILE" || upper == "RELAY_KEY_FILE"
		if meant && value != "" && !known[upper] && !serviceVariable.MatchString(entry) {
			names = append(names, name)
		}
	}
	return names
}
