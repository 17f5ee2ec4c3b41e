// Package sim is the deterministic simulator. It runs real sessions on a virtual
// clock and network through a scenario of faults, heals the network, and has an
// oracle outside the sessions check what they did. A seed picks the scenario and
// all the network's luck, so any failure can be replayed.
package sim

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/keytext"
)

// Expect is what a scenario promises beyond the rules that always hold.
type Expect string

// The promises.
const (
	ExpectAnything Expect = ""
	ExpectNoLoss   Expect = "no-loss"  // nobody is dropped
	ExpectOneLoss  Expect = "one-loss" // all but one peer play on together
	ExpectAllEnd   Expect = "all-end"  // everyone left ends with ErrReconnectTimeout
)

// Match is the settings that all peers share.
type Match struct {
	Seed uint64
	// InputBytes is the most that an input carries; 0 is a fixed-size type.
	InputBytes int
	// Presses gives that type a once field. Every peer must then be OneShot, and needs no predictor.
	Presses bool
	// StateBytes of noise in the state make a snapshot take some time.
	StateBytes         int
	SumInterval        int
	Timeout, Reconnect time.Duration
	PlayOn, Tokens     bool
	Diagnose, Repair   bool
	Heal               time.Duration // when the faults end
	Expect             Expect
	// Named gives the players profiles. SeatHold, if they have tokens, opens the world.
	Named    bool
	SeatHold time.Duration
	// Strangers gives a new token to each restart of one who has played in an open world.
	Strangers bool
}

// Peer is one playing process.
type Peer struct {
	Handles              int
	Window, Delay, Queue int
	Sparse, OneShot      bool
	AutoDelay            bool
	// Budget gives it a frame budget, and requests whose cost comes and goes.
	Budget bool
	Pacing int
	// SkewPPM is how much faster than true time its clock runs.
	SkewPPM int
	Start   time.Duration
	// Reserved is a seat that stays empty until a restart action.
	Reserved       bool
	LateSpectators int
	BroadcastDelay time.Duration
	// Timeout is the match's unless set.
	Timeout time.Duration
}

// Line is the home line that all of a process's packets leave by.
type Line struct {
	Process int
	// Kbit is its rate a second, and Queue how long a packet may wait for it.
	Kbit  int
	Queue time.Duration
	MTU   int
	// An upload competes for it from UploadAt, for UploadFor or until the faults end.
	UploadAt, UploadFor time.Duration
}

// Spectator is one watching process. They are numbered after the peers.
type Spectator struct {
	Host int
	Late bool
	// Timeout is the match's unless set.
	Start, Timeout time.Duration
}

// Verb says what an Action does.
type Verb string

// The verbs. A and B are process numbers.
const (
	Weather   Verb = "weather"   // every link gets the conditions
	Link      Verb = "link"      // the link from A to B does
	Cut       Verb = "cut"       // from A to B, For so long
	Partition Verb = "partition" // between the processes in the bit set A and the rest
	Deafen    Verb = "deafen"    // nothing reaches A
	Mute      Verb = "mute"      // nothing leaves A
	Freeze    Verb = "freeze"    // A does not run
	Idle      Verb = "idle"      // A polls, and does not play
	Move      Verb = "move"      // A goes on at a new address
	StepClock Verb = "step"      // A's clock jumps by For
	Crash     Verb = "crash"
	Restart   Verb = "restart" // A starts afresh, at a new address if B is 1
	Leave     Verb = "leave"
	Close     Verb = "close"
	Kick      Verb = "kick"   // A kicks B
	Delay     Verb = "delay"  // one of A's players gets the input delay B
	Desync    Verb = "desync" // A's game goes wrong once
	Resync    Verb = "resync" // A asks for a state
	Pause     Verb = "pause"  // A calls PauseMatch
	Resume    Verb = "resume" // A calls ResumeMatch
	Finish    Verb = "finish" // the game ends some B frames on; if A is 1, a desync moves that frame
)

// Action is one fault. Chances are in percent.
type Action struct {
	At   time.Duration
	Do   Verb
	A, B int
	For  time.Duration

	Latency, Jitter                          time.Duration
	Loss, Burst, Duplicate, Reorder, Corrupt int
}

// Scenario is all that a run depends on.
type Scenario struct {
	Match
	Peers      []Peer
	Spectators []Spectator
	Lines      []Line
	Actions    []Action
	// Timelines record the first runs of some processes. They are no part of the text form.
	Timelines map[int]*rollback.Timeline
}

// String returns the text form: a line for each part, with its non-zero fields.
func (s *Scenario) String() string {
	var b strings.Builder
	writeLine(&b, "match", s.Match)
	for _, p := range s.Peers {
		writeLine(&b, "peer", p)
	}
	for _, w := range s.Spectators {
		writeLine(&b, "spectator", w)
	}
	for _, l := range s.Lines {
		writeLine(&b, "line", l)
	}
	for _, a := range s.Actions {
		writeLine(&b, "action", a)
	}
	return b.String()
}

func writeLine[T any](b *strings.Builder, word string, part T) {
	b.WriteString(word)
	for field, value := range reflect.ValueOf(part).Fields() {
		if !value.IsZero() {
			fmt.Fprintf(b, " %s=%v", field.Name, value)
		}
	}
	b.WriteByte('\n')
}

// Parse reads the text form. A # starts a comment.
func Parse(text string) (*Scenario, error) {
	s := &Scenario{}
	for i, line := range strings.Split(keytext.Decode([]byte(text)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		var err error
		switch words[0] {
		case "match":
			s.Match, err = parseLine[Match](words[1:])
		case "peer":
			err = parseInto(&s.Peers, words[1:])
		case "spectator":
			err = parseInto(&s.Spectators, words[1:])
		case "line":
			err = parseInto(&s.Lines, words[1:])
		case "action":
			err = parseInto(&s.Actions, words[1:])
		default:
			err = fmt.Errorf("%q is not match, peer, spectator, line or action", words[0])
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return s, s.check()
}

func (s *Scenario) check() error {
	if len(s.Peers) == 0 {
		return fmt.Errorf("the scenario has no peer")
	}
	for _, w := range s.Spectators {
		if w.Host < 0 || w.Host >= len(s.Peers) {
			return fmt.Errorf("a spectator's host is %d, which is not a peer", w.Host)
		}
	}
	count := len(s.Peers) + len(s.Spectators)
	for _, l := range s.Lines {
		if l.Process < 0 || l.Process >= count {
			return fmt.Errorf("a line's process is %d, which does not exist", l.Process)
		}
	}
	for _, a := range s.Actions {
		paired := a.Do == Link || a.Do == Cut || a.Do == Kick
		if a.A < 0 || a.B < 0 || a.Do != Partition && a.A >= count || paired && a.B >= count {
			return fmt.Errorf("the %s at %v names a process that does not exist", a.Do, a.At)
		}
	}
	return nil
}

func parseInto[T any](list *[]T, words []string) error {
	part, err := parseLine[T](words)
	*list = append(*list, part)
	return err
}

func parseLine[T any](words []string) (part T, err error) {
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		field := reflect.ValueOf(&part).Elem().FieldByName(name)
		if !field.IsValid() {
			return part, fmt.Errorf("%T has no field %q", part, name)
		}
		if d, ok := field.Addr().Interface().(*time.Duration); ok {
			*d, err = time.ParseDuration(text)
		} else if _, err = fmt.Sscanf(text+"\n", "%v\n", field.Addr().Interface()); err != nil {
			err = fmt.Errorf("%s: %w", word, err)
		}
		if err != nil {
			return part, err
		}
	}
	return part, nil
}
