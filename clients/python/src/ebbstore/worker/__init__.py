"""Exactly-once stream workers, in the manner of Flink's KeyedProcessFunction.

The server decides what happens when, as docs/internals/worker-protocol.md describes. A `Worker` opens a
`Session` for each claim. Its `Feed`s send the records' keys and times, and the server answers with `Call`s,
which `runners` run and report.
"""

from ebbstore.worker.context import BroadcastContext, Context, Emitter
from ebbstore.worker.harness import Harness
from ebbstore.worker.job import SKIP, HandlerError, Job, Rejection, Skip
from ebbstore.worker.settings import Partitions
from ebbstore.worker.signatures import BlockingBroadcastContext, BlockingContext
from ebbstore.worker.source import CaughtUp, ListSource, Log, Output, Record, Sink, Source
from ebbstore.worker.transactional import OutboxMessage, Publisher, SinkUnavailableError, TransactionalSink
from ebbstore.worker.worker import Worker

__all__ = [
    "SKIP",
    "BlockingBroadcastContext",
    "BlockingContext",
    "BroadcastContext",
    "CaughtUp",
    "Context",
    "Emitter",
    "HandlerError",
    "Harness",
    "Job",
    "ListSource",
    "Log",
    "OutboxMessage",
    "Output",
    "Partitions",
    "Publisher",
    "Record",
    "Rejection",
    "Sink",
    "SinkUnavailableError",
    "Skip",
    "Source",
    "TransactionalSink",
    "Worker",
]
