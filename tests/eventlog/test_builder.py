import numpy as np
import pytest

import sparksleuth
from sparksleuth.model.application import JobStatus
from sparksleuth.model.stages import StageStatus, StorageSource
from tests.support.paths import LOGS
from tests.support.results import report_of
from tests.support.synthetic import EPOCH_MS, SQL, Log, Node


def without(log, suffix, nth=0):
    log.events.remove([event for event in log.events if event["Event"].endswith(suffix)][nth])
    return log


def test_totals_count_every_attempt_as_the_history_server_does():
    log = Log()
    log.stage(
        [100, 200],
        extra=[
            dict(index=0, duration_ms=10, reason="ExceptionFailure"),
            dict(index=0, duration_ms=20, reason="ExecutorLostFailure", metrics=None),
            dict(index=1, duration_ms=30, reason="TaskKilled", speculative=True),
            dict(index=1, duration_ms=40, reason="TaskCommitDenied"),
        ],
    )
    log.task(0, 0, 0, 100, task_id=4, reason="Resubmitted", metrics=None)
    log.task(0, 1, 0, 1000, reason="TaskKilled")
    totals = log.end().run().stages[0].totals
    assert (totals.complete_tasks, totals.failed_tasks, totals.killed_tasks) == (2, 3, 3)
    assert totals.run_time_ms == 1380


def test_resubmitted_is_no_run_and_no_repeat():
    log = Log()
    log.stage([100])
    log.task(0, 0, 0, 100, task_id=0, reason="Resubmitted", metrics=None)
    tasks = log.run().tasks
    assert [tasks.duration_ms.at(row) for row in range(len(tasks))] == [100, None]


def test_nanosecond_sums_stay_exact():
    log = Log()
    log.stage([1, 1])
    for event in log.events:
        if "Task Metrics" in event:
            event["Task Metrics"]["Executor CPU Time"] = 2**53 + 1
    assert log.run().stages[0].totals.cpu_time_ns == 2**54 + 2


def test_columns_survive_growing_and_are_read_only():
    log = Log()
    log.stage(list(range(1, 5001)))
    tasks = log.run().tasks
    assert (tasks.run_time_ms.values == np.arange(1, 5001)).all()
    with pytest.raises(ValueError, match="read-only"):
        tasks.run_time_ms.values[0] = 0


def test_spark_1_absent_field_is_unknown_but_absent_group_is_zero():
    log = Log(version=None)
    log.stage([100], shuffle_read=7)
    metrics = next(event for event in log.events if "Task Metrics" in event)["Task Metrics"]
    del metrics["Executor CPU Time"], metrics["Input Metrics"]
    del metrics["Shuffle Read Metrics"]["Local Bytes Read"]
    run = log.end().run()
    totals = run.stages[0].totals
    assert (totals.cpu_time_ns, totals.input_bytes, totals.shuffle_read_bytes) == (None, 0, 7)
    assert report_of(run)["metrics"]["time"]["executorCpuTimeMs"] is None


def test_cpu_time_adds_up_past_64_bits_of_nanoseconds():
    log = Log()
    for _ in range(5):
        log.stage([100], cpu_ms=4 * 10**12)
    metrics = report_of(log.end().run())["metrics"]
    (of_loop,) = metrics["stages"].values()
    assert metrics["time"]["executorCpuTimeMs"] == of_loop["executorCpuTimeMs"] == 2 * 10**13


def test_a_damaged_size_does_not_ask_the_replay_for_billions_of_tasks():
    log = Log()
    log.stage([60_000] * 4, shuffle_read=2**60)
    assert "partitionSizing" in {each["type"] for each in report_of(log.end().run())["findings"]}


