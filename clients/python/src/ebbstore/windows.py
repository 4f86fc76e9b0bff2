"""How a state's writes are grouped by their time. docs/guides/windows.md has the rules."""

from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import TypeAlias

from ebbstore.arguments import to_ms
from ebbstore.errors import invalid
from ebbstore.v1 import state_descriptor_pb2 as pb


@dataclass(frozen=True)
class TumblingWindows:
    """Windows that follow one another. They start `offset` after a multiple of their size."""

    size: timedelta
    _: KW_ONLY
    offset: timedelta = timedelta(0)
    allowed_lateness: timedelta = timedelta(0)


@dataclass(frozen=True)
class HoppingWindows:
    """Windows that overlap. They start `offset` after a multiple of `every`."""

    size: timedelta
    _: KW_ONLY
    every: timedelta
    offset: timedelta = timedelta(0)
    allowed_lateness: timedelta = timedelta(0)


@dataclass(frozen=True)
class SessionWindows:
    """Windows that last from a write until the key has had none for the gap."""

    gap: timedelta
    _: KW_ONLY
    allowed_lateness: timedelta = timedelta(0)


Windows: TypeAlias = TumblingWindows | HoppingWindows | SessionWindows


def describe_windows(windows: Windows) -> pb.Windowing:
    match windows:
        case TumblingWindows():
            described = _aligned(pb.WINDOW_TYPE_TUMBLING, to_ms(windows.size, "size"), 0, windows.offset)
        case HoppingWindows():
            size_ms, slide_ms = to_ms(windows.size, "size"), to_ms(windows.every, "every")
            described = _aligned(pb.WINDOW_TYPE_HOPPING, size_ms, slide_ms, windows.offset)
        case SessionWindows():
            described = pb.Windowing(type=pb.WINDOW_TYPE_SESSION, size_ms=to_ms(windows.gap, "gap"))
        case _:
            message = f"The windows are {windows!r}. Use TumblingWindows, HoppingWindows or SessionWindows."
            raise invalid(message, "INVALID_DESCRIPTOR")
    described.allowed_lateness_ms = to_ms(windows.allowed_lateness, "allowed_lateness", 0)
    return described


def describe_rolling(last: timedelta, every: timedelta, offset: timedelta) -> pb.Windowing:
    return _aligned(pb.WINDOW_TYPE_ROLLING, to_ms(last, "last"), to_ms(every, "every"), offset)


def _aligned(type: pb.WindowType, size_ms: int, slide_ms: int, offset: timedelta) -> pb.Windowing:
    offset_ms = to_ms(offset, "offset", None)
    return pb.Windowing(type=type, size_ms=size_ms, slide_ms=slide_ms, offset_ms=offset_ms)
