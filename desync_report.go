package rollback

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/tools/report"
	"github.com/rollback/rollback/internal/tools/report/collector"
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

// collectReports comes after record, since it reads the confirmed rows as a recorder does.
func (b *SessionBuilder[I, S]) collectReports(cfg *contract.Config, g *game[I, S]) *collector.Collector {
	if b.reportDir == "" {
		return nil
	}
	cfg.Diagnose = true
	cfg.Build = report.Build()
	return collector.New(b.reportDir, cfg, g, b.runahead, g.vault.Shape())
}
