"""Spark jobs that leave cores idle or read their input again, each with a twin that does not.

    python tests/benchmarks/narrow_scenarios.py NAME NAME-fixed [...] --out tests/logs/causes

Needs Java, pyspark and pyarrow in this Python, and the `shared` folder beside the clone.
"""

import gzip
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark.sql import Window
from pyspark.sql import functions as f

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared" / "lab"))

from harness import Scenario, drain, main

ROWS = 40_000
CORES = 8
SECONDS = 5
CONF = {"spark.sql.shuffle.partitions": str(CORES)}


def write_rows(data, is_plain):
    """Incompressible enough that Spark would split the file if it could."""
    noise = random.Random(1)
    (data / "rows").mkdir()
    name, opener = ("rows.csv", open) if is_plain else ("rows.csv.gz", gzip.open)
    with opener(data / "rows" / name, "wt") as file:
        file.writelines(f"{row},{noise.randbytes(400).hex()}\n" for row in range(ROWS))


def write_plain_rows(data, _fixed):
    write_rows(data, is_plain=True)


def single_file(run):
    rows = run.range(ROWS, CORES).repartition(CORES if run.fixed else 1)
    # The random column keeps the optimizer from moving the cost to before the shuffle.
    rows = run.pace(rows.withColumn("id", f.col("id") + f.floor(f.rand())), ROWS, SECONDS)
    rows.write.mode("overwrite").csv(str(run.data / "report"))


def coalesced(run):
    rows = run.pace(run.range(ROWS, CORES), ROWS, SECONDS)
    rows = rows.repartition(1) if run.fixed else rows.coalesce(1)
    rows.write.mode("overwrite").csv(str(run.data / "report"))


def gzip_input(run):
    rows = run.spark.read.schema("id LONG, body STRING").csv(str(run.data / "rows"))
    drain(run.pace(rows, ROWS, SECONDS))


def jdbc_read(run):
    url = f"jdbc:derby:memory:{run.data.name};create=true"
    if run.rehearsal:
        run.spark._jvm.System.setProperty("derby.stream.error.file", str(run.data / "derby.log"))
        run.spark.range(0, ROWS, 1, 1).write.jdbc(url, "orders")
    bounds = {"column": "id", "lowerBound": 0, "upperBound": ROWS, "numPartitions": CORES}
    drain(
        run.pace(run.spark.read.jdbc(url, "orders", **bounds if run.fixed else {}), ROWS, SECONDS)
    )


def global_window(run):
    window = (Window.partitionBy(f.col("id") % 100) if run.fixed else Window).orderBy("id")
    ranked = run.range(ROWS, CORES).withColumn("rank", f.row_number().over(window))
    drain(run.pace(ranked.withColumn("id", f.col("id") + f.floor(f.rand())), ROWS, SECONDS))


def rdd_reread(run):
    nap_seconds = 0 if run.rehearsal else 2

    def parse(lines):
        time.sleep(nap_seconds)
        return (int(line.partition(",")[0]) for line in lines)

    ids = run.spark.sparkContext.textFile(str(run.data / "rows"), CORES).mapPartitions(parse)
    if run.fixed:
        ids.cache()
    ids.count()
    ids.sum()
    ids.max()


def job_loop(run):
    def report(_day):
        drain(run.paced_range(1000, 1, 0.4))

    with ThreadPoolExecutor(CORES if run.fixed else 1) as pool:
        list(pool.map(report, range(run.size(24))))


SCENARIOS = [
    Scenario("single-file", "export-report", single_file, conf=CONF, fix={}),
    Scenario("coalesced", "export-report", coalesced, conf=CONF, fix={}),
    Scenario("gzip-input", "load-rows", gzip_input, conf=CONF, fix={}, prepare=write_rows),
    Scenario("jdbc-read", "load-orders", jdbc_read, conf=CONF, fix={}),
    Scenario("global-window", "rank-rows", global_window, conf=CONF, fix={}),
    Scenario("rdd-reread", "summarize-rows", rdd_reread, fix={}, prepare=write_plain_rows),
    Scenario("job-loop", "daily-reports", job_loop, fix={}),
]

if __name__ == "__main__":
    main(SCENARIOS, __doc__)
