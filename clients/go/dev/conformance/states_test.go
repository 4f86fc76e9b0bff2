package conformance

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	ebbstore "ebbstore.example/client"
)

// A state puts a typed state in the scenarios' terms.
type state struct {
	declaration ebbstore.Declaration
	// start gives nil for a verb that the kind lacks.
	start           func(q queue, step fields) answer
	scan            func(*ebbstore.Store, ebbstore.Option) (any, error)
	expired, closed func(ebbstore.Event) (fields, error)
}

type declared[E any] interface {
	ebbstore.Declaration
	Scan(context.Context, ebbstore.Session, ...ebbstore.Option) iter.Seq2[ebbstore.Keyed[E], error]
	Expired(ebbstore.Event) (E, bool, error)
}

var (
	domains  = map[string]ebbstore.TimeDomain{"event": ebbstore.EventTime}
	renewals = map[string]ebbstore.Renewal{"read-and-write": ebbstore.RenewOnReadAndWrite, "create": ebbstore.RenewNever}
	reducers = map[string]ebbstore.Reducer{"sum": ebbstore.Sum, "min": ebbstore.Min, "max": ebbstore.Max}
)

func duration(ms any) time.Duration {
	if number[int64](ms) == 1<<53-1 {
		return ebbstore.Forever
	}
	return time.Duration(number[int64](ms)) * time.Millisecond
}

func newState(name string, spec fields) state {
	options := ebbstore.StateOptions{
		TTL: duration(spec["ttl"]), Renew: renewals[spec.text("renew", "")], ReturnExpired: spec.flag("returnExpired"),
		Time: domains[spec.text("time", "")], NotifyOnExpiry: spec.flag("notify"), ExpiresWhole: spec.flag("whole"),
		Cleanup: ebbstore.Cleanup{
			DisableBackground:      spec["background"] == false,
			KeepExpiredInSnapshots: spec.flag("keepInSnapshots"),
			IncrementalEntries:     number[uint32](spec["incremental"]),
		},
	}
	codec := ebbstore.String()
	codec.Name = spec.text("codec", "")

	switch {
	case spec.has("window"):
		return newWindowedState(name, spec, codec)
	case spec.has("counters") && spec["numbers"] == "double":
		return newCounters[float64](name, spec, options)
	case spec.has("counters"):
		return newCounters[int64](name, spec, options)
	}
	switch spec["scope"] {
	case "split":
		s := ebbstore.NewSplitListState(name, codec, options)
		return adapt(s, entry, func(string) ebbstore.List[string] { return s.List }, onList)
	case "union":
		s := ebbstore.NewUnionListState(name, codec, options)
		return adapt(s, entry, func(string) ebbstore.List[string] { return s.List }, onList)
	case "broadcast":
		s := ebbstore.NewBroadcastState(name, ebbstore.String(), codec, options)
		return adapt(s, mapEntry, func(string) ebbstore.Map[string, string] { return s.Map }, onMap)
	}
	switch kind := spec.text("kind", "value"); kind {
	case "value":
		s := ebbstore.NewValueState(name, codec, options)
		return adapt(s, entry, s.Key, onValue)
	case "list":
		s := ebbstore.NewCappedListState(name, codec, number[uint32](spec["cap"]), options)
		return adapt(s, entry, s.Key, onList)
	case "map":
		s := ebbstore.NewMapState(name, ebbstore.String(), codec, options)
		return adapt(s, mapEntry, s.Key, onMap)
	case "stats":
		return adaptFold(ebbstore.NewStatsState(name, options))
	case "decay":
		return adaptFold(ebbstore.NewDecayState(name, duration(spec["halfLife"]), options))
	default:
		if spec["numbers"] == "double" {
			return adaptFold(ebbstore.NewReducingState[float64](name, reducers[kind], options))
		}
		return adaptFold(ebbstore.NewReducingState[int64](name, reducers[kind], options))
	}
}

type clearable interface {
	ClearAsync(context.Context, ebbstore.Queue, ...ebbstore.Option) ebbstore.Pending
}

type touchable interface {
	TouchAsync(context.Context, ebbstore.Queue, ...ebbstore.Option) ebbstore.Future[bool]
}

