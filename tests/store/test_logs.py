import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sparksleuth.cli.analyze import run_command
from sparksleuth.eventlog import reader
from sparksleuth.eventlog.errors import LoadCancelledError, LogError
from sparksleuth.store.logs import open_log
from sparksleuth.store.memory import MemoryStore


@pytest.fixture
def parses(monkeypatch):
    """The paths that have been parsed."""
    paths, load = [], reader.load
    monkeypatch.setattr(reader, "load", lambda path, **how: paths.append(path) or load(path, **how))
    return paths


def kept(path, *stores):
    opened = open_log(path, stores)
    opened.keep()
    return opened


def test_threads_that_open_one_log_share_one_parse_and_one_run(log, disk, parses):
    memory, together = MemoryStore(), threading.Barrier(6)

    def open_together(_):
        together.wait()
        return kept(log, memory, disk).run

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(open_together, range(6)))) == 1
    assert parses == [log]


def test_a_run_from_disk_goes_into_memory(log, disk, parses):
    kept(log, disk)
    memory = MemoryStore()
    assert kept(log, memory, disk).run is kept(log, memory).run
    assert parses == [log]


def test_a_log_that_changed_is_parsed_again(log, disk, parses):
    kept(log, disk)
    os.utime(log, (1, 1))
    kept(log, disk)
    log.write_bytes(log.read_bytes() + b"{")
    assert kept(log, disk).run.reading.skipped_lines == 1
    assert (len(parses), disk.usage().run_count) == (3, 1)


def test_a_new_part_invalidates_the_folder_and_a_lone_part(tmp_path, disk, plain_bytes):
    folder, lines = tmp_path / "eventlog_v2_app", plain_bytes.splitlines(keepends=True)
    folder.mkdir()
    first = folder / "events_1_app"
    first.write_bytes(b"".join(lines[:-1]))
    assert not kept(folder, disk).run.is_complete
    assert not kept(first, disk).run.reading.leaves_out_parts
    assert not kept(folder, disk).claims

    (folder / "events_2_app").write_bytes(lines[-1])
    whole = kept(folder, disk)
    assert (whole.run.is_complete, whole.size_bytes) == (True, len(plain_bytes))
    assert kept(first, disk).run.reading.leaves_out_parts


def test_a_log_that_vanished_is_an_error_and_leaves_the_store(log, disk):
    memory = MemoryStore()
    kept(log, memory, disk)
    log.unlink()
    with pytest.raises(LogError, match="does not exist"):
        open_log(log, [memory, disk])
    assert (memory.usage().run_count, disk.usage().run_count) == (0, 0)


def test_a_cancelled_or_failed_load_gives_up_its_claims(log, disk):
    stores, cancel = [MemoryStore(), disk], threading.Event()
    cancel.set()
    with pytest.raises(LoadCancelledError):
        open_log(log, stores, cancel=cancel)
    assert len(kept(log, *stores).claims) == 2

    log.write_text("id,amount\n")
    for _ in range(2):
        with pytest.raises(LogError):
            open_log(log, stores)
    assert not list(disk.folder.iterdir())


def test_the_command_parses_once_unless_told_not_to_cache(
    log, disk, parses, capsys, reference_report
):
    def parses_after(*options):
        assert run_command([str(log), *options]) == 0
        assert capsys.readouterr() == (reference_report, "")
        return len(parses)

    assert (parses_after("--no-cache"), disk.folder.exists()) == (1, False)
    assert [parses_after(), parses_after(), parses_after("--no-cache")] == [2, 2, 3]
