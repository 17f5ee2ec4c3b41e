package rollback

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/tools/report"
)

const (
	// maxReports bounds the files of one session.
	maxReports = 4
	// reportPatience is how long a report waits for the other peer's state.
	reportPatience = 20 * time.Second
)

// WithDesyncReports makes a P2P or spectator session write a file into dir when it
// desyncs, for a player to attach to a bug report. It holds both states, the last
// that agreed, the inputs between, the settings, and both platforms and builds, but
// no address, token or match ID. `rollback report` prints it, and rollbacktest.Report
// makes it a test. A DesyncReportEvent gives its path.
//
// It turns on [SessionBuilder.WithDesyncDiagnosis], which the other peer needs too, or
// its state is missing. It costs encoding each compared state again. A session writes
// at most 4 files of at most 50 MiB, on a goroutine, and only Close waits for that.
// With "", the default, it writes none.
func (b *SessionBuilder[I, S]) WithDesyncReports(dir string) *SessionBuilder[I, S] {
	b.reportDir = dir
	return b
}

// DesyncReportEvent follows a DesyncDetectedEvent in a session that was built
// WithDesyncReports, once the file is written or that has failed.
type DesyncReportEvent struct {
	Frame Frame
	// Path is empty if Err is not nil.
	Path string
	Err  error

	_ struct{}
}

func (e DesyncReportEvent) String() string {
	if e.Err != nil {
		return fmt.Sprintf("the report of the desync at frame %d was not written: %v", e.Frame, e.Err)
	}
	return fmt.Sprintf("the report of the desync at frame %d is %s", e.Frame, e.Path)
}

func (DesyncReportEvent) event() {}

// desyncReports makes a session's reports. A nil one makes none.
type desyncReports[I, S any] struct {
	dir      string
	settings report.Settings
	local    []int
	header   replay.Header
	history  *reportHistory[I, S]

	begun   int
	waiting []*draft
	// done has room for every result, so that no writer waits.
	done    chan contract.Event
	writers sync.WaitGroup
}

// A draft is a report that is not yet being written.
type draft struct {
	report.Report
	// deadline is when it goes without the other peer's state.
	deadline time.Duration
	// replay, if not nil, is writing into replayFile.
	replay     *replay.Writer
	replayFile bytes.Buffer
}

// startReports comes after record, since it reads the confirmed rows as a recorder does.
func (b *SessionBuilder[I, S]) startReports(cfg *contract.Config, g *game[I, S]) *desyncReports[I, S] {
	if b.reportDir == "" {
		return nil
	}
	cfg.Diagnose = true
	r := &desyncReports[I, S]{
		dir: b.reportDir, local: cfg.Local.List(), history: newReportHistory(cfg, g), done: make(chan contract.Event, maxReports),
		settings: report.Settings{
			GameVersion: cfg.GameVersion, Players: cfg.Players, FPS: cfg.FPS, Window: cfg.Window, InputDelay: cfg.Delay,
			ChecksumInterval: cfg.SumInterval, Runahead: b.runahead, Sparse: cfg.Sparse, InPlace: g.vault.InPlace(), Repair: cfg.Repair,
		},
		header: replay.Header{
			Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval, KeyInterval: replay.MaxKeyInterval, Format: cfg.Format,
			StateShape: g.vault.Shape(), MayMark: g.vault.InPlace(), GameVersion: cfg.GameVersion, InputShape: cfg.InputShape,
		},
	}
	cfg.Recorder = r.history
	return r
}

// observe sees each event before the game does.
func (r *desyncReports[I, S]) observe(e *contract.Event, now time.Duration) {
	if r == nil {
		return
	}
	switch e.Kind {
	case contract.DesyncDetected:
		r.begin(e, now)
	case contract.DesyncDiagnosed:
		r.finish(func(d *draft) bool {
			isAnswer := d.Frame == e.Frame && slices.Equal(d.Theirs.Handles, e.Handles)
			if isAnswer {
				d.complete(e)
			}
			return isAnswer
		})
	case contract.Disconnected:
		r.finish(func(d *draft) bool { return slices.Equal(d.Theirs.Handles, e.Handles) })
	}
}

func (r *desyncReports[I, S]) begin(e *contract.Event, now time.Duration) {
	if r.begun == maxReports {
		return
	}
	r.begun++
	d := &draft{deadline: now + reportPatience, Report: report.Report{
		Frame: e.Frame, Agreed: base.NullFrame, Settings: r.settings,
		Ours:   report.Side{Handles: r.local, Checksum: e.LocalSum, Build: report.Build()},
		Theirs: report.Side{Handles: e.Handles, Checksum: e.RemoteSum},
	}}
	if len(r.local) == 0 {
		d.deadline = now // a host sends a spectator no state to compare
	}
	r.history.fill(d, &r.header)
	r.waiting = append(r.waiting, d)
	if r.begun == maxReports {
		r.history.stop()
	}
}

func (d *draft) complete(diagnosed *contract.Event) {
	d.Theirs.State = diagnosed.Evidence.State
	d.Theirs.Build = diagnosed.Evidence.Build
	for _, found := range diagnosed.Differences {
		d.Differences = append(d.Differences, report.Difference(found))
	}
}

// finish starts writing the drafts that are ready.
func (r *desyncReports[I, S]) finish(ready func(*draft) bool) {
	r.waiting = slices.DeleteFunc(r.waiting, func(d *draft) bool {
		if !ready(d) {
			return false
		}
		r.writers.Go(func() {
			path, err := d.save(r.dir)
			r.done <- contract.Event{Kind: contract.ReportWritten, Frame: d.Frame, Path: path, Err: err}
		})
		return true
	})
}

// poll writes what has waited long enough, or everything once the session has
// ended, and tells host of the files that are written.
func (r *desyncReports[I, S]) poll(now time.Duration, ended bool, host contract.Host) {
	if r == nil || r.begun == 0 {
		return
	}
	r.finish(func(d *draft) bool { return ended || now >= d.deadline })
	for len(r.done) > 0 {
		host.Event(<-r.done)
	}
}

// close waits for the files.
func (r *desyncReports[I, S]) close(host contract.Host) {
	if r != nil {
		r.poll(0, true, host)
		r.writers.Wait()
		r.poll(0, true, host)
	}
}

func (d *draft) save(dir string) (path string, err error) {
	if d.Theirs.State == nil {
		d.Omitted = append(d.Omitted, "the other peer's state did not come: it needs WithDesyncReports or WithDesyncDiagnosis too, and a spectator is sent none")
	}
	if d.replay != nil {
		if err := d.replay.Close(); err != nil {
			d.Omitted = append(d.Omitted, fmt.Sprintf("the inputs could not be written: %v", err))
		} else {
			d.Replay = d.replayFile.Bytes()
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, fmt.Sprintf("desync-frame-%d-*.zip", d.Frame))
	if err != nil {
		return "", err
	}
	if err := errors.Join(d.Write(file), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