func adapt[E any, H clearable](s declared[E], show func(E) any, key func(string) H, on func(H, queue, fields, []ebbstore.Option) answer) state {
	return state{
		declaration: s,
		start: func(q queue, step fields) answer {
			handle, options := key(step.text("key", "k")), optionsOf(step)
			if step["do"] == "clear" {
				return done(handle.ClearAsync(ctx, q, options...))
			}
			if touched, ok := any(handle).(touchable); ok && step["do"] == "touch" {
				return future(touched.TouchAsync(ctx, q, options...), plain)
			}
			return on(handle, q, step, options)
		},
		scan: func(store *ebbstore.Store, prefix ebbstore.Option) (any, error) {
			return drain(s.Scan(ctx, store, prefix), func(found ebbstore.Keyed[E]) any {
				result := show(found.Entry).(fields)
				result["key"], result["namespace"] = found.Key, found.Namespace
				return result
			})
		},
		expired: func(event ebbstore.Event) (fields, error) {
			last, _, err := s.Expired(event)
			return show(last).(fields), err
		},
	}
}

func optionsOf(step fields) (options []ebbstore.Option) {
	for name, option := range map[string]ebbstore.Option{
		"namespace": ebbstore.Namespace(step.text("namespace", "")),
		"time":      ebbstore.At(time.UnixMilli(number[int64](step["time"]))),
		"ttl":       ebbstore.TTL(duration(step["ttl"])),
		"fromTime":  ebbstore.Since(time.UnixMilli(number[int64](step["fromTime"]))),
		"toTime":    ebbstore.Before(time.UnixMilli(number[int64](step["toTime"]))),
		"peek":      ebbstore.Peek(),
		"ifAbsent":  ebbstore.IfAbsent(),
		"ifNewer":   ebbstore.IfNewer(),
		"reverse":   ebbstore.Reverse(),
		"limit":     ebbstore.Limit(number[int](step["limit"])),
		"pageSize":  ebbstore.PageSize(number[int](step["pageSize"])),
	} {
		if step.has(name) && step[name] != false {
			options = append(options, option)
		}
	}
	if step["do"] == "inspect" {
		options = append(options, ebbstore.Peek())
	}
	return options
}

func adaptFold[N ebbstore.Number, T any](s *ebbstore.FoldState[N, T]) state {
	return adapt(s, entry[T], s.Key, onFold[N, T, ebbstore.Fold[N, T]])
}

type fold[N, T any] interface {
	single[T]
	AddAsync(context.Context, ebbstore.Queue, N, ...ebbstore.Option) ebbstore.Lookup[T]
}

func onFold[N ebbstore.Number, T any, H fold[N, T]](handle H, q queue, step fields, options []ebbstore.Option) answer {
	if step["do"] == "add" {
		return lookup(handle.AddAsync(ctx, q, number[N](step["value"]), options...), "late", plain)
	}
	return onSingle[T](handle, q, step, options)
}

type single[T any] interface {
	GetAsync(context.Context, ebbstore.Queue, ...ebbstore.Option) ebbstore.Lookup[T]
	GetEntryAsync(context.Context, ebbstore.Queue, ...ebbstore.Option) ebbstore.Lookup[ebbstore.Entry[T]]
}

func onSingle[T any](handle single[T], q queue, step fields, options []ebbstore.Option) answer {
	switch step["do"] {
	case "get":
		return lookup(handle.GetAsync(ctx, q, options...), nil, plain)
	case "inspect":
		return lookup(handle.GetEntryAsync(ctx, q, options...), nil, entry)
	}
	return nil
}

func onValue(value ebbstore.Value[string], q queue, step fields, options []ebbstore.Option) answer {
	switch step["do"] {
	case "put":
		return future(value.PutAsync(ctx, q, step.text("value", ""), options...), outcome)
	case "expect":
		return done(value.ExpectAsync(ctx, q, step.optionalText("value"), options...))
	}
	return onSingle(value, q, step, options)
}

func valuesOf(step fields) []string {
	return slices.Repeat(step.texts("values"), max(1, number[int](step["copies"])))
}

func element(e ebbstore.Entry[string]) any { return e.Value }

func onList(list ebbstore.List[string], q queue, step fields, options []ebbstore.Option) answer {
	values := valuesOf(step)
	switch step["do"] {
	case "append":
		return future(list.AppendAllAsync(ctx, q, values, options...), outcome)
	case "replace":
		return future(list.ReplaceAsync(ctx, q, values, options...), outcome)
	}
	return onRange(list.Range, q, step, options, element)
}

