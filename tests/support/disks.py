"""A real refusal from the system, for this process alone."""

from contextlib import contextmanager

import pytest


@contextmanager
def full_disk(room_bytes):
    """No file can grow past this size."""
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
