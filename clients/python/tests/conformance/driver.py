"""Takes a scenario's steps through the client's public API. test/scenarios/README.md describes them."""

from dataclasses import asdict
from datetime import timedelta

from declarations import with_window

import ebbstore
from ebbstore import EVENT_TIME, PROCESSING_TIME, ClosedWindow, Codec, Stats, Timer, Ttl

TIMES = {"event": EVENT_TIME, "processing": PROCESSING_TIME}


def duration(ms):
    return None if ms is None else timedelta(milliseconds=ms)


def declare(name, spec):
    options = {"time": TIMES[spec.get("time", "processing")], "notify_on_expiry": spec.get("notify", False)}
    if "ttl" in spec:
        options["ttl"] = Ttl(
            duration(spec["ttl"]),
            renew=spec.get("renew", "write").replace("create", "never"),
            visibility="until-cleaned-up" if spec.get("returnExpired") else "never-expired",
            background_cleanup=spec.get("background", True),
            incremental_cleanup=spec.get("incremental", 0),
            keep_expired_in_snapshots=spec.get("keepInSnapshots", False),
        )
    codec = Codec(spec.get("codec", ""), str.encode, bytes.decode)
    number = float if spec.get("numbers") == "double" else int
    if "window" in spec:
        return with_window(name, spec["kind"], spec["window"], options["time"], number, codec)
    if spec.get("whole"):
        options["expires_whole"] = True
    match spec["kind"], spec.get("scope", "keyed"):
        case "value", _:
            return ebbstore.ValueState(name, codec, **options)
        case "list", "keyed":
            return ebbstore.ListState(name, codec, max_length=spec.get("cap") or None, **options)
        case "list", scope:
            return ebbstore.OperatorListState(name, scope, codec, **options)
        case "map", "keyed" if "counters" in spec:
            return ebbstore.CounterMapState(name, ebbstore.STRING, spec["counters"], number, **options)
        case "map", scope:
            kind = ebbstore.MapState if scope == "keyed" else ebbstore.BroadcastState
            return kind(name, ebbstore.STRING, codec, **options)
        case "stats", _:
            return ebbstore.StatsState(name, **options)
        case "decay", _:
            return ebbstore.DecayState(name, duration(spec["halfLife"]), **options)
        case reducer, _:
            return ebbstore.ReducingState(name, reducer, number, **options)


def plain(value):
    return asdict(value) if isinstance(value, Stats) else value


def plain_entry(entry):
    times = {"timestamp": entry.timestamp_ms, "expiresAt": entry.expires_at_ms, "asOf": entry.as_of_ms}
    if entry.window:
        times.update(start=entry.window.start_ms, end=entry.window.end_ms)
    return {"value": plain(entry.value), "mapKey": getattr(entry, "map_key", None), **times}


def address(found):
    return {"key": found.key.decode(), "namespace": found.namespace.decode()}


