"""Runs a job by hand, for tests."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import Generic, TypeVar, cast
from uuid import uuid4

from typing_extensions import Self

from ebbstore.arguments import Key, to_ms
from ebbstore.client import Client
from ebbstore.errors import EbbError, invalid
from ebbstore.store import Store
from ebbstore.v1.job_service_pb2 import Manual, RunRequest, Step
from ebbstore.worker.job import Job
from ebbstore.worker.session import Session
from ebbstore.worker.settings import claim_of
from ebbstore.worker.source import Record, Sink

Out = TypeVar("Out")


class Harness(Generic[Out]):
    """A job on a new store with a manual clock, for `async with`. Each step commits, and gives its output."""

    store: Store
    """For looking at the committed state."""

    def __init__(self, client: Client, job: Job[Out], *, hold_watermark: bool = False) -> None:
        """With `hold_watermark`, records leave the watermark alone, and only `advance_watermark` moves it."""
        self.now_ms = 0
        """Processing time."""
        self.side_outputs: defaultdict[str, list[object]] = defaultdict(list)
        """All that was emitted to each name so far."""
        self._client = client
        self._job = cast("Job[object]", job)
        self._request = claim_of(f"test-{uuid4()}", self._job, {})
        self._request.job.manual.CopyFrom(Manual(hold_watermark=hold_watermark))
        self._offsets: Counter[str] = Counter()
        self._outputs: list[object] = []

    async def __aenter__(self) -> Self:
        await self._claim()
        self.store = await self._client.open(self._request.claim.store, self._job.states)
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            self._session.stop()
            await self._session.until()
        finally:
            await self._session.close()
        await self._client.admin.drop_store(self.store.name)

    async def send(
        self, input: str, value: object, *, key: Key | None = None, time_ms: int | None = None
    ) -> list[Out]:
        """Hands the input one record, as its source would."""
        if input not in self._job.inputs:
            raise invalid(f"The job has no input {input!r}.")
        record = Record(self._offsets[input], value, key, time_ms)
        self._offsets[input] += 1
        return await self._step(Step(), (list(self._job.inputs).index(input), record))

    async def advance_clock(self, by: timedelta) -> list[Out]:
        """Moves processing time on."""
        self.now_ms += to_ms(by, "The step", 0)
        return await self._step(Step(clock_ms=self.now_ms))

    async def advance_watermark(self, time_ms: int) -> list[Out]:
        """Moves every input's watermark to that time."""
        return await self._step(Step(watermark_ms=time_ms))

    def _sink_of(self, name: str | None) -> Sink[object]:
        values = self._outputs if name is None else self.side_outputs[name]
        return lambda outputs: values.extend(output.value for output in outputs)

    async def _claim(self) -> None:
        session = self._session = Session(self._client, self._job, self._request, {}, self._sink_of, {})
        session.open()
        await session.until(lambda: session.is_started)

    async def _step(self, step: Step, sent: tuple[int, Record[object]] | None = None) -> list[Out]:
        session, step_count = self._session, self._session.step_count
        if sent:
            session.feeds[sent[0]].send([sent[1]])
        session.send(RunRequest(step=step))
        try:
            await session.until(lambda: session.step_count > step_count)
        except Exception as error:
            # A new claim, so that a test can go on after a handler has raised.
            await session.close()
            await self._claim()
            if isinstance(error, EbbError) and error.reason == "REPLAY":
                return await self._step(step, sent)
            raise
        outputs, self._outputs = self._outputs, []
        return cast("list[Out]", outputs)
