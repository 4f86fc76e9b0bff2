"""One worker on a new store.

Usage: SOCKET_PATH get-put|dense|sparse|tumbling|hopping|session SECONDS [async|plain]
"""

import asyncio
import json
import struct
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from operator import attrgetter
from uuid import uuid4

from ebbstore import (
    BYTES,
    Client,
    HoppingWindows,
    SessionWindows,
    Timer,
    TumblingWindows,
    ValueState,
    Window,
    WindowedReducingState,
    Windows,
)
from ebbstore.worker import BlockingContext, Context, Job, Output, Record, Source, Worker
from ebbstore.worker.signatures import KeyedDecorator

BATCH_RECORDS = 1024
START_MS = 1_600_000_000_000
SECOND = timedelta(seconds=1)
VALUE = bytes(100)
SESSION = struct.Struct(">qq")
"""A session's deadline and its count."""

state = ValueState("value", BYTES)


@dataclass(frozen=True)
class Workload:
    key_count: int
    warm_up_records: int
    gap_ms: int = 0
    """Of the sessions that a job keeps by hand, with timers."""
    ms_per_ten_records: int = 0
    windows: Windows | None = None


WORKLOADS = {
    "get-put": Workload(1_000_000, 1_000_000),
    "dense": Workload(100_000, 400_000, gap_ms=20_000, ms_per_ten_records=1),
    "sparse": Workload(1_000, 400_000, gap_ms=2_000_000, ms_per_ten_records=10_000),
    "tumbling": Workload(10_000, 400_000, ms_per_ten_records=1, windows=TumblingWindows(10 * SECOND)),
    "hopping": Workload(
        10_000, 800_000, ms_per_ten_records=1, windows=HoppingWindows(60 * SECOND, every=10 * SECOND)
    ),
    "session": Workload(100_000, 400_000, ms_per_ten_records=1, windows=SessionWindows(20 * SECOND)),
}


class Load(Source[str]):
    """Each record's value is its key. The source ends some seconds after the warm-up is committed."""

    def __init__(self, workload: Workload, seconds: float) -> None:
        self.commits: list[tuple[int, float, float]] = []
        """The position, the time and the CPU time of each commit since the warm-up."""
        self._workload = workload
        self._seconds = seconds

    async def read(self, position: int | None) -> AsyncIterator[Sequence[Record[str]]]:
        key_count, pace = self._workload.key_count, self._workload.ms_per_ten_records
        filling_records = 0 if pace else self._workload.warm_up_records
        first, x = 0, 1
        while not self.commits or time.perf_counter() < self.commits[0][1] + self._seconds:
            batch = []
            for offset in range(first, first + BATCH_RECORDS):
                x = (x * 1664525 + 1013904223) & 0xFFFFFFFF
                index = offset if offset < filling_records else x * key_count >> 32
                batch.append(Record(offset, f"key-{index}", None, START_MS + offset * pace // 10))
            first += BATCH_RECORDS
            yield batch

    def note_commit(self, positions: Mapping[str, int]) -> None:
        if (position := positions.get("in", 0)) >= self._workload.warm_up_records:
            self.commits.append((position, time.perf_counter(), time.process_time()))


def get_put_job(is_plain: bool) -> Job[int]:
    async def on_record(_: str, context: Context[int]) -> None:
        value = context[state]
        await value.get()
        value.put(VALUE)

    def on_record_plain(_: str, context: BlockingContext[int]) -> None:
        value = context[state]
        value.get()
        value.put(VALUE)

    job = Job[int]([state])
    decode: Callable[[Record[str]], str] = attrgetter("value")
    declare = job.input("in", decode=decode, key=str)
    declare(on_record_plain) if is_plain else declare(on_record)
    return job


def timed_input(job: Job[int]) -> KeyedDecorator[Record[str], int]:
    def decode(record: Record[str]) -> Record[str]:
        return record

    return job.input("in", decode=decode, key=attrgetter("value"), time=attrgetter("time_ms"))


def session_job(gap_ms: int, is_plain: bool) -> Job[int]:
    def extend(stored: bytes | None, context: Context[int] | BlockingContext[int]) -> bytes:
        deadline_ms, count = SESSION.unpack(stored) if stored else (0, 0)
        if stored:
            context.delete_timer(deadline_ms)
        deadline_ms = (context.time_ms or 0) + gap_ms
        context.set_timer(deadline_ms)
        return SESSION.pack(deadline_ms, count + 1)

    async def on_record(_: Record[str], context: Context[int]) -> None:
        session = context[state]
        session.put(extend(await session.get(), context))

    def on_record_plain(_: Record[str], context: BlockingContext[int]) -> None:
        session = context[state]
        session.put(extend(session.get(), context))

    async def on_timer(_: Timer, context: Context[int]) -> None:
        session = context[state]
        context.emit(SESSION.unpack(await session.get() or b"")[1])
        session.clear()

    def on_timer_plain(_: Timer, context: BlockingContext[int]) -> None:
        session = context[state]
        context.emit(SESSION.unpack(session.get() or b"")[1])
        session.clear()

    job = Job[int]([state])
    declare = timed_input(job)
    declare(on_record_plain) if is_plain else declare(on_record)
    job.on_timer(on_timer_plain) if is_plain else job.on_timer(on_timer)
    return job


def window_job(windows: Windows, is_plain: bool) -> Job[int]:
    count = WindowedReducingState("count", "sum", int, windows)

    async def on_record(_: Record[str], context: Context[int]) -> None:
        context[count].add(1)

    def on_record_plain(_: Record[str], context: BlockingContext[int]) -> None:
        context[count].add(1)

    async def on_window(window: Window[int], context: Context[int]) -> None:
        context.emit(window.value)

    def on_window_plain(window: Window[int], context: BlockingContext[int]) -> None:
        context.emit(window.value)

    job = Job[int]([count])
    timed_input(job)(on_record_plain) if is_plain else timed_input(job)(on_record)
    job.on_window(count)(on_window_plain) if is_plain else job.on_window(count)(on_window)
    return job


def job_of(workload: Workload, is_plain: bool) -> Job[int]:
    if workload.windows:
        return window_job(workload.windows, is_plain)
    return session_job(workload.gap_ms, is_plain) if workload.gap_ms else get_put_job(is_plain)


async def main(socket_path: str, name: str, seconds: str, handlers: str = "async") -> None:
    if name not in WORKLOADS or handlers not in ("async", "plain"):
        raise SystemExit(__doc__)
    workload = WORKLOADS[name]
    job = job_of(workload, handlers == "plain")
    job.on_rejected(lambda rejection, _: sys.exit(f"A record was rejected: {rejection}"))
    load, store, output_count = Load(workload, float(seconds)), f"bench-{uuid4()}", 0

    def sink(outputs: Sequence[Output[int]]) -> None:
        nonlocal output_count
        output_count += len(outputs)

    async with Client(f"unix:{socket_path}") as client:
        await Worker(
            client, job, store=store, sources={"in": load}, sink=sink, on_commit=load.note_commit
        ).run()
        await client.admin.drop_store(store)
    records, elapsed_s, cpu_s = (
        last - first for first, last in zip(load.commits[0], load.commits[-1], strict=True)
    )
    print(
        f"{cpu_s / records * 1e6:.2f} µs of client CPU a record, and {output_count} outputs", file=sys.stderr
    )
    print(json.dumps({"perSecond": round(records / elapsed_s)}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
