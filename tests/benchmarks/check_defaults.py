"""Holds our table of Spark's defaults against the installed pyspark. Needs Java.

Run it by hand, once for each Spark release:

    PYTHONPATH=core python tests/benchmarks/check_defaults.py
"""

import os
import sys

from pyspark.sql import SparkSession

from sparksleuth.model.config import DEFAULTS, default_of, parse_version


def disagreement(jvm, key, ours):
    """Spark parses both values, so that `10MB` equals `10485760b`."""
    spark = jvm.org.apache.spark
    entry = spark.internal.config.ConfigEntry.findEntry(key)
    if entry is None:
        return None if ours is None else f"we say {ours}, Spark has no such setting"
    if entry.defaultValueString().partition(".000")[0] == ours:
        return None  # Spares py4j a decimal default such as 1.000000000, which it cannot convert.
    theirs = spark.SparkConf(False).get(entry)
    if ours is not None and spark.SparkConf(False).set(key, ours).get(entry) == theirs:
        return None
    return f"we say {ours}, Spark says {theirs}"


def main():
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    with session.getOrCreate() as spark:
        version = spark.version
        spark.conf.get("spark.sql.shuffle.partitions")  # Registers the SQL settings.
        faults = [
            f"{key}: {fault}"
            for key in DEFAULTS
            if (fault := disagreement(spark._jvm, key, default_of(key, parse_version(version))))
        ]
    agreeing = len(DEFAULTS) - len(faults)
    print(*faults, f"Spark {version}: {agreeing} of {len(DEFAULTS)} defaults agree", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
