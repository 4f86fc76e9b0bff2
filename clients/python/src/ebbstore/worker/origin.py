"""What a handler was called for: a record or an event. It names outputs and errors."""

from base64 import urlsafe_b64encode
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeAlias

from ebbstore.events import Event, Timer
from ebbstore.worker.arrival import Arrival


@dataclass(frozen=True, slots=True)
class EventOrigin:
    event: Event
    id: str


Origin: TypeAlias = Arrival | EventOrigin


def _text_of(raw: bytes) -> str:
    return urlsafe_b64encode(raw).rstrip(b"=").decode()


def event_id(event: Event) -> str:
    """Made of nothing that a replay changes, so not of the event's token."""
    address = f"{_text_of(event.key)}.{_text_of(event.namespace)}"
    if isinstance(event, Timer):
        return f"timer:{event.time.name}:{event.time_ms}:{address}"
    return f"expiry:{event.state}:{_text_of(sha256(event.encoded_entry).digest()[:15])}:{address}"


def id_of(origin: Origin) -> str:
    if isinstance(origin, EventOrigin):
        return origin.id
    return f"record:{origin.input.name}:{origin.record.offset}"


def _describe(origin: Origin) -> str:
    if isinstance(origin, Arrival):
        return f"the record at offset {origin.record.offset} of input {origin.input.name!r}"
    event = origin.event
    what = (
        f"the timer at {event.time_ms}" if isinstance(event, Timer) else f"an expiry of state {event.state!r}"
    )
    return f"{what} for key {event.key!r}"


class HandlerError(Exception):
    """A handler raised, or one of its operations failed. Nothing since the last commit was kept."""

    input: str | None = None
    """Set, with `offset`, if it was a record's handler."""
    offset: int | None = None


def handler_error(origin: Origin, cause: BaseException) -> HandlerError:
    error = HandlerError(f"Handling {_describe(origin)} failed: {type(cause).__name__}: {cause}")
    error.__cause__ = cause
    if isinstance(origin, Arrival):
        error.input, error.offset = origin.input.name, origin.record.offset
    return error
