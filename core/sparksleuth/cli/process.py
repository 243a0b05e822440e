"""What each command does to its process before anything else, and how one ends it."""

import atexit
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn


def set_up_process() -> None:
    # A scheduler may start us with a stream closed, and the exit code must still be the verdict.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
        # As reports are. Redirected on Windows, help and messages would be in a code page.
        getattr(sys, name).reconfigure(encoding="utf-8", errors="backslashreplace")
    # We do no linear algebra, and starting its threads takes a good part of a small log's time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for plugins reads every installed package's metadata, and one could send data away.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def end_process(code: int) -> NoReturn:
    """As `sys.exit`, but leaves it to the system to free every object and module."""
    atexit._run_exitfuncs()  # multiprocessing deletes its folder in one of these.
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # The exit code must stand even if nobody listens.
            stream.flush()
    os._exit(code)
