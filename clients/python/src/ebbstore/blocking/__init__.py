"""The same client for code without asyncio. Declarations, codecs and errors come from `ebbstore`."""

from ebbstore.blocking.generated import (
    Admin,
    Checkpoints,
    Client,
    CustomFoldHandle,
    FoldHandle,
    KeyScope,
    ListHandle,
    MapHandle,
    Owner,
    RangeHandle,
    Store,
    ValueHandle,
)

__all__ = [
    "Admin",
    "Checkpoints",
    "Client",
    "CustomFoldHandle",
    "FoldHandle",
    "KeyScope",
    "ListHandle",
    "MapHandle",
    "Owner",
    "RangeHandle",
    "Store",
    "ValueHandle",
]
