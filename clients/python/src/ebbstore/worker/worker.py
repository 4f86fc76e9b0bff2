"""Runs a job on one store, so that state, timers and positions change exactly once per record."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar, cast

from typing_extensions import Unpack

from ebbstore.client import Client
from ebbstore.errors import EbbError, invalid
from ebbstore.tasks import mark_seen, spawn
from ebbstore.worker.arrival import Decoder, now_ms
from ebbstore.worker.feeds import Feed, take_next
from ebbstore.worker.job import Job
from ebbstore.worker.processor import Processor
from ebbstore.worker.recovery import Replay, Suspects, is_outage, is_setback
from ebbstore.worker.settings import Settings, WorkerOptions
from ebbstore.worker.source import Sink, Source
from ebbstore.worker.tenure import Claimant, Tenure

Out = TypeVar("Out")
T = TypeVar("T")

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
        sink: Sink[Out] | None = None,
        **options: Unpack[WorkerOptions],
    ) -> None:
        job.check()
        if unfed := job.inputs.keys() - sources.keys():
            raise invalid(f"The input {min(unfed)!r} has no source.")
        self._job = cast("Job[object]", job)
        self._settings = Settings(store, sources, cast("Sink[object] | None", sink), **options)
        self._claimant = Claimant(client, store, self._job, self._settings.update)
        self._suspects = Suspects()
        self._stopping = asyncio.Event()
        self._is_abandoned = False
        self._processor: Processor | None = None
        self._running: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Works until the sources end or it is stopped, and keeps all state. Cancelling it rolls back.

        It raises FencedError if another worker claims the store.
        """
        await self._begin(None)

    async def drain(self, to_ms: int | None = None) -> None:
        """Like `run`, but when the sources end it moves the watermark on, so that pending events fire.

        The default for `to_ms` is the present, or the highest time seen if that is later.
        """
        await self._begin(lambda highest_ms: max(now_ms(), highest_ms) if to_ms is None else to_ms)

    async def stop(self) -> None:
        """Commits what is in hand, lets go of the store, and waits for the server's word. It is final."""
        self._stopping.set()
        if self._processor:
            self._processor.is_stopping = True
            self._processor.changed.ring()
        if running := self._running:
            await asyncio.wait([running])
            if not running.cancelled():
                running.result()

    async def abandon(self) -> None:
        """Rolls back to the last commit and lets go at once, cancelling handlers. It is final."""
        self._is_abandoned = True
        if self._processor:
            self._processor.fail(Replay())
        with suppress(Exception):
            await self.stop()

    async def _begin(self, drain_to: Callable[[int], int] | None) -> None:
        if self._running:
            raise invalid("The worker is running already.")
        self._running = spawn(self._keep_claiming(drain_to))
        try:
            await self._running
        finally:
            self._running = None

    async def _keep_claiming(self, drain_to: Callable[[int], int] | None) -> None:
        outages = setbacks = 0
        while not self._stopping.is_set():
            processor = None
            try:
                tenure = await self._unless_stopped(self._claimant.claim())
                if tenure is None:
                    return
                outages = 0
                processor = Processor(self._job, tenure, self._settings, self._suspects)
                await self._serve(tenure, processor, drain_to)
                return
            except Replay:
                continue
            except EbbError as error:
                if self._is_abandoned:
                    return
                setbacks = (0 if processor and processor.has_progressed else setbacks) + (
                    not is_outage(error)
                )
                # Whoever stops a worker must hear if its last commit, or the letting go, is in doubt.
                if (
                    not is_setback(error)
                    or setbacks > _MAX_SETBACKS
                    or (processor and self._stopping.is_set())
                ):
                    raise
                _log.warning("Store %s will be claimed again, after %s", self._settings.store, error)
                if self._settings.on_retry:
                    self._settings.on_retry(error)
            pause_s = min(_FIRST_PAUSE_S * 2 ** min(max(outages, setbacks), _MAX_SETBACKS), _LONGEST_PAUSE_S)
            outages += 1
            await self._unless_stopped(asyncio.sleep(pause_s))

    async def _unless_stopped(self, work: Coroutine[object, None, T]) -> T | None:
        working, stopping = spawn(work), spawn(self._stopping.wait())
        try:
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
            return working.result() if working.done() else None
        except asyncio.CancelledError:
            if working.done() and not working.cancelled() and not working.exception():
                self._let_go(working.result())
            raise
        finally:
            working.cancel()
            stopping.cancel()
            working.add_done_callback(mark_seen)

    @staticmethod
    def _let_go(result: object) -> None:
        if isinstance(result, Tenure):
            result.owner.abandon()

    async def _serve(
        self, tenure: Tenure, processor: Processor, drain_to: Callable[[int], int] | None
    ) -> None:
        self._processor = processor
        processor.is_stopping = self._stopping.is_set()
        feeds: list[Feed] = []
        try:
            await processor.announce_claim()
            await processor.resume()
            feeds = self._open_feeds(tenure, processor)
            await self._pump(processor, feeds)
            if drain_to and not processor.is_stopping:
                await processor.advance(self._job.inputs.values(), drain_to(tenure.progress.highest_ms))
            await processor.commit()
            await processor.committed()
            await tenure.owner.release()
        except Exception as error:
            # What surfaced here may only follow from an earlier failure.
            processor.fail(error)
        else:
            return
        finally:
            self._processor = None
            processor.close()
            for feed in feeds:
                feed.reading.cancel()
            if feeds:
                # So that a source never has two readings at once.
                await asyncio.wait([feed.reading for feed in feeds])
        processor.check()

    def _open_feeds(self, tenure: Tenure, processor: Processor) -> list[Feed]:
        decoder = Decoder(tenure.limits, self._settings.max_ahead_ms)
        sources, positions = self._settings.sources, tenure.positions
        # A rule comes before the records of its own time.
        return [
            Feed(
                input,
                sources[input.name],
                positions.get(input.name),
                decoder,
                processor.changed,
                processor.fail,
                tenure.last_offsets,
            )
            for input in sorted(self._job.inputs.values(), key=lambda input: input.key is not None)
        ]

    async def _pump(self, processor: Processor, feeds: Sequence[Feed]) -> None:
        is_tick_due = True

        async def tick() -> None:
            nonlocal is_tick_due
            while True:
                await asyncio.sleep(self._settings.commit_every_s)
                is_tick_due = True
                processor.changed.ring()

        ticker = spawn(tick())
        try:
            while processor.failure is None and not processor.is_stopping:
                if is_tick_due or processor.is_full:
                    if idle := [feed.input for feed in feeds if feed.turns_idle()]:
                        await processor.advance(idle, "idle")
                    await processor.commit()
                    await processor.fire_processing_events()
                    is_tick_due = False
                    if processor.failure or processor.is_stopping:
                        break
                if arrival := take_next(feeds) if processor.has_room else None:
                    if taking := processor.take(arrival):
                        await taking
                elif all(feed.is_ended for feed in feeds):
                    break
                else:
                    await processor.changed.wait()
            processor.check()
        finally:
            ticker.cancel()