class Driver:
    def __init__(self, server, client, prefix):
        self.server, self.client, self.prefix = server, client, prefix
        self.stores, self.states, self.sessions, self.saved = {}, {}, {}, {}

    async def perform(self, step):
        name, verb = f"{self.prefix}-{step.get('store', 'main')}", step["do"]
        admin = self.client.admin
        match verb:
            case "open" | "claim" | "resume":
                return await self.declare(name, step)
            case "close":
                return await self.sessions[step["as"]].release()
            case "restart":
                return await self.server.restart()
            case "commit" | "rollback":
                return await getattr(self.sessions[step["as"]], verb)()
            case "scan":
                found = self.stores[name].scan(
                    self.states[step.get("state", "s")], key_prefix=step.get("prefix", "")
                )
                entries = [{**address(each), **plain_entry(each.entry)} async for each in found]
                return sorted(entries, key=lambda each: (each["key"], each["namespace"]))
            case "describe":
                info = await admin.describe_store(name)
                entries = {state: each.entries for state, each in info.states.items()}
                return {
                    **vars(info),
                    "entries": entries,
                    "watermark": info.watermark_ms,
                    "eventClock": info.event_clock_ms,
                }
            case "sweep":
                return await admin.sweep(name)
            case "dropState":
                return await admin.drop_state(name, step.get("state", "s"))
            case "snapshot":
                self.saved["file", step.get("save", "last")] = [
                    chunk async for chunk in self.client.snapshot(name)
                ]
                return None
            case "restore":
                file = self.saved["file", step.get("saved", "last")]
                await self.client.restore(name, file, replace=step.get("replace", False))
                self.stores[name] = await self.client.open(name, [])
                return None
        steps = step["steps"] if verb == "batch" else [step]
        if "as" in step or verb not in ("batch", "position"):
            target = self.sessions[step["as"]] if "as" in step else self.stores[name]
            futures = [self.start(target, each) for each in steps]
        else:
            async with self.stores[name].batch() as batch:
                futures = [self.start(batch, each) for each in steps]
        results = [self.present(each, await future) for each, future in zip(steps, futures, strict=True)]
        return results if verb == "batch" else results[0]

    async def declare(self, name, step):
        states = {state: declare(state, spec) for state, spec in (step.get("states") or {}).items()}
        if step.get("readOnly"):
            await self.client.open_read_only(name, states.values())
            return None
        options = {"update": step.get("update", False)}
        if name not in self.stores or step.get("inputs"):
            options.update(manual_clock=True, watermark_inputs=step.get("inputs"))
        if step["do"] == "open":
            self.stores[name] = await self.client.open(name, states.values(), **options)
            return self.states.update(states)
        session = step["as"]
        owner = await self.client.own(
            name, states.values(), owner_id=session.encode(), resume=step["do"] == "resume", **options
        )
        self.sessions[session] = owner
        self.states.update(states)
        return {"epoch": owner.epoch, "watermark": owner.watermark_ms, "positions": owner.positions}

    def start(self, target, step):
        key, namespace = step.get("key", "k"), step.get("namespace", "")
        match step["do"]:
            case "clock":
                return target.set_clock(step["time"])
            case "watermark":
                return target.advance_watermark(
                    "idle" if step.get("idle") else step["time"], step.get("input", "")
                )
            case "setTimer":
                return target.key(key, namespace=namespace).set_timer(step["time"], TIMES[step["domain"]])
            case "deleteTimer":
                return target.key(key, namespace=namespace).delete_timer(step["time"], TIMES[step["domain"]])
            case "erase" | "eraseKey":
                return target.key(key).erase()
            case "poll":
                return target.poll_events(step.get("limit"))
            case "ack":
                return target.ack_events(self.saved["events", step.get("saved", "last")])
            case "position":
                return target.set_position(step["source"], step["offset"], expected=step.get("expected"))
        state_name = step.get("state", "s")
        state = self.states.get(state_name) or declare(state_name, {"kind": "value"})
        place = {"namespace": namespace, "event_time_ms": step.get("time")}
        return self.start_on(
            target.key(key, **place)[state] if state.is_keyed else target.operator(state, **place), step
        )

    def start_on(self, handle, step):
        map_key = [step["mapKey"]] if "mapKey" in step else []
        ttl, peek = duration(step.get("ttl")), step.get("peek", False)
        if "from" in step or "to" in step:
            handle = handle.between(step.get("from"), step.get("to"))
        if "fromTime" in step or "toTime" in step:
            handle = handle.during(step.get("fromTime"), step.get("toTime"))
        own_ttl = {} if ttl is None else {"ttl": ttl}
        match step["do"]:
            case "get":
                return handle.get(*map_key, peek=peek)
            case "inspect":
                return handle.get_entry(*map_key, peek=True)
            case "put":
                conditions = {
                    "if_absent": step.get("ifAbsent", False),
                    "if_newer": step.get("ifNewer", False),
                }
                return handle.put(*map_key, step["value"], ttl=ttl, **conditions)
            case "add":
                return handle.add(*map_key, step["value"], **own_ttl)
            case "touch" if not map_key and hasattr(handle, "touch_all"):
                return handle.touch_all(**own_ttl)
            case "touch":
                return handle.touch(*map_key, ttl=ttl)
            case "append" | "replace":
                write = handle.extend if step["do"] == "append" else handle.replace
                return write(step["values"] * step.get("copies", 1), **own_ttl)
            case "range":
                sizes = {"limit": step.get("limit"), "page_size": step.get("pageSize")}
                return handle.entries(reverse=step.get("reverse", False), peek=peek, **sizes)
            case "expect":
                return (
                    handle.expect(*map_key, step["value"])
                    if "value" in step
                    else handle.expect_absent(*map_key)
                )
            case "count" | "remove" | "clear":
                return getattr(handle, step["do"])(*map_key)
        raise NotImplementedError(step["do"])

    def present(self, step, result):
        match step["do"]:
            case "add" if result is None:
                return "late"
            case "inspect":
                return result and plain_entry(result)
            case "range":
                return [
                    [each.map_key, each.value] if hasattr(each, "map_key") else each.value for each in result
                ]
            case "watermark":
                return {
                    "watermark": result.watermark_ms,
                    "eventClock": result.event_clock_ms,
                    "eventsDue": result.events_due,
                }
            case "erase" | "eraseKey":
                return asdict(result)
            case "poll":
                self.saved["events", step.get("save", "last")] = result.events
                return sorted(map(self.plain_event, result.events), key=event_order)
        return plain(result)

    def plain_event(self, event):
        if isinstance(event, Timer):
            return {**address(event), "domain": event.time.name, "time": event.time_ms}
        if isinstance(event, ClosedWindow):
            bounds = {"start": event.start_ms, "end": event.end_ms}
            value = plain(event.value(self.states[event.state]))
            return {**address(event), **bounds, "state": event.state, "value": value, "late": event.late}
        return {**address(event), "state": event.state, **plain_entry(event.entry(self.states[event.state]))}


def event_order(event):
    if "domain" in event:
        return [1 if event["domain"] == "event" else 2]
    return [
        0,
        event["state"],
        event["key"],
        event["namespace"],
        event.get("mapKey") or "",
        event.get("expiresAt", 0),
    ]
