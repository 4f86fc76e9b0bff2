"""The input of both examples: a CSV file with the columns time_ms, visitor, section and bytes."""

import csv
from typing import NamedTuple

from ebbstore.worker import Record

# Earlier than this, a time is far more likely to be in seconds than in 1973.
_EARLIEST_MS = 10**11


class Request(NamedTuple):
    time_ms: int
    visitor: str
    section: str
    bytes: int


def read_rows(path: str) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def read_request(record: Record[dict[str, str]]) -> Request:
    row = record.value
    request = Request(int(row["time_ms"]), row["visitor"].strip(), row["section"].strip(), int(row["bytes"]))
    if request.time_ms < _EARLIEST_MS:
        raise ValueError(f"time_ms is {request.time_ms}, which looks like seconds.")
    return request
