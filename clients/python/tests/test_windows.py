"""What the scenarios cannot show of windows and ordered inputs."""

from dataclasses import dataclass
from datetime import timedelta

import pytest
from servers import fails_with

from ebbstore import (
    BYTES,
    EVENT_TIME,
    STRING,
    Bounds,
    ClosedWindow,
    Codec,
    Entry,
    Json,
    ListState,
    RollingStatsState,
    SessionWindows,
    StoredEntry,
    TumblingWindows,
    ValueState,
    WindowedListState,
    WindowedReducingState,
)
from ebbstore.worker import SKIP, HandlerError, Harness, Job, ListSource, Worker
from ebbstore.worker.session import Session

MS = timedelta(milliseconds=1)
clicks = WindowedReducingState("clicks", "sum", int, TumblingWindows(10 * MS))


@dataclass
class Click:
    user: str
    time_ms: int
    page: str = ""


def job_of(states, handler, **options):
    job = Job(states, watermark_step=MS)
    readers = {"key": lambda click: click.user, "time": lambda click: click.time_ms}
    job.input("clicks", decode=lambda record: record.value, **readers, **options)(handler)
    job.on_rejected(lambda rejection, context: context.emit((rejection.reason, rejection.record.value)))
    if clicks in states:
        job.on_window(clicks)(lambda window, context: context.emit((window.start_ms, window.value)))
    return job


async def drain(client, name, job, log, **options):
    outputs = []
    await Worker(
        client, job, store=name, sources={"clicks": ListSource(log)}, sink=outputs.extend, **options
    ).drain()
    return [output.value for output in outputs]


@pytest.fixture
def sessions(monkeypatch):
    """Those that workers open."""
    opened, open_session = [], Session.open
    monkeypatch.setattr(Session, "open", lambda self: opened.append(self) or open_session(self))
    return opened


def test_wrong_declarations_are_refused():
    with fails_with("INVALID_DESCRIPTOR"):
        WindowedListState("pages", STRING, MS)
    with fails_with("INVALID_DURATION"):
        WindowedListState("pages", STRING, SessionWindows(20))
    with pytest.raises(TypeError, match="ttl"):
        RollingStatsState("sizes", last=MS, every=MS, ttl=MS)
    with pytest.raises(ValueError, match="no windows that close"):
        Job([]).on_window(RollingStatsState("sizes", last=MS, every=MS))
    with pytest.raises(ValueError, match="not a codec"):
        job_of([], print, ordered=True)
    with pytest.raises(ValueError, match=r"'pages'.*on_window"):
        job_of([clicks, WindowedListState("pages", STRING, SessionWindows(MS))], print).check()


async def test_a_key_is_described_with_its_open_and_closed_windows(client, name):
    store = await client.open(name, [clicks])
    for time_ms in (1, 2, 11):
        await store.key("k", event_time_ms=time_ms)[clicks].add(1)
    await store.advance_watermark(10)
    [polled] = (await store.poll_events()).events
    entry, event = [each async for each in client.admin.describe_key(name, "k")]
    assert (type(entry), entry.value, entry.window) == (StoredEntry, 1, Bounds(10, 20))
    assert (type(event), event.start_ms, event.end_ms, event.value(clicks)) == (ClosedWindow, 0, 10, 2)
    with pytest.raises(ValueError, match="not of 'pages'"):
        polled.value(WindowedListState("pages", STRING, SessionWindows(MS)))


async def test_a_state_that_came_back_with_another_window_is_refused(client, name):
    store = await client.open(name, [clicks])
    await client.admin.drop_state(name, "clicks")
    other = WindowedReducingState("clicks", "sum", int, TumblingWindows(5 * MS))
    await (await client.open(name, [other])).key("k", event_time_ms=1)[other].add(1)
    await store.advance_watermark(10)
    for use in (lambda: store.key("k", event_time_ms=11)[clicks].add(1), store.poll_events):
        with fails_with("DESCRIPTOR_MISMATCH"):
            await use()


async def test_a_range_says_what_time_it_was_answered_as_of(client, name):
    pages = ListState("pages", STRING, time=EVENT_TIME)
    store = await client.open(name, [pages])
    await store.key("k", event_time_ms=3)[pages].append("/")
    await store.advance_watermark(7)
    [entry] = await store.key("k")[pages].entries()
    assert (entry, entry.as_of_ms) == (Entry("/", 3, None), 7)
    assert (await store.key("k")[pages].during(4).page()).as_of_ms == 7


