"""The jobs of the member program, as test/kafka/README.md specifies them."""

import json
from collections.abc import Callable
from secrets import token_hex
from typing import cast

import visits
from web_requests import Request

from ebbstore import STRING, BroadcastState, ReducingState, Timer, ValueState
from ebbstore.kafka import KafkaRecord
from ebbstore.worker import BroadcastContext, Context, Job

count = ReducingState("count", "sum", int)


def whole(record: KafkaRecord) -> KafkaRecord:
    return record


def key_of(record: KafkaRecord) -> bytes:
    if record.key is None:
        raise ValueError("The record has no key.")
    return record.key


def time_of(record: KafkaRecord) -> int:
    return cast(int, record.time_ms)


def counting() -> Job[object]:
    job = Job[object]([count])

    @job.input("in", decode=whole, key=key_of)
    async def on_record(_: KafkaRecord, context: Context[object]) -> None:
        context.emit(await context[count].add(1))

    return job


def tagging() -> Job[object]:
    tag = ValueState("tag", STRING)
    job = Job[object]([count, tag])

    @job.input("in", decode=whole, key=key_of)
    async def on_record(record: KafkaRecord, context: Context[object]) -> None:
        if record.value is None:
            context[count].clear()
            context[tag].clear()
            return
        previous, new = await context[tag].get() or "", token_hex(8)
        context[tag].put(new)
        total, padding = await context[count].add(1), "x" * int(record.value or 0)
        context.emit({"count": total, "tag": new, "previous": previous, "padding": padding})

    return job


def merging() -> Job[object]:
    rules = BroadcastState("rules", STRING, STRING)
    job = Job[object]([count, rules])

    @job.broadcast("rules", decode=whole, time=time_of)
    async def on_rule(record: KafkaRecord, context: BroadcastContext[object]) -> None:
        context[rules].put("mode", (record.value or b"").decode())

    def declare(input: str) -> None:
        @job.input(input, decode=whole, key=key_of, time=time_of)
        async def on_record(record: KafkaRecord, context: Context[object]) -> None:
            total, mode = await context[count].add(1), await context[rules].get("mode")
            context.emit(f"{input} {total} {mode or 'none'}")
            if record.value:
                context.set_timer(int(record.value))

    declare("left")
    declare("right")

    @job.on_timer
    async def on_timer(timer: Timer, context: Context[object]) -> None:
        context.emit(f"timer {timer.time_ms}")

    return job


def visiting() -> Job[object]:
    requests = ReducingState("requests", "sum", int)
    job = Job[object]([visits.visit, requests])

    def decode(record: KafkaRecord) -> Request:
        row = json.loads(record.value or b"")
        return Request(row["time_ms"], row["visitor"], row["section"], row["bytes"])

    @job.input(
        "requests",
        decode=decode,
        key=lambda request: request.visitor,
        time=lambda request: request.time_ms,
        disorder=visits.DISORDER,
    )
    async def on_request(request: Request, context: Context[object]) -> None:
        await visits.on_request(request, context)
        context[requests].add(1)

    job.on_window(visits.visit)(visits.on_visit_over)
    return job


JOBS: dict[str, Callable[[], Job[object]]] = {
    "count": counting,
    "tagged": tagging,
    "merge": merging,
    "visits": visiting,
}
