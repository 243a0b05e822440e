"""What each executable of the bundle runs. The spec builds the name of its `main` into it."""

import multiprocessing
import os
import pkgutil
import sys


def _restore_library_path() -> None:
    """So that no other program is started with our libraries. Our own loader has read it by now."""
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    # Our workers then set it again for themselves.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


if __name__ == "__main__":
    # A worker, and multiprocessing's resource tracker, start as this program and end in this call.
    multiprocessing.freeze_support()
    if sys.platform == "linux":
        _restore_library_path()
    sys.exit(pkgutil.resolve_name(str(sys._xoptions["main"]))())
