package relayhub

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/relay/relayclient"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
)

// session is what a process has cast, and been told.
type session struct {
	cast, answered bool
	ballot         result.Ballot
}

// reading is a process's part in the chat.
type reading struct {
	said  []string
	heard []string
}

// matchFacts is what the clients, and the operator, have learnt of one match.
type matchFacts struct {
	boot      int
	claimed   bool
	result    *result.Result
	summaries int
}

func (o *oracle) match(id uint64) *matchFacts {
	if o.matches[id] == nil {
		o.matches[id] = new(matchFacts)
	}
	return o.matches[id]
}

func (s *sim) talk(a *actor) {
	if text := fmt.Sprint(a.id, ":", len(a.said)); s.endings.IntN(60) == 0 && a.Say(text) == nil {
		a.said = append(a.said, text)
	}
}

// vote casts what a session might: mostly the common end, and soon after the first.
func (s *sim) vote(a *actor) {
	r := a.Room()
	if !r.Started || r.Self.IsSpectator() || a.ballot.Stage != result.Playing {
		return
	}
	match, odds := s.oracle.match(r.Start.MatchID), 400
	if match.claimed {
		odds = 40
	}
	switch roll := s.endings.IntN(10); {
	case !a.cast:
		a.cast = true
		// In half of the matches of three, the first seat has gone astray and ends early.
		if r.Settings.Players == 3 && r.Start.MatchID%2 == 0 {
			a.ballot.Passed = 51
			if r.Self == 0 {
				a.finish(match, result.Final{Frame: 50, Sum: 1})
			}
		}
	case s.endings.IntN(odds) > 0:
		return
	case roll < 1:
		a.ballot = result.Ballot{Stage: result.Withdrew}
		a.seat.troubled = true
	case roll < 4:
		a.ballot.Passed = 51
	default:
		a.finish(match, []result.Final{{Frame: 100, Sum: 1}, {Frame: 100, Sum: 2}, {Frame: 50, Sum: 1}}[max(roll-7, 0)])
	}
	a.Cast(r.Start.MatchID, a.ballot)
}

func (a *actor) finish(match *matchFacts, final result.Final) {
	a.ballot = result.Ballot{Stage: result.Finished, Final: final}
	a.seat.finals = append(a.seat.finals, final)
	match.claimed = true
}

// told holds what a process has been told against all that the others have.
func (o *oracle) told(a *actor) {
	if a.Room() == nil {
		return
	}
	id := a.Room().Start.MatchID
	own, answered := a.Told(id)
	match, decided := a.Result()
	if decided {
		o.oneResult(id, match)
	}
	if !answered || a.answered {
		return
	}
	a.answered = true
	o.seen[own.Outcome.String()]++
	switch {
	case !decided:
		o.seen["dismissed"]++
	case a.CameLate() && !a.Room().Self.IsSpectator():
		o.seen["told on returning"]++
	}
	if own.Outcome.Trusted() {
		o.oneResult(id, own)
		o.earned(a, own)
	}
}

func (o *oracle) oneResult(id uint64, r result.Result) {
	m := o.match(id)
	if m.result != nil && *m.result != r {
		o.fail("two results of one match: %+v and %+v", *m.result, r)
	}
	m.result = &r
}

// earned checks that a trusted result had the votes, and that no sound player was passed over.
func (o *oracle) earned(a *actor, r result.Result) {
	voters, sound := 0, 0
	for _, m := range a.Lineup().Players {
		switch seat := o.byName[m.Name]; {
		case slices.Contains(seat.finals, r.Final):
			voters++
		case !seat.troubled && !seat.kicked && !slices.ContainsFunc(seat.finals, func(f result.Final) bool { return f.Frame < 100 }):
			sound++ // and cannot have been dismissed
		}
	}
	if voters <= sound || r.Outcome == result.Agreed && voters < 2 {
		o.fail("%v without a majority: %d voted for it, and %d others were there", r.Outcome, voters, sound)
	}
}

// settledResults checks that a room's result has reached all its members, and that no vote is left hanging.
func (o *oracle) settledResults(actors []*actor) {
	playing := map[roomID]bool{}
	for _, a := range actors {
		if a.seated() && !a.Room().Self.IsSpectator() && a.ballot.Stage == result.Playing {
			playing[a.room] = true
		}
	}
	for _, a := range actors {
		if !a.seated() || !a.Room().Started {
			continue
		}
		id := a.Room().Start.MatchID
		_, answered := a.Told(id)
		if !answered && (o.match(id).result != nil || a.ballot.Stage == result.Finished && !playing[a.room]) {
			o.fail("actor %d never got its result", a.id)
		}
	}
}

