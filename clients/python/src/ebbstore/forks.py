"""A forked child lacks gRPC's threads and shares its sockets, so a call there would hang or crash."""

import os

from ebbstore.errors import closed

_has_used_grpc = False
is_forked = False
"""This process was forked from one that had used gRPC."""


def note_use() -> None:
    """Call it before anything that starts gRPC."""
    global _has_used_grpc
    check()
    if not _has_used_grpc:
        # gRPC's own fork support does not cover asyncio: it starts threads in the child that can crash it.
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    _has_used_grpc = True


def check() -> None:
    if is_forked:
        raise closed(
            "gRPC does not survive a fork. Fork before the first call, or use the 'spawn' start method."
        )


def _after_fork() -> None:
    global is_forked
    is_forked = _has_used_grpc


# Windows has no fork.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
