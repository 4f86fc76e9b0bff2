"""The aggregates that the server folds, whichever kind of state holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from operator import attrgetter
from typing import Generic, Literal, TypeAlias, TypeVar

from ebbstore.arguments import choose, to_ms
from ebbstore.errors import invalid
from ebbstore.results import stats_of
from ebbstore.v1 import state_descriptor_pb2 as pb
from ebbstore.v1.operation_pb2 import Entry

T_co = TypeVar("T_co", covariant=True)
Number = TypeVar("Number", int, float)

Reducer: TypeAlias = Literal["sum", "min", "max"]

_REDUCERS = {"sum": pb.REDUCER_SUM, "min": pb.REDUCER_MIN, "max": pb.REDUCER_MAX}


@dataclass(frozen=True)
class ServerFold(Generic[T_co]):
    value_of: Callable[[Entry], T_co]
    reducing: pb.ReducingKind | None = None
    aggregating: pb.AggregatingKind | None = None
    is_integer: bool = False

    def kind_of(self, name: str, window: pb.Windowing | None = None) -> pb.StateDescriptor:
        return pb.StateDescriptor(
            name=name, reducing=self.reducing, aggregating=self.aggregating, window=window
        )


STATS = ServerFold(stats_of, aggregating=pb.AggregatingKind(stats={}))


def reducing(reducer: Reducer, number: type[float]) -> ServerFold[T_co]:
    """The declaration that calls it gives the result its type."""
    if number not in (int, float):
        raise invalid(f"The number type is {number!r}. Use int or float.", "INVALID_DESCRIPTOR")
    kind = pb.ReducingKind(
        reducer=choose(_REDUCERS, reducer, "The reducer"),
        number_type=pb.NUMBER_TYPE_INT64 if number is int else pb.NUMBER_TYPE_DOUBLE,
    )
    value_of = attrgetter("int64_value" if number is int else "double_value")
    return ServerFold(value_of, reducing=kind, is_integer=number is int)


def decaying(half_life: timedelta) -> ServerFold[float]:
    kind = pb.AggregatingKind(decay={"half_life_ms": to_ms(half_life, "half_life")})
    return ServerFold(attrgetter("double_value"), aggregating=kind)


def is_lasting_sum(state: pb.StateDescriptor) -> bool:
    """Whether an add to it gives the stored integer plus the term, whatever the time."""
    is_sum = state.reducing.reducer == pb.REDUCER_SUM and state.reducing.number_type == pb.NUMBER_TYPE_INT64
    is_timeless = not (state.HasField("ttl") or state.HasField("window"))
    return is_sum and is_timeless and state.time_domain != pb.TIME_DOMAIN_EVENT
