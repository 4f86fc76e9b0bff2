"""Declares a state with a window, from the description that both kinds of scenario give."""

from datetime import timedelta

import ebbstore


def with_window(name, kind, window, time, number, codec):
    size, slide, offset, lateness = (
        timedelta(milliseconds=window.get(field, 0)) for field in ("size", "slide", "offset", "lateness")
    )
    match window["type"]:
        case "rolling":
            span = {"last": size, "every": slide, "offset": offset, "time": time}
            if kind == "stats":
                return ebbstore.RollingStatsState(name, **span)
            return ebbstore.RollingReducingState(name, kind, number, **span)
        case "tumbling":
            windows = ebbstore.TumblingWindows(size, offset=offset, allowed_lateness=lateness)
        case "hopping":
            windows = ebbstore.HoppingWindows(size, every=slide, offset=offset, allowed_lateness=lateness)
        case "session":
            windows = ebbstore.SessionWindows(size, allowed_lateness=lateness)
    if kind == "list":
        return ebbstore.WindowedListState(name, codec, windows, time=time)
    if kind == "stats":
        return ebbstore.WindowedStatsState(name, windows, time=time)
    return ebbstore.WindowedReducingState(name, kind, number, windows, time=time)
