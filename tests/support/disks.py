"""A real refusal from the system, for this process alone."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest


@contextmanager
def full_disk(room_bytes):
    """No file can grow past this size."""
    resource = pytest.importorskip(
        "resource", reason="Windows cannot cap the size of a process's files"
    )
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, usual[1]))
    try:
        # A module that is first imported now would leave a cut .pyc, which fails every later run.
        with patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
