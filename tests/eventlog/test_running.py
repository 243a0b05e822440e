import json
import random
from pathlib import Path

import pytest

import sparksleuth
from sparksleuth.eventlog.collect import tasks
from sparksleuth.eventlog.decode.task_ids import NO_ID, peek_task_ids
from sparksleuth.model.running import RunningTask
from tests.support.results import report_text
from tests.support.synthetic import EPOCH_MS, Log, PieceReader, encode, read_bytes

KILLED = Path(__file__).parent.parent / "logs" / "driver-killed.zstd.inprogress"


def ids_of(run):
    return [task.id for task in run.running_tasks]


def test_a_start_without_an_end_is_running_and_changes_no_figure():
    log = Log()
    log.start_task(0, 0, 0, task_id=70)
    log.task(0, 0, 0, 10, task_id=70)
    before = report_text(log.run())
    log.start_task(0, 3, 50, task_id=71, stage_attempt=1, attempt=2, executor="2", speculative=True)
    assert log.run().running_tasks == (
        RunningTask(
            id=71,
            stage_id=0,
            stage_attempt=1,
            index=3,
            attempt=2,
            executor_id="2",
            host="worker-2",
            launch_ms=EPOCH_MS + 50,
            speculative=True,
        ),
    )
    assert report_text(log.run()) == before


def test_tasks_stop_with_their_executor_and_their_application():
    log = Log()
    log.start_task(0, 0, 0, executor="1")
    log.start_task(0, 1, 0, executor="2")
    log.remove_executor("1", at_ms=5)
    assert ids_of(log.run()) == [1]
    assert ids_of(log.end().run()) == []


def test_a_lost_end_does_not_run_for_ever_but_a_copy_outlives_its_stage():
    log = Log()
    log.stage([10, 10])
    log.start_task(0, 1, 5, speculative=True)
    assert ids_of(log.run()) == [2]
    log.events.remove(next(event for event in log.events if "Task End Reason" in event))
    assert ids_of(log.run()) == []


def test_a_broken_start_is_left_out():
    log = Log()
    log.start_task(0, 0, 0)["Task Info"]["Launch Time"] = "soon"
    log.start_task(0, 1, 0)["Task Info"]["Task ID"] = "one"
    log.start_task(0, 2, 0)
    assert ids_of(log.run()) == [2]


@pytest.mark.parametrize("seed", range(4))
def test_order_spelling_cuts_and_snapshots_make_no_difference(seed, monkeypatch):
    monkeypatch.setattr(tasks, "_ROWS_PER_STORE", 3)
    rng, log = random.Random(seed), Log()
    ids = sorted({rng.randrange(10 ** rng.randint(1, 15)) for _ in range(150)})
    ended = set(rng.sample(ids, len(ids) // 2))
    for task_id in ids:
        stage = rng.randrange(10 ** rng.randint(1, 9))
        for _ in range(rng.randint(1, 2)):
            log.start_task(stage, 0, 0, task_id=task_id)
        if task_id in ended:
            log.task(stage, 0, 0, 5, task_id=task_id)
    rng.shuffle(log.events)
    spellings = [
        lambda event: encode([event]),
        lambda event: encode([event]).replace(b',"Index"', b'.0,"Index"'),
        lambda event: json.dumps(event, sort_keys=True).encode() + b"\r\n",
    ]
    data = b"".join(rng.choice(spellings)(event) for event in log.events)
    reader, step = PieceReader(), rng.randint(300, 3000)
    for start in range(0, len(data), step):
        reader.feed(data[start : start + step])
        if rng.randrange(6) == 0:
            reader.snapshot()
    assert reader.snapshot().running_tasks == read_bytes(data).running_tasks
    assert ids_of(reader.snapshot()) == sorted(set(ids) - ended)


def test_one_task_outlasts_thousands_whose_starts_are_let_go():
    log, reader = Log(), PieceReader()
    log.start_task(0, 0, 0, task_id=0)
    reader.feed(log.encode())
    pair = encode([log.start_task(0, 1, 0, task_id=-7), log.task(0, 1, 0, 1, task_id=-7)])
    most_kept = 0
    for first in range(1, 20_000, 500):
        reader.feed(b"".join(pair.replace(b"-7", b"%d" % n) for n in range(first, first + 500)))
        most_kept = max(most_kept, len(reader.builder.running.lines))
    assert most_kept < 4000
    assert ids_of(reader.snapshot()) == [0]


def test_a_killed_driver_leaves_tasks_running():
    run = sparksleuth.load(KILLED)
    assert run.running_tasks
    assert not set(ids_of(run)) & set(run.tasks.task_id.tolist())
    assert sum(map(run.running_in, run.stages)) == len(run.running_tasks)
    assert sum(run.running_on(each.id) for each in run.executors) == len(run.running_tasks)


def test_ids_of_up_to_seven_digits_are_read_without_decoding():
    log, ids = Log(), [0, 9, 10, 305, 9999, 12_345, 908_070, 9_999_999, 10_000_000]
    lines = [encode([log.start_task(7**n, 0, 0, task_id=each)]) for n, each in enumerate(ids)]
    assert peek_task_ids([*lines, b"{}"]).tolist() == [*ids[:-1], NO_ID, NO_ID]


def test_a_running_task_keeps_its_core_busy():
    log = Log(executors=1, cores=2)
    log.stage([10_000], at_ms=0)
    log.start_task(0, 1, 0, executor="1")
    analysis = log.analysis()
    assert analysis.scorecard.unused_core_time_pct == 0
    assert analysis.facts.executor_usages[0].busy_pct == 100
