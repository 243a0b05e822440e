"""Joins that multiply their rows, with twins that apply the advised fix, and a wanted fan-out.

    python tests/benchmarks/join_scenarios.py NAME [NAME-fixed ...] --out tests/logs/causes

Needs Java, pyspark and pyarrow in this Python, and the `shared` folder beside the clone.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as f

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared" / "lab"))

from harness import Scenario, drain, main

PRODUCTS, DAYS, ORDERS = 1000, 364, 400_000


def write_tables(data, _fixed):
    random, days = np.random.default_rng(1), np.arange(DAYS)
    tables = {
        "orders": {
            "product": random.integers(PRODUCTS, size=ORDERS),
            "order_week": random.integers(DAYS // 7, size=ORDERS),
            "shop": random.integers(50, size=ORDERS),
        },
        "prices": {
            "product": np.arange(PRODUCTS).repeat(DAYS),
            "price_day": np.tile(days, PRODUCTS),
            "cents": random.integers(100, 9000, size=PRODUCTS * DAYS),
        },
        "calendar": {"day": days, "week": days // 7},
    }
    for name, columns in tables.items():
        (data / name).mkdir()
        pq.write_table(pa.table(columns), data / name / "part-0.parquet")


def tables(run):
    orders, prices, calendar = (
        run.spark.read.parquet(str(run.data / name)) for name in ("orders", "prices", "calendar")
    )
    return orders.where("shop < 5") if run.rehearsal else orders, prices, f.broadcast(calendar)


def join_cut_late(run):
    orders, prices, calendar = tables(run)
    on_day, on_week = prices.price_day == calendar.day, orders.order_week == calendar.week
    if run.fixed:
        weekly = prices.join(calendar, on_day)
        drain(
            orders.join(weekly, (orders.product == prices.product) & on_week).drop(prices.product)
        )
    else:
        drain(orders.join(prices, "product").join(calendar, on_day & on_week))


def join_then_sum(run):
    orders, prices, _ = tables(run)
    if run.fixed:
        prices = prices.groupBy("product").agg(f.sum("cents").alias("cents"))
    drain(orders.join(prices, "product").groupBy("shop").agg(f.sum("cents")))


def join_fan_out_kept(run):
    orders, prices, _ = tables(run)
    drain(orders.join(prices.where("price_day < 120"), "product"))


def scenario(name, app, body, fix=None):
    conf = {"spark.sql.autoBroadcastJoinThreshold": "-1", "spark.sql.shuffle.partitions": "8"}
    return Scenario(name, app, body, "local[2]", conf, fix, write_tables, paced=False)


SCENARIOS = [
    scenario("join-cut-late", "weekly-prices", join_cut_late, fix={}),
    scenario("join-then-sum", "shop-totals", join_then_sum, fix={}),
    scenario("join-fan-out-kept", "price-history", join_fan_out_kept),
]

if __name__ == "__main__":
    main(SCENARIOS, __doc__)
