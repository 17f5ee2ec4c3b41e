package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"

	"github.com/rollback/rollback/internal/tools/lag"
	"github.com/rollback/rollback/internal/tools/safetext"
)

//go:embed timeline.html
var timelineHTML string

func runTimeline(_ context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("rollback timeline", flag.ContinueOnError)
	output := flags.String("o", "", "the `file` to write the page to, or - for standard output (default FILE.html)")
	names, err := parseFiles(flags, 1, args, stderr)
	if err != nil {
		return err
	}
	timeline, err := readFile(names[0], lag.Read, stderr)
	if err != nil {
		return err
	}
	content := newTimelinePage(safetext.Escape(filepath.Base(names[0])), timeline)
	var page bytes.Buffer
	if err := template.Must(template.New("").Parse(timelineHTML)).Execute(&page, content); err != nil {
		return err
	}
	if *output == "-" || *output == "" && names[0] == "-" {
		_, err = page.WriteTo(stdout)
		return err
	}
	path := cmp.Or(*output, names[0]+".html")
	if sameFile(path, names[0]) {
		return fail(stderr, fmt.Errorf("%s is the timeline itself; give -o another file", path))
	}
	if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
		return errors.New(oneLine(err))
	}
	_, err = fmt.Fprintf(stdout, "%s\nThe plots are in %s\n", content.Cause, safetext.Escape(path))
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
