"""Input for the visits job, and its result as computed in batch, with no store."""

import csv
import random
from collections import defaultdict

from servers import DATA

COLUMNS = ("visitor", "first_ms", "last_ms", "requests", "bytes")


def made_up_log(seed, count):
    """Out of order by up to 59 s."""
    draw = random.Random(seed).randrange
    return [
        {
            "time_ms": str(1_700_000_000_000 + 150 * index - draw(59_000)),
            "visitor": f"v{draw(100)}",
            "section": "s",
            "bytes": str(draw(1000)),
        }
        for index in range(count)
    ]


def visits_in_batch(rows):
    by_visitor = defaultdict(list)
    for row in sorted(rows, key=lambda row: int(row["time_ms"])):
        time_ms, visits = int(row["time_ms"]), by_visitor[row["visitor"]]
        if not visits or time_ms - visits[-1][2] >= 20_000:
            visits.append([row["visitor"], time_ms, time_ms, 0, 0])
        visits[-1][2:] = time_ms, visits[-1][3] + 1, visits[-1][4] + int(row["bytes"])
    return sorted(tuple(visit) for visits in by_visitor.values() for visit in visits)


def published_visits():
    with open(DATA / "web-requests.visits.csv", newline="") as file:
        return sorted((visitor, *map(int, numbers)) for visitor, *numbers in list(csv.reader(file))[1:])


def without_repeats(outputs):
    """Takes (id, visit) pairs. A repeat must be the same in everything."""
    by_id = {}
    for id, visit in outputs:
        assert by_id.setdefault(id, visit) == visit
    return sorted(tuple(visit[column] for column in COLUMNS) for visit in by_id.values())
