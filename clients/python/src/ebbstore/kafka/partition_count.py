"""Keys are in the right stores only while the topics have as many partitions as the stores were made for.

The first store says how many that is, where every worker can see it without a claim.
"""

from ebbstore.client import Client
from ebbstore.errors import EbbError
from ebbstore.kafka.errors import KafkaError
from ebbstore.owner import Owner

# A position, because checkpoints are listed with their positions.
_COUNT_POSITION = "ebbstore.partitions"


def store_name(name: str, partition: int) -> str:
    return f"{name}-{partition}"


def check_count(name: str, topic: str, stores: int | None, partitions: int) -> None:
    if stores is not None and stores != partitions:
        raise KafkaError(
            "PARTITIONS_CHANGED",
            f"Topic {topic!r} has {partitions} partitions, and the stores of {name!r} were made for "
            f"{stores}. Stop the producers and all workers, then run: ebbstore rescale {name} "
            f"--from {stores} --to {partitions} --partitioner murmur2|crc32 "
            + ("--keep-positions" if partitions > stores else "--no-positions"),
        )


async def stored_count(client: Client, name: str) -> int | None:
    """None before the first claim."""
    store = store_name(name, 0)
    try:
        current = [checkpoint async for checkpoint in client.checkpoints.list(store) if checkpoint.current]
        return (current[0].partition_count or current[0].positions.get(_COUNT_POSITION)) if current else None
    except EbbError as error:
        if error.reason != "NO_REPOSITORY":
            raise
    if store not in await client.admin.list_stores():
        return None
    return (await client.admin.describe_store(store)).positions.get(_COUNT_POSITION)


async def record_count(client: Client, owner: Owner, count: int, is_listed: bool) -> None:
    """For the owner of the first store. `is_listed`: `stored_count` knows the count already."""
    expected = owner.positions.get(_COUNT_POSITION, 0)
    if expected != count:
        owner.set_position(_COUNT_POSITION, count, expected=expected)
        await owner.commit()
    if not is_listed:
        try:
            await client.checkpoints.take(owner.name)
        except EbbError as error:
            if error.reason != "NO_REPOSITORY":
                raise
