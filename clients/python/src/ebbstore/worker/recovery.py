"""Which failures a replay can get past."""

import math
from typing import Literal

from ebbstore.errors import EbbError
from ebbstore.events import Event
from ebbstore.worker.origin import EventOrigin, Origin, event_id, id_of

_KEPT_VERDICTS = 10_000
_MAX_HALVINGS = 16
_COMMITS_PER_DOUBLING = 16
_PASSING = ("INTERNAL", "DEADLINE_EXCEEDED", "TRANSACTION_TIMEOUT", "LIMIT_REACHED", "DISK_FULL")


class Replay(Exception):  # noqa: N818
    """Asks for the open transaction to be rolled back and done again."""


def is_outage(error: BaseException) -> bool:
    """The server is away, and may be for any length of time."""
    return isinstance(error, EbbError) and error.code in ("UNAVAILABLE", "CANCELLED")


def is_setback(error: BaseException) -> bool:
    """No fault of the record that met it."""
    return is_outage(error) or (isinstance(error, EbbError) and error.reason in _PASSING)


class Suspects:
    """Handlers that met TOO_LARGE.

    That may be the whole transaction's doing, so each gets a transaction to itself first. A record that
    fails there too is oversized, whatever the batch size was.
    """

    def __init__(self) -> None:
        self.verdicts: dict[str, EbbError | Literal["alone"]] = {}
        # How often concurrency is halved, since the handlers in flight wrote more than a transaction holds.
        self._halvings = 0.0

    def narrow(self) -> None:
        self._halvings = min(math.ceil(self._halvings) + 1, _MAX_HALVINGS)

    def widen(self) -> None:
        self._halvings = max(0, self._halvings - 1 / _COMMITS_PER_DOUBLING)

    def allowed(self, concurrency: int) -> int:
        return max(1, concurrency >> math.ceil(self._halvings)) if self._halvings else concurrency

    def accuse(self, origin: Origin, error: EbbError) -> bool:
        """Says whether a replay can help."""
        id = event_id(origin.event) if isinstance(origin, EventOrigin) else id_of(origin)
        is_first = id not in self.verdicts
        if not is_first and isinstance(origin, EventOrigin):
            return False
        self.verdicts[id] = "alone" if is_first else error
        # Replays reach back one transaction, so the oldest verdicts are of no more use.
        if len(self.verdicts) > _KEPT_VERDICTS:
            del self.verdicts[next(iter(self.verdicts))]
        return True

    def cut(self, events: list[Event]) -> tuple[list[Event], bool]:
        """The events before the first suspect or, failing those, that suspect; and whether it is alone."""
        for index, event in enumerate(events if self.verdicts else ()):
            if event_id(event) in self.verdicts:
                return events[: max(1, index)], index == 0
        return events, False
