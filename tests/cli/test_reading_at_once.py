"""A large baseline is read by a process of its own. Here any log counts as large."""

import multiprocessing
from pathlib import Path

import pytest

from sparksleuth.cli import sources
from sparksleuth.eventlog.errors import LogError
from sparksleuth.store import apart


@pytest.fixture
def read_here(logs, monkeypatch):
    names = []
    open_here = sources.NamedLog.open
    monkeypatch.setattr(
        sources.NamedLog,
        "open",
        lambda log, stores: names.append(log.name) or open_here(log, stores),
    )
    yield names
    assert not multiprocessing.active_children()


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(apart, "repays_worker", bool)


def test_the_report_and_the_warnings_are_the_same(command, read_here, request):
    Path("cut").write_text(Path("cut").read_text() + "{broken}\n")
    in_turn = command("slow", "--baseline", "cut", "--no-cache")
    request.getfixturevalue("all_are_large")
    assert command("slow", "--baseline", "cut") == in_turn
    assert "warning: baseline: " in in_turn.err
    assert read_here == ["cut", "slow", "slow"]


def test_a_fault_late_in_the_baseline_is_named(command, read_here, all_are_large):
    other = Path("slow").read_text().replace('"App ID":"', '"App ID":"other')
    Path("joined").write_text(Path("fast").read_text() + other)
    done = command("slow", "--baseline", "joined")
    assert (done.code, done.out, read_here) == (2, "", ["slow"])
    assert "baseline: joined holds the events of several applications" in done.err


def test_a_missing_baseline_is_refused_before_the_candidate_is_read(command, read_here):
    done = command("slow", "--baseline", "gone")
    assert (done.code, read_here) == (2, [])
    assert "baseline: gone does not exist" in done.err


def test_a_bad_candidate_ends_the_other_reader(command, read_here, all_are_large):
    assert command("gone", "--baseline", "fast").code == 2


@pytest.mark.parametrize("leaves_pipe_open", [False, True], ids=["closed", "as on Windows"])
def test_a_killed_reader_is_a_log_error(read_here, all_are_large, leaves_pipe_open, monkeypatch):
    if leaves_pipe_open:
        ours, theirs = multiprocessing.Pipe()
        monkeypatch.setattr(theirs, "close", lambda: None)
        monkeypatch.setattr(multiprocessing, "Pipe", lambda: (ours, theirs))
    with apart.opened_apart(Path("fast"), list) as log:
        multiprocessing.active_children()[0].kill()
        with pytest.raises(LogError, match="a worker process was killed"):
            log.run(lambda _progress: None)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_a_path_that_is_ours_alone_is_read_here(command, read_here, all_are_large, monkeypatch):
    monkeypatch.setattr(apart.LogApart, "may_fork", False)  # A fork has our files open too.
    with Path("fast").open() as file:
        name = f"/dev/fd/{file.fileno()}"
        assert command("slow", "--baseline", name).json["comparison"]["verdict"]["tone"] == "worse"
    assert read_here == ["slow", name]
