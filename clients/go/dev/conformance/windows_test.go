package conformance

import (
	"maps"

	ebbstore "ebbstore.example/client"
)

func newWindowedState(name string, spec fields, codec ebbstore.Codec[string]) state {
	switch {
	case spec["kind"] == "list":
		s := ebbstore.NewWindowedListState(name, codec, windowingOf(spec))
		return withWindows(adapt(s, entry, s.Key, onWindowedList), s, func(values []string) any {
			shown, _ := collect(values, nil, func(value string) (any, error) { return value, nil })
			return shown
		})
	case spec["kind"] == "stats" && isRolling(spec):
		return adaptRolling(ebbstore.NewRollingStatsState(name, rollingOf(spec)))
	case spec["kind"] == "stats":
		return adaptWindowed(ebbstore.NewWindowedStatsState(name, windowingOf(spec)))
	case spec["numbers"] == "double":
		return newWindowedReducing[float64](name, spec)
	}
	return newWindowedReducing[int64](name, spec)
}

func newWindowedReducing[N ebbstore.Number](name string, spec fields) state {
	reducer := reducers[spec.text("kind", "")]
	if isRolling(spec) {
		return adaptRolling(ebbstore.NewRollingReducingState[N](name, reducer, rollingOf(spec)))
	}
	return adaptWindowed(ebbstore.NewWindowedReducingState[N](name, reducer, windowingOf(spec)))
}

func windowOf(spec fields) fields { return spec["window"].(map[string]any) }

func isRolling(spec fields) bool { return windowOf(spec)["type"] == "rolling" }

func rollingOf(spec fields) ebbstore.Rolling {
	w := windowOf(spec)
	return ebbstore.Rolling{Last: duration(w["size"]), Every: duration(w["slide"]), Offset: duration(w["offset"]), Time: domains[spec.text("time", "")]}
}

func windowingOf(spec fields) ebbstore.Windowing {
	w, isProcessing := windowOf(spec), spec["time"] != "event"
	size, offset, lateness := duration(w["size"]), duration(w["offset"]), duration(w["lateness"])
	switch w["type"] {
	case "tumbling":
		return ebbstore.Tumbling{Size: size, Offset: offset, AllowedLateness: lateness, ProcessingTime: isProcessing}
	case "hopping":
		return ebbstore.Hopping{Size: size, Every: duration(w["slide"]), Offset: offset, AllowedLateness: lateness, ProcessingTime: isProcessing}
	}
	return ebbstore.Sessions{Gap: size, AllowedLateness: lateness, ProcessingTime: isProcessing}
}

func adaptRolling[N ebbstore.Number, T any](s *ebbstore.RollingState[N, T]) state {
	return adapt(s, entry[T], s.Key, onFold[N, T, ebbstore.RollingFold[N, T]])
}

func adaptWindowed[N ebbstore.Number, T any](s *ebbstore.WindowedFoldState[N, T]) state {
	on := func(fold ebbstore.WindowedFold[N, T], q queue, step fields, options []ebbstore.Option) answer {
		if step["do"] == "add" {
			return future(fold.AddAsync(ctx, q, number[N](step["value"]), options...), outcome)
		}
		return onSingle(fold, q, step, options)
	}
	return withWindows(adapt(s, entry[T], s.Key, on), s, plain[T])
}

func onWindowedList(list ebbstore.WindowedList[string], q queue, step fields, options []ebbstore.Option) answer {
	if step["do"] == "append" {
		return future(list.AppendAllAsync(ctx, q, valuesOf(step), options...), outcome)
	}
	return onRange(list.Range, q, step, options, element)
}

func withWindows[T any](adapted state, s ebbstore.WindowedState[T], show func(T) any) state {
	adapted.closed = func(event ebbstore.Event) (fields, error) {
		w, _, err := s.Closed(event)
		result := fields{"key": w.Key, "namespace": w.Namespace, "state": event.Window.State, "value": show(w.Value), "late": w.Late}
		maps.Copy(result, bounds(w.Bounds))
		return result, err
	}
	return adapted
}

func bounds(b ebbstore.Bounds) fields { return fields{"start": ms(b.Start), "end": ms(b.End)} }
