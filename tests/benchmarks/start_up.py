"""Print how long a small log's report and the landing page take, from the start of the process.

    xvfb-run -a python tests/benchmarks/start_up.py [--programs FOLDER]

`--programs` names the folder of another `sparksleuth-analyze` and `sparksleuth`, such as a bundle.
The commands take turns, so that a busy moment slows them all, and each figure is a median. A first
round, which is not counted, fills the bytecode and file caches. The landing page is timed by
watching the screen, so nothing else may draw on it; without a display it is left out.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from PySide6.QtGui import QGuiApplication

LOG = Path(__file__).parents[1] / "logs" / "healthy-etl.zstd"
# pydantic loads its parts on first use, so a bare `import pydantic` leaves most of it out.
YARDSTICK = "import numpy; from pydantic import BaseModel"
BARE_IMPORTS = "import numpy, pydantic"
LANDING_PAGE = "landing page"
TARGET_RATIO = 2
TARGET_LANDING_S = 1
POLL_S = 0.01
PATIENCE_S = 30
# A window that is on the screen, but not yet painted, has fewer.
PAINTED_COLOURS = 4


def seconds_to_run(*command):
    started_s = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started_s


def seconds_with_empty_store(*command):
    shutil.rmtree(os.environ["SPARKSLEUTH_CACHE_DIR"], ignore_errors=True)
    return seconds_to_run(*command)


def colours_down_the_middle(screen):
    size = screen.size()
    column = screen.grabWindow(0, size.width() // 2, 0, 1, size.height()).toImage()
    return set(column.constBits().cast("I"))


def seconds_to_paint(program, screen):
    before = colours_down_the_middle(screen)
    started_s = time.perf_counter()
    with subprocess.Popen([program]) as window:
        try:
            while len(colours_down_the_middle(screen) - before) < PAINTED_COLOURS:
                if window.poll() is not None or time.perf_counter() > started_s + PATIENCE_S:
                    sys.exit(f"{program} painted nothing in the middle of the screen.")
                time.sleep(POLL_S)
            return time.perf_counter() - started_s
        finally:
            window.kill()


def trials_of(programs):
    report = (programs / "sparksleuth-analyze", LOG, "--format")
    trials = {
        code: partial(seconds_to_run, sys.executable, "-c", code)
        for code in (BARE_IMPORTS, YARDSTICK)
    }
    for form in ("json", "text"):
        trials[f"{form}, --no-cache"] = partial(seconds_to_run, *report, form, "--no-cache")
        trials[f"{form}, first open"] = partial(seconds_with_empty_store, *report, form)
        trials[f"{form}, from the store"] = partial(seconds_to_run, *report, form)
    if sys.platform != "linux" or "DISPLAY" in os.environ:
        screen = QGuiApplication([]).primaryScreen()
        trials[LANDING_PAGE] = partial(seconds_to_paint, programs / "sparksleuth", screen)
    return trials


def describe(name, seconds):
    if name in (BARE_IMPORTS, YARDSTICK):
        return ""
    if name == LANDING_PAGE:
        return f"over {TARGET_LANDING_S} s" if seconds[name] > TARGET_LANDING_S else ""
    ratio, bare_ratio = (seconds[name] / seconds[each] for each in (YARDSTICK, BARE_IMPORTS))
    mark = f"  over {TARGET_RATIO}×" if ratio > TARGET_RATIO else ""
    return f"{ratio:.2f}× the imports ({bare_ratio:.2f}× the bare ones){mark}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--programs", type=Path, default=Path(sysconfig.get_path("scripts")))
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SPARKSLEUTH_CACHE_DIR=f"{folder}/store", XDG_CONFIG_HOME=folder)
        trials = trials_of(arguments.programs.absolute())
        rounds = [[trial() for trial in trials.values()] for _ in range(1 + arguments.rounds)]
    seconds = dict(zip(trials, map(median, zip(*rounds[1:], strict=True)), strict=True))
    for name in trials:
        print(f"{name:<45} {1000 * seconds[name]:5.0f} ms  {describe(name, seconds)}".rstrip())


if __name__ == "__main__":
    main()
