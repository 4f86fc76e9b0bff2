package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	ebbstore "ebbstore.example/client"
)

const (
	side    = ebbstore.SideOutput[line]("side")
	ruleKey = "rule"
	absent  = "-"
)

type (
	script []step
	// A step is a verb and its arguments.
	step []any

	states     map[string]ebbstore.Declaration
	valueState = *ebbstore.ValueState[string]
	listState  = *ebbstore.ListState[string]
	sumState   = *ebbstore.FoldState[int64, int64]
	rulesState = *ebbstore.BroadcastState[string, string]
)

// What the steps need of a state in a handler.
type (
	bound interface {
		Clear(...ebbstore.Option) error
	}
	getter[T any] interface {
		Get(...ebbstore.Option) (T, bool, error)
	}
	adder interface {
		Add(int64, ...ebbstore.Option) error
	}
	answeringAdder interface {
		AddAndGet(int64, ...ebbstore.Option) (int64, bool, error)
	}
	appender interface {
		Append(string, ...ebbstore.Option) error
		Values(...ebbstore.Option) ([]string, error)
	}
)

// text gives "" for an argument that is left out.
func (s step) text(at int) string {
	if at >= len(s) {
		return ""
	}
	return s[at].(string)
}

func (s step) number(at int) int64 { return int64(s[at].(float64)) }

func (s states) expired(event ebbstore.Event) (any, error) {
	switch state := s[event.Expiry.State].(type) {
	case valueState:
		return expiredValue(state.Expired(event))
	case listState:
		return expiredValue(state.Expired(event))
	case sumState:
		return expiredValue(state.Expired(event))
	}
	entry, ok, err := s[event.Expiry.State].(rulesState).Expired(event)
	return expiredValue(entry.Entry, ok, err)
}

func expiredValue[T any](entry ebbstore.Entry[T], _ bool, err error) (any, error) {
	return entry.Value, err
}

// A handler runs a script in one call.
type handler struct {
	c      ebbstore.Context[line]
	states states
	what   string
	baseMs int64
}

func (h handler) run(steps script) error {
	for _, s := range steps {
		if err := h.do(s); err != nil {
			return err
		}
	}
	return nil
}

func (h handler) do(s step) error {
	c := h.c
	switch s.text(0) {
	case "emit":
		return c.Emit(line{s.text(1)})
	case "side":
		return side.Emit(c, line{s.text(1)})
	case "emitAndChange":
		output := line{s.text(1)}
		defer func() { output[0] = "changed" }()
		return c.Emit(output)
	case "note":
		return c.Emit(line{h.what, timeText(c.Time()), timeText(c.Watermark())})
	case "erase":
		_, err := c.Erase()
		return err
	case "timer":
		if len(s) > 3 && h.baseMs+s.number(1) > s.number(3) {
			return nil
		}
		return c.SetTimer(h.timer(s))
	case "deleteTimer":
		return c.DeleteTimer(h.timer(s))
	case "processingTimer":
		return c.SetProcessingTimer(h.timer(s))
	case "sleep", "block":
		time.Sleep(milliseconds(s.number(1)).duration())
		return nil
	case "hang":
		select {}
	case "throw":
		return errThrown
	}
	return h.useState(s)
}

func (h handler) timer(s step) (time.Time, ebbstore.Option) {
	return time.UnixMilli(h.baseMs + s.number(1)), ebbstore.Namespace(s.text(2))
}

func (h handler) useState(s step) error {
	c, name := h.c, s.text(1)
	state := h.states[name]
	show := func(text string, err error) error { return cmp.Or(err, c.Emit(line{name, text})) }
	switch s.text(0) {
	case "show":
		return show(read(h.bind(state)))
	case "showEntry":
		entry, found, err := state.(valueState).In(c).GetEntry()
		if !found {
			return show(absent, err)
		}
		return c.Emit(line{name, entry.Value, timeText(entry.Timestamp)})
	case "put":
		if len(s) > 3 {
			return h.put(state, s.text(2), ebbstore.TTL(milliseconds(s.number(3)).duration()))
		}
		return h.put(state, s.text(2))
	case "putLarge":
		return h.put(state, strings.Repeat("x", int(s.number(2))))
	case "putUnstorable":
		return h.put(state, "\xff")
	case "bump":
		text, _, err := state.(valueState).In(c).Get()
		count, parseErr := strconv.Atoi(cmp.Or(text, "0"))
		return cmp.Or(err, parseErr, h.put(state, strconv.Itoa(count+1)))
	case "append":
		return h.bind(state).(appender).Append(s.text(2), h.ownTime(s)...)
	case "add":
		return h.bind(state).(adder).Add(s.number(2), h.ownTime(s)...)
	case "addAndShow":
		return show(shown(h.bind(state).(answeringAdder).AddAndGet(s.number(2))))
	case "clear":
		return h.bind(state).Clear()
	}
	return fmt.Errorf("the step %v is unknown", s)
}

// ownTime gives the event time of an add or an append, if the step names one.
func (h handler) ownTime(s step) []ebbstore.Option {
	if len(s) <= 3 {
		return nil
	}
	return []ebbstore.Option{ebbstore.At(time.UnixMilli(h.baseMs + s.number(3)))}
}

func (h handler) bind(state ebbstore.Declaration) bound {
	switch state := state.(type) {
	case valueState:
		return state.In(h.c)
	case sumState:
		return state.In(h.c)
	case listState:
		return state.In(h.c)
	case windowedSum:
		return state.In(h.c)
	case windowedList:
		return state.In(h.c)
	case rollingSum:
		return state.In(h.c)
	}
	return state.(rulesState).In(h.c)
}

func read(state bound) (string, error) {
	switch state := state.(type) {
	case getter[string]:
		return shown(state.Get())
	case getter[int64]:
		return shown(state.Get())
	case appender:
		values, err := state.Values()
		return strings.Join(values, ","), err
	}
	return shown(state.(ebbstore.BoundMap[string, string]).Get(ruleKey))
}

func (h handler) put(state ebbstore.Declaration, text string, options ...ebbstore.Option) error {
	if rules, ok := state.(rulesState); ok {
		return rules.In(h.c).Put(ruleKey, text, options...)
	}
	return state.(valueState).In(h.c).Put(text, options...)
}

func shown[T any](value T, found bool, err error) (string, error) {
	if !found {
		return absent, err
	}
	return fmt.Sprint(value), nil
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return absent
	}
	return fmt.Sprint(t.UnixMilli())
}
