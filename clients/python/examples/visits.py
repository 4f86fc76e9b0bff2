"""Visits as session windows. A straggler can join two of them, so each waits for the watermark.

Usage: python visits.py ADDRESS REQUESTS.csv
"""

import asyncio
import json
import sys
from collections.abc import Sequence
from datetime import timedelta
from typing import TypedDict

from web_requests import Request, read_request, read_rows

from ebbstore import Client, SessionWindows, Stats, Window, WindowedStatsState
from ebbstore.worker import Context, Emitter, Job, ListSource, Output, Rejection, Worker

PAUSE_MS = 20_000
DISORDER = timedelta(seconds=60)


class Visit(TypedDict):
    visitor: str
    first_ms: int
    last_ms: int
    requests: int
    bytes: int


visit = WindowedStatsState("visit", SessionWindows(timedelta(milliseconds=PAUSE_MS)))
job = Job[Visit]([visit])


@job.input(
    "requests",
    decode=read_request,
    key=lambda request: request.visitor,
    time=lambda request: request.time_ms,
    disorder=DISORDER,
)
async def on_request(request: Request, context: Context[Visit]) -> None:
    context[visit].add(request.bytes)


@job.on_window(visit)
async def on_visit_over(window: Window[Stats], context: Context[Visit]) -> None:
    context.emit(
        Visit(
            visitor=context.key,
            first_ms=window.start_ms,
            last_ms=window.end_ms - PAUSE_MS,
            requests=window.value.count,
            bytes=int(window.value.sum),
        )
    )


@job.on_rejected
def on_rejected(rejection: Rejection, _: Emitter[Visit]) -> None:
    print(f"Row {rejection.record.offset + 1} is {rejection.reason}. {rejection.message}", file=sys.stderr)


def print_visits(outputs: Sequence[Output[Visit]]) -> None:
    print(*(json.dumps(output.value) for output in outputs), sep="\n", flush=True)


async def main(address: str, path: str) -> None:
    sources = {"requests": ListSource(read_rows(path))}
    async with Client(address) as client:
        await Worker(client, job, store="visits-0", sources=sources, sink=print_visits).drain()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
