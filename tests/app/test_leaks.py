"""`tests/benchmarks/window_leaks.py` does the same with 50 logs, and weighs the process."""

import gc
import threading

import pytest

from sparksleuth_app.kit.freeing import objects_of
from sparksleuth_app.kit.job import Job
from tests.app import usage
from tests.support.paths import LOGS

SKEWED, SPILLING = LOGS / "join-skew.zstd", LOGS / "spill.zstd"


def scan(window, folder):
    (folder / SKEWED.name).write_bytes(SKEWED.read_bytes())
    usage.scan(window, folder)


VISITS = {
    "browse": lambda window, _folder: usage.browse(window, SKEWED),
    "follow": lambda window, folder: usage.follow(window, folder / "app.inprogress"),
    "compare": lambda window, _folder: usage.compare(window, SKEWED, SPILLING),
    "scan": scan,
}


@pytest.mark.parametrize(
    "visit",
    [pytest.param(name, marks=() if name == "compare" else pytest.mark.sweep) for name in VISITS],
)
def test_a_second_visit_leaves_no_more_than_the_first_and_neither_a_run(window, tmp_path, visit):
    gc.collect()
    held = [usage.held_by(window)]
    (tmp_path / "logs").mkdir()
    for _ in range(2):
        VISITS[visit](window, tmp_path / "logs")
        held.append(usage.held_by(window))
    before, first, second = held
    assert first.runs <= before.runs
    assert all(now <= then for now, then in zip(second, first, strict=True)), held


def test_looking_for_garbage_does_not_break_a_tuple_that_a_job_is_filling(window, qtbot):
    is_filling, may_end = threading.Event(), threading.Event()

    def slow_numbers():
        yield 1
        is_filling.set()
        may_end.wait(10)

    job, results = Job(window, "the filling"), []
    job.succeeded.connect(results.append)
    job.failed.connect(results.append)
    job.start(lambda _control: len(tuple(slow_numbers())))
    assert is_filling.wait(10)
    search = objects_of({threading.Event})
    next(search)
    may_end.set()
    qtbot.waitUntil(lambda: bool(results))
    assert results == [1]
    with pytest.raises(StopIteration) as end:
        next(search)
    assert may_end in end.value.value
