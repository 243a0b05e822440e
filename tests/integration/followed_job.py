"""A small job to follow: `followed_job.py LOG_FOLDER single|rolling ROUNDS`.

Each round has a skewed stage. After each, the job prints a line and waits for one.
"""

import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

folder, layout, rounds = sys.argv[1:]
is_rolling = layout == "rolling"
spark = (
    SparkSession.builder.master("local[2]")
    .appName(f"followed {layout}")
    .config("spark.ui.enabled", False)
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.sql.shuffle.partitions", 4)
    .config("spark.eventLog.enabled", True)
    .config("spark.eventLog.dir", Path(folder).as_uri())
    .config("spark.eventLog.compress", is_rolling)
    .config("spark.eventLog.rolling.enabled", is_rolling)
    .config("spark.eventLog.rolling.maxFileSize", "2m")
    .getOrCreate()
)
# Written with every job and stage, so that a rolling log soon begins another part.
spark.sparkContext.setLocalProperty("ballast", "x" * 200_000 * is_rolling)


def work(number):
    time.sleep(2 if number == 0 else 0.05)
    return number % 3, number


for _ in range(int(rounds)):
    spark.sparkContext.parallelize(range(12), 12).map(work).groupByKey(2).count()
    spark.range(100_000).selectExpr("id % 7 AS key").groupBy("key").count().collect()
    print("round", flush=True)
    sys.stdin.readline()
spark.stop()
