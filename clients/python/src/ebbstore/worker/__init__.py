"""Exactly-once stream workers, in the manner of Flink's KeyedProcessFunction."""

from ebbstore.worker.context import BroadcastContext, Context, Emitter
from ebbstore.worker.harness import Harness
from ebbstore.worker.job import Job, Rejection
from ebbstore.worker.origin import HandlerError
from ebbstore.worker.source import CaughtUp, ListSource, Output, Record, Sink, Source
from ebbstore.worker.worker import Worker

__all__ = [
    "BroadcastContext",
    "CaughtUp",
    "Context",
    "Emitter",
    "HandlerError",
    "Harness",
    "Job",
    "ListSource",
    "Output",
    "Record",
    "Rejection",
    "Sink",
    "Source",
    "Worker",
]
