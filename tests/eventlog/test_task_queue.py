import multiprocessing
import os
import signal
import sys
import time

import pytest

from sparksleuth.eventlog import task_queue
from sparksleuth.eventlog.builder import RunBuilder
from sparksleuth.eventlog.helper_process import HelperProcess
from sparksleuth.eventlog.lines import LineDecoder
from sparksleuth.report.tables import export_tables
from tests.support.synthetic import Log, read_bytes


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setattr(task_queue, "_BATCH_BYTES", 5000)
    monkeypatch.setattr(task_queue, "_TASKS_BEFORE_HELPERS", 1)
    monkeypatch.setattr(task_queue, "_TASKS_PER_SLICE_FOR_HELPERS", 1)
    log = Log()
    for _ in range(4):
        reasons = ["Success"] * 97 + ["TaskKilled", "ExceptionFailure", "Resubmitted"]
        log.stage(list(range(100)), reason=reasons, heap_bytes=list(range(100)))
    return log.end().encode().replace(b'"Index":50,', b'"Index":5x,')


def tables(run, folder):
    export_tables(run, folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("dies", [False, True], ids=["working", "killed"])
def test_a_helper_process_changes_nothing_in_the_result(data, dies, tmp_path, monkeypatch):
    requests, send = [], HelperProcess.request

    def request(helper, lines):
        requests.append(len(lines))
        if dies and len(requests) == 3:
            multiprocessing.active_children()[0].kill()
        send(helper, lines)

    monkeypatch.setattr(HelperProcess, "request", request)
    monkeypatch.setattr(HelperProcess, "has_answer", lambda _helper: True)  # So it is waited for.
    builder = RunBuilder(helper_count=1)
    decoder = LineDecoder(builder)
    for start in range(0, len(data), 10_000):
        decoder.feed(data[start : start + 10_000])
    helped, alone = builder.snapshot(), read_bytes(data)
    builder.task_queue.stop_helpers()

    assert len(requests) == 3 if dies else len(requests) > 6
    assert not multiprocessing.active_children()
    assert helped.reading == alone.reading
    assert (helped.reading.skipped_lines, len(helped.tasks)) == (4, 396)
    assert tables(helped, tmp_path / "helped") == tables(alone, tmp_path / "alone")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal masks")
def test_ctrl_c_does_not_reach_a_helper_that_is_still_starting(capfd):
    helper = HelperProcess()
    try:
        while not helper.has_answer():
            os.kill(multiprocessing.active_children()[0].pid, signal.SIGINT)
            time.sleep(0.01)
        assert helper.can_take(bytearray(b"{}"), 0)
    finally:
        helper.stop()
    assert capfd.readouterr().err == ""
