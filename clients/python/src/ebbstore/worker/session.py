"""One claim of a store. It turns the server's messages into calls of handlers, sinks and hooks."""

import asyncio
import threading
from asyncio import Future
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from typing import TypeVar, cast

from ebbstore.bell import Bell
from ebbstore.client import Client
from ebbstore.codecs import Codec
from ebbstore.descriptions import positions_of
from ebbstore.errors import closed, invalid
from ebbstore.events import Event, Expiry, Timer, event_of
from ebbstore.folds import is_lasting_sum
from ebbstore.owner import Owner
from ebbstore.results import Outcome
from ebbstore.tasks import finish, spawn
from ebbstore.transport.run_stream import RunStream
from ebbstore.transport.status import error_of_failure
from ebbstore.v1 import job_service_pb2 as pb
from ebbstore.wire import GET, PEEK
from ebbstore.worker.answer import LazyAnswer
from ebbstore.worker.call import Call, Carried
from ebbstore.worker.feed import Arrival, Feed
from ebbstore.worker.job import Handler, HandlerError, Input, Job, Reason, Rejection
from ebbstore.worker.outputs import Outputs
from ebbstore.worker.publishing import Publishing
from ebbstore.worker.runners import Tasks
from ebbstore.worker.settings import WorkerOptions
from ebbstore.worker.source import Output, Record, Sink, Source
from ebbstore.worker.transactional import TransactionalSink

T = TypeVar("T")

# How long cancelled sources, sinks and hooks get to clean up.
_CLEANUP_S = 1


