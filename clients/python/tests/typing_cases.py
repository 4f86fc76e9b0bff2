"""Checked by mypy, and never run. An ignore that is not needed is an error, so each one asserts a refusal."""

from datetime import timedelta

from typing_extensions import assert_type

import ebbstore
from ebbstore import (
    EVENT_TIME,
    STRING,
    BroadcastState,
    ClosedWindow,
    CounterMapState,
    CustomReducingState,
    Entry,
    JobReader,
    Json,
    Keyed,
    ListState,
    MapEntry,
    MapState,
    Outcome,
    Reading,
    ReducingState,
    RollingReducingState,
    RollingStatsState,
    SessionWindows,
    Stats,
    StatsState,
    Timer,
    ValueState,
    Window,
    WindowedListState,
    WindowedReducingState,
    blocking,
)
from ebbstore.worker import SKIP, BlockingBroadcastContext, BlockingContext, Context, Job, Record, Skip

city = ValueState("city", Json[dict[str, float]]())
count = ReducingState("count", "sum", int)
score = ReducingState("score", "max", float, time=EVENT_TIME)
stats = StatsState("stats")
recent = ListState("recent", STRING)
seen = MapState("seen", STRING, Json[int]())
rules = BroadcastState("rules", STRING, Json[int]())
joined = CustomReducingState("joined", STRING, lambda a, b: a + b)


async def with_asyncio(store: ebbstore.Store) -> None:
    user = store.key("u")
    assert_type(await user[city].get(), dict[str, float] | None)
    assert_type(await user[count].add(1), int)
    assert_type(await user[score].add(1), float | None)
    assert_type(await user[stats].add(1), Stats)
    assert_type(await user[joined].add("a"), str)
    assert_type(await user[seen].between("a").entries(limit=1), list[MapEntry[str, int]])
    assert_type(await store[rules].get("a"), int | None)
    assert_type(await store.get_many(city, ["u"]), list[dict[str, float] | None])
    store.put_many(city, {"u": {"lat": 1.0}})
    store.get_many(count, ["u"])  # type: ignore[arg-type]
    user[recent].append(1)  # type: ignore[arg-type]
    store[count]  # type: ignore[index]


def blocking_too(client: blocking.Client) -> None:
    store = client.open("s", [city, count, rules])
    user = store.key("u")
    assert_type(user[city].get(), dict[str, float] | None)
    assert_type(user[count].add(1), int)
    assert_type(user[score].add(1), float | None)
    assert_type(user[joined].add("a"), str)
    assert_type(user[recent].values(), list[str])
    assert_type(store[rules].get("a"), int | None)
    assert_type(next(store.scan(count)), Keyed[Entry[int]])
    assert_type(store.get_many(city, ["u"]), list[dict[str, float] | None])
    with store.batch() as batch:
        assert_type(batch.key("u")[count].add(1).result(), int)
    user[recent].append(1)  # type: ignore[arg-type]


job = Job[str]([count])


def decode(record: Record[bytes]) -> int:
    return int(record.value)


@job.input("numbers", decode=decode, key=str, time=lambda number: number + 1)
async def on_number(number: int, context: Context[str]) -> None:
    assert_type(await context[count].add(number), int)
    context.emit(number)  # type: ignore[arg-type]


@job.on_expiry(count)  # type: ignore[arg-type]
def on_expiry(expired: Keyed[Entry[str]], context: Context[str]) -> None: ...


def decode_some(record: Record[bytes]) -> int | Skip:
    return int(record.value) if record.value else SKIP


@job.input("some", decode=decode_some, key=lambda number: number % 10)
def on_number_plainly(number: int, context: BlockingContext[str]) -> None:
    assert_type(context[city].get(), dict[str, float] | None)
    assert_type(context[count].get(), int | None)
    assert_type(context[count].add(number).result(), int)
    assert_type(context[score].add(number).result(), float | None)
    assert_type(context[joined].add("a").result(), str)
    assert_type(context.in_namespace("n")[recent].values(), list[str])
    assert_type(next(context[seen].iterate()), MapEntry[str, int])
    assert_type(context[rules].get("a"), int | None)
    context.emit(number)  # type: ignore[arg-type]


@job.broadcast("rules", decode=decode)
def on_rule(number: int, context: BlockingBroadcastContext[str]) -> None:
    context[rules].put("a", (context[rules].get("a") or 0) + number)


@job.on_timer
def on_timer_that_only_writes(timer: Timer, context: Context[str]) -> None:
    context[count].clear()


@job.on_timer  # type: ignore[arg-type]
async def on_timer_that_cannot_block(timer: Timer, context: BlockingContext[str]) -> None: ...


HOUR = timedelta(hours=1)
clicks = WindowedReducingState("clicks", "sum", int, SessionWindows(HOUR))
pages = WindowedListState("pages", STRING, SessionWindows(HOUR))
logins = RollingReducingState("logins", "sum", int, last=HOUR, every=HOUR)
sizes = RollingStatsState("sizes", last=HOUR, every=HOUR, time=EVENT_TIME)
tags = CounterMapState("tags", STRING, "sum", int)
WindowedListState("pages", STRING, SessionWindows(HOUR), ttl=HOUR)  # type: ignore[call-arg]


async def with_windows(store: ebbstore.Store, reader: JobReader, closed: ClosedWindow) -> None:
    user = store.key("u")
    assert_type(await user[clicks].add(1), Outcome)
    assert_type(await user[clicks].get(), int | None)
    assert_type(await user[pages].during(0, 1).values(), list[str])
    assert_type(await user[logins].add(1), int)
    assert_type(await user[sizes].add(1), Stats | None)
    assert_type(await user[tags].add("a", 1), int)
    assert_type(await user[tags].touch("a"), bool)
    assert_type(closed.value(pages), list[str])
    assert_type(await reader.get_many(logins, ["u"]), list[Reading[int]])
    assert_type(await reader.get_many_from_map(tags, [("u", "a")]), list[Reading[int]])
    await reader.get_many(recent, ["u"])  # type: ignore[arg-type]
    user[clicks].add(1, ttl=HOUR)  # type: ignore[call-arg]
    user[logins].touch()  # type: ignore[attr-defined]
    user[pages].replace([])  # type: ignore[attr-defined]
    user[tags].put("a", 1)  # type: ignore[attr-defined]


def with_windows_blocking(client: blocking.Client) -> None:
    user = client.open("s", [clicks, sizes, tags]).key("u")
    assert_type(user[clicks].add(1), Outcome)
    assert_type(user[sizes].add(1), Stats | None)
    assert_type(user[tags].add("a", 1), int)
    assert_type(client.open_read_only("s", [pages]).key("u")[pages].during(0).values(), list[str])
    assert_type(blocking.JobReader([client], ["s"]).get_many(sizes, ["u"]), list[Reading[Stats]])


@job.on_window(pages)
def on_pages(window: Window[list[str]], context: BlockingContext[str]) -> None:
    assert_type(context.at(window.end_ms)[clicks].add(1).result(), Outcome)
    assert_type(context[logins].add(1).result(), int)
    assert_type(context[tags].add("a", 1).result(), int)
    assert_type(context[city].touch(), bool)


@job.on_window(clicks)  # type: ignore[arg-type]
async def on_clicks(window: Window[str], context: Context[str]) -> None: ...


job.on_window(logins)  # type: ignore[arg-type]
job.input("ordered", decode=decode, key=str, time=abs, ordered=Json[int](), on_late=on_number)
job.input("late", decode=decode, key=str, time=abs, on_late=on_number_plainly)
