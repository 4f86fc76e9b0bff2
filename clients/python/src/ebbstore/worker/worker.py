"""Runs a job on one store, so that state, timers and positions change exactly once per record."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, TypeVar, cast

from typing_extensions import Unpack

from ebbstore.client import Client
from ebbstore.errors import EbbError, invalid
from ebbstore.tasks import spawn
from ebbstore.v1.job_service_pb2 import Drain
from ebbstore.worker.job import Job
from ebbstore.worker.session import Session
from ebbstore.worker.settings import WorkerOptions, claim_of
from ebbstore.worker.source import Sink, Source
from ebbstore.worker.transactional import SinkUnavailableError, TransactionalSink

Out = TypeVar("Out")

_OUTAGE_CODES = ("UNAVAILABLE", "CANCELLED")
_SETBACK_REASONS = ("INTERNAL", "DEADLINE_EXCEEDED", "TRANSACTION_TIMEOUT", "LIMIT_REACHED", "DISK_FULL")
# Setbacks in a row, outages aside, after which trying again is taken to be of no use.
_MAX_SETBACKS = 8
_FIRST_PAUSE_S = 0.02
_LONGEST_PAUSE_S = 1

_log = logging.getLogger("ebbstore.worker")


class Worker:
    """One worker per store, and typically one store per partition."""

    def __init__(
        self,
        client: Client,
        job: Job[Out],
        *,
        store: str,
        sources: Mapping[str, Source[object]],
        sink: Sink[Out] | TransactionalSink[Out] | None = None,
        **options: Unpack[WorkerOptions],
    ) -> None:
        self._client, self._sources, self._options = client, sources, options
        self._job = cast("Job[object]", job)
        self._claim = claim_of(store, self._job, options)
        if unfed := job.inputs.keys() - sources.keys():
            raise invalid(f"The input {min(unfed)!r} has no source.")
        self._sinks = cast("dict[str | None, Sink[object]]", {None: sink, **options.get("side_sinks", {})})
        if sides := [name for name, each in options.get("side_sinks", {}).items() if _is_transactional(each)]:
            raise invalid(f"The side sink {sides[0]!r} is transactional, which only the main sink can be.")
        self._claim.job.outbox = _is_transactional(sink)
        self._stopping = asyncio.Event()
        self._session: Session | None = None
        self._running: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Works until the sources end or it is stopped, and keeps all state. Cancelling it rolls back.

        It raises FencedError if another worker claims the store.
        """
        await self._begin(None)

    async def drain(self, to_ms: int | Literal["all"] | None = None) -> None:
        """Like `run`, but when the sources end it moves the watermark on, so that pending events fire.

        The default for `to_ms` is the present, or the highest time seen if that is later. With "all", events
        that are dated after the present fire too.
        """
        await self._begin(Drain(all=True) if to_ms == "all" else Drain(to_ms=to_ms))

    async def stop(self) -> None:
        """Commits what is in hand, lets go of the store, and waits for the server's word. It is final."""
        if self._session and not self._stopping.is_set():
            self._session.stop()
        self._stopping.set()
        if running := self._running:
            await asyncio.wait([running])
            if not running.cancelled():
                running.result()

    async def abandon(self) -> None:
        """Rolls back to the last commit and lets go at once, cancelling handlers. It is final."""
        if self._session:
            self._session.end()
        with suppress(Exception):
            await self.stop()

    async def _begin(self, drain: Drain | None) -> None:
        if self._running:
            raise invalid("The worker is running already.")
        self._claim.job.ClearField("drain")
        if drain is not None:
            self._claim.job.drain.CopyFrom(drain)
        self._running = spawn(self._keep_claiming())
        try:
            await self._running
        finally:
            self._running = None

    async def _keep_claiming(self) -> None:
        retries = setbacks = 0
        while True:
            session = Session(
                self._client, self._job, self._claim, self._sources, self._sinks.get, self._options
            )
            try:
                return await self._serve(session)
            except EbbError as error:
                if error.reason == "REPLAY":
                    continue
                is_outage = error.code in _OUTAGE_CODES
                setbacks = (0 if session.has_progressed else setbacks) + (not is_outage)
                is_passing = is_outage or (error.reason in _SETBACK_REASONS and setbacks <= _MAX_SETBACKS)
                # Whoever stops a worker must hear if its last commit, or the letting go, is in doubt.
                if not is_passing or self._stopping.is_set():
                    raise
                _log.warning("Store %s will be claimed again, after %s", self._claim.claim.store, error)
                if on_retry := self._options.get("on_retry"):
                    on_retry(error)
                if isinstance(error, SinkUnavailableError) and session.publishing:
                    retries = 0 if session.publishing.has_published else retries + 1
                else:
                    retries = 0 if session.is_claimed else retries + 1
            pause_s = min(_FIRST_PAUSE_S * 2 ** min(max(retries, setbacks), _MAX_SETBACKS), _LONGEST_PAUSE_S)
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause_s)

    async def _serve(self, session: Session) -> None:
        if self._stopping.is_set():
            return
        self._session = session
        try:
            session.open()
            await session.until()
        finally:
            self._session = None
            await session.close()


def _is_transactional(sink: object) -> bool:
    return isinstance(sink, TransactionalSink) and sink.is_transactional
