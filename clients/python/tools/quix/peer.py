"""The benchmark's keyed count on Quix Streams, as test/kafka/README.md specifies it."""

import gc
import json
import sys
import threading
from importlib.metadata import version

from quixstreams import Application, State

# As long as the outputs of an ebbstore job wait for their checkpoint.
_COMMIT_MS = 1000


def count(_: bytes | None, state: State) -> bytes:
    total = state.get("count", 0) + 1
    state.set("count", total)
    return b"%d" % total


def main() -> None:
    settings = json.loads(sys.argv[1])
    guarantee = "exactly-once" if settings.get("exactlyOnce") else "at-least-once"
    app = Application(
        broker_address=settings["brokers"],
        consumer_group=settings["name"],
        auto_offset_reset="earliest",
        state_dir=settings["directory"],
        processing_guarantee=guarantee,
        commit_interval=_COMMIT_MS / 1000,
        # Larger batches, and no pause of a second each time that the consumer's queue is full.
        producer_extra_config={"linger.ms": 100},
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        loglevel="WARNING",
    )
    source = app.topic(settings["topics"]["in"], value_deserializer="bytes")
    output = app.topic(settings["output"], value_serializer="bytes")
    app.dataframe(source).apply(count, stateful=True).to_topic(output)

    def stop_when_stdin_closes() -> None:
        with open(0, "rb", buffering=0, closefd=False) as stdin:
            stdin.read()
        app.stop()

    threading.Thread(target=stop_when_stdin_closes, daemon=True).start()
    name, cache = f"Quix Streams {version('quixstreams')}", "state in memory until each commit"
    about = {"event": "peer", "name": name, "guarantee": guarantee, "commitMs": _COMMIT_MS, "cache": cache}
    print(json.dumps(about), flush=True)
    app.run()


if __name__ == "__main__":
    # As the member program does.
    gc.set_threshold(100_000)
    main()
