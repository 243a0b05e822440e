"""Spark jobs with one planted problem each, and twins that apply the advised fix.

    python tests/benchmarks/savings_scenarios.py NAME NAME-fixed [...] --out DIR

Needs Java, pyspark and pyarrow in this Python, and the `shared` folder beside the clone. Name the
paced scenarios in one command and the computing ones in another: the harness picks the JVM's
compiler flags once, for all the names that it is given.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import Window
from pyspark.sql import functions as f

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared" / "lab"))

from harness import TWO_HOSTS, Scenario, await_executors, drain, main

PLANTED = {
    "reparsed-json": "cachingOpportunity",
    "wide-fact-join": "underBroadcast",
    "phone-udf": "pythonUdf",
    "tight-heap": "gc",
    "hot-branch": "skew",
    "flaky-service": "retryWaste",
    "degraded-host": "slowHost",
}
"""The type of finding that each unfixed scenario raises."""

NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
PRODUCT_COUNT = 60_000


# Input files


def sentences(random, count, words):
    vocabulary = ["".join(random.choice(list("aeioubdklmnprst"), 7)) for _ in range(3000)]
    picks = random.integers(len(vocabulary), size=(count, words))
    return pa.array(" ".join(vocabulary[index] for index in row) for row in picks.tolist())


def write_parquet(folder, part, columns):
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), folder / f"part-{part:02d}.parquet")


def inputs(run, name):
    """The folder's path, or that of its first file in a rehearsal."""
    return str(run.data / name / "part-00.*" if run.rehearsal else run.data / name)


def write_requests(data, _fixed):
    random = np.random.default_rng(1)
    (data / "requests").mkdir()
    rows = 250_000
    highs = [86_400, 400_000, 900, 100, 2000, 90_000, 40]
    for part in range(14):
        with (data / "requests" / f"part-{part:02d}.json").open("w") as file:
            for second, user, page, luck, latency_ms, size, build in random.integers(
                highs, size=(rows, len(highs))
            ).tolist():
                request = {
                    "at": 1_700_000_000 + second,
                    "user": f"u{user:07d}",
                    "path": f"/shop/category/{page % 30}/item/{page}",
                    "status": 200 if luck < 96 else 404 + luck,
                    "latency_ms": latency_ms,
                    "size": size,
                    "client": {"agent": f"Mozilla/5.0 (X11; Linux) App/{build}.0", "tls": "1.3"},
                    "tags": ["edge", f"pop-{build}"],
                }
                file.write(json.dumps(request) + "\n")


def write_order_lines(data, _fixed):
    random = np.random.default_rng(2)
    notes, addresses = sentences(random, 20_000, 16), sentences(random, 20_000, 7)
    rows = 700_000
    for part in range(10):
        columns = {
            "order_id": (np.arange(rows) + part * rows) // 3,
            "product_id": random.integers(PRODUCT_COUNT, size=rows),
            "cents": random.integers(100, 50_000, size=rows),
            "address": addresses.take(random.integers(len(addresses), size=rows)),
            "note": notes.take(random.integers(len(notes), size=rows)),
        }
        write_parquet(data / "order_lines", part, columns)
    products = {
        "product_id": np.arange(PRODUCT_COUNT),
        "title": sentences(random, PRODUCT_COUNT, 4),
        "brand_id": random.integers(700, size=PRODUCT_COUNT),
    }
    write_parquet(data / "products", 0, products)


def write_calls(data, _fixed):
    random = np.random.default_rng(3)
    spellings = ["+1 ({}) 555-{:04d}", "1-{}-555-{:04d}", "({}) 555 {:04d}", "{}.555.{:04d}"]
    numbers = pa.array(
        spellings[line % len(spellings)].format(area, line)
        for area in range(200, 300)
        for line in range(3000)
    )
    rows = 600_000
    for part in range(10):
        columns = {
            "caller": numbers.take(random.integers(len(numbers), size=rows)),
            "tower": random.integers(5000, size=rows),
            "started": random.integers(30 * 86_400, size=rows),
            "seconds": random.integers(1, 1800, size=rows),
        }
        write_parquet(data / "calls", part, columns)


# Real computation


def reparsed_json(run):
    """Three reports parse the same access log; the fix persists the columns that they use."""
    schema = "at LONG, user STRING, path STRING, status INT, latency_ms INT, size INT"
    requests = run.spark.read.schema(schema).json(inputs(run, "requests"))
    if run.fixed:
        requests = requests.persist()
    hour = f.hour(f.timestamp_seconds("at"))
    requests.groupBy(hour, "status").agg(f.count("*"), f.sum("size")).collect()
    requests.groupBy("path").agg(f.percentile_approx("latency_ms", 0.95, 200)).collect()
    gap = f.col("at") - f.lag("at").over(Window.partitionBy("user").orderBy("at"))
    visits = requests.withColumn("gap", gap).groupBy("user").agg(f.count_if(f.col("gap") > 1800))
    visits.write.mode("overwrite").parquet(str(run.data / "visits"))


def wide_fact_join(run):
    """Wide order lines are shuffled and sorted to meet a small table; the fix broadcasts it."""
    lines = run.spark.read.parquet(inputs(run, "order_lines"))
    products = run.spark.read.parquet(inputs(run, "products"))
    enriched = lines.join(f.broadcast(products) if run.fixed else products, "product_id")
    enriched.write.mode("overwrite").parquet(str(run.data / "enriched"))
    orders = lines.groupBy("order_id").agg(f.sum("cents").alias("cents"))
    orders.groupBy(f.floor(f.col("cents") / 1000)).count().collect()


