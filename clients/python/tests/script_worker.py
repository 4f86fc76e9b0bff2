"""The script worker that test/workers/README.md describes. Usage: script_worker.py [async|plain]"""

import asyncio
import json
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from declarations import with_window

from ebbstore import (
    EVENT_TIME,
    PROCESSING_TIME,
    STRING,
    BroadcastState,
    Client,
    EbbError,
    Json,
    ListState,
    ReducingState,
    Ttl,
    ValueState,
    WindowedListState,
    WindowedState,
)
from ebbstore.worker import SKIP, HandlerError, Job, Record, Source, Worker

IS_PLAIN = sys.argv[1:] == ["plain"]


def tell(**message):
    print(json.dumps(message), flush=True)


def duration(ms):
    return None if ms is None else timedelta(milliseconds=ms)


def text(value):
    return "-" if value is None else str(value)


def state_of(spec):
    name = spec["name"]
    options = {
        "time": EVENT_TIME if spec.get("time") == "event" else PROCESSING_TIME,
        "ttl": spec.get("ttlMs") and Ttl(duration(spec["ttlMs"]), renew=spec.get("renew", "write")),
        "notify_on_expiry": spec.get("notify", False),
    }
    if "window" in spec:
        window = {field.removesuffix("Ms"): value for field, value in spec["window"].items()}
        return with_window(name, spec["kind"], window, options["time"], int, STRING)
    return {
        "value": lambda: ValueState(name, STRING, **options),
        "list": lambda: ListState(name, STRING, **options),
        "sum": lambda: ReducingState(name, "sum", int, **options),
        "rules": lambda: BroadcastState(name, STRING, STRING, **options),
    }[spec["kind"]]()


class ScriptSource(Source):
    def __init__(self, spec):
        self.spec = spec

    async def read(self, position):
        records = [Record(*each) for each in enumerate(self.spec["records"])][position or 0 :]
        size = self.spec.get("batch") or max(1, len(records))
        for first in range(0, len(records), size):
            await asyncio.sleep(self.spec.get("pauseMs", 0) / 1000)
            yield records[first : first + size]
        while self.spec.get("live") == "polling":
            yield []
        if self.spec.get("live") == "silent":
            await asyncio.Event().wait()


def decode(record):
    if record.value.get("unreadable"):
        raise ValueError("Unreadable on purpose.")
    return SKIP if record.value.get("skip") else record.value


def play(states, script, what, base_ms, context):
    """Yields each read, and is sent its value, so that it serves async and plain handlers alike."""

    def put(name, value, ttl_ms=None):
        map_key = ["rule"] if isinstance(states[name], BroadcastState) else []
        context[states[name]].put(*map_key, value, ttl=duration(ttl_ms))

    def in_namespace(rest):
        return context.in_namespace(rest[0]) if rest and rest[0] else context

    def at(rest):
        return context.at(base_ms + rest[0]) if rest else context

    for step in script:
        match step:
            case ["emit", value]:
                context.emit([value])
            case ["side", value]:
                context.emit_to("side", [value])
            case ["emitAndChange", value]:
                context.emit(output := [value])
                output[0] = "changed"
            case ["note"]:
                context.emit([what, text(context.time_ms), text(context.watermark_ms)])
            case ["show", name] if isinstance(states[name], ListState | WindowedListState):
                context.emit([name, ",".join((yield context[states[name]].values()))])
            case ["show", name] if isinstance(states[name], BroadcastState):
                context.emit([name, text((yield context[states[name]].get("rule")))])
            case ["show", name]:
                context.emit([name, text((yield context[states[name]].get()))])
            case ["showEntry", name]:
                entry = yield context[states[name]].get_entry()
                context.emit([name, text(entry.value), text(entry.timestamp_ms)] if entry else [name, "-"])
            case ["put", *arguments]:
                put(*arguments)
            case ["putLarge", name, length]:
                put(name, "x" * length)
            case ["putUnstorable", name]:
                put(name, "\ud800")
            case ["bump", name]:
                put(name, str(int((yield context[states[name]].get()) or 0) + 1))
            case ["append", name, value, *rest]:
                at(rest)[states[name]].append(value)
            case ["add", name, term, *rest]:
                at(rest)[states[name]].add(term)
            case ["addAndShow", name, term]:
                total = context[states[name]].add(term)
                context.emit([name, text(total.result() if IS_PLAIN else (yield total))])
            case ["clear", name]:
                context[states[name]].clear()
            case ["erase"]:
                yield context.erase()
            case ["timer", after_ms, *rest]:
                if len(rest) < 2 or rest[1] is None or base_ms + after_ms <= rest[1]:
                    in_namespace(rest).set_timer(base_ms + after_ms)
            case ["deleteTimer", after_ms, *rest]:
                in_namespace(rest).delete_timer(base_ms + after_ms)
            case ["processingTimer", after_ms, *rest]:
                in_namespace(rest).set_timer(base_ms + after_ms, PROCESSING_TIME)
            case ["sleep", ms]:
                yield (time if IS_PLAIN else asyncio).sleep(ms / 1000)
            case ["block", ms]:
                time.sleep(ms / 1000)
            case ["hang"]:
                yield (threading if IS_PLAIN else asyncio).Event().wait()
            case ["throw"]:
                raise RuntimeError("Thrown on purpose.")
            case _:
                raise ValueError(f"Unknown step: {step}")


