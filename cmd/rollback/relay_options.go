package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const envPrefix = "ROLLBACK_RELAY_"

// parseRelayFlags reads a command line as scripts and people write it.
func parseRelayFlags(flags *flag.FlagSet, args []string, stderr io.Writer) error {
	typed := flag.NewFlagSet(flags.Name(), flag.ContinueOnError)
	typed.SetOutput(stderr)
	typed.Usage = func() {}
	flags.VisitAll(func(f *flag.Flag) {
		define := typed.Func
		if _, isBool := valueOf(f).(bool); isBool {
			define = typed.BoolFunc
		}
		define(f.Name, "", func(text string) error { return setTyped(flags, f, text) })
	})
	switch err := typed.Parse(withoutReturns(args)); {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(stderr)
		flags.Usage()
		return err
	case err != nil:
		fmt.Fprintf(stderr, "see %s --help\n", flags.Name())
		return errUsage
	case typed.NArg() > 0:
		fmt.Fprintf(stderr, "%s takes only options, not %q; see --help\n", flags.Name(), typed.Arg(0))
		return errUsage
	}
	return nil
}

// withoutReturns drops the carriage return that ends a line of a script from Windows,
// unless it is part of a value: a key file may have been made with it in its name.
func withoutReturns(args []string) []string {
	if len(args) == 0 {
		return args
	}
	rest, last := args[:len(args)-1], args[len(args)-1]
	switch {
	case last == "\r":
		return rest
	case strings.HasPrefix(last, "-") && !strings.Contains(last, "="):
		return append(slices.Clone(rest), strings.TrimSuffix(last, "\r"))
	}
	return args
}

func valueOf(f *flag.Flag) any {
	if getter, ok := f.Value.(flag.Getter); ok {
		return getter.Get()
	}
	return nil
}

// tidy removes the space and the pair of quotes that files and tools leave round a value.
func tidy(text string) string {
	text = strings.TrimSpace(text)
	for _, quote := range []string{`"`, "'"} {
		if len(text) >= 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return strings.TrimSpace(text[1 : len(text)-1])
		}
	}
	return text
}

// setTyped sets an option, or says what form its value must have.
func setTyped(flags *flag.FlagSet, f *flag.Flag, text string) error {
	switch f.Name {
	case "key-file": // see keyFile
		return flags.Set(f.Name, text)
	case "credential":
		return flags.Set(f.Name, strings.TrimSuffix(text, "\r"))
	}
	text = tidy(text)
	var form string
	switch valueOf(f).(type) {
	case int, uint:
		form = "write a whole number, like 7777 or 10,000"
		if strings.HasSuffix(f.Name, "-bytes") {
			text, form = plainBytes(text), "write a number of bytes, like 65536, 512KiB or 2MB"
		}
		text = plainNumber(text)
	case time.Duration:
		form = "write a number and its unit, like 90s, 10m or 1h30m"
	case bool:
		form = "write true or false"
	default:
		return flags.Set(f.Name, text)
	}
	if flags.Set(f.Name, text) != nil {
		return errors.New(form)
	}
	return nil
}

var (
	grouped      = regexp.MustCompile(`^[1-9]\d{0,2}([, _]\d{3})+$`)
	leadingZeros = regexp.MustCompile(`^([+-]?)[0_]+(\d)`)
	withUnit     = regexp.MustCompile(`^(?i)(.*\d) ?([kmg]i?)?b$`)
	byteUnits    = map[string]int64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
)

// plainNumber removes the separators of thousands, and the zeros that package flag takes for octal.
func plainNumber(text string) string {
	if grouped.MatchString(text) {
		return strings.NewReplacer(",", "", " ", "", "_", "").Replace(text)
	}
	return leadingZeros.ReplaceAllString(text, "$1$2")
}

// plainBytes multiplies a unit out. It leaves what it cannot read, which includes bits.
func plainBytes(text string) string {
	parts := withUnit.FindStringSubmatch(text)
	if parts == nil || strings.HasSuffix(text, "b") && text != strings.ToLower(text) {
		return text
	}
	n, err := strconv.ParseInt(plainNumber(parts[1]), 10, 64)
	unit := byteUnits[strings.ToLower(parts[2])]
	if err != nil || n < 0 || n > math.MaxInt64/unit {
		return text
	}
	return strconv.FormatInt(n*unit, 10)
}

func variableOf(option string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(option, "-", "_"))
}

// Kubernetes sets such variables, and such a value for …_PORT, for every service
// whose name begins with rollback-relay.
var (
	serviceVariable = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_.+)?|PORT_\d+_(TCP|UDP|SCTP)(_.+)?)$`)
	serviceAddress  = regexp.MustCompile(`^(tcp|udp|sctp)://`)
)

func fromKubernetes(name, value string) bool {
	return serviceVariable.MatchString(name) || strings.HasSuffix(name, "_PORT") && serviceAddress.MatchString(value)
}

// fromEnvironment sets those of the named options that the command line has not.
func fromEnvironment(flags *flag.FlagSet, options []string) (mistake string) {
	flags.Visit(func(f *flag.Flag) {
		options = slices.DeleteFunc(slices.Clone(options), func(name string) bool { return name == f.Name })
	})
	for _, option := range options {
		name := variableOf(option)
		value := strings.TrimSpace(os.Getenv(name))
		if tidy(value) == "" || fromKubernetes(name, value) {
			continue
		}
		if err := setTyped(flags, flags.Lookup(option), value); err != nil {
			return fmt.Sprintf("%s is %q: %v", name, value, err)
		}
	}
	return ""
}

func optionsOf(flags *flag.FlagSet) (names []string) {
	flags.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	return names
}

// strayVariables returns the variables that seem meant for the relay, and set no option.
func strayVariables() (names []string) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	serveFlags(flags)
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		letters := strings.ToUpper(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), ""))
		meant := strings.HasPrefix(letters, "ROLLBACKRELAY") || letters == "ROLLBACKKEYFILE" || letters == "RELAYKEYFILE"
		known := slices.ContainsFunc(optionsOf(flags), func(option string) bool {
			return strings.EqualFold(name, variableOf(option)) && os.Getenv(variableOf(option)) == value // Windows ignores case
		})
		if meant && !known && value != "" && !fromKubernetes(name, value) {
			names = append(names, name)
		}
	}
	return names
}