def phone_udf(run):
    """Bills calls by a number that Python cleans, then profiles towers; the fix uses built-ins."""

    @f.udf("string", useArrow=False)
    def national_number(text):
        return "".join(character for character in text if character.isdigit())[-10:]

    calls = run.spark.read.parquet(inputs(run, "calls"))
    if run.fixed:
        number = f.substring(f.regexp_replace("caller", "[^0-9]", ""), -10, 10)
    else:
        number = national_number("caller")
    bills = calls.groupBy(number.alias("number")).agg(f.sum(f.ceil(f.col("seconds") / 60)))
    bills.write.mode("overwrite").parquet(str(run.data / "bills"))
    previous = f.lag("started").over(Window.partitionBy("tower").orderBy("started"))
    quiet = calls.withColumn("quiet", f.col("started") - previous)
    quiet.groupBy("tower").agg(f.max("quiet"), f.avg("seconds")).collect()


def tight_heap(run):
    """Each campaign's set of devices lives on the heap; the fix is a larger heap."""
    await_executors(run.spark, 1)
    impressions = run.range(14_000_000, 12).selectExpr(
        "CAST(id % 12 AS INT) AS campaign",
        "hex(xxhash64(id DIV 13)) AS device",
        "pmod(xxhash64(id), 5000) AS site",
    )
    impressions.groupBy("site").agg(f.count("*"), f.sum(f.crc32("device"))).collect()
    audiences = impressions.repartitionByRange(12, "campaign").groupBy("campaign")
    audiences.agg(f.size(f.collect_set("device"))).collect()


# Paced


def hot_branch(run):
    """Joins rides with payments. Walk-in rides all have rider 0; the fix keys them by ride."""
    ride_rows, payment_rows = 900_000, 540_000
    walk_in = "-id" if run.fixed else "0"
    rides = run.paced_range(ride_rows, 18, 30).selectExpr(
        "id", f"IF(id % 11 < 3, {walk_in}, id % 70001) AS rider", "md5(string(id)) AS route"
    )
    rides = rides.withColumn("nth", f.rank().over(Window.partitionBy("rider").orderBy("id")))
    payments = run.paced_range(payment_rows, 12, 22).selectExpr(
        "id", "id % 90001 AS card", "pmod(xxhash64(id), 9000) AS cents"
    )
    spent = f.sum("cents").over(Window.partitionBy("card").orderBy("id"))
    payments = run.pace(payments.withColumn("spent", spent), payment_rows, 26)
    joined = run.pace(rides, ride_rows, 70).join(payments, "id", "left")
    drain(run.pace(joined, ride_rows, 24))


def flaky_service(run):
    """The second of three stages loses its session as it commits; the fix keeps it."""
    rows = 700_000
    doomed = () if run.fixed or run.rehearsal else (1, 2, 5, 7, 8, 11, 13, 14)

    def submit(batches):
        yield from batches
        task = TaskContext.get()
        if task.partitionId() in doomed and task.attemptNumber() == 0:
            raise TimeoutError("the tax service's session expired before the commit")

    invoices = run.paced_range(rows, 20, 20).selectExpr(
        "id", "id % 40009 AS vendor", "sha1(string(id)) AS reference"
    )
    invoices = run.pace(invoices.repartition(15, "vendor"), rows, 66)
    filed = invoices.mapInArrow(submit, invoices.schema)
    drain(run.pace(filed.repartition(10, "reference"), rows, 16))


def degraded_host(run):
    """Every task takes three times as long on one of two hosts; the fix makes them equal."""
    await_executors(run.spark, 2)
    rows = 360_000
    # An executor's working folder lies under its worker's, which is named for the host.
    folder = "java_method('java.lang.System', 'getProperty', 'user.dir')"
    factor = f"IF({folder} LIKE '%/localhost/%', {1 if run.fixed else 3}, 1)"
    images = run.pace(run.range(rows, 56), rows, 64, factor)
    images = images.selectExpr("id", "id % 20011 AS album", "md5(string(id)) AS fingerprint")
    albums = run.pace(images.repartition(20, "album"), rows, 48, factor)
    albums.groupBy(f.substring("fingerprint", 1, 1)).count().coalesce(1).collect()


def computing(name, app, body, prepare, conf):
    return Scenario(name, app, body, "local[2]", conf, fix={}, prepare=prepare, paced=False)


def shuffle_partitions(count):
    return {"spark.sql.shuffle.partitions": str(count)}


SCENARIOS = [
    computing(
        "reparsed-json", "access-reports", reparsed_json, write_requests, shuffle_partitions(6)
    ),
    computing(
        "wide-fact-join",
        "enrich-order-lines",
        wide_fact_join,
        write_order_lines,
        {**NO_BROADCAST, **shuffle_partitions(12)},
    ),
    computing("phone-udf", "call-billing", phone_udf, write_calls, shuffle_partitions(10)),
    Scenario(
        "tight-heap",
        "campaign-reach",
        tight_heap,
        "local-cluster[1,2,4096]",
        {"spark.executor.memory": "640m", **shuffle_partitions(4)},
        fix={"spark.executor.memory": "3g"},
        paced=False,
        rehearse=False,
    ),
    Scenario(
        "hot-branch",
        "reconcile-rides",
        hot_branch,
        "local[12]",
        {**NO_BROADCAST, **shuffle_partitions(24)},
        fix={},
    ),
    Scenario("flaky-service", "file-invoices", flaky_service, "local[5,3]", fix={}),
    Scenario("degraded-host", "index-photos", degraded_host, TWO_HOSTS, fix={}, rehearse=False),
]

if __name__ == "__main__":
    main(SCENARIOS, __doc__)
