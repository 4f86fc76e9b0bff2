"""Calls to one server, which carry bytes and give typed errors."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar
from weakref import WeakSet

import grpc
from google.protobuf.message import Message

from ebbstore.errors import EbbError, UnavailableError, error_of, for_write, invalid, unavailable
from ebbstore.transport.channels import Channels, Tls
from ebbstore.transport.status import Ending

M = TypeVar("M", bound=Message)
GrpcCall: TypeAlias = "grpc.aio.StreamStreamCall[bytes, bytes]"

_CONNECT_POLL_S = 0.005
_PROBE_S = 0.25
# gRPC holds back the end of a call, even past its deadline, for as long as the socket is full.
_DEADLINE_GRACE_S = 0.25


@dataclass(frozen=True)
class ConnectionSettings:
    address: str
    timeout_s: float
    connect_timeout_s: float
    tls: Tls | None
    token: str | Callable[[], str] | None = field(repr=False)
    max_pending_bytes: int
    channel_options: Mapping[str, int | str]


class Call:
    """On the wire every call is a pair of streams, so this serves all four kinds."""

    def __init__(self, call: GrpcCall) -> None:
        self._call = call
        self._ending = Ending(call)
        self._is_cancelled = False

    async def write(self, request: bytes) -> bool:
        """False once the call is over. Its answers then say why."""
        try:
            await self._call.write(request)
        except (grpc.RpcError, asyncio.InvalidStateError):
            return False
        except asyncio.CancelledError:
            if not self._is_cancelled:
                raise
        return not self._call.done()

    async def end(self) -> None:
        # grpc.aio raises its core's own error if the call ends meanwhile.
        with suppress(grpc.aio.InternalError):
            await self._call.done_writing()

    async def answers(self) -> AsyncGenerator[bytes, None]:
        """Gives every answer that came before the status, which `read()` of grpc.aio does not."""
        try:
            async for answer in self._call:
                yield answer
        except grpc.RpcError:
            pass
        except asyncio.CancelledError:
            # grpc.aio reports a cancelled call as if the task that reads it had been cancelled.
            if not self._is_cancelled:
                raise
        if error := await self._ending.error():
            raise error

    def cancel(self) -> None:
        self._is_cancelled = True
        self._call.cancel()

    def when_done(self, callback: Callable[[], None]) -> None:
        self._call.add_done_callback(lambda _: callback())


class Connection:
    def __init__(self, settings: ConnectionSettings) -> None:
        if not re.fullmatch(r"unix:.+|[^/\s]+:\d+", settings.address):
            raise invalid(f"{settings.address!r} is not an address. Give host:port or unix:PATH.")
        if not (settings.timeout_s > 0 and settings.connect_timeout_s > 0):
            raise invalid("A timeout must be a number of seconds above 0.")
        if settings.tls and (settings.tls.cert is None) != (settings.tls.key is None):
            raise invalid("Mutual TLS needs both cert and key.")
        self.settings = settings
        self._channels = Channels(settings.address, settings.tls, settings.channel_options)
        self._calls: WeakSet[Call] = WeakSet()

    async def start(
        self,
        method: str,
        timeout_s: float | None = None,
        *,
        connect_within_s: float | None = None,
        is_long: bool = True,
        fail_fast: bool = False,
    ) -> Call:
        """Waits for a connection before anything is sent, so that a failure here has changed nothing.

        With `fail_fast` it does not wait, and the call fails as soon as an attempt to connect has.
        """
        channel = self._channels.acquire(is_long)
        try:
            if not fail_fast:
                await self._connect(channel, connect_within_s or timeout_s)
            call = self._start(channel, method, timeout_s)
        except BaseException:
            self._channels.release(channel)
            raise
        call.when_done(lambda: self._channels.release(channel))
        return call

    async def connect_for_streams(self, timeout_s: float | None) -> None:
        channel = self._channels.acquire(is_long=True)
        try:
            await self._connect(channel, timeout_s)
        finally:
            self._channels.release(channel)

    async def download(
        self, method: str, request: bytes, timeout_s: float | None
    ) -> AsyncGenerator[bytes, None]:
        call = await self.start(method, timeout_s)
        async with aclosing(self._exchange(call, request)) as answers:
            async for answer in answers:
                yield answer

    async def call(
        self,
        method: str,
        request: Message | bytes,
        response: type[M],
        timeout_s: float | None = None,
        *,
        is_write: bool = False,
        is_long: bool = False,
        fail_fast: bool = False,
    ) -> M:
        """A call that `is_long` takes time that grows with the store, so it has no timeout by default."""
        if timeout_s is None and not is_long:
            timeout_s = self.settings.timeout_s
        encoded = request if isinstance(request, bytes) else request.SerializeToString()
        call = await self.start(method, timeout_s, is_long=is_long, fail_fast=fail_fast)
        answers = self._exchange(call, encoded)
        try:
            return await asyncio.wait_for(
                only_answer(answers, response, is_write),
                None if timeout_s is None else timeout_s + _DEADLINE_GRACE_S,
            )
        except asyncio.TimeoutError:
            error = unavailable(f"The server gave no answer in {timeout_s} s.", "DEADLINE_EXCEEDED")
            raise (for_write(error) if is_write else error) from None

    async def pages(self, method: str, request: Message, response: type[M]) -> AsyncGenerator[M, None]:
        """For the methods that take a `page_token` and give a `next_page_token`."""
        while True:
            page = await self.call(method, request, response)
            yield page
            token = page.next_page_token  # type: ignore[attr-defined]
            if not token:
                return
            request.page_token = token  # type: ignore[attr-defined]

    async def close(self) -> None:
        for call in list(self._calls):
            call.cancel()
        await self._channels.close()

    async def _exchange(self, call: Call, request: bytes) -> AsyncGenerator[bytes, None]:
        try:
            await call.write(request)
            await call.end()
            async for answer in call.answers():
                yield answer
        finally:
            call.cancel()

    async def _connect(self, channel: grpc.aio.Channel, timeout_s: float | None) -> None:
        # Polled, since a wait of grpc.aio for a change of state cannot be called off.
        loop = asyncio.get_running_loop()
        give_up_at_s = loop.time() + min(self.settings.connect_timeout_s, timeout_s or float("inf"))
        while channel.get_state(try_to_connect=True) is not grpc.ChannelConnectivity.READY:
            if loop.time() >= give_up_at_s:
                return await self._probe(channel)
            await asyncio.sleep(_CONNECT_POLL_S)
            self._channels.check_open()
        return None

    async def _probe(self, channel: grpc.aio.Channel) -> None:
        """Only a call learns why the channel is down, such as a certificate that is not trusted."""
        try:
            async for _ in self._exchange(self._start(channel, "AdminService/DescribeServer", _PROBE_S), b""):
                pass
        except UnavailableError as cause:
            message = (
                f"Cannot reach ebbstore at {self.settings.address}, and nothing was sent. {cause.message}"
            )
            raise unavailable(message) from None

    def _start(self, channel: grpc.aio.Channel, method: str, timeout_s: float | None) -> Call:
        self._channels.check_open()
        stub: grpc.aio.StreamStreamMultiCallable[bytes, bytes]
        stub = channel.stream_stream(f"/ebbstore.v1.{method}", None, None)
        call = Call(stub(timeout=timeout_s, metadata=self._metadata()))
        self._calls.add(call)
        return call

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        token = self.settings.token
        if token is None:
            return ()
        text = (token() if callable(token) else token).strip()
        # Checked here, because the library's own error would quote the token.
        if not re.fullmatch(r"[!-~]+", text):
            raise invalid("The token must be printable ASCII, without spaces.")
        return (("authorization", f"Bearer {text}"),)


async def only_answer(answers: AsyncGenerator[bytes, None], response: type[M], is_write: bool) -> M:
    try:
        received = [answer async for answer in answers]
        if not received:
            raise error_of("INTERNAL", "INTERNAL", "The call ended without an answer.")
    except EbbError as error:
        raise (for_write(error) if is_write else error) from None
    return response.FromString(received[0])
