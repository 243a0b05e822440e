"""Spark jobs that fail in one way each, and look-alikes. Their logs are in tests/logs/causes.

    python tests/benchmarks/failure_scenarios.py NAME [...] --out DIR

Needs Java, pyspark and pyarrow in this Python, and the `shared` folder beside the clone. Name
`driver-terminated` last: it ends the JVM that all the scenarios share.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from pyspark import TaskContext

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "shared" / "lab"))

from harness import Scenario, drain, driver_process, main


def each_task(run, tasks, work):
    run.spark.sparkContext.parallelize(range(tasks), tasks).foreach(work)


def heap_exhausted(run):
    with suppress(Exception):
        drain(run.range(2, 2).selectExpr("sequence(id, id + 150000000) AS numbers"))


def python_memory_capped(run):
    with suppress(Exception):
        each_task(run, 2, lambda _task: bytearray(8 << 30))


def python_worker_killed(run):
    with suppress(Exception):
        each_task(run, 2, lambda _task: os.kill(os.getpid(), signal.SIGKILL))


def flaky_stages(*errors):
    """A stage for each error, which every task meets on its first attempt."""

    def body(run):
        for error in errors:

            def work(task, error=error):
                is_first = TaskContext.get().attemptNumber() == 0
                time.sleep(1.5 if is_first else 0.2)
                if is_first:
                    raise error(f"no answer from 10.0.{task}.7:{os.getpid()} on {object()}")

            each_task(run, 4, work)

    return body


def cut_short(run, stop):
    started = run.data / "started"

    def work(_task):
        started.touch()
        time.sleep(8)

    def job():
        with suppress(Exception):
            each_task(run, 4, work)

    thread = threading.Thread(target=job)
    thread.start()
    while not started.exists():
        time.sleep(0.1)
    time.sleep(1)
    stop()
    thread.join()


def stopped_by_program(run):
    cut_short(run, run.spark.stop)


def driver_terminated(run):
    cut_short(run, driver_process().terminate)
    driver_process().wait()


def executor_released(run):
    each_task(run, 8, lambda _task: time.sleep(1))
    run.pause(6)
    each_task(run, 2, lambda _task: time.sleep(1))


def scenario(name, body, master="local[4,2]", conf=None):
    return Scenario(name, name, body, master, conf or {}, rehearse=False)


SCENARIOS = [
    scenario(
        "heap-exhausted",
        heap_exhausted,
        "local-cluster[1,1,1024]",
        {"spark.executor.memory": "512m", "spark.task.maxFailures": "2"},
    ),
    scenario(
        "python-memory-capped", python_memory_capped, conf={"spark.executor.pyspark.memory": "4g"}
    ),
    scenario("python-worker-killed", python_worker_killed),
    scenario("one-error-in-two-stages", flaky_stages(TimeoutError, TimeoutError)),
    scenario("two-errors-in-two-stages", flaky_stages(TimeoutError, KeyError)),
    scenario(
        "executor-released",
        executor_released,
        "local-cluster[2,1,1024]",
        {
            "spark.dynamicAllocation.enabled": "true",
            "spark.dynamicAllocation.minExecutors": "1",
            "spark.dynamicAllocation.executorIdleTimeout": "2s",
        },
    ),
    scenario("stopped-by-program", stopped_by_program),
    scenario("driver-terminated", driver_terminated),
]

if __name__ == "__main__":
    main(SCENARIOS, __doc__)
