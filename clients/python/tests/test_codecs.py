import enum
import json
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, TypedDict, TypeVar

import pytest
from servers import ROOT, fails_with

from ebbstore import INT64, STRING, TIMESTAMP, Codec, Json, MapState, ValueState
from ebbstore.json_values.plain import to_json

VECTORS = json.loads((ROOT / "test" / "vectors" / "codecs.json").read_text("utf-8"))
T = TypeVar("T")
Pair = namedtuple("Pair", "first second")
UserId = NewType("UserId", int)


class Point(NamedTuple):
    x: int
    y: float


class Size(enum.Enum):
    SMALL = "s"


class Level(enum.IntEnum):
    HIGH = 2


class Mode(str, enum.Enum):
    FAST = "fast"


class Visit(TypedDict):
    pages: list[str]


class Route(TypedDict):
    stops: list[Point]


@dataclass(frozen=True)
class Line:
    item: str
    size: Size = Size.SMALL


@dataclass
class Order:
    lines: list[Line]
    total: float = 0
    parent: "Order | None" = None
    note: Any = None
    _visits: int = field(default=0, init=False)


@dataclass(frozen=True)
class GiftLine(Line):
    greeting: str = ""


@dataclass(eq=False)
class Box(Generic[T]):
    content: T


def visited(order):
    order._visits = 3
    return order


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Order, visited(Order([Line("a")], 1.5, Order([], 2**53 + 1), {"any": [None]}))),
        (dict[str, list[Line | None]], {"k": [Line("a"), None]}),
        (Sequence[Line], [Line("a")]),
        (list[Line | GiftLine | Point | int], [Line("a"), GiftLine("a"), Point(1, 2), 5]),
        (Route, {"stops": [Point(1, 2.5)]}),
        (Point, Point(1, 2.5)),
        (tuple[str, int], ("a", 1)),
        (tuple[tuple[int, ...], ...], ((1, 2), ())),
        (set[int], {10, 9, 2}),
        (frozenset[Line], frozenset({Line("a"), Line("b")})),
        (deque[int], deque([1])),
        (list[Size | Level], [Size.SMALL, Level.HIGH]),
        (Mode, Mode.FAST),
        (Pair, Pair(1, "a")),
        (Literal[Size.SMALL], Size.SMALL),
        (dict[int, int], {404: 1, -(2**70): 2}),
        (Mapping[UserId, Line], {7: Line("a")}),
        (Annotated[dict[float, bool], "note"], {1.5: True}),
        (dict[bool, int], {True: 1}),
        (dict[Size, dict[Level, int]], {Size.SMALL: {Level.HIGH: 1}}),
        (Counter[int], Counter({404: 2})),
        (OrderedDict[int, int], OrderedDict({2: 1, 1: 2})),
        (defaultdict[int, list[int]], defaultdict(list[int], {1: [2]})),
    ],
)
def test_a_value_comes_back_as_its_declared_type(kind, value):
    back = Json[kind]().decode(Json[kind]().encode(value))
    assert back == value
    assert type(back) is type(value)


def test_a_generic_dataclass_that_has_no_equality():
    codec = Json[Box[Point]]()
    assert type(codec.decode(codec.encode(Box(Point(1, 2)))).content) is Point


@pytest.mark.parametrize(
    ("kind", "value", "path"),
    [
        (Any, {"counts": {404: 1}}, "$['counts'] has the key 404"),
        (dict[str, int], {404: 1}, "$ has the key 404"),
        (dict[int, int], {"404": 1}, "$ has the key '404'"),
        (dict[int, int], {Level.HIGH: 1}, "$ has the key <Level"),
        (Any, [{1: 1, "1": 2}], "$[0] has two keys"),
        (Any, {(1, 2): 1}, "$ has the key (1, 2)"),
        (Any, [0, Point(1, 2)], "$[1] is of type Point"),
        (Any, {"a": (1,)}, "$['a'] is of type tuple"),
        (Any, [{1}], "$[0] is of type set"),
        (Any, [Level.HIGH], "$[0] is of type Level"),
        (Any, Line("a"), "$ is of type Line"),
        (Any, [[float("nan")]], "$[0][0] is nan"),
        (Any, {"a": b""}, "$['a'] is of type bytes"),
        (list[Decimal], [Decimal(1)], "$[0] is of type Decimal"),
        (Any, {"a": ["\ud800"]}, "$['a'][0] holds a lone surrogate"),
        (Any, [{"\ud800": 1}], "$[0] has the key"),
        (set[Any], {(1, 2)}, "$ does not fit"),
        (set[int], {Level.HIGH}, "$[0] is of type Level"),
        (tuple[int, int], Point(1, 2), "$ is of type Point"),
        (Order, Order([], note={"at": (1, 2)}), "$.note['at'] is of type tuple"),
        (Order, Order([], float("inf")), "$.total is inf"),
        (Order, Order([GiftLine("a")]), "$.lines[0].greeting has no place"),
        (Order, Order([{"item": "a"}]), "$.lines[0] is of type dict"),
        (Order, Order([Line("a", "xl")]), "$.lines[0].size does not fit"),
    ],
)
def test_a_value_that_would_change_is_refused_with_its_path(kind, value, path):
    with fails_with("CODEC_FAILED") as failure:
        Json[kind]().encode(value)
    assert path in failure.value.message


def test_a_cycle_is_refused():
    value = []
    value.append(value)
    with fails_with("CODEC_FAILED"):
        Json().encode(value)


