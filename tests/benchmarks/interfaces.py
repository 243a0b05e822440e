"""What a user does with a log in each interface. `shapes.py` runs each in a process of its own."""

import gc
import os
import shutil
import time
from functools import partial
from itertools import pairwise

TICK_MS = 5
# A page has filled in when no job has run for this many ticks.
QUIET_TICKS = 8


def _twin(log):
    return log.with_name(f"{log.name}-twin")


def keep_in_store(log, *, with_twin):
    from sparksleuth.store.disk import DiskStore
    from sparksleuth.store.logs import open_log

    if with_twin and not _twin(log).exists():
        shutil.copy(log, _twin(log))
    gc.disable()
    for each in (log, _twin(log)) if with_twin else (log,):
        open_log(each, [DiskStore.from_environment()]).keep()


def _command(log, scratch, flags):
    from sparksleuth.cli.analyze import run_command

    flags = [flag.format(scratch=scratch, twin=_twin(log)) for flag in flags.split()]
    gc.disable()  # As the command's `main` does.
    code = run_command([str(log), "--out", str(scratch / "report"), *flags])
    assert code in (0, 3), f"{flags} ended in {code} on {log}"


def _mcp(log, _scratch):
    from sparksleuth.mcp.call import Call, Workspace
    from sparksleuth.mcp.tools.catalogue import TOOLS
    from sparksleuth.store.disk import DiskStore

    workspace = Workspace(lasting_stores=[DiskStore.from_environment()])

    def call(name, **arguments):
        outcome = TOOLS[name].call(Call(workspace), {"source": {"path": str(log)}, **arguments})
        assert not outcome.is_error, f"{name} on {log}: {outcome.text}"
        return outcome.structured

    call("diagnose_run", view="compact")
    for name in ("diagnose_run", "get_run_summary", "get_profile"):
        call(name)
    if call("get_plan").get("queries"):
        call("get_plan", queryId=0)
    call("get_stage", stageId=0)
    call("query_run", sql="select host, count(*) from tasks group by host")
    call("what_if", scalingCurve=True)


def _window(log, scratch):
    """Opens the log and shows every page. Gives the longest stall in ms, and where it was."""
    from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer

    from sparksleuth_app.kit.job import wait_for_jobs
    from sparksleuth_app.main import create_application
    from sparksleuth_app.session.selection import Page
    from sparksleuth_app.shell.window import MainWindow

    def stall_ms(act):
        ticks, quiet_ticks, loop = [(time.perf_counter(), time.process_time())], 0, QEventLoop()

        def tick():
            nonlocal quiet_ticks
            ticks.append((time.perf_counter(), time.process_time()))
            quiet_ticks = quiet_ticks + 1 if window.loader.is_idle and wait_for_jobs(0) else 0
            if quiet_ticks == QUIET_TICKS:
                loop.quit()

        act()
        timer = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        # The CPU's clock leaves out the time that other programs had.
        return 1000 * max(min(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(ticks))

    os.environ["XDG_DATA_HOME"] = os.environ["XDG_STATE_HOME"] = str(scratch)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(scratch))
    create_application()
    window = MainWindow()
    stall_ms(window.show)
    stalls = [(stall_ms(partial(window.open_log, log)), "opening")]
    assert window.run_view is not None, f"The window refused {log}."
    stalls += [(stall_ms(window.commands.show_page[page].trigger), str(page)) for page in Page]
    return max(stalls)


INTERFACES = {
    "command": partial(_command, flags="--no-cache --format json"),
    "window": _window,
    "mcp": _mcp,
    "redact": partial(_command, flags="--redact --format json"),
    "html": partial(_command, flags="--export-html {scratch}/html --format md"),
    "tables": partial(_command, flags="--export-tables {scratch}/tables --format text"),
    "compare": partial(_command, flags="--baseline {twin} --format json"),
}