def count_plainly(click, context):
    context.emit(context[clicks].add(1).result())


async def count_awaiting(click, context):
    context.emit(await context[clicks].add(1))


@pytest.mark.parametrize("handler", [count_plainly, count_awaiting])
async def test_a_handler_learns_of_a_late_add_and_asks_for_no_other(client, handler, monkeypatch):
    asked, expect = [], Session.expect
    monkeypatch.setattr(Session, "expect", lambda self, answers: asked.append(1) or expect(self, answers))
    async with Harness(client, job_of([clicks], handler, on_late=handler)) as test:
        assert await test.send("clicks", Click("a", 1)) == ["stored"]
        assert sorted(await test.send("clicks", Click("a", 15)), key=str) == [(0, 1), "stored"]
        assert not asked
        assert await test.send("clicks", Click("a", 12)) == ["stored"]
        assert await test.send("clicks", Click("a", 2)) == ["late", ("late", Click("a", 2))]
        assert await test.advance_watermark(19) == [(10, 2)]


@pytest.mark.parametrize("ordered", [None, Json[Click]()], ids=["unordered", "ordered"])
async def test_no_record_is_held_after_its_last_call(client, name, sessions, ordered):
    seen = ValueState("seen", STRING)

    def on_click(click, context):
        context[clicks].add(1)
        match click.page:
            case "ttl":
                context[seen].put("", ttl=1000 * MS)
            case "write":
                context.at(click.time_ms + 1)[clicks].add(1)
            case "behind":
                context.at(0)[clicks].add(1)
            case "read":
                context.at(click.time_ms)[clicks].get()
            case "nothing":
                context.at(click.time_ms).set_timer(click.time_ms + 1)

    job = job_of([clicks, seen], on_click, ordered=ordered, on_late=on_click)
    job.on_timer(lambda *_: None)
    pages = ("", "ttl", "write", "behind", "read", "nothing")
    log = [Click("a", time_ms, page) for time_ms in (5, 25, 22, 3, 40) for page in pages]
    outputs = await drain(client, name, job, [*log, SKIP, None])
    assert ("late", Click("a", 3)) in outputs
    assert ("late", Click("a", 40, "behind")) in outputs
    assert [session.arrivals for session in sessions] == [{}]


async def test_large_payloads_are_split_and_those_that_cannot_wait_are_rejected(client, name):
    def on_click(click, context):
        context.emit(("handled", click))

    job = job_of([], on_click, ordered=Json[Click](), disorder=100 * MS)
    large = [Click("a", 50 - index, "x" * 2_000_000) for index in range(9)]
    refused = [Click("a", 60, "x" * 3_000_000), Click("a", 61, "\ud800")]
    outputs = await drain(client, name, job, [*large, *refused])
    assert [(what, click.time_ms, len(click.page)) for what, click in outputs] == [
        ("oversized", 60, 3_000_000),
        ("unreadable", 61, 1),
        *(("handled", time_ms, 2_000_000) for time_ms in range(42, 51)),
    ]


async def test_a_record_that_is_rejected_after_waiting_has_its_decoded_value(client):
    raw = ValueState("raw", BYTES)
    job = job_of([raw], lambda click, context: context[raw].put(click), ordered=Json[Click]())
    async with Harness(client, job, hold_watermark=True) as test:
        assert await test.send("clicks", Click("a", 5)) == []
        assert await test.advance_watermark(5) == [("unstorable", Click("a", 5))]


async def test_a_waited_record_whose_write_no_window_takes_goes_to_on_late(client, name):
    def on_click(click, context):
        context.at(0)[clicks].add(1)

    job = job_of(
        [clicks], on_click, ordered=Json[Click](), on_late=lambda click, context: context.emit(click)
    )
    assert await drain(client, name, job, [Click("a", 50)]) == [Click("a", 50)]


async def test_a_payload_that_cannot_be_decoded_fails_the_run(client, name):
    job = job_of([], print, ordered=Codec("broken", lambda _: b"x", int))
    with pytest.raises(HandlerError, match="could not decode"):
        await drain(client, name, job, [Click("a", 5)])
