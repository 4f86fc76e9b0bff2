"""The TCP connections to one server.

The server closes a connection once 1,000 calls on it were cancelled or timed out, which ends all its streams.
So short calls have a connection to themselves, and no other connection ever gets that many calls.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

import grpc

from ebbstore import forks
from ebbstore.errors import closed
from ebbstore.tasks import spawn

_LONG_CALLS_PER_CHANNEL = 500

_OPTIONS: Mapping[str, int | str] = {
    # Only this client knows which operations are safe to send again.
    "grpc.enable_retries": 0,
    "grpc.enable_http_proxy": 0,
    # Without it, channels to one address share a TCP connection.
    "grpc.use_local_subchannel_pool": 1,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.keepalive_time_ms": 30_000,
}


@dataclass(frozen=True)
class Tls:
    """Certificates and keys are PEM. `Tls()` trusts gRPC's usual authorities."""

    ca: bytes | None = None
    cert: bytes | None = None
    """With `key`, for mutual TLS."""
    key: bytes | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name to expect in the server's certificate, if it is not the address's."""


class Channels:
    """Opens none before its first use, so that they belong to the event loop that uses them."""

    def __init__(self, address: str, tls: Tls | None, options: Mapping[str, int | str]) -> None:
        self._target = _target_of(address)
        self._tls = tls
        self._options = {**_OPTIONS, **options}
        if tls and tls.server_name:
            self._options["grpc.ssl_target_name_override"] = tls.server_name
        self._is_closed = False
        self._user_counts: dict[grpc.aio.Channel, int] = {}
        self._for_short_calls: grpc.aio.Channel | None = None
        self._for_long_calls: grpc.aio.Channel | None = None
        self._long_call_count = 0

    def check_open(self) -> None:
        forks.check()
        if self._is_closed:
            raise closed("The client is closed.")

    def acquire(self, is_long: bool) -> grpc.aio.Channel:
        """For one call. Release the channel when that is over."""
        self.check_open()
        if is_long:
            if self._for_long_calls is None or self._long_call_count == _LONG_CALLS_PER_CHANNEL:
                if self._for_long_calls:
                    self.release(self._for_long_calls)
                self._for_long_calls, self._long_call_count = self._open(), 0
            self._long_call_count += 1
            channel = self._for_long_calls
        else:
            channel = self._for_short_calls = self._for_short_calls or self._open()
        self._user_counts[channel] += 1
        return channel

    def release(self, channel: grpc.aio.Channel) -> None:
        self._user_counts[channel] -= 1
        if self._user_counts[channel] == 0:
            del self._user_counts[channel]
            spawn(channel.close(None))

    async def close(self) -> None:
        self._is_closed = True
        for channel in list(self._user_counts):
            await channel.close(None)

    def _open(self) -> grpc.aio.Channel:
        forks.note_use()
        options = list(self._options.items())
        if tls := self._tls:
            credentials = grpc.ssl_channel_credentials(tls.ca, tls.key, tls.cert)
            channel = grpc.aio.secure_channel(self._target, credentials, options)
        else:
            channel = grpc.aio.insecure_channel(self._target, options)
        # This object is a user too, for as long as it hands the channel out.
        self._user_counts[channel] = 1
        return channel


def _target_of(address: str) -> str:
    """gRPC reads a target as a URI, in which `%`, `#` and `?` are special."""
    if not address.startswith("unix:"):
        return address
    path = address.removeprefix("unix://" if address.startswith("unix:///") else "unix:")
    return f"unix:{quote(os.fsencode(path), safe='')}"
