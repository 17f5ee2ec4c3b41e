package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/tools/report"
	"github.com/rollback/rollback/internal/tools/safetext"
)

func runReport(_ context.Context, args []string, stdout, stderr io.Writer) error {
	names, err := parseFiles(flag.NewFlagSet("rollback report", flag.ContinueOnError), 1, args, stderr)
	if err != nil {
		return err
	}
	r, err := readFile(names[0], report.Read, stderr)
	if err != nil {
		return err
	}
	_, err = io.WriteString(stdout, describeReport(r))
	return err
}

func describeReport(r *report.Report) string {
	var text strings.Builder
	// Nearly all of it is another machine's words.
	line := func(format string, args ...any) {
		text.WriteString(safetext.Escape(fmt.Sprintf(format, args...)) + "\n")
	}
	if r.Agreed == base.NullFrame {
		line("%s and %s differ at frame %d.", r.Ours, r.Theirs, r.Frame)
	} else {
		line("%s and %s differ at frame %d, and agreed at frame %d.", r.Ours, r.Theirs, r.Frame, r.Agreed)
	}
	line("")
	for _, side := range []report.Side{r.Ours, r.Theirs} {
		line("%-12s checksum %016x  %s", side, side.Checksum, cmp.Or(side.Build, "build unknown"))
	}
	s := r.Settings
	line("%-12s game version %q, %d players, %d FPS, window %d, delay %d, a checksum every %d frames", "settings",
		s.GameVersion, s.Players, s.FPS, s.Window, s.InputDelay, s.ChecksumInterval)
	line("%-12s runahead %d, sparse saving %v, saving in place %v, repair %v", "", s.Runahead, s.Sparse, s.InPlace, s.Repair)
	if len(r.Differences) > 0 {
		line("")
		line("The fields that differ, %s != %s:", r.Ours, r.Theirs)
	} else if r.Theirs.State != nil {
		line("")
		line("No field can be named: look at the game's own checksum, or at what only a pointer key leads to.")
	}
	for _, d := range r.Differences {
		line("    %s: %s != %s", cmp.Or(d.Path, "the state"), d.Ours, d.Theirs)
		if d.Exemption != "" {
			line("        if it plays no part in the simulation: %s", d.Exemption)
		}
	}
	for _, omitted := range r.Omitted {
		line("")
		line("Missing: %s.", omitted)
	}
	if r.Replay != nil {
		line("")
		line("To play its inputs again, call rollbacktest.Report(t, game, path) in a test.")
	}
	return text.String()
}
