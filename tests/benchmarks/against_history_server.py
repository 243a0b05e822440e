"""Times `sparksleuth-analyze` and Spark's History Server on the same grown logs.

    python tests/benchmarks/against_history_server.py WORK_DIR [NAME ...] [--runs 3]

Needs Linux, Java, pyspark in this Python, and the `shared` folder beside the clone. The name
`growth` compares our own time on 22 and on 220 copies. Logs are kept in WORK_DIR for the next time.
"""

import argparse
import os
import re
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import zstandard

SHARED = Path(__file__).resolve().parents[3] / "shared"
LOGS = {
    "tasks": ("public/dataproc-spark35-tpcds-q72.zstd", 22),
    "plans": ("public/databricks133-photon-tpcds-q88.zstd", 8),
    "jobs": ("public/emr-spark30-879-jobs.zip", 14),
    "batches": ("lab/streaming.zstd", 1000),
}
GROWTH = "growth"


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def grow(work, name, copies=None):
    source, copies = LOGS[name][0], copies or LOGS[name][1]
    log = work / f"{name}-{copies}.zstd"
    if not log.exists():
        draft = log.with_suffix(".part")
        command = [SHARED / "lab/scale_log.py", SHARED / "corpus" / source, draft]
        subprocess.run([sys.executable, *command, "--copies", str(copies)], check=True)
        draft.rename(log)
    return log


def peak_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def ours(log):
    """The whole command, from its start to its exit. Memory adds up the peaks of its processes."""
    program = Path(sys.executable).with_name("sparksleuth-analyze")
    peaks = {}
    started = time.perf_counter()
    with subprocess.Popen(
        [program, log, "--no-cache", "--format", "json"], stdout=subprocess.DEVNULL
    ) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        with os.fdopen(os.pidfd_open(process.pid)) as exited:
            while not select.select([exited], [], [], 0.1)[0]:
                with suppress(OSError, TypeError):  # One of them has just ended.
                    peaks |= {child: peak_mib(child) for child in children.read_text().split()}
        seconds = time.perf_counter() - started
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        sys.exit(f"{program.name} failed on {log}")
    return Cost(seconds, usage.ru_maxrss / 1024 + sum(peaks.values()))


def floor(log):
    """Decompression alone, which no reader can do without."""
    started = time.perf_counter()
    with zstandard.open(log) as file:
        while file.read(1 << 20):
            pass
    return Cost(time.perf_counter() - started, 0)


def server(log):
    """A started server that has listed the log, from the request for its stages to the answer."""
    sys.path.insert(0, str(SHARED / "lab"))
    import history_oracle

    with tempfile.TemporaryDirectory(dir=log.parent) as work:
        history = history_oracle.HistoryServer(Path(work), "3g")
        os.link(log, history.log_dir / "log.zstd")
        try:
            history.restart()
            history_oracle.wait_for(lambda: history.get("applications"), 600, "not listed")
            (app,) = history.get("applications")
            path = "/".join(filter(None, (app["id"], app["attempts"][0].get("attemptId"))))
            started = time.perf_counter()
            url = f"http://127.0.0.1:{history._port}/api/v1/applications/{path}/stages"
            # Left unparsed: that is not the server's time, and our child would inherit the memory.
            with history._http.open(url) as answer, Path(os.devnull).open("wb") as nowhere:
                shutil.copyfileobj(answer, nowhere)
            seconds = time.perf_counter() - started
            return Cost(seconds, peak_mib(history._process.pid))
        finally:
            history.stop()


def medians(runs, *measurements):
    """The measurements take turns, so that a slow spell of the machine falls on both."""
    rounds = [[measure() for measure in measurements] for _ in range(runs)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def compare(work, name, runs):
    log = grow(work, name)
    peer, own, least = medians(runs, lambda: server(log), lambda: ours(log), lambda: floor(log))
    cells = (
        name,
        f"{peer.seconds:.1f} s",
        f"{own.seconds:.2f} s",
        f"{peer.seconds / own.seconds:.1f}×",
        f"{peer.peak_mib:,.0f} MiB",
        f"{own.peak_mib:,.0f} MiB",
        f"1/{peer.peak_mib / own.peak_mib:.1f}",
        f"{least.seconds:.2f} s",
        f"{own.seconds / least.seconds:.1f}×",
    )
    return f"| {' | '.join(cells)} |"


def growth(work, runs):
    small_log, large_log = grow(work, "tasks"), grow(work, "tasks", 10 * LOGS["tasks"][1])
    small, large = medians(runs, lambda: ours(small_log), lambda: ours(large_log))
    return (
        f"\ntasks at ten times the size: {large.seconds:.1f} s, "
        f"{large.seconds / small.seconds:.1f}× the time, {large.peak_mib:,.0f} MiB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, metavar="WORK_DIR")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*LOGS, GROWTH]))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    print(
        "| Log | Server | Sparksleuth | Faster | Server memory | Sparksleuth memory | Share "
        "| Floor | Times the floor |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for name in options.names or [*LOGS, GROWTH]:
        row = growth(work, options.runs) if name == GROWTH else compare(work, name, options.runs)
        print(row, flush=True)


if __name__ == "__main__":
    main()
