"""Streams that fall behind or hoard state, and twins that follow the advice.

    python tests/benchmarks/stream_scenarios.py NAME NAME-fixed [...] --out tests/logs/causes

Needs Java, pyspark and pyarrow in this Python, and the `shared` folder beside the clone.
"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared" / "lab"))

from harness import SQL_THREAD, Scenario, main

ROWS_PER_SECOND = 100
FEW_PARTITIONS = {"spark.sql.shuffle.partitions": "2"}


def follow(run, frame, name, batches):
    writer = frame.writeStream.queryName(name).format("noop")
    query = writer.option("checkpointLocation", str(run.data / "checkpoint")).start()
    while query.isActive and len(query.recentProgress) < (2 if run.rehearsal else batches):
        time.sleep(0.2)
    query.stop()


def rate(run, partitions, rows_per_second=ROWS_PER_SECOND):
    source = run.spark.readStream.format("rate").option("numPartitions", partitions)
    return source.option("rowsPerSecond", rows_per_second).load()


def enrich(run, partitions):
    """A row costs 24 ms, so 100 rows a second need 2.4 cores."""
    nap = f"java_method({SQL_THREAD}, value * 0 + {0 if run.rehearsal else 24})"
    follow(run, rate(run, partitions).selectExpr("value", f"{nap} AS nap"), "enrich", 8)


def lagging_stream(run):
    enrich(run, 4 if run.fixed else 2)


def narrow_stream(run):
    enrich(run, 8 if run.fixed else 2)


def growing_state(run):
    rows = rate(run, 2, 2000)
    if run.fixed:
        rows = rows.withWatermark("timestamp", "2 seconds").dropDuplicatesWithinWatermark(["value"])
    else:
        rows = rows.dropDuplicates(["value"])
    follow(run, rows, "dedupe", 14)


SCENARIOS = [
    Scenario(
        "lagging-stream", "enrich", lagging_stream, "local[2]", fix={"spark.master": "local[4]"}
    ),
    Scenario("narrow-stream", "enrich", narrow_stream, fix={}),
    Scenario("growing-state", "dedupe", growing_state, "local[2]", FEW_PARTITIONS, fix={}),
]

if __name__ == "__main__":
    main(SCENARIOS, __doc__)
