package main

import (
	"fmt"
	"strings"

	ebbstore "ebbstore.example/client"
)

type (
	windowedSum  = *ebbstore.WindowedFoldState[int64, int64]
	windowedList = *ebbstore.WindowedListState[string]
	rollingSum   = *ebbstore.RollingState[int64, int64]
)

type windowSpec struct {
	Type                                  string
	SizeMs, SlideMs, OffsetMs, LatenessMs milliseconds
}

func (w windowSpec) declare(s stateSpec, domain ebbstore.TimeDomain) ebbstore.Declaration {
	size, slide, offset, lateness := w.SizeMs.duration(), w.SlideMs.duration(), w.OffsetMs.duration(), w.LatenessMs.duration()
	isProcessing := domain == ebbstore.ProcessingTime
	if w.Type == "rolling" {
		return ebbstore.NewRollingReducingState[int64](s.Name, ebbstore.Sum, ebbstore.Rolling{Last: size, Every: slide, Offset: offset, Time: domain})
	}
	windows := map[string]ebbstore.Windowing{
		"tumbling": ebbstore.Tumbling{Size: size, Offset: offset, AllowedLateness: lateness, ProcessingTime: isProcessing},
		"hopping":  ebbstore.Hopping{Size: size, Every: slide, Offset: offset, AllowedLateness: lateness, ProcessingTime: isProcessing},
		"session":  ebbstore.Sessions{Gap: size, AllowedLateness: lateness, ProcessingTime: isProcessing},
	}[w.Type]
	if s.Kind == "list" {
		return ebbstore.NewWindowedListState(s.Name, ebbstore.String(), windows)
	}
	return ebbstore.NewWindowedReducingState[int64](s.Name, ebbstore.Sum, windows)
}

func (s states) windowHandlers(steps script) (handlers []ebbstore.WindowHandler[line]) {
	for _, state := range s {
		switch state := state.(type) {
		case windowedSum:
			handlers = append(handlers, windowHandler(state, s, steps, func(sum int64) string { return fmt.Sprint(sum) }))
		case windowedList:
			handlers = append(handlers, windowHandler(state, s, steps, func(values []string) string { return strings.Join(values, ",") }))
		}
	}
	return handlers
}

func windowHandler[T any](state ebbstore.WindowedState[T], declared states, steps script, show func(T) string) ebbstore.WindowHandler[line] {
	return ebbstore.HandleWindows(state, func(c ebbstore.Context[line], w ebbstore.Window[T]) error {
		what := fmt.Sprintf("window %s %d %d %s", state.Name(), w.Start.UnixMilli(), w.End.UnixMilli(), show(w.Value))
		if w.Late {
			what += " late"
		}
		return handler{c, declared, what, w.End.UnixMilli() - 1}.run(steps)
	})
}
