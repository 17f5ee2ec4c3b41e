// Package collector gathers, during a match, what a report of a desync needs, and writes the file.
package collector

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
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/tools/report"
)

const (
	// maxReports bounds the files of one session.
	maxReports = 4
	// reportPatience is how long a report waits for the other peer's state.
	reportPatience = 20 * time.Second
)

// Game is the saved states of a session.
type Game interface {
	Encode(buf []byte, cell synclayer.Cell, use contract.Use) ([]byte, error)
	Hash(cell synclayer.Cell) (uint64, error)
}

// Collector makes a session's reports. A nil one makes none.
type Collector struct {
	dir      string
	settings report.Settings
	local    []int
	header   replay.Header
	history  *history

	begun   int
	waiting []*draft
	// done has room for every result, so that no writer waits.
	done    chan contract.Event
	writers sync.WaitGroup
}

// A draft is a report that is not yet being written.
type draft struct {
	report.Report
	// frame is the session's own number for the report's.
	frame base.Frame
	// deadline is when it goes without the other peer's state.
	deadline time.Duration
	// replay, if not nil, is writing into replayFile.
	replay     *replay.Writer
	replayFile bytes.Buffer
}

// New returns the collector of a session, and becomes the recorder in its configuration: the one
// that was there still gets every row. runahead and stateShape go into the files.
func New(dir string, cfg *contract.Config, game Game, runahead int, stateShape uint64) *Collector {
	c := &Collector{
		dir: dir, local: cfg.Local.List(), history: newHistory(cfg, game), done: make(chan contract.Event, maxReports),
		settings: report.Settings{
			GameVersion: cfg.GameVersion, Players: cfg.Players, FPS: cfg.FPS, Window: cfg.Window, InputDelay: cfg.Delay,
			ChecksumInterval: cfg.SumInterval, Runahead: runahead, Sparse: cfg.Sparse, InPlace: cfg.InPlace, Repair: cfg.Repair,
		},
		header: replay.Header{
			Players: cfg.Players, FPS: cfg.FPS, SumInterval: cfg.SumInterval, KeyInterval: replay.MaxKeyInterval, Format: cfg.Format,
			StateShape: stateShape, GameVersion: cfg.GameVersion, InputShape: cfg.InputShape,
		},
	}
	cfg.Recorder = c.history
	return c
}

// Keep takes the final state of a compared frame. verified is the last on which all agreed.
func (c *Collector) Keep(f base.Frame, cell synclayer.Cell, verified base.Frame) {
	if c.begun < maxReports {
		c.history.keep(f, cell, verified)
	}
}

// Observe sees each event before the game does.
func (c *Collector) Observe(e *contract.Event, now time.Duration) {
	if c == nil {
		return
	}
	switch e.Kind {
	case contract.DesyncDetected:
		c.begin(e, now)
	case contract.DesyncDiagnosed:
		c.finish(func(d *draft) bool {
			isAnswer := d.frame == e.Frame && slices.Equal(d.Theirs.Handles, e.Handles)
			if isAnswer {
				d.complete(e)
			}
			return isAnswer
		})
	case contract.Disconnected:
		c.finish(func(d *draft) bool { return slices.Equal(d.Theirs.Handles, e.Handles) })
	}
}

func (c *Collector) begin(e *contract.Event, now time.Duration) {
	if c.begun == maxReports {
		return
	}
	c.begun++
	d := &draft{frame: e.Frame, deadline: now + reportPatience, Report: report.Report{
		Frame: c.history.cfg.Shown(e.Frame), Agreed: base.NullFrame, Settings: c.settings,
		Ours:   report.Side{Handles: c.local, Checksum: e.LocalSum, Build: report.Build()},
		Theirs: report.Side{Handles: e.Handles, Checksum: e.RemoteSum},
	}}
	if len(c.local) == 0 {
		d.deadline = now // a host sends a spectator no state to compare
	}
	c.history.fill(d, &c.header)
	c.waiting = append(c.waiting, d)
	if c.begun == maxReports {
		c.history.release()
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
func (c *Collector) finish(ready func(*draft) bool) {
	c.waiting = slices.DeleteFunc(c.waiting, func(d *draft) bool {
		if !ready(d) {
			return false
		}
		c.writers.Go(func() {
			path, err := d.save(c.dir)
			c.done <- contract.Event{Kind: contract.ReportWritten, Frame: d.frame, Path: path, Err: err}
		})
		return true
	})
}

// Poll writes what has waited long enough, or everything once the session has
// ended, and tells host of the files that are written.
func (c *Collector) Poll(now time.Duration, ended bool, host contract.Host) {
	if c == nil || c.begun == 0 {
		return
	}
	c.finish(func(d *draft) bool { return ended || now >= d.deadline })
	for len(c.done) > 0 {
		host.Event(<-c.done)
	}
}

// Close waits for the files.
func (c *Collector) Close(host contract.Host) {
	if c != nil {
		c.Poll(0, true, host)
		c.writers.Wait()
		c.Poll(0, true, host)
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
