package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rollback/rollback/internal/tools/safetext"
)

// parseFiles parses args, which must name so many files, and returns their names.
func parseFiles(flags *flag.FlagSet, files int, args []string, stderr io.Writer) ([]string, error) {
	flags.SetOutput(io.Discard) // its errors quote an argument, which may be any file's name
	usage := func() {
		fmt.Fprintf(stderr, "Usage: %s [options]%s\nA FILE of - is standard input.\n", flags.Name(), strings.Repeat(" FILE", files))
		flags.SetOutput(stderr)
		flags.PrintDefaults()
	}
	var names []string
	for ; len(args) > 0; args = flags.Args()[min(1, flags.NArg()):] { // options may follow a file
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			usage()
			return nil, err
		} else if err != nil {
			fmt.Fprintln(stderr, oneLine(err))
			usage()
			return nil, errUsage
		}
		names = append(names, flags.Args()[:min(1, flags.NArg())]...)
	}
	if len(names) != files {
		usage()
		return nil, errUsage
	}
	return names, nil
}

// openFile opens a file that parseFiles returned.
func openFile(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	return os.Open(name)
}

func closeFile(f *os.File) {
	if f != os.Stdin {
		_ = f.Close() // it was only read
	}
}

// readFile reads a file that parseFiles returned. It prints why if it cannot, and then returns errUsage.
func readFile[T any](name string, read func(io.Reader) (T, error), stderr io.Writer) (content T, err error) {
	file, err := openFile(name)
	if err == nil {
		defer closeFile(file)
		if content, err = read(file); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	if err != nil {
		return content, fail(stderr, err)
	}
	return content, nil
}

// fail prints an error as one line of plain text, and returns errUsage.
func fail(stderr io.Writer, err error) error {
	fmt.Fprintln(stderr, "rollback:", oneLine(err))
	return errUsage
}

func oneLine(err error) string {
	return safetext.Escape(strings.ReplaceAll(err.Error(), "rollback: ", ""))
}

// isTerminal reports whether what is written to w is shown, and not kept.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
