"""Lock files. The system frees a lock when its process dies, so none can go stale."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import FileLock


class HeldLock:
    def __init__(self, path: Path, lock: "FileLock") -> None:
        self._path = path
        self._lock = lock

    def release(self) -> None:
        """Also deletes the file, or thousands of logs would leave thousands of them."""
        # While it is still held, so that it is nobody else's yet. Windows refuses, but there
        # filelock deletes it.
        with suppress(OSError):
            self._path.unlink()
        with suppress(OSError):
            self._lock.release()


def try_lock(path: Path) -> HeldLock | None:
    """`None` while another holds it, in this process or any other. Raises `OSError`."""
    from filelock import FileLock, Timeout  # Slow to import, and a stored run is read without it.

    lock = FileLock(path, mode=0o600, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return HeldLock(path, lock)