def test_stage_statuses():
    log = Log()
    log.stage([10], failure="boom")
    log.stage([10], stage_id=0, stage_attempt=1)
    log.stage([10], stage_id=1)
    without(without(log, "StageCompleted", 2), "JobEnd", 2)
    starts = [event for event in log.events if event["Event"].endswith("JobStart")]
    for start, stage_id in zip(starts[1:], (7, 8), strict=True):
        start["Stage Infos"].append({"Stage ID": stage_id, "Stage Attempt ID": 0})
        start["Stage IDs"].append(stage_id)
    run = log.run()
    assert [(s.id, s.attempt, s.status) for s in run.stages] == [
        (0, 0, StageStatus.FAILED),
        (0, 1, StageStatus.COMPLETE),
        (1, 0, StageStatus.ACTIVE),
    ]
    assert [job.status for job in run.jobs] == ["FAILED", "SUCCEEDED", JobStatus.RUNNING]
    assert run.stages[2].duration_ms is None


def test_a_stage_completed_without_ever_starting_was_skipped():
    log = Log()
    log.stage([])
    for event in log.events:
        event.get("Stage Info", {}).pop("Submission Time", None)
    run = log.run()
    assert (run.stages, run.reading.jobs_lacking_stages) == ((), 0)


def test_dropped_task_ends_are_reported_and_clear_no_check():
    log = Log()
    log.stage([10, 10, 10])
    report = report_of(without(log.end(), "TaskEnd").run())
    assert report["summary"]["missingEvents"] == "dropped"
    assert report["summary"]["runShape"]["unusedCoreTimePct"] is None
    assert "skew" in [check["type"] for check in report["notRunChecks"]]


def test_a_failed_stage_may_have_fewer_tasks_than_it_declared():
    log = Log()
    log.stage([10, 10, 10], failure="cancelled")
    assert without(log.end(), "TaskEnd").run().reading.missing_events is None


def test_a_stage_keeps_its_query_when_its_job_start_is_lost():
    log = Log()
    log.stage([10], execution=log.query(Node("Scan")))
    run = without(log, "JobStart").run()
    assert (run.jobs, run.executions[0].stage_ids) == ((), (0,))


def test_plan_metrics_are_running_totals_by_execution_and_driver_updates_add_up():
    log = Log()
    scan = Node("Scan parquet ", metrics={"rows": 5, "files": None, "never": None})
    first, second = log.query(scan), log.query(scan)
    log.stage([10], execution=first, nodes=[scan])
    scan.metrics[0] = (*scan.metrics[0][:2], 8)
    log.stage([10], execution=first, nodes=[scan])
    for files in (2, 3):
        update = {"executionId": first, "accumUpdates": [[scan.metrics[1][0], files]]}
        log.add(SQL + "DriverAccumUpdates", update)
    queries = log.run().executions
    root = queries[first].plan.root
    assert root.name == "Scan parquet"
    assert [queries[first].metric(root, name) for name in ("rows", "files", "never")] == [
        8,
        5,
        None,
    ]
    assert queries[first].stage_ids_of(root) == [0, 1]
    assert queries[second].metric(queries[second].plan.root, "rows") is None


def test_plan_nodes_are_in_pre_order():
    log = Log()
    log.query(Node("Join", None, Node("Left", None, Node("Leaf")), Node("Right")))
    plan = log.run().executions[0].plan
    assert [(n.name, n.parent_index) for n in plan.nodes] == [
        ("Join", None),
        ("Left", 0),
        ("Leaf", 1),
        ("Right", 0),
    ]
    assert [child.name for child in plan.root.children] == ["Left", "Right"]


def test_executors_with_lifetimes_heap_peaks_and_those_never_added():
    log = Log(executors=2)
    log.stage([10, 10, 10], executor=["1", "1", "10"], heap_bytes=[500, 300, 0])
    metrics = {"Executor ID": "2", "Stage ID": 0, "Executor Metrics": {"JVMHeapMemory": 700}}
    log.add("SparkListenerStageExecutorMetrics", metrics)
    log.remove_executor("2", at_ms=50, reason="lost")
    log.remove_executor("2", at_ms=90, reason="again")
    assert [
        (e.id, e.host, e.cores, e.removed_ms, e.removal_reason, e.heap_peak_bytes)
        for e in log.run().executors
    ] == [
        ("1", "worker-1", 2, None, None, 500),
        ("2", "worker-2", 2, EPOCH_MS + 50, "lost", 700),
        ("10", "worker-10", None, None, None, None),
    ]


