import asyncio
import os
import signal
import socket
import subprocess
from collections import Counter

import pytest
from servers import Server, fails_with, until

from ebbstore import BYTES, Client, EbbError, ReducingState, Tls, UnavailableError, ValueState

total = ReducingState("total", "sum", int)
raw = ValueState("raw", BYTES)


@pytest.fixture(scope="module")
def fragile():
    with Server("--listen", "127.0.0.1:0") as server:
        yield server


async def add_across_restarts(server, name, how, restarts):
    """Gives what became of each of many concurrent adds, and the sum that the store ends with."""
    fates, seen, is_over = Counter(), set(), False

    async def keep_adding(handle):
        while not is_over:
            try:
                seen.add(await handle.add(1))
                fates["stored"] += 1
            except UnavailableError as error:
                fates["unknown" if error.outcome_unknown else "unsent"] += 1

    async def progress():
        wanted = fates["stored"] + 4000
        await until(lambda: fates["stored"] > wanted)

    async with Client(server.address, connect_timeout=120, timeout=120) as client:
        handle = (await client.open(name, [total])).key("k")[total]
        adding = asyncio.gather(*[keep_adding(handle) for _ in range(2000)])
        for _ in range(restarts):
            await progress()
            await server.restart(how)
        await progress()
        is_over = True
        await adding
        assert len(seen) == fates["stored"]
        return fates, await handle.get()


async def test_no_add_is_repeated_after_a_kill(fragile, name):
    async with Client(fragile.address, connect_timeout=120) as client:
        handle = (await client.open(name, [total])).key("k")[total]
        await handle.add(1)
        # Stopped first, so that these are certain to be in flight.
        fragile.process.send_signal(signal.SIGSTOP)
        write, read = handle.add(1), handle.get()
        await asyncio.sleep(0.05)
        await fragile.restart()
        errors = await asyncio.gather(write, read, return_exceptions=True)
        assert [error.outcome_unknown for error in errors] == [True, False]
        assert await handle.get() == 1


async def test_a_kill_under_load_loses_no_answered_add_and_repeats_none(fragile, name):
    fates, stored = await add_across_restarts(fragile, name, signal.SIGKILL, restarts=2)
    assert fates["stored"] <= stored <= fates["stored"] + fates["unknown"]


async def test_an_orderly_restart_fails_nothing_and_repeats_nothing(fragile, name):
    fates, stored = await add_across_restarts(fragile, name, signal.SIGTERM, restarts=3)
    assert fates == {"stored": stored}


async def test_a_silent_server_times_out_and_pending_bytes_are_bounded(fragile, name):
    async with Client(fragile.address, timeout=0.3, max_pending_bytes=1000) as client:
        owner = await client.own(f"{name}-owned", [], timeout=120)
        store = await client.open(name, [raw], timeout=120)
        fragile.process.send_signal(signal.SIGSTOP)
        try:
            first, second = (store.key("k")[raw].put(bytes(2000)) for _ in range(2))
            with fails_with("LIMIT_REACHED"):
                await second
            for overdue in (first, owner.commit(), client.admin.drop_store("absent")):
                with fails_with("DEADLINE_EXCEEDED") as failure:
                    await overdue
                assert failure.value.outcome_unknown
            with fails_with("DEADLINE_EXCEEDED"):
                await client.own(name, [], timeout=0.1)
        finally:
            fragile.process.send_signal(signal.SIGCONT)


async def test_without_a_server_nothing_is_sent(tmp_path):
    async with Client(f"unix:{tmp_path}/none", connect_timeout=0.05) as client:
        with pytest.raises(UnavailableError, match="nothing was sent") as failure:
            await client.admin.drop_store("a")
    assert not failure.value.outcome_unknown


