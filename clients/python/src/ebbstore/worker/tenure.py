"""One claim of the store, and what the worker keeps there for itself: positions and event time."""

from asyncio import Future
from collections.abc import Callable
from dataclasses import dataclass, field
from secrets import token_bytes
from typing import TypeVar

from ebbstore.client import Client
from ebbstore.descriptions import Limits
from ebbstore.owner import Owner
from ebbstore.worker.job import Job
from ebbstore.worker.progress import PROGRESS, Progress

T = TypeVar("T")


class Tenure:
    def __init__(self, owner: Owner, limits: Limits, progress: Progress) -> None:
        self.owner = owner
        self.stream = owner._stream
        self.limits = limits
        self.progress = progress
        self.on_failure: Callable[[BaseException], None] | None = None
        self.positions = owner.positions
        """Those that the open transaction is to store included."""
        self.last_offsets: dict[str, int] = {}
        """Of the records in the open transaction."""
        self._saved_progress = progress.to_saved()

    async def send_watermarks(self) -> bool:
        """Says whether events are due."""
        answers = [self.owner.advance_watermark(to, name) for name, to in self.progress.take_unsent()]
        clocks = None
        for answer in answers:
            clocks = await answer
        if clocks and clocks.watermark_ms is not None:
            self.progress.watermark_ms = max(self.progress.watermark_ms, clocks.watermark_ms)
        return clocks is not None and clocks.events_due

    def send_progress(self) -> dict[str, int]:
        """Adds positions and event time to the transaction, and gives the positions that moved."""
        moved = {name: offset + 1 for name, offset in self.last_offsets.items()}
        self.last_offsets.clear()
        self.positions = {**self.positions, **moved}
        for name, position in moved.items():
            self.watch(self.owner.set_position(name, position))
        saved = self.progress.to_saved()
        if saved != self._saved_progress:
            self._saved_progress = saved
            self.watch(self.owner[PROGRESS].replace([saved]))
        return moved

    def watch(self, operation: Future[T]) -> None:
        """For an operation whose answer nothing waits for."""

        def report(done: Future[T]) -> None:
            if (error := done.exception()) and self.on_failure:
                self.on_failure(error)

        operation.add_done_callback(report)


@dataclass
class Claimant:
    """Claims one store for one job, as often as it takes."""

    client: Client
    store: str
    job: Job[object]
    update: bool = False
    manual_clock: bool = False
    _owner_id: bytes = field(default_factory=lambda: token_bytes(16))
    _has_claimed: bool = False

    async def claim(self) -> Tenure:
        limits = (await self.client.admin.describe_server()).limits
        owner = await self.client.own(
            self.store,
            [*self.job.states, PROGRESS],
            owner_id=self._owner_id,
            # So that a worker that was replaced while it was cut off stays out.
            resume=self._has_claimed,
            update=self.update,
            manual_clock=self.manual_clock,
            watermark_inputs=[name for name, input in self.job.inputs.items() if input.has_watermark],
        )
        self._has_claimed = True
        try:
            saved = await owner[PROGRESS].values()
            await owner.commit()
        except BaseException:
            owner.abandon()
            raise
        return Tenure(owner, limits, Progress(self.job, saved, owner.watermark_ms))