def handler_of(states, describe):
    """`describe` gives the script, the name and the base time of a record or an event."""

    def plain(subject, context):
        steps, value = play(states, *describe(subject), context), None
        with suppress(StopIteration):
            while True:
                value = steps.send(value)

    async def awaiting(subject, context):
        steps, value = play(states, *describe(subject), context), None
        with suppress(StopIteration):
            while True:
                value = await steps.send(value)

    return plain if IS_PLAIN else awaiting


def describe_late(script, record):
    return script, "late", record["time"]


def describe_window(script, name, window):
    value = ",".join(window.value) if isinstance(window.value, list) else window.value
    what = f"window {name} {window.start_ms} {window.end_ms} {value}{' late' if window.late else ''}"
    return script, what, window.end_ms - 1


def job_of(run):
    states = {spec["name"]: state_of(spec) for spec in run["states"]}
    job = Job(states.values(), watermark_step=duration(run.get("watermarkStepMs", 1000)))
    for spec in run["inputs"]:
        options = {
            "decode": decode,
            "time": (lambda record: record["time"]) if spec.get("timed") else None,
            "idle_after": duration(spec.get("idleAfterMs")),
        }
        if spec.get("broadcast"):
            declare = job.broadcast(spec["name"], **options)
        else:
            disorder = duration(spec.get("disorderMs", 0))
            if spec.get("ordered"):
                options["ordered"] = Json()
            if "onLate" in spec:
                options["on_late"] = handler_of(states, partial(describe_late, spec["onLate"]))
            declare = job.input(spec["name"], key=lambda record: record["key"], disorder=disorder, **options)
        declare(handler_of(states, lambda record: (record.get("do", []), "record", record.get("time", 0))))

    def describe_timer(timer):
        namespace = timer.namespace.decode()
        return run["onTimer"].get(namespace, []), f"timer {namespace} {timer.time_ms}", timer.time_ms

    def describe_expiry(name, expired):
        entry = expired.entry
        return run["onExpiry"], f"expiry {name} {entry.value} {entry.expires_at_ms}", entry.expires_at_ms

    if "onTimer" in run:
        job.on_timer(handler_of(states, describe_timer))
    for name, state in states.items() if "onExpiry" in run else ():
        job.on_expiry(state)(handler_of(states, partial(describe_expiry, name)))
    for name, state in states.items() if "onWindow" in run else ():
        if isinstance(state, WindowedState):
            job.on_window(state)(handler_of(states, partial(describe_window, run["onWindow"], name)))

    @job.on_rejected
    def on_rejected(rejection, context):
        offset = str(rejection.record.offset)
        context.emit(["rejected", rejection.reason, rejection.input, offset, rejection.message])

    return job


def write(sink, blocks_ms, outputs):
    time.sleep(blocks_ms / 1000)
    rows = [
        {
            "id": each.id,
            "key": None if each.key is None else each.key.decode(),
            "value": each.value,
            "timeMs": each.time_ms,
        }
        for each in outputs
    ]
    tell(outputs=rows, sink=sink)


def worker_of(client, run):
    options = {
        "concurrency": run.get("concurrency"),
        "commit_every": duration(run.get("commitEveryMs")),
        "commit_records": run.get("commitRecords"),
        "handler_timeout": duration(run.get("handlerTimeoutMs")),
        **{name: run.get(name) for name in ("update", "renamed", "retired")},
    }
    return Worker(
        client,
        job_of(run),
        store=run["store"],
        sources={spec["name"]: ScriptSource(spec) for spec in run["inputs"]},
        sink=partial(write, "", run.get("sinkBlocksMs", 0)),
        side_sinks={"side": partial(write, "side", 0)},
        on_commit=lambda positions: tell(commit=positions),
        **{name: value for name, value in options.items() if value is not None},
    )


async def work(run, stopping):
    async def stop_when_told():
        await stopping.wait()
        with suppress(Exception):  # The run raises the same error.
            await worker.stop()

    try:
        async with Client(run["address"]) as client:
            worker, drain = worker_of(client, run), run.get("drain")
            stopper = asyncio.create_task(stop_when_told())
            try:
                await (worker.run() if drain is None else worker.drain(None if drain == "present" else drain))
            finally:
                stopper.cancel()
    except HandlerError as error:
        place = {} if error.input is None else {"input": error.input, "offset": error.offset}
        tell(end={"message": str(error), "reason": "HANDLER", **place})
    except EbbError as error:
        tell(end={"message": error.message, "reason": error.reason})
    else:
        tell(end=None)


async def main():
    runs = []
    while line := await asyncio.to_thread(sys.stdin.readline):
        if (command := json.loads(line)) == "stop":
            runs[-1][1].set()
        else:
            stopping = asyncio.Event()
            runs.append((asyncio.create_task(work(command, stopping)), stopping))


asyncio.run(main())
