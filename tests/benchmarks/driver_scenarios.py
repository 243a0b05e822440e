"""Spark jobs that wait on the driver or on discovering their input, and twins that do not.

    python tests/benchmarks/driver_scenarios.py NAME NAME-fixed [...] --out tests/logs/causes

Needs Java, pyspark and pyarrow in this Python, and the `shared` folder beside the clone.
"""

import sys
from pathlib import Path

from pyspark.sql import functions as f

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared" / "lab"))

from harness import Scenario, drain, main, write_table

ROWS = 200_000
HIVE = {
    "spark.sql.catalogImplementation": "hive",
    "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
    "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
}
SCHEMA = "id BIGINT, key BIGINT, day BIGINT, amount DOUBLE"


def driver_loop(run):
    """Local code between two queries."""
    run.paced_range(ROWS, 4, 6).groupBy(f.col("id") % 10).count().collect()
    run.pause(0.2 if run.fixed else 11)
    drain(run.paced_range(ROWS, 4, 6))


def slow_planning(run):
    """The optimizer works out a filter on local rows by itself, here at a second a row."""
    nap_ms = 0 if run.rehearsal or run.fixed else 1000
    keys = run.spark.sql("SELECT * FROM VALUES " + ", ".join(f"({n}L)" for n in range(11)))
    keys = keys.select(
        f.expr(f"java_method('java.lang.Thread', 'sleep', col1 * 0 + {nap_ms})").alias("nap"),
        f.col("col1").alias("id"),
    )
    drain(run.paced_range(ROWS, 4, 4))
    drain(run.paced_range(ROWS, 4, 6).join(f.broadcast(keys), "id", "left"))


def hive_commit(run):
    """The driver moves each partition of a Hive-format table once the tasks are done."""
    rows = run.paced_range(ROWS, 4, 4).withColumn("shop", f.col("id") % run.size(300))
    storage = "USING parquet" if run.fixed else "STORED AS TEXTFILE"
    run.spark.sql("DROP TABLE IF EXISTS receipts")
    run.spark.sql(f"CREATE TABLE receipts (id BIGINT, shop BIGINT) {storage} PARTITIONED BY (shop)")
    rows.repartition(4, "shop").write.insertInto("receipts")


def write_events(folder, _fixed):
    (folder / "events").mkdir()
    for part in range(4):
        lines = (
            f'{{"id":{n},"key":{n % 97},"day":{n % 365},"amount":{n / 7}}}\n'
            for n in range(900_000)
        )
        (folder / "events" / f"{part}.json").write_text("".join(lines))
        lines = (f"{n},{n % 97},{n % 365},{n / 7}\n" for n in range(900_000))
        (folder / f"events-{part}.csv").write_text("".join(lines))


def inferred_schema(run):
    files = "0" if run.rehearsal else "*"
    reader = run.spark.read.schema(SCHEMA) if run.fixed else run.spark.read
    drain(reader.json(str(run.data / "events" / f"{files}.json")).select("id"))
    reader = run.spark.read.schema(SCHEMA) if run.fixed else run.spark.read
    rows = reader.csv(str(run.data / f"events-{files}.csv"), inferSchema=True)
    drain(rows.select(rows.columns[0]))


def write_days(folder, _fixed):
    for day in range(250):
        write_table(folder / "visits" / f"date={day}", 10, 1, 5)


def listed_partitions(run):
    """Each read lists the whole table, where one read would serve them all."""
    path = str(run.data / "visits")
    once = run.spark.read.parquet(path) if run.fixed else None
    for day in range(run.size(3)):
        visits = once or run.spark.read.parquet(path)
        drain(run.pace(visits.where(f"date = {day}"), 10, 0.1))
    drain(run.paced_range(ROWS, 4, 8))


SCENARIOS = [
    Scenario("driver-loop", "score-regions", driver_loop, "local[4]", fix={}),
    Scenario("slow-planning", "match-keys", slow_planning, "local[4]", fix={}),
    Scenario("hive-commit", "store-receipts", hive_commit, "local[4]", HIVE, fix={}),
    Scenario(
        "inferred-schema", "load-events", inferred_schema, "local[2]", fix={}, prepare=write_events
    ),
    Scenario(
        "listed-partitions",
        "daily-visits",
        listed_partitions,
        "local[4]",
        fix={},
        prepare=write_days,
    ),
]

if __name__ == "__main__":
    main(SCENARIOS, __doc__)
