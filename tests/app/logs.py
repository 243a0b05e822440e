"""Logs made to fill the window in particular ways."""

from tests.app.screen import HOSTILE
from tests.support import plans
from tests.support.synthetic import Log, Node

MIB = 2**20


def skewed_stages(count):
    """Stage n has one hot task, which costs more the higher n is."""
    log = Log(executors=2, cores=4)
    for number in range(count):
        factors = [1] * 7 + [20 + number]
        log.stage(
            [1000 * f for f in factors],
            name=f"save at job.py:{number}",
            shuffle_read=[8 * MIB * f for f in factors],
        )
    return log.end()


def every_card():
    log = Log(executors=2, cores=4)
    log.stage([1000] * 7 + [60_000], shuffle_read=[8 * MIB] * 7 + [480 * MIB])
    log.stage([1000] * 11 + [40_000], shuffle_read=8 * MIB)
    log.stage([9000] * 8, shuffle_read=900 * MIB, memory_spill=900 * MIB, disk_spill=300 * MIB)
    log.stage([9000] * 8, gc_ms=4000)
    return log


def hostile():
    log = Log(name=HOSTILE, version=HOSTILE, executors=2, cores=4)
    node = Node(HOSTILE)
    log.stage(
        [1000] * 7 + [60_000],
        name=HOSTILE,
        execution=log.query(node, description=HOSTILE),
        nodes=[node],
        shuffle_read=[8 * MIB] * 7 + [480 * MIB],
        locality=HOSTILE,
    )
    reason = {"Reason": "ExceptionFailure", "Class Name": "Error", "Description": HOSTILE}
    log.stage([500], name=HOSTILE, failure=HOSTILE, reason=reason)
    return log.end()


def rare_plans():
    """With the plan findings that no real log at hand has."""
    merged = {"target rows rewritten unmodified": 500_000, "updated rows": 1000}
    cast_join = plans.join(plans.scan(), plans.scan("items"), "[cast(k#1 as bigint)], [id#2L]")
    return plans.run_queries(
        Node("Execute MergeIntoCommand", metrics={f"number of {n}": v for n, v in merged.items()}),
        Node("BroadcastExchange", None, plans.scan("wide"), metrics={"data size": 2 * plans.GIB}),
        plans.exchange(plans.aggregate(cast_join, "partial_sum(v#3)"), None),
        plans.scan("events", where="(at#2 > 5)", metrics={"number of partitions read": 30}),
    )


def idle_cluster():
    """No stage is at fault: its findings are about the application and its settings."""
    conf = {"spark.executor.memory": "8g", "spark.executor.memoryOverhead": "100m"}
    conf |= {"spark.dynamicAllocation.enabled": "true", "spark.shuffle.service.enabled": "true"}
    log = Log(executors=2, cores=4, conf=conf)
    log.stage([2000] * 8)
    return log.end(600_000)


def cached(*, blocks):
    """Two persisted RDDs of four partitions. The second fits whenever blocks are logged."""
    log, level = Log(), {"Use Memory": True, "Use Disk": False}
    rdds = [{"RDD ID": n, "Storage Level": level, "Number of Partitions": 4} for n in (1, 2)]
    log.stage([1000] * 4, rdds=rdds)
    for block in [*(f"1_{n}" for n in range(blocks)), *(f"2_{n}" for n in range(4) if blocks)]:
        info = {"Block ID": f"rdd_{block}", "Storage Level": level, "Memory Size": 100 * MIB}
        info["Block Manager ID"] = {"Executor ID": "1", "Host": "worker-1"}
        log.add("SparkListenerBlockUpdated", {"Block Updated Info": info})
    return log.end()


def hidden_skew():
    """Stage 1 is skewed, but stage 0 runs beside it and ends later."""
    log = Log(executors=4, cores=4)
    log.stage([60_000] * 8, executor=["1"] * 4 + ["2"] * 4)
    factors = [1] * 7 + [40]
    log.stage(
        [1000 * f for f in factors],
        at_ms=0,
        executor=["3"] * 4 + ["4"] * 4,
        shuffle_read=[8 * MIB * f for f in factors],
    )
    return log.end()


def waves(**cluster):
    """Four waves of 10 s on 8 cores, and nothing to fix."""
    log = Log(executors=2, cores=4, **cluster)
    log.stage([10_000] * 32)
    return log.end()


def oversized():
    """Its 16 cores only ever run 4 tasks."""
    log = Log(executors=4, cores=4)
    log.stage([10_000] * 4)
    return log.end()