async def test_closing_waits_for_operations_and_ends_all_else(server, name):
    client = Client(server.address)
    store, owner = await client.open(name, [total]), await client.own(f"{name}-owned", [])
    watching = asyncio.ensure_future(anext(store.watch_events()))
    added = store.key("k")[total].add(1)
    await client.close()
    assert added.result() == 1
    assert isinstance(await owner.ended(), EbbError)
    with pytest.raises(EbbError):
        await watching
    with fails_with("CLOSED"):
        await store.key("k")[total].get()


@pytest.mark.parametrize("file", ["a%20b", "100%", "a#b", "a?b=c", "a b", "é"])
@pytest.mark.parametrize("scheme", ["unix:", "unix://"])
async def test_a_socket_path_is_taken_literally(server, scheme, file):
    link = server.directory / f"{len(scheme)}{file}"
    link.symlink_to("sock")
    async with Client(f"{scheme}{link}") as client:
        assert (await client.admin.describe_server()).limits.key_bytes == 1600


async def test_a_relative_socket_path(server, monkeypatch):
    monkeypatch.chdir(server.directory)
    async with Client("unix:./sock") as client:
        assert (await client.admin.describe_server()).limits.key_bytes == 1600


@pytest.mark.parametrize(
    "start",
    [
        lambda client, store: client.admin.list_stores(timeout=1),
        lambda client, store: asyncio.wait_for(anext(store.watch_events()), 1),
        lambda client, store: client.own("never", [], timeout=1),
    ],
    ids=["calls", "watches", "claims"],
)
@pytest.mark.parametrize("listener", [0, 1], ids=["socket", "tcp"])
async def test_many_timeouts_leave_the_streams_alone(fragile, name, listener, start):
    """TCP has room for all the resets. A Unix socket fills up first, and timeouts must hold even then."""
    async with Client(fragile.addresses[listener], timeout=120) as client:
        store, owner = await client.open(name, [total]), await client.own(f"{name}-owned", [total])
        await owner.key("k")[total].add(1)
        # Opens the shared stream, which could not connect to a paused server.
        assert await store.key("k")[total].get() is None
        fragile.process.send_signal(signal.SIGSTOP)
        try:
            added = store.key("k")[total].add(1)
            errors = await asyncio.gather(
                *[start(client, store) for _ in range(1500)], return_exceptions=True
            )
        finally:
            fragile.process.send_signal(signal.SIGCONT)
        assert all(isinstance(error, UnavailableError | asyncio.TimeoutError) for error in errors)
        assert await owner.key("k")[total].add(1) == 2
        await owner.commit()
        assert await added == 1


async def test_an_owner_survives_the_loss_of_the_short_calls_connection(server, name):
    connections = []

    async def copy(reader, writer):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
        writer.close()

    async def relay(reader, writer):
        connections.append(writer)
        answers, requests = await asyncio.open_unix_connection(server.directory / "sock")
        await asyncio.gather(copy(reader, requests), copy(answers, writer), return_exceptions=True)

    path = server.directory / "relay"
    async with await asyncio.start_unix_server(relay, path), Client(f"unix:{path}") as client:
        await client.admin.list_stores()
        owner = await client.own(name, [total])
        async with owner.transaction():
            await owner.key("k")[total].add(1)
            connections[0].close()
            await connections[0].wait_closed()
            assert await owner.key("k")[total].add(1) == 2


async def test_a_stream_outlives_the_turnover_of_connections(client, name, monkeypatch):
    monkeypatch.setattr("ebbstore.transport.channels._LONG_CALLS_PER_CHANNEL", 2)
    owner = await client.own(name, [total])
    await client.open(f"{name}-other", [])
    snapshots = [client.snapshot(f"{name}-other") for _ in range(6)]
    first_chunks = [await anext(snapshot) for snapshot in snapshots]
    for first, snapshot in zip(first_chunks, snapshots, strict=True):
        chunks = [first, *[chunk async for chunk in snapshot]]
        assert (await client.restore(f"{name}-copy", chunks, replace=True)).entries == 0
    async with owner.transaction():
        assert await owner.key("k")[total].add(1) == 1