func (o *oracle) summarized(s room.Summary) {
	o.seen["summary"]++
	m := o.match(s.MatchID)
	m.summaries++
	if m.summaries > 1 {
		o.fail("two summaries of one match")
	}
	o.oneResult(s.MatchID, s.Result)
	for _, p := range s.Players {
		own := p.Result
		if !own.Away && own.Frame != base.NullFrame && !slices.Contains(o.byName[p.Name].finals, own.Final) {
			o.fail("a summary has a vote that seat %d never cast", p.Seat)
		}
	}
}

// allSummarized is for a relay that has no room left. One that crashed is excused.
func (o *oracle) allSummarized() {
	for _, m := range o.matches {
		if m.boot == o.boots && m.summaries == 0 {
			o.fail("a match has no summary")
		}
	}
}

func (o *oracle) heard(a *actor, e relayclient.Event) {
	o.seen["text"]++
	if slices.Contains(a.heard, e.Text) {
		o.fail("actor %d heard %q twice", a.id, e.Text)
	}
	a.heard = append(a.heard, e.Text)
}

// settledTexts checks that the processes of a room have each heard an unbroken stretch of one order,
// and those that still have a seat all of it since they came, their own texts too.
func (o *oracle) settledTexts(actors []*actor) {
	next, last := map[string]string{}, map[roomID]string{}
	for _, a := range actors {
		for i := 1; i < len(a.heard); i++ {
			if other, ok := next[a.heard[i-1]]; ok && other != a.heard[i] {
				o.fail("texts are out of order, or one is skipped: %q and %q follow %q", other, a.heard[i], a.heard[i-1])
			}
			next[a.heard[i-1]] = a.heard[i]
		}
		if !a.seated() || len(a.heard)+len(a.said) == 0 {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(a.heard), func(text string) bool { return !slices.Contains(a.said, text) })
		if !slices.Equal(own, a.said) {
			o.fail("a text that Send accepted is lost: actor %d said %q and heard %q", a.id, a.said, own)
			return
		}
		newest := a.heard[len(a.heard)-1]
		if other, ok := last[a.room]; ok && other != newest {
			o.fail("a text is lost: one member's last is %q, and another's %q", other, newest)
		}
		last[a.room] = newest
	}
}

// toVoter makes a fault happen to the first link of a player in a match for which when is true.
func toVoter(when func(*matchFacts, *actor) bool, fault func(s *sim, l *link, id uint64)) func(*sim) {
	return func(s *sim) {
		for _, l := range s.hub.all {
			for _, a := range s.actors {
				own := l.member != nil && a.seated() && l.at.Name == string(a.sock.LocalAddr()) && a.Room().Started
				if own && when(s.oracle.match(a.Room().Start.MatchID), a) {
					s.plant = nil
					fault(s, l, a.Room().Start.MatchID)
					return
				}
			}
		}
	}
}

func endingPlants() map[string]func(*sim) {
	grant := func(sum uint64) func(*sim, *link, uint64) {
		return func(_ *sim, l *link, id uint64) {
			r := result.Result{Outcome: result.Forfeited, Final: result.Final{Frame: 100, Sum: sum}}
			l.Send(relaywire.Encode(&relaywire.Verdict{MatchID: id, Decided: true, Result: r}))
		}
	}
	finished := func(m *matchFacts, a *actor) bool { return m.result == nil && a.ballot.Final.Sum == 1 }
	repeat := func(times int) func(*sim) {
		return func(s *sim) {
			s.summarize = func(m room.Summary) {
				for range times {
					s.oracle.summarized(m)
				}
			}
		}
	}
	return map[string]func(*sim){
		"without a majority": toVoter(finished, grant(1)),
		"two results": toVoter(finished, func(s *sim, _ *link, id uint64) {
			s.oracle.summarized(room.Summary{MatchID: id, Result: result.Result{Outcome: result.Agreed}})
		}),
		"never got its result": func(s *sim) {
			for _, l := range s.hub.all {
				for id := range s.oracle.matches {
					if l.member != nil {
						l.member.Cast(s.now, &relaywire.Ballot{MatchID: id, Count: 1000}) // so that its own seem old
					}
				}
			}
		},
		"two summaries":  repeat(2),
		"has no summary": repeat(0),
		"told of a gap":  once(5*time.Second, func(_ *sim, l *link) { l.Send(relaywire.Encode(&relaywire.Missed{})) }),
		"Send accepted is lost": once(20*time.Second, func(s *sim, l *link) {
			l.member.Say(s.now, &relaywire.Say{Count: 1000, Text: "so that its own seem old"})
		}),
		"out of order": once(20*time.Second, func(_ *sim, l *link) {
			l.Send(relaywire.Encode(&relaywire.Said{Say: relaywire.Say{Text: "for one only"}}))
		}),
		"twice": once(5*time.Second, func(_ *sim, l *link) {
			for range 2 {
				l.Send(relaywire.Encode(&relaywire.Said{Say: relaywire.Say{Text: "again"}}))
			}
		}),
	}
}
