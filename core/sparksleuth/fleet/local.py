"""Lists the files under a folder on this machine."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from sparksleuth.fleet.errors import FleetError
from sparksleuth.fleet.listing import ListedFile, is_hidden


def local_files(root: Path) -> Iterator[ListedFile]:
    """Follows links, but enters each folder once."""
    waiting = deque([PurePosixPath()])
    entered: set[str] = set()
    while waiting:
        folder = waiting.popleft()
        real_path = os.path.realpath(root / folder)
        # A link to a folder above the scanned one would draw in all that lies beside it.
        if real_path in entered or (entered and root.resolve().is_relative_to(real_path)):
            continue
        entered.add(real_path)
        try:
            with os.scandir(root / folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if not folder.name:
                raise FleetError(
                    f"{root} cannot be listed ({error.strerror}); name a folder of event logs."
                ) from error
            yield _refused(folder, error)
            continue
        for entry in entries:
            if is_hidden(entry.name):
                continue
            path = folder / entry.name
            try:
                status = entry.stat()
            except OSError as error:
                yield _refused(path, error)
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield ListedFile(path, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")
            elif entry.is_symlink():  # Last, so that a folder goes by its own name.
                waiting.append(path)
            else:
                waiting.appendleft(path)


def _refused(path: PurePosixPath, error: OSError) -> ListedFile:
    reason = f"{path.name} cannot be read ({error.strerror}); check its permissions or its link."
    return ListedFile(path, None, "", reason)