class Session:
    def __init__(
        self,
        client: Client,
        job: Job[object],
        claim: pb.RunRequest,
        sources: Mapping[str, Source[object]],
        sink_of: Callable[[str | None], Sink[object] | TransactionalSink[object] | None],
        options: WorkerOptions,
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.is_claimed = self.is_started = False
        self.has_progressed = False
        """A commit has moved a position."""
        self.step_count = 0
        """How many steps of a manual job are committed."""
        self.feeds: list[Feed] = []
        self.record_count = 0
        self.arrivals: dict[int, Arrival] = {}
        """By number, the records that may still get a call."""
        self.causes: dict[int, BaseException] = {}
        """By call, the errors that end the run."""
        self.outputs = Outputs(claim.claim.store)
        self.sink_of = sink_of
        self.addresses = {state.name: state.prefixes[False] for state in job.states}
        """By name, what each state's operations start with when they have no namespace."""
        self.unkeyed_states = {state.name for state in job.states if not state.is_keyed}
        self.lasting_sums = {
            state.prefixes[False] for state in job.states if is_lasting_sum(state.descriptor)
        }
        """The addresses of the states whose adds carried state can answer."""
        self.gets = {
            address + peek + GET: (address, bool(peek))
            for address in self.addresses.values()
            for peek in (b"", PEEK)
        }
        """The operations that carried state can answer, with their state's address and whether they peek."""
        self.stored: tuple[Future[Outcome], Future[Outcome]] = self._result_of_writes("stored")
        self.done = self._result_of_writes(None)
        self._client, self._job, self._claim = client, job, claim
        self._inputs = list(job.inputs.values())
        self._decoding = {each: each.handler.after(each.codec.decode) for each in self._inputs if each.codec}
        """For each ordered input, its handler as one of payloads."""
        self._sources, self._options = sources, options
        self._stream = RunStream(client._connection)
        self.unsent = self._stream.unsent
        self.tasks = Tasks(self._stream.flush_fields)
        self.publishing = (
            Publishing(cast("TransactionalSink[object]", sink_of(None)), claim.claim.store, self.send)
            if claim.job.outbox
            else None
        )
        self._thread_id = threading.get_ident()
        self._expected: deque[tuple[Call, LazyAnswer[object] | None]] = deque()
        self._positions: dict[str, int] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._last_commit_step: asyncio.Task[None] | None = None
        self._is_over = False
        self._failure: BaseException | None = None
        self._changed = Bell()

    def open(self) -> None:
        """Claims the store and runs the job, in the background. Call `close` afterwards."""
        self._spawn(self._run())

    async def until(self, is_ready: Callable[[], bool] = bool) -> None:
        """Waits for the condition or for the end of the run, and raises if the run has failed."""
        await self._changed.until(lambda: self._is_over or is_ready())
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        """Ends the run with a commit."""
        if not self.is_claimed:
            self.end()
            return
        self.send(pb.RunRequest(stop=True))
        if self.publishing:
            self.publishing.stop()

    def end(self, failure: BaseException | None = None) -> None:
        """Rolls back, and cancels the handlers, sources, sinks and hooks. The first ending counts."""
        if self._is_over:
            return
        self._is_over, self._failure = True, failure
        self._stream.abandon()
        self.tasks.close()
        self.expect(())
        for task in self._background:
            task.cancel()
        self._changed.ring()

    async def close(self) -> None:
        self.end()
        # So that a source never has two readings at once, unless it ignores being cancelled.
        if self._background:
            await asyncio.wait(self._background, timeout=_CLEANUP_S)

    def send(self, request: pb.RunRequest) -> None:
        self.unsent.append(request.SerializeToString())
        self._stream.flush_fields()

    def expect(self, answers: Iterable[tuple[Call, LazyAnswer[object] | None]]) -> None:
        """Notes who gets each of the next results, and sends the report that asks for them."""
        self._expected.extend(answers)
        self._stream.flush_fields()
        while self._is_over and self._expected:
            if answer := self._expected.popleft()[1]:
                answer.refuse(closed("The worker's claim is over."))

    def is_loop_thread(self) -> bool:
        return threading.get_ident() == self._thread_id

    def _result_of_writes(self, result: T) -> tuple[Future[T], Future[T]]:
        """What writes that need no answer return. Index it by whether the call is blocking."""
        future: Future[T] = self.loop.create_future()
        future.set_result(result)
        return future, cast("Future[T]", result)

    def _spawn(self, work: Coroutine[object, None, None]) -> asyncio.Task[None]:
        def on_done(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if (
                error := invalid("A source, a sink or a hook was cancelled.")
                if task.cancelled()
                else task.exception()
            ):
                self.end(error)

        task = spawn(work)
        self._background.add(task)
        task.add_done_callback(on_done)
        return task

    async def _run(self) -> None:
        claimed = await self._stream.claim(self._claim, None)
        # So that a worker that is replaced while it is cut off stays out.
        self.is_claimed = self._claim.resume = True
        self._spawn(self._await_ending())
        owner = Owner(self._client._connection, self._stream, self._claim, claimed)
        self._positions = owner.positions
        if on_claim := self._options.get("on_claim"):
            await finish(on_claim(owner))
        stored = {position.source: position for position in claimed.positions}
        for index, (name, input) in enumerate(self._job.inputs.items()):
            self.feeds.append(Feed(self, index, input, stored.get(name)))
        marker: str | None = ""
        if self.publishing:
            self._spawn(self.publishing.run())
            marker = await self.publishing.marker
        if marker is None:
            # What the outbox holds is left to the next owner.
            await self._stream.release()
            return
        await self._stream.start(self._receive, marker)
        for name, feed in zip(self._job.inputs, self.feeds, strict=True):
            if name in self._sources:
                self._spawn(feed.read(self._sources[name]))
        self.is_started = True
        self._changed.ring()

    async def _await_ending(self) -> None:
        error = await self._stream.ended()
        if error is None and self._last_commit_step:
            await self._last_commit_step
        self.end(error)

    def _receive(self, response: pb.RunResponse) -> None:
        if self._is_over:
            return
        try:
            for result in response.results:
                call, answer = self._expected.popleft()
                if answer:
                    call.take_result(answer, result)
            self._start_calls(response)
            for number in response.released[:]:
                self.arrivals.pop(number, None)
            for pull in response.pulls:
                self.feeds[pull.input].pull(pull.records)
            self.outputs.name(response.emissions[:])
            if response.deliver:
                self._in_turn(partial(self._deliver, self.outputs.take()))
            if response.HasField("committed"):
                self._in_turn(partial(self._announce, positions_of(response.committed.positions)))
            if response.probe:
                self.send(pb.RunRequest(probed=True))
            if response.stepped:
                self.step_count += 1
                self._changed.ring()
            if self.publishing:
                self.publishing.receive(response)
            if response.HasField("failure"):
                self.end(self._error_of(response.failure))
        except Exception as error:
            self.end(error)

    def _start_calls(self, response: pb.RunResponse) -> None:
        # Slices, since iterating over a repeated field is slower.
        entries = iter(response.carried[:])
        addresses = [self.addresses[state.name] for state in self._job.states]
        firsts: list[Call] = []
        previous = None
        for message in response.calls[:]:
            if not message.chained:
                previous = None
                carried: Carried = {}
                for index in message.carried[:]:
                    carried[addresses[index]] = next(entries)
                echoed = [addresses[index] for index in message.echoed] if message.echoed else ()
            if (number := message.record) or message.HasField("record"):
                input, record, subject, key, time_ms = self.arrivals[number]
                handler = cast(Handler, input.late_handler) if message.late else input.handler
                if message.HasField("rejection"):
                    subject = _rejection_of(message, input, record, subject)
                    handler, key = cast(Handler, self._job.rejection_handler), None
                call = Call(self, message, carried, echoed, handler, subject, number, key, time_ms)
            elif message.HasField("waited"):
                handler, waited = self._handler_of_waited(message), message.waited
                key = None if message.HasField("rejection") else waited.key
                call = Call(
                    self, message, carried, echoed, handler, waited.payload, None, key, message.time_ms
                )
            else:
                event = event_of(message.event)
                time_ms = message.time_ms if message.HasField("time_ms") else None
                call = Call(
                    self, message, carried, echoed, self._handler_of(event), event, None, event.key, time_ms
                )
            if previous:
                previous.next = call
            else:
                firsts.append(call)
            previous = call
        # Only now, since a thread must not reach the end of a chain that is still growing.
        for call in firsts:
            self.tasks.add(call)

    def _handler_of(self, event: Event) -> Handler:
        job = self._job
        if isinstance(event, Timer):
            handler = job.timer_handler
        else:
            handler = (job.expiry_handlers if isinstance(event, Expiry) else job.window_handlers).get(
                event.state
            )
        return handler or Handler(_refuse_event)

    def _handler_of_waited(self, message: pb.Call) -> Handler:
        """Its subject is the record's payload."""
        input = self._inputs[message.waited.input]
        decode = cast("Codec[object]", input.codec).decode
        if not message.HasField("rejection"):
            return cast(Handler, input.late_handler).after(decode) if message.late else self._decoding[input]

        def reject(payload: bytes) -> Rejection:
            return _rejection_of(message, input, Record(message.waited.offset, decode(payload)), "")

        return cast(Handler, self._job.rejection_handler).after(reject)

    def _in_turn(self, step: Callable[[], Awaitable[None]]) -> None:
        """Sinks and commit hooks run one after another, while the stream goes on."""

        async def run(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await earlier
            await step()

        self._last_commit_step = self._spawn(run(self._last_commit_step))

    async def _deliver(self, by_sink: Mapping[str | None, list[Output[object]]]) -> None:
        for name, outputs in by_sink.items():
            if name is None and self.publishing:
                await self.publishing.add(outputs)
            else:
                await finish(cast("Sink[object]", self.sink_of(name))(outputs))
        self.send(pb.RunRequest(delivered=True))

    async def _announce(self, moved: Mapping[str, int]) -> None:
        self.has_progressed |= bool(moved)
        self._positions = {**self._positions, **moved}
        for name, position in moved.items():
            if name in self._sources:
                await self._sources[name].committed(position)
        if on_commit := self._options.get("on_commit"):
            await finish(on_commit(self._positions))

    def _error_of(self, failure: pb.CallFailure) -> HandlerError:
        cause = self.causes.get(failure.call) if not failure.HasField("cause") else None
        cause = cause or error_of_failure(failure.cause)
        error = HandlerError(f"Handling {failure.subject} failed: {type(cause).__name__}: {cause}")
        error.__cause__ = cause
        if failure.HasField("input"):
            error.input, error.offset = failure.input, failure.offset
        return error


def _rejection_of(message: pb.Call, input: Input, record: Record[object], own_reason: object) -> Rejection:
    """The server has no message for a record that the client could not read."""
    reason, why = cast(Reason, message.rejection.reason), message.rejection.message
    return Rejection(reason, why or str(own_reason), input.declaration.name, record)


async def _refuse_event(event: Event, context: object) -> None:
    raise invalid("The store holds this event, and the job has no handler for it.")