def test_cached_blocks_keep_their_peak_and_count_only_their_own_tier():
    log = Log()
    level = {"Use Disk": True, "Use Memory": True}
    rdds = [
        {"RDD ID": rdd, "Name": "orders", "Storage Level": level, "Number of Partitions": 4}
        for rdd in (3, 4)
    ]
    log.stage([10], rdds=rdds)
    for partition, executor, in_memory, on_disk in [
        (0, "1", True, False),
        (1, "2", True, False),
        (0, "1", False, True),
        (0, "1", False, False),
    ]:
        info = {
            "Block Manager ID": {"Executor ID": executor},
            "Block ID": f"rdd_3_{partition}",
            "Storage Level": {"Use Memory": in_memory, "Use Disk": on_disk},
            "Memory Size": 100,
            "Disk Size": 60,
        }
        log.add("SparkListenerBlockUpdated", {"Block Updated Info": info})
    log.remove_executor("2", at_ms=20)
    seen, unseen = log.run().cached_rdds
    assert (seen.cached_partitions, seen.memory_bytes, seen.disk_bytes) == (2, 100, 60)
    assert (seen.source, seen.level) == (StorageSource.BLOCK_UPDATES, "memory and disk")
    assert (unseen.source, unseen.cached_partitions, unseen.memory_bytes) == (None, None, None)


def test_a_python_failure_is_known_by_its_closing_line_without_its_password():
    (failure, *_) = sparksleuth.load(LOGS / "job-failure.zstd").tasks.failures
    assert failure.class_name == "org.apache.spark.api.python.PythonException"
    assert failure.message.endswith("hr?user=etl&password=[redacted]")
    assert failure.stack_excerpt.count("\n\tat ") == 8
    assert failure.message in failure.stack_excerpt


def test_without_an_end_the_run_lasts_to_its_last_timestamp():
    log = Log()
    log.stage([400], at_ms=100)
    run = log.run()
    assert (run.is_complete, run.duration_ms) == (False, 500)


def test_a_late_task_of_an_earlier_attempt_is_no_sign_of_dropped_events():
    log = Log()
    log.stage([900], failure="FetchFailed")
    log.stage([10], stage_id=0, stage_attempt=1)
    completed = [event for event in log.events if event["Event"].endswith("StageCompleted")]
    completed[1]["Stage Info"]["Accumulables"] = [
        {"ID": number, "Name": "internal.metrics.executorRunTime", "Value": run_time_ms}
        for number, run_time_ms in ((31, 10), (2, 900))
    ]
    assert log.run().reading.missing_events is None
    assert without(log, "TaskEnd").run().reading.missing_events == "dropped"


def test_parts_joined_out_of_order_keep_the_ends_of_jobs_and_executors():
    log = Log()
    log.stage([10])
    log.remove_executor("2", at_ms=50, reason="lost")
    in_order = log.end().run()
    log.events = log.events[-3:] + log.events[:-3]
    run = log.run()
    assert (run.jobs, run.executors) == (in_order.jobs, in_order.executors)


def test_a_task_without_a_launch_time_has_no_duration():
    log = Log()
    log.task(0, 0, 0, 10)["Task Info"]["Launch Time"] = -1
    assert log.run().tasks.duration_ms.at(0) is None


def test_a_negative_root_execution_is_unknown():
    log = Log()
    log.query(Node("Scan"), rootExecutionId=-1)
    assert log.run().executions[0].root_id is None


def test_a_negative_storage_capacity_is_unknown():
    log, manager = Log(), {"Executor ID": "1", "Host": "worker-1"}
    log.add("SparkListenerBlockManagerAdded", {"Block Manager ID": manager, "Maximum Memory": -1})
    assert log.run().executors[0].storage_capacity_bytes is None


def test_a_task_with_a_negative_id_is_skipped_and_counted():
    log = Log()
    log.stage([10, 20], task_id=[-7, 1])
    run = log.run()
    assert (run.tasks.task_id.tolist(), run.reading.skipped_lines) == ([1], 1)
