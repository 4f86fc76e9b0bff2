"""The work of one claim: records and events go in, and transactions come out. A failure ends it."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from itertools import count
from typing import Literal

from ebbstore.bell import Bell
from ebbstore.descriptors import EVENT_TIME, PROCESSING_TIME
from ebbstore.errors import EbbError, FencedError, invalid
from ebbstore.events import Event, Events, Expiry, Timer
from ebbstore.tasks import spawn
from ebbstore.worker.arrival import Arrival
from ebbstore.worker.context import BroadcastContext, Context, Emitter
from ebbstore.worker.invocation import Invocation, Shared
from ebbstore.worker.job import Input, Job, Rejection
from ebbstore.worker.lanes import Lanes
from ebbstore.worker.origin import EventOrigin, Origin, event_id, handler_error, id_of
from ebbstore.worker.outbox import Outbox
from ebbstore.worker.progress import NO_TIME
from ebbstore.worker.recent_puts import recallable_among
from ebbstore.worker.recovery import Replay, Suspects, is_setback
from ebbstore.worker.rounds import pick_round
from ebbstore.worker.settings import Settings
from ebbstore.worker.tenure import Tenure

# Polling for a few more than the last round used keeps one key's many timers from costing a full page each.
_LEAST_POLL = 16


class Processor:
    def __init__(self, job: Job[object], tenure: Tenure, settings: Settings, suspects: Suspects) -> None:
        self.changed = Bell()
        """Rings when a handler has finished, or something has failed."""
        self.is_stopping = False
        """Set it to end a long run of events early. The next claim takes them up."""
        self.failure: BaseException | None = None
        self.has_progressed = False
        """A commit has moved a position."""
        self._job = job
        self._tenure = tenure
        self._settings = settings
        self._suspects = suspects
        self._progress = tenure.progress
        self._descriptors = {state.name: state.descriptor for state in job.states}
        self._has_event_handlers = bool(job.timer_handler or job.expiry_handlers)
        self._outbox = Outbox(settings.store, settings.sink)
        self._shared = Shared(
            tenure.stream,
            self._outbox,
            tenure.progress,
            job.timer_handler is not None,
            recallable_among(job.states),
            set(),
            self._on_operation_failed,
        )
        self._lanes = Lanes(job.timer_handler, self.changed.ring, self.fail)
        self._orders = count()
        self._handled_count = 0
        self._committed_weight = tenure.stream.total_weight
        # Leaves room for the handlers in flight, and for what the store adds to each write.
        self._commit_weight = tenure.limits.transaction_bytes // 2
        self._committed_at_s = time.monotonic()
        self._background: set[asyncio.Task[None]] = set()
        tenure.on_failure = tenure.stream.on_ended = self.fail

    @property
    def has_room(self) -> bool:
        return self._lanes.size < self._suspects.allowed(self._settings.concurrency)

    @property
    def is_full(self) -> bool:
        most = self._settings.commit_records
        return self._handled_count >= most or len(self._outbox.waiting) >= most or self._is_heavy

    @property
    def _is_heavy(self) -> bool:
        return self._tenure.stream.total_weight - self._committed_weight >= self._commit_weight

    def fail(self, error: BaseException) -> None:
        """The first failure counts. It rolls back, which fails whatever waits for the store."""
        if self.failure is None:
            self.failure = error
            self._lanes.halt()
            self.changed.ring()
            self._tenure.stream.loop.call_soon(self._tenure.stream.abandon)

    def check(self) -> None:
        if self.failure is not None:
            raise self.failure

    def close(self) -> None:
        """Lets go of the store, and of handlers, sinks and hooks that still run."""
        self.fail(Replay())
        self._tenure.stream.abandon()
        self._lanes.cancel()
        for task in self._background:
            task.cancel()

    async def announce_claim(self) -> None:
        self._in_background(partial(self._settings.after_claim, self._tenure.owner))
        await self.committed()

    async def resume(self) -> None:
        """Finishes the step that the last claim was cut off in."""
        if self._progress.is_firing:
            await self._fire_events()

    def take(self, arrival: Arrival) -> Awaitable[None] | None:
        """Gives something to await, before the next call, only if the record cannot simply join its lane."""
        input, must_step = arrival.input, False
        if input.key and arrival.time_ms is not None:
            if message := self._progress.lateness(input, arrival.time_ms):
                arrival.fault = ("late", message)
            else:
                # Without event handlers no result depends on when the store hears of a step.
                must_step = self._progress.observe(input, arrival.time_ms) and self._has_event_handlers
        if must_step or not input.key or self._suspects.verdicts:
            return self._take_slowly(arrival, must_step)
        self._start_record(arrival)
        return None

    async def advance(self, inputs: Iterable[Input], to: int | Literal["idle"]) -> None:
        """Moves inputs' watermarks without a record."""
        for input in inputs:
            self._progress.advance(input, to)
        await self._step()

    async def fire_processing_events(self) -> None:
        """A job in event time alone is never polled between steps: its results would depend on when."""
        if self._progress.has_processing_timers or self._job.notifies_in(PROCESSING_TIME):
            await self._quiet()
            await self._fire_events()

    async def commit(self) -> None:
        """Does not wait for the disk: the store refuses all that follows a commit that fails."""
        tenure, stream = self._tenure, self._tenure.stream
        await self._quiet()
        if not self._has_event_handlers and await tenure.send_watermarks():
            await self._fire_events()
        moved = tenure.send_progress()
        await self.committed()
        if self._outbox.waiting:
            # Output of a transaction that is known to be doomed stays here.
            await stream.flush()
            self.check()
            self._in_background(self._outbox.flush)
            await self.committed()
        if stream.total_weight != self._committed_weight:
            self._in_background(partial(self._after_commit, stream.commit(), moved, tenure.positions))
        self._handled_count = 0
        self._committed_weight = stream.total_weight
        self._committed_at_s = time.monotonic()

    async def committed(self) -> None:
        """Waits until the last commit is on disk, and its hooks have run."""
        await self._until(lambda: not self._background)

    async def _after_commit(
        self, commit: Awaitable[None], moved: Mapping[str, int], positions: Mapping[str, int]
    ) -> None:
        await commit
        if moved:
            self.has_progressed = True
            self._suspects.widen()
        await self._settings.after_commit(moved, positions)

    def _in_background(self, work: Callable[[], Coroutine[object, None, None]]) -> None:
        """A sink or a hook that hangs must not keep a worker that has been fenced or abandoned."""

        def finish(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if error := invalid("A sink or a hook was cancelled.") if task.cancelled() else task.exception():
                self.fail(error)
            self.changed.ring()

        task = spawn(work())
        self._background.add(task)
        task.add_done_callback(finish)

    async def _take_slowly(self, arrival: Arrival, must_step: bool) -> None:
        if must_step:
            await self._step()
        if self.is_stopping:
            return
        is_broadcast = arrival.input.key is None
        verdict = self._suspects.verdicts.get(id_of(arrival))
        if isinstance(verdict, EbbError):
            arrival.fault = ("oversized", verdict.message)
        if verdict == "alone":
            await self.commit()
        if is_broadcast:
            await self._quiet()
        self._start_record(arrival)
        if is_broadcast:
            await self._quiet()
        if verdict == "alone":
            await self.commit()

    def _start_record(self, arrival: Arrival) -> None:
        input, key, time_ms = arrival.input, None if arrival.fault else arrival.key, arrival.time_ms
        self._tenure.last_offsets[input.name] = arrival.record.offset
        self._handled_count += 1
        invocation = Invocation(self._shared, next(self._orders), arrival, key, self._progress.watermark_ms)
        if key is not None:
            call = partial(input.on_record, arrival.value, Context(invocation, key, b"", time_ms))
        elif arrival.fault and self._job.rejection_handler:
            rejection = Rejection(*arrival.fault, input.name, arrival.record)
            call = partial(self._job.rejection_handler, rejection, Emitter(invocation))
        else:
            call = partial(input.on_record, arrival.value, BroadcastContext(invocation, time_ms))
        self._lanes.add((invocation, time_ms, call))

    def _start_event(self, origin: EventOrigin) -> None:
        event, watermark_ms = origin.event, self._progress.watermark_ms
        handle = self._handler_of(origin)
        event_ms = self._event_time_of(event)
        if event_ms is None:
            time_ms, passed_ms = None if watermark_ms == NO_TIME else watermark_ms, watermark_ms
        else:
            time_ms, passed_ms = event_ms - isinstance(event, Timer), min(event_ms, watermark_ms)
        self._handled_count += 1
        invocation = Invocation(self._shared, next(self._orders), origin, event.key, passed_ms)

        def call() -> object:
            # An earlier handler of this round may have erased the key, and this event with it.
            is_void = event.key in self._shared.erased_keys
            return None if is_void else handle(Context(invocation, event.key, b"", time_ms))

        self._lanes.add((invocation, time_ms, call))

    def _handler_of(self, origin: EventOrigin) -> Callable[[Context[object]], object]:
        event = origin.event
        if isinstance(event, Timer) and self._job.timer_handler:
            return partial(self._job.timer_handler, event)
        if isinstance(event, Expiry) and event.state in self._job.expiry_handlers:
            return partial(self._job.expiry_handlers[event.state], event)
        raise handler_error(origin, invalid("The store holds this event, and the job has no handler for it."))

    def _event_time_of(self, event: Event) -> int | None:
        """None for an event in processing time."""
        if isinstance(event, Timer):
            return event.time_ms if event.time == EVENT_TIME else None
        descriptor = self._descriptors.get(event.state)
        return event.expires_at_ms if descriptor and descriptor.time_domain == EVENT_TIME.number else None

    async def _step(self) -> None:
        """All records before the step are done, then all its events, and only then any record after it."""
        await self._quiet()
        if await self._tenure.send_watermarks():
            await self._fire_events()

    async def _fire_events(self) -> None:
        limit = concurrency = self._suspects.allowed(self._settings.concurrency)
        repeats: Counter[str] = Counter()
        self._progress.is_firing = True
        while not self.is_stopping:
            page = await self._poll(limit)
            if not page.events and not page.more:
                self._progress.is_firing = False
                return
            self._shared.erased_keys.clear()
            events, is_alone = self._suspects.cut(pick_round(page.events, self._job.notifies_in(EVENT_TIME)))
            if is_alone:
                await self.commit()
            if events:
                self._tenure.watch(self._tenure.owner.ack_events(events))
            for event in events:
                if not self.has_room:
                    await self._until(lambda: self.has_room)
                self._start_event(EventOrigin(event, self._unique_id(event, repeats)))
            await self._quiet()
            if (
                is_alone
                or self.is_full
                or time.monotonic() - self._committed_at_s >= self._settings.commit_every_s
            ):
                await self.commit()
            limit = min(concurrency, max(_LEAST_POLL, 2 * len(events)))

    async def _poll(self, limit: int) -> Events:
        """Expiries are put in order here, so their page must be the largest, whatever the settings."""
        page = await self._tenure.owner.poll_events(limit)
        if page.more and page.events and isinstance(page.events[-1], Expiry):
            return await self._tenure.owner.poll_events()
        return page

    def _unique_id(self, event: Event, repeats: Counter[str]) -> str:
        """Only a list can hold two entries that are alike in everything."""
        id = event_id(event)
        descriptor = self._descriptors.get(event.state) if isinstance(event, Expiry) else None
        if descriptor is None or not descriptor.HasField("list"):
            return id
        repeats[id] += 1
        return id if repeats[id] == 1 else f"{id}~{repeats[id] - 1}"

    def _on_operation_failed(self, error: BaseException, origin: Origin) -> None:
        if self.failure is not None:
            return
        if isinstance(error, EbbError):
            if self._is_heavy and error.reason in ("TOO_LARGE", "LIMIT_REACHED"):
                self._suspects.narrow()
            if error.reason == "TOO_LARGE" and self._suspects.accuse(origin, error):
                self.fail(Replay())
            elif is_setback(error) or isinstance(error, FencedError):
                self.fail(error)
        self.fail(handler_error(origin, error))

    async def _quiet(self) -> None:
        await self._until(lambda: self._lanes.size == 0)

    async def _until(self, is_ready: Callable[[], bool]) -> None:
        await self.changed.until(lambda: is_ready() or self.failure is not None)
        self.check()
