"""Runs in which one query repeats."""

from tests.support.plans import aggregate
from tests.support.synthetic import EPOCH_MS, SQL, Log, Node

STREAM_ID = "b140b3e1-1afe-4618-bdc1-88fc71172324"


def end_query(log, execution):
    log.add(SQL + "SQLExecutionEnd", {"executionId": execution, "time": EPOCH_MS + log.now_ms})


def run_round(log, number, *, table="sales", description="save at job.py:1", root=None, **stage):
    """One query of a loop over days. Its one stage is skewed, and longer in each round."""
    source = Node("BatchScan", f"BatchScan {table}[k#1]")
    day = Node("Filter", f"Filter (day#{number + 7} = 2024-01-{number + 1:02})", source)
    plan = aggregate(day, f"sum(v#{number + 100})")
    nesting = {} if root is None else {"rootExecutionId": root}
    execution = log.query(plan, description=description, **nesting)
    durations_ms = [60_000 + 1000 * number, *[2000] * 23]
    sizes = [1 << 30, *[1 << 20] * 23]
    log.stage(
        durations_ms, execution=execution, nodes=list(plan.walk()), shuffle_read=sizes, **stage
    )
    end_query(log, execution)


def loop_log(rounds):
    """The rounds are queries 0 to `rounds - 1`. One query on another table follows."""
    log = Log()
    for number in range(rounds):
        run_round(log, number)
    run_round(log, 0, table="returns", name="save at other.py:9")
    return log.end()


def stream_log(batches, failing=None):
    """Batch `n` is query `2n`, and does its work in the nested query `2n + 1`."""
    log = Log()
    for number in range(batches):
        text = f"counts\nid = {STREAM_ID}\nrunId = {number:08}{STREAM_ID[8:]}\nbatch = {number}"
        sink = Node("WriteToDataSourceV2", f"WriteToDataSourceV2 MicroBatchWrite[epoch: {number}]")
        root = log.query(sink, description=text, rootExecutionId=2 * number)
        failure = "Job aborted" if number == failing else None
        run_round(log, number, description=text, root=root, failure=failure)
        end_query(log, root)
    return log.end()