@pytest.mark.parametrize(
    ("kind", "stored", "path"),
    [
        (Any, b'{"a":[0.0,1e999]}', "$['a'][1] is a number"),
        (Any, b"[1e-999]", "$[0] is a number"),
        (Any, b'["",NaN]', "$[1] is a number"),
        (Any, b'"\xff"', "utf-8"),
        (Order, b'{"lines":[{"item":"a","price":1}]}', "$.lines[0].price has no place"),
        (Order, b'{"lines":[{}]}', "$.lines[0].item does not fit"),
        (Order, b'{"lines":null}', "$.lines does not fit"),
        (Order, b'{"lines":{}}', "$.lines does not fit"),
        (list[Point], b"[[1,2,3]]", "$[0] does not fit"),
        (tuple[str, ...], b'"ab"', "$ does not fit"),
        (list[set[int]], b"[[1,1]]", "$[0] does not fit"),
        (dict[int, int], b'{" 1":2,"1":1}', "$[' 1'] has no place"),
        (list[dict[int, int]], b'[{"a":1}]', "$[0] does not fit"),
    ],
)
def test_stored_json_that_would_change_is_refused_with_its_path(kind, stored, path):
    with fails_with("CODEC_FAILED") as failure:
        Json[kind]().decode(stored)
    assert path in failure.value.message


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Any, {"b": [1e16, 1e-7, 1.0, -0.0, 2**70, True, None], "a": "é\x7f\u2028"}),
        (Any, Counter("aab")),
        (Any, [type("Float", (float,), {})(0.5), type("Text", (str,), {})("a")]),
        (float, 5),
        (Point, Point(1, 2)),
        (dict[int, tuple[str]], {2: ("a",), 1: ("b",)}),
        (dict[Level, Level], {Level.HIGH: Level.HIGH}),
    ],
)
def test_the_bytes_are_those_of_the_json_module(kind, value):
    codec, expected = Json[kind](), json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    assert codec.encode(value) == codec.encode(codec.decode(expected)) == expected


def test_plain_data_is_read_whole_whatever_plain_type_is_declared():
    assert Json[Visit]().decode(b'{"added":9007199254740993}') == {"added": 9007199254740993}
    assert Json[list[int]]().decode(b"[1.5,null]") == [1.5, None]
    assert Json[Line]().decode(rb'{"item":"\ud800"}') == Line("\ud800")


def test_output_for_kafka_needs_no_declared_type():
    assert to_json({1: (Point(1, 2), Line("a"))}) == b'{"1":[[1,2],{"item":"a","size":"s"}]}'


def test_equal_sets_give_equal_bytes():
    assert Json[set[int]]().encode({0, 8}) == Json[set[int]]().encode({8, 0}) == b"[0,8]"


@pytest.mark.parametrize(
    ("codec", "read"), [(INT64, int), (TIMESTAMP, lambda text: datetime.fromisoformat(f"{text[:-1]}+00:00"))]
)
def test_the_ordered_codecs_write_the_bytes_of_all_clients(codec, read):
    assert VECTORS[codec.name]
    for vector in VECTORS[codec.name]:
        assert codec.encode(read(vector["value"])).hex() == vector["hex"]
        assert codec.decode(bytes.fromhex(vector["hex"])) == read(vector["value"])


@pytest.mark.parametrize(
    ("convert", "value"),
    [
        *[(INT64.encode, value) for value in (2**63, -(2**63) - 1, 1.0, True, "1", None)],
        *[(codec.decode, stored) for codec in (INT64, TIMESTAMP) for stored in (b"", bytes(7), bytes(9))],
        (TIMESTAMP.encode, datetime(2026, 1, 1)),
        (TIMESTAMP.encode, date(2026, 1, 1)),
        (TIMESTAMP.encode, datetime(2026, 1, 1, microsecond=1, tzinfo=timezone.utc)),
        (TIMESTAMP.encode, datetime(1, 1, 1, tzinfo=timezone(timedelta(hours=1)))),
        (TIMESTAMP.decode, bytes(8)),
        (STRING.decode, b"\xff"),
    ],
)
def test_the_other_codecs_refuse_what_would_not_come_back(convert, value):
    with fails_with("CODEC_FAILED"):
        convert(value)


async def test_the_strings_of_all_clients_come_back(client, name):
    states = [MapState("text", STRING, STRING), MapState("json", Json(), Json())]
    store = await client.open(name, states)
    for text in VECTORS["strings"]:
        for state in states:
            await store.key(text)[state].put(text, text)
            assert [(each.map_key, each.value) for each in await store.key(text)[state].entries()] == [
                (text, text)
            ]


async def test_counting_by_a_number(client, name):
    state = ValueState("counts", Json[dict[int, int]]())
    handle = (await client.open(name, [state])).key("k")[state]
    for _ in range(5):
        counts = await handle.get() or {}
        counts[404] = counts.get(404, 0) + 1
        await handle.put(counts)
    assert await handle.get() == {404: 5}


async def test_a_range_needs_keys_that_keep_order(client, name):
    numbers = MapState("numbers", INT64, STRING)
    key = (await client.open(name, [numbers])).key("k")
    for number in (10, -1, 9, 2, 11):
        key[numbers].put(number, "")
    assert [entry.map_key for entry in await key[numbers].between(2, 11).entries()] == [2, 9, 10]
    for keys in (Json(), Codec("decimal", b"%d".__mod__, int, ordered=False)):
        for bounds in ((2, 11), (0, None), (None, 0)):
            with pytest.raises(ValueError, match="INT64, TIMESTAMP"):
                key[MapState("numbers", keys, STRING)].between(*bounds)


def test_a_dataclass_can_gain_a_field_with_a_default():
    assert Json[Line]().decode(b'{"item":"a"}') == Line("a", Size.SMALL)
