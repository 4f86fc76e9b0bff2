"""Timers and expiries, as a poll gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from ebbstore.descriptors import EVENT_TIME, PROCESSING_TIME, TimeDomain
from ebbstore.errors import invalid
from ebbstore.states import State
from ebbstore.v1 import operation_pb2 as pb
from ebbstore.v1.state_descriptor_pb2 import TIME_DOMAIN_EVENT
from ebbstore.wire import Reader, Unfinished

E = TypeVar("E")


@dataclass(frozen=True, slots=True)
class Timer:
    token: bytes = field(repr=False)
    key: bytes
    namespace: bytes
    time: TimeDomain[object]
    time_ms: int


@dataclass(frozen=True, slots=True)
class Expiry:
    token: bytes = field(repr=False)
    key: bytes
    namespace: bytes
    state: str
    """The name of the state."""
    expires_at_ms: int
    encoded_entry: bytes = field(repr=False)

    def entry(self, state: State[object, E]) -> E:
        """Its last content. It is decoded only now, so that one bad value cannot block a poll."""
        if state.name != self.state:
            raise invalid(f"The entry is of state {self.state!r}, and not of {state.name!r}.")
        return state.entry_of(pb.Entry.FromString(self.encoded_entry))


Event: TypeAlias = Timer | Expiry


@dataclass(frozen=True, slots=True)
class Events:
    events: list[Event]
    more: bool
    """Poll again after acknowledging these."""


def event_of(event: pb.Event) -> Event:
    if event.HasField("timer"):
        timer = event.timer
        time = EVENT_TIME if timer.time_domain == TIME_DOMAIN_EVENT else PROCESSING_TIME
        return Timer(event.token, event.key, event.namespace, time, timer.time_ms)
    state, entry = event.expiry.state, event.expiry.entry
    return Expiry(
        event.token, event.key, event.namespace, state, entry.expires_at_ms, entry.SerializeToString()
    )


def read_events(result: pb.Result) -> Events:
    return Events([event_of(event) for event in result.events.events], result.events.more)


def probing_reader(probes: Mapping[str, bytes]) -> Reader[Events]:
    """A poll names no codecs, so the states of its expiries are probed before it is answered."""
    polled: Events | None = None
    unprobed: set[str] = set()

    def read(result: pb.Result) -> Events:
        nonlocal polled
        if polled is None:
            polled = read_events(result)
            unprobed.update(each.state for each in polled.events if isinstance(each, Expiry))
            unprobed.intersection_update(probes)
        if unprobed:
            raise Unfinished(probes[unprobed.pop()])
        return polled

    return read
