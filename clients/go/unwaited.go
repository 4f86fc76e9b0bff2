package ebbstore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"

	pb "ebbstore.example/client/gen/ebbstorev1"
)

var errLate = &Error{Code: codes.OutOfRange, Reason: ErrLate, Message: "the entry would already have expired in event time, or no window takes it"}

// unwaited follows writes that were started in their Async form, to report those that failed or were late while
// nobody waited for them. Answered writes are only counted, so a program that never asks does not grow.
type unwaited struct {
	mu sync.Mutex
	// pending holds the writes whose answers were not yet examined, oldest first.
	pending []*asyncWrite
	tallies []*tally
}

// A tally counts the writes to one state that went wrong for one reason.
type tally struct {
	state string
	first *Error
	count int
}

type asyncWrite struct {
	list   *unwaited
	ticket ticket
	state  string
	// commit is set if the write matters only once this commit has succeeded.
	commit *ticket

	// The list's lock guards the rest. waits counts the calls of Wait that have the answer or will get it.
	waits    int
	examined bool
	// tallies has an element for each operation of the ticket that was counted.
	tallies []*tally
}

// follow gives a ticket whose wait keeps the write out of the report. The write must still be added.
func (u *unwaited) follow(t ticket, g *group) ticket {
	t.write = &asyncWrite{list: u, ticket: t, state: g.state}
	return t
}

// track follows and adds a group, if it writes.
func (u *unwaited) track(t ticket, g *group) ticket {
	if g.action.isWrite() {
		t = u.follow(t, g)
		u.add(t.write)
	}
	return t
}

func (u *unwaited) add(writes ...*asyncWrite) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for len(u.pending) > 0 && u.examine(u.pending[0]) {
		u.pending[0], u.pending = nil, u.pending[1:]
	}
	u.pending = append(u.pending, writes...)
}

// examine counts the write if it went wrong. It gives false if that is not yet known.
func (u *unwaited) examine(w *asyncWrite) bool {
	if !w.ticket.isAnswered() || w.commit != nil && !w.commit.isAnswered() {
		return false
	}
	w.examined = true
	if w.waits > 0 {
		return true
	}
	if w.commit != nil {
		if _, err := w.commit.answer(0); err != nil {
			return true
		}
	}
	for offset := range int(w.ticket.count) {
		r, err := w.ticket.answer(offset)
		if r.outcome == pb.Outcome_OUTCOME_LATE {
			err = errLate
		}
		if err != nil {
			tally := u.tallyOf(w.state, err)
			tally.count++
			w.tallies = append(w.tallies, tally)
		}
	}
	return true
}

func (u *unwaited) tallyOf(state string, err *Error) *tally {
	for _, t := range u.tallies {
		if t.state == state && t.first.Reason == err.Reason && t.first.OutcomeUnknown == err.OutcomeUnknown {
			if t.count == 0 {
				t.first = err
			}
			return t
		}
	}
	u.tallies = append(u.tallies, &tally{state: state, first: err})
	return u.tallies[len(u.tallies)-1]
}

func (w *asyncWrite) beginWait() {
	w.list.mu.Lock()
	defer w.list.mu.Unlock()
	w.waits++
	for _, tally := range w.tallies {
		tally.count--
	}
	w.tallies = nil
}

// abandonWait undoes beginWait, for a caller that left without the answer.
func (w *asyncWrite) abandonWait() {
	w.list.mu.Lock()
	defer w.list.mu.Unlock()
	if w.waits--; w.waits == 0 && w.examined {
		w.examined = false
		w.list.pending = append(w.list.pending, w)
	}
}

// update examines all that is answered, and drops the tallies of writes that were waited for since. The lock is held.
func (u *unwaited) update() {
	u.pending = slices.DeleteFunc(u.pending, u.examine)
	u.tallies = slices.DeleteFunc(u.tallies, func(t *tally) bool { return t.count == 0 })
}

func (u *unwaited) isEmpty() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.update()
	return len(u.pending) == 0 && len(u.tallies) == 0
}

// report gives one error that matches each reason counted since the last report, or nil. The preface starts its
// message.
func (u *unwaited) report(preface string) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.update()
	if len(u.tallies) == 0 {
		return nil
	}
	var lead *Error
	var lines []string
	var causes []error
	unknown := false
	for _, t := range u.tallies {
		if t.first != errLate {
			lead = cmp.Or(lead, t.first)
		}
		lines, causes, unknown = append(lines, t.String()), append(causes, t.first), unknown || t.first.OutcomeUnknown
	}
	u.tallies = nil
	err := cmp.Or(lead, errLate).withOutcome(unknown)
	err.Message, err.cause = preface+"nobody waited for "+strings.Join(lines, "; nor for "), errors.Join(causes...)
	return err
}

func (t *tally) String() string {
	text, fate := "1 write", "failed"
	if t.count > 1 {
		text = fmt.Sprint(t.count, " writes")
	}
	if t.state != "" {
		text += fmt.Sprintf(" to state %q", t.state)
	}
	if t.first == errLate {
		fate = "came too late to be stored"
	}
	return fmt.Sprintf("%s that %s (%s)", text, fate, t.first.Message)
}
