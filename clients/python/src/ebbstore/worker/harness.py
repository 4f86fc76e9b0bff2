"""Runs a job by hand, for tests."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Generic, TypeVar, cast
from uuid import uuid4

from typing_extensions import Self

from ebbstore.arguments import Key, to_ms
from ebbstore.client import Client
from ebbstore.errors import invalid
from ebbstore.store import Store
from ebbstore.worker.arrival import Decoder
from ebbstore.worker.job import Job
from ebbstore.worker.processor import Processor
from ebbstore.worker.recovery import Replay, Suspects
from ebbstore.worker.settings import Settings
from ebbstore.worker.source import Output, Record
from ebbstore.worker.tenure import Claimant

Out = TypeVar("Out")


class Harness(Generic[Out]):
    """A job on a new store with a manual clock, for `async with`. Each step commits, and gives its output."""

    store: Store
    """For looking at the committed state."""

    def __init__(self, client: Client, job: Job[Out]) -> None:
        job.check()
        self.now_ms = 0
        """Processing time."""
        self._client = client
        self._job = cast("Job[object]", job)
        self._settings = Settings(f"test-{uuid4()}", {}, self._collect)
        self._claimant = Claimant(client, self._settings.store, self._job, manual_clock=True)
        self._suspects = Suspects()
        self._offsets: Counter[str] = Counter()
        self._outputs: list[Out] = []

    async def __aenter__(self) -> Self:
        await self._claim()
        self.store = await self._client.open(self._settings.store, self._job.states)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._tenure.owner.release()
        await self._client.admin.drop_store(self._settings.store)

    async def send(
        self, input: str, value: object, *, key: Key | None = None, time_ms: int | None = None
    ) -> list[Out]:
        """Hands the input one record, as its source would."""
        if input not in self._job.inputs:
            raise invalid(f"The job has no input {input!r}.")
        record = Record(self._offsets[input], value, key, time_ms)
        self._offsets[input] += 1
        decoder = Decoder(self._tenure.limits, self._settings.max_ahead_ms)
        return await self._step(lambda: self._processor.take(decoder.decode(self._job.inputs[input], record)))

    async def advance_clock(self, by: timedelta) -> list[Out]:
        """Moves processing time on."""
        self.now_ms += to_ms(by, "The step", 0)
        return await self._step(lambda: self._tenure.owner.set_clock(self.now_ms))

    async def advance_watermark(self, time_ms: int) -> list[Out]:
        """Moves every input's watermark to that time."""
        return await self._step(lambda: self._processor.advance(self._job.inputs.values(), time_ms))

    def _collect(self, outputs: Sequence[Output[object]]) -> None:
        self._outputs.extend(cast(Out, output.value) for output in outputs)

    async def _claim(self) -> None:
        self._tenure = await self._claimant.claim()
        self._processor = Processor(self._job, self._tenure, self._settings, self._suspects)

    async def _step(self, start: Callable[[], Awaitable[None] | None]) -> list[Out]:
        processor = self._processor
        try:
            await processor.resume()
            if work := start():
                await work
            await processor.fire_processing_events()
            await processor.commit()
            await processor.committed()
        except Exception as error:
            processor.fail(error)
        if processor.failure is None:
            outputs, self._outputs = self._outputs, []
            return outputs
        # A new claim, so that a test can go on after a handler has raised.
        processor.close()
        await self._claim()
        if isinstance(processor.failure, Replay):
            return await self._step(start)
        raise processor.failure
