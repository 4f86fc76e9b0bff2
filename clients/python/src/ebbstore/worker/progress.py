"""Event time as the worker keeps it. It is a function of the records taken so far, and commits with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from ebbstore.codecs import Json
from ebbstore.states import OperatorListState
from ebbstore.worker.arrival import LATEST_MS
from ebbstore.worker.job import Input, Job

NO_TIME = -LATEST_MS - 1
"""Before any time."""


class SavedProgress(TypedDict):
    """Workers in all languages store the same, so that one can take over from another."""

    highestMs: list[tuple[str, int]]
    isFiring: bool
    hasProcessingTimers: bool


PROGRESS = OperatorListState("ebbstore.worker", "union", Json[SavedProgress]())
"""A union list, so that each store of a rescale gets what all the old ones knew."""


@dataclass(slots=True)
class _InputTime:
    highest_ms: int
    watermark_ms: int
    is_idle: bool = False
    is_unsent: bool = False
    """The store has not heard of this watermark or idleness."""


class Progress:
    def __init__(
        self, job: Job[object], saved: Sequence[SavedProgress], stored_watermark_ms: int | None
    ) -> None:
        self.watermark_ms = NO_TIME if stored_watermark_ms is None else stored_watermark_ms
        self.is_firing = any(each["isFiring"] for each in saved)
        """The events of the last step have not all been handled."""
        self.has_processing_timers = any(each["hasProcessingTimers"] for each in saved)
        self._step_ms = job.watermark_step_ms
        self._times: dict[Input, _InputTime] = {}
        for input in job.inputs.values():
            if input.has_watermark:
                known = (dict(each["highestMs"]).get(input.name, NO_TIME) for each in saved)
                highest_ms = min(known, default=NO_TIME)
                self._times[input] = _InputTime(highest_ms, self._step_at(input, highest_ms))

    @property
    def highest_ms(self) -> int:
        return max((time.highest_ms for time in self._times.values()), default=NO_TIME)

    def lateness(self, input: Input, time_ms: int) -> str | None:
        """Why a record of that time is late, if it is."""
        behind_ms = self._times[input].highest_ms - time_ms
        if behind_ms > input.disorder_ms:
            return f"It is {behind_ms} ms behind the input's highest time."
        if time_ms <= self.watermark_ms:
            return f"Its time, {time_ms}, is not after the watermark, {self.watermark_ms}."
        return None

    def observe(self, input: Input, time_ms: int) -> bool:
        """Says whether the input's watermark took a step."""
        time = self._times[input]
        if time_ms <= time.highest_ms and not time.is_idle:
            return False
        time.highest_ms = max(time.highest_ms, time_ms)
        watermark_ms = self._step_at(input, time.highest_ms)
        if watermark_ms <= time.watermark_ms and not time.is_idle:
            return False
        self.advance(input, watermark_ms)
        return True

    def advance(self, input: Input, to: int | Literal["idle"]) -> None:
        time = self._times.get(input)
        if time is None:
            return
        time.is_idle, time.is_unsent = to == "idle", True
        if to != "idle":
            time.watermark_ms = max(time.watermark_ms, to)
        times = self._times.values()
        # As the store does: the lowest of the active inputs or, if all are idle, the highest.
        allowed_ms = min(
            (each.watermark_ms for each in times if not each.is_idle),
            default=max(each.watermark_ms for each in times),
        )
        self.watermark_ms = max(self.watermark_ms, allowed_ms)

    def take_unsent(self) -> list[tuple[str, int | Literal["idle"]]]:
        """Idleness comes last, so that the store never sees more inputs idle than there are,
        and knows the time of each.
        """
        unsent = [(input.name, time) for input, time in self._times.items() if time.is_unsent]
        for _, time in unsent:
            time.is_unsent = False
        return [
            *((name, time.watermark_ms) for name, time in unsent if time.watermark_ms > NO_TIME),
            *((name, "idle") for name, time in unsent if time.is_idle),
        ]

    def to_saved(self) -> SavedProgress:
        return {
            "highestMs": [
                (input.name, time.highest_ms)
                for input, time in self._times.items()
                if time.highest_ms > NO_TIME
            ],
            "isFiring": self.is_firing,
            "hasProcessingTimers": self.has_processing_timers,
        }

    def _step_at(self, input: Input, highest_ms: int) -> int:
        """1 ms short of the earliest time that is not late, on a fixed grid."""
        if highest_ms == NO_TIME:
            return NO_TIME
        return max((highest_ms - input.disorder_ms) // self._step_ms * self._step_ms - 1, -LATEST_MS)
