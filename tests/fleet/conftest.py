import pytest

from sparksleuth.fleet.one_log import read_log
from sparksleuth.fleet.pool import ProcessPool
from tests.support.synthetic import Log


@pytest.fixture
def read_sources(monkeypatch):
    """Reads in this process, to spare the start of workers, and lists what was read."""
    sources = []

    def read(_, logs, thresholds, cancel):
        for log in logs:
            if not cancel.is_set():
                sources.append(log.source)
                yield read_log(log, thresholds)

    monkeypatch.setattr(ProcessPool, "read", read)
    return sources


@pytest.fixture
def nightly(tmp_path):
    """A folder of three runs, `a`, `b` and `c`, of one job. The last has a slow task."""
    folder = tmp_path / "logs"
    folder.mkdir()
    for day, (name, longest_ms) in enumerate((("a", 11_000), ("b", 12_000), ("c", 90_000)), 1):
        log = Log(name=f"payroll 2023-11-0{day}")
        log.events[2] |= {"App ID": f"application_1_{day}"}
        log.events[2]["Timestamp"] -= 4 - day
        log.stage([longest_ms] + [2_000] * 15)
        log.end().write(folder / name)
    return folder
