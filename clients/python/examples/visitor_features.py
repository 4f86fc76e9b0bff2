"""Four features per request, from four kinds of TTL. Each batch of rows is one atomic call.

Usage: python visitor_features.py ADDRESS REQUESTS.csv
"""

import csv
import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta

from web_requests import Request, read_request, read_rows

from ebbstore import EVENT_TIME, STRING, Json, ListState, MapState, ReducingState, Ttl
from ebbstore.blocking import Client, Store
from ebbstore.worker import Record

DISORDER_MS = 60_000
BATCH_ROWS = 500
TTL = timedelta(minutes=90)

requests = ReducingState("requests", "sum", int, time=EVENT_TIME, ttl=TTL)
quota = ReducingState("quota", "sum", int, time=EVENT_TIME, ttl=Ttl(timedelta(minutes=180), renew="never"))
sections = MapState("sections", STRING, STRING, time=EVENT_TIME, ttl=TTL)
recent = ListState("recent", Json[int](), time=EVENT_TIME, ttl=TTL, max_length=5)


def features_of(
    store: Store, log: Sequence[Request]
) -> Iterator[tuple[str, int | None, int | None, int, int]]:
    """Goes on from the store's position, and yields each row's features once they are committed."""
    for position in range(store.positions().get("requests", 0), len(log), BATCH_ROWS):
        rows = log[position : position + BATCH_ROWS]
        writes, answers = [], []
        with store.batch() as batch:
            batch.set_position("requests", position + len(rows), expected=position)
            for row in rows:
                visitor = batch.key(row.visitor, event_time_ms=row.time_ms)
                writes += [visitor[sections].put(row.section, ""), visitor[recent].append(row.bytes)]
                sums = visitor[requests].add(1), visitor[quota].add(row.bytes)
                answers.append((*sums, visitor[sections].count(), visitor[recent].values()))
            batch.advance_watermark(max(row.time_ms for row in rows) - DISORDER_MS)
        for write in writes:
            write.result()  # Taking the result accepts that a row can be late.
        for row, (count, used, section_count, sizes) in zip(rows, answers, strict=True):
            yield row.visitor, count.result(), used.result(), section_count.result(), sum(sizes.result())


def main(address: str, path: str) -> None:
    log = [read_request(Record(*numbered)) for numbered in enumerate(read_rows(path))]
    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(["visitor", "requests", "quota_bytes", "sections", "recent_bytes"])
    with Client(address) as client:
        output.writerows(
            features_of(client.open("visitor-features", [requests, quota, sections, recent]), log)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