class TestSecurity:
    TOKEN, READER = "a-token-for-writing", "a-token-for-reading"

    @pytest.fixture(scope="class")
    @classmethod
    def keys(cls, tmp_path_factory):
        directory = tmp_path_factory.mktemp("keys")
        for party in ("server", "client"):
            command = (
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
                f"-subj /CN={party} -addext subjectAltName=DNS:{party}.test,IP:127.0.0.1 "
                f"-keyout {party}.key -out {party}.pem"
            )
            subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
        (directory / "tokens").write_text(f"{cls.TOKEN}\n{cls.READER} read-only\n")
        return directory

    @pytest.fixture(scope="class")
    @classmethod
    def addresses(cls, keys):
        flags = [
            "--listen",
            "127.0.0.1:0",
            "--tls-cert",
            keys / "server.pem",
            "--tls-key",
            keys / "server.key",
        ]
        with (
            Server(*flags) as plain,
            Server(*flags, "--tls-client-ca", keys / "client.pem", "--tokens", keys / "tokens") as mutual,
        ):
            yield {"tls": plain.addresses[1], "mutual": mutual.addresses[1], "socket": mutual.address}

    @staticmethod
    def tls(keys, ca="server", is_mutual=False):
        identity = [(keys / f"client.{part}").read_bytes() for part in ("pem", "key") if is_mutual]
        return Tls((keys / f"{ca}.pem").read_bytes(), *identity, server_name="server.test")

    @staticmethod
    async def add(address, name, **options):
        async with Client(address, **options) as client:
            return await (await client.open(name, [total])).key("k")[total].add(1)

    async def test_tls_and_mutual_tls(self, addresses, keys, name):
        assert await self.add(addresses["tls"], name, tls=self.tls(keys)) == 1
        assert (
            await self.add(addresses["mutual"], name, tls=self.tls(keys, is_mutual=True), token=self.TOKEN)
            == 1
        )
        for address, tls in [("tls", None), ("tls", self.tls(keys, ca="client")), ("mutual", self.tls(keys))]:
            with pytest.raises(UnavailableError):
                await self.add(addresses[address], name, tls=tls, token=self.TOKEN, connect_timeout=0.2)

    async def test_tls_to_an_ip_address(self, addresses, keys, name):
        assert await self.add(addresses["tls"], name, tls=Tls((keys / "server.pem").read_bytes())) == 1

    async def test_tokens(self, addresses, name):
        assert await self.add(addresses["socket"], name, token=lambda: f"{self.TOKEN}\n") == 1
        for token, reason in [
            (None, "UNAUTHENTICATED"),
            ("x" * 20, "UNAUTHENTICATED"),
            (self.READER, "PERMISSION_DENIED"),
        ]:
            with fails_with(reason) as failure:
                await self.add(addresses["socket"], name, token=token)
            assert not failure.value.outcome_unknown
        with fails_with("INVALID_OPERATION") as failure:
            await self.add(addresses["socket"], name, token="sécret")
        assert "cret" not in str(failure.value)

    async def test_a_stream_that_is_turned_away_says_why(self, addresses, name):
        token = self.TOKEN
        async with Client(addresses["socket"], token=lambda: token) as client:
            store = await client.open(name, [total])
            token = "x" * 20
            for _ in range(20):
                errors = await asyncio.gather(
                    *[store.key("k")[total].add(1) for _ in range(600)], return_exceptions=True
                )
                assert {(error.reason, error.outcome_unknown) for error in errors} == {
                    ("UNAUTHENTICATED", False)
                }

    async def test_a_proxy_in_the_environment_is_not_used(self, addresses, keys, name, monkeypatch):
        with socket.create_server(("127.0.0.1", 0)) as mute_proxy:
            monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{mute_proxy.getsockname()[1]}")
            for exemptions in {"no_proxy", "no_grpc_proxy"} & os.environ.keys():
                monkeypatch.delenv(exemptions)
            assert await self.add(addresses["tls"], name, tls=self.tls(keys)) == 1
