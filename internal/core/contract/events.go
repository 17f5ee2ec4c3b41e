package contract

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/budget"
	"github.com/rollback/rollback/internal/core/pause"
)

// EventKind says which public event an Event becomes.
type EventKind uint8

// The kinds, with the fields of Event that each uses besides Addr and Handles.
const (
	Synchronizing      EventKind = iota // Count
	Synchronized                        //
	Interrupted                         // Remaining
	NetworkResumed                      //
	Disconnected                        // Frame, Reason
	DesyncDetected                      // Frame, LocalSum, RemoteSum
	DesyncDiagnosed                     // Frame, Differences, Evidence
	ReportWritten                       // Frame, Path, Err
	DesyncResolved                      // Frame
	WaitRecommendation                  // Count
	DelayChanged                        // Count
	Paused                              // Remaining
	Unpaused                            //
	Joined                              // Frame
	SnapshotLoaded                      // Frame
	Stalled                             //
	StallEnded                          //
	Message                             // Text
	BacklogFull
	InputReplaced  // Frame, Count
	Saved          // Frame, Path, Err
	MessagesMissed // Count
	CatchingUp     // Received, Played, Remaining
	MatchPaused    // Frame, Remaining
	MatchResumed   // Frame, PauseEnd, Nameless
	BudgetChanged  // Budget
)

// Event is something that the game is told.
type Event struct {
	Kind                EventKind
	Addr                Addr
	Handles             []int
	Frame               base.Frame
	Count               int
	Remaining           time.Duration
	Received, Played    float64
	Reason              base.Reason
	LocalSum, RemoteSum uint64
	Text                string
	Differences         []Difference
	Evidence            Evidence
	Path                string
	Err                 error
	PauseEnd            pause.End
	Budget              *budget.Report
	// Nameless says that Addr and Handles are not those of whoever did it.
	Nameless bool
}

// Evidence is what a peer has sent about a desync.
type Evidence struct {
	State []byte
	// Build is empty if it did not say.
	Build string
}

// Topic says what a Violation is about.
type Topic uint8

// The topics.
const (
	AboutProtocol Topic = iota
	AboutChecksum
	AboutState
	AboutHandshake
	AboutSettings
)

// Violation is something unexpected that the session survives.
type Violation struct {
	Topic Topic
	// Severe is set when something that the game asked for was not done.
	Severe   bool
	Message  string
	Location string
}