func onMap(m ebbstore.Map[string, string], q queue, step fields, options []ebbstore.Option) answer {
	mapKey := step.text("mapKey", "")
	switch step["do"] {
	case "put":
		return future(m.PutAsync(ctx, q, mapKey, step.text("value", ""), options...), outcome)
	case "expect":
		return done(m.ExpectAsync(ctx, q, mapKey, step.optionalText("value"), options...))
	}
	return onEntries(m, q, step, options)
}

func newCounters[N ebbstore.Number](name string, spec fields, options ebbstore.StateOptions) state {
	s := ebbstore.NewCounterMapState[N](name, ebbstore.String(), reducers[spec.text("counters", "")], options)
	return adapt(s, mapEntry, s.Key, func(m ebbstore.CounterMap[string, N], q queue, step fields, options []ebbstore.Option) answer {
		if step["do"] == "add" {
			return lookup(m.AddAsync(ctx, q, step.text("mapKey", ""), number[N](step["value"]), options...), "late", plain)
		}
		return onEntries(m, q, step, options)
	})
}

// entries is what maps of values and of counters have in common.
type entries[V any] interface {
	GetAsync(context.Context, ebbstore.Queue, string, ...ebbstore.Option) ebbstore.Lookup[V]
	GetEntryAsync(context.Context, ebbstore.Queue, string, ...ebbstore.Option) ebbstore.Lookup[ebbstore.MapEntry[string, V]]
	RemoveAsync(context.Context, ebbstore.Queue, string, ...ebbstore.Option) ebbstore.Pending
	TouchAsync(context.Context, ebbstore.Queue, string, ...ebbstore.Option) ebbstore.Future[bool]
	TouchWholeAsync(context.Context, ebbstore.Queue, ...ebbstore.Option) ebbstore.Future[bool]
	Between(from, to *string) ebbstore.Range[V, ebbstore.MapEntry[string, V]]
}

func onEntries[V any](m entries[V], q queue, step fields, options []ebbstore.Option) answer {
	mapKey := step.text("mapKey", "")
	switch step["do"] {
	case "get":
		return lookup(m.GetAsync(ctx, q, mapKey, options...), nil, plain)
	case "inspect":
		return lookup(m.GetEntryAsync(ctx, q, mapKey, options...), nil, mapEntry)
	case "remove":
		return done(m.RemoveAsync(ctx, q, mapKey, options...))
	case "touch":
		if !step.has("mapKey") {
			return future(m.TouchWholeAsync(ctx, q, options...), plain)
		}
		return future(m.TouchAsync(ctx, q, mapKey, options...), plain)
	}
	part := m.Between(step.optionalText("from"), step.optionalText("to"))
	return onRange(part, q, step, options, func(e ebbstore.MapEntry[string, V]) any { return []any{e.Key, e.Value} })
}

func onRange[V, E any](part ebbstore.Range[V, E], q queue, step fields, options []ebbstore.Option, show func(E) any) answer {
	session, canWait := q.(ebbstore.Session)
	switch {
	case step["do"] == "count":
		return future(part.CountAsync(ctx, q, options...), func(count int) any { return int64(count) })
	case step["do"] != "range":
		return nil
	case canWait:
		return func() (any, error) { return drain(part.All(ctx, session, options...), show) }
	}
	first := part.PageAsync(ctx, q, nil, options...)
	return func() (any, error) {
		page, err := first.Wait(ctx)
		return collect(page.Entries, err, func(e E) (any, error) { return show(e), nil })
	}
}

func drain[T any](items iter.Seq2[T, error], show func(T) any) (any, error) {
	results := []any{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		results = append(results, show(item))
	}
	return results, nil
}

func outcome(o ebbstore.Outcome) any { return string(o) }

func plain[T any](value T) any {
	if s, ok := any(value).(ebbstore.Stats); ok {
		return fields{"count": s.Count, "sum": s.Sum, "min": s.Min, "max": s.Max, "mean": s.Mean, "variance": s.Variance}
	}
	return value
}

func entry[T any](e ebbstore.Entry[T]) any {
	result := fields{"value": plain(e.Value), "timestamp": ms(e.Timestamp), "expiresAt": ms(e.ExpiresAt), "asOf": ms(e.AsOf)}
	maps.Copy(result, bounds(e.Window))
	return result
}

func mapEntry[V any](e ebbstore.MapEntry[string, V]) any {
	result := entry(e.Entry).(fields)
	result["mapKey"] = e.Key
	return result
}
