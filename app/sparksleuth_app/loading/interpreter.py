"""Interpreter settings that keep the GUI thread running beside a busy worker."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Each call from Qt into Python waits this long for the worker; the default is 5 ms.
_SWITCH_INTERVAL_S = 0.0002
_USUAL_INTERVAL_S = sys.getswitchinterval()


@contextmanager
def tuned_for_worker() -> Iterator[None]:
    """Where two overlap, the first to end restores the settings."""
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # A collection stops every thread while it walks what the worker builds, and frees none of it.
    gc.disable()
    try:
        yield
    finally:
        # This pair moves the new objects to the oldest generation without that walk.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
        sys.setswitchinterval(_USUAL_INTERVAL_S)
