"""Finds the one log that a path or an address stands for: a file, a folder or an archive."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from sparksleuth.cancellation import checking_cancel
from sparksleuth.eventlog.errors import LogError, RefusedLogError, RemoteError, SeveralLogsError
from sparksleuth.eventlog.sources.archives import ARCHIVE_NAME, archive_kind, open_archive
from sparksleuth.eventlog.sources.deliveries import is_other_output, platform_of, without_log
from sparksleuth.eventlog.sources.layouts import (
    IN_PROGRESS,
    MOST_FILES,
    Layout,
    Part,
    arrange,
    is_compacted_part,
    is_hidden,
    is_named_as_log,
    log_key,
)
from sparksleuth.eventlog.sources.refusals import FIND_THE_LOG, IF_EMPTY
from sparksleuth.model.address import Address, LogPlace
from sparksleuth.model.nameless_file import NamelessFile, Rereadable

MOST_SNIFFED_FILES = 500
_LOGS_NAMED = 10
# `Path` folds the two slashes of an address into one.
_ADDRESS = re.compile(r"(?:^|/)(?:https?|s3[an]?|gs|abfss?|wasbs?|hdfs|dbfs|file):/", re.IGNORECASE)

OnUnpacked = Callable[[int, int], None]
"""Is told a compressed tar archive's size, and how many of its bytes have been gone through."""


@contextmanager
def open_source(place: Rereadable, on_unpacked: OnUnpacked | None = None) -> Iterator[Layout]:
    name = display_name(place)
    found: Part | list[Part]
    if isinstance(place, NamelessFile):
        found, place = Part(PurePosixPath(name), place.size_bytes, place.open), Path(name)
    else:
        found = _remote_files(place) if isinstance(place, Address) else _local_files(place, name)
    with ExitStack() as cleanup:
        if not isinstance(found, Part):
            yield _layout_among(found, place, "folder")
            return
        size_bytes = found.size_bytes
        on_read = partial(on_unpacked, size_bytes) if on_unpacked else None
        if archive := open_archive(found, cleanup, _may_be_log, on_read):
            layout = _layout_among(archive.parts, place, archive.kind, archive.links)
            yield replace(layout, unpacked_from_bytes=size_bytes if archive.is_copied else None)
        else:
            yield _file_layout(found, place)


def display_name(place: Rereadable) -> str:
    return place.absolute().name or str(place)


def is_archive(path: Path) -> bool:
    """Unlike `open_source`, it never unpacks one."""
    return path.is_file() and archive_kind(disk_part(path, path.parent)) is not None


def disk_part(file: Path, root: Path) -> Part:
    relative = PurePosixPath(file.relative_to(root).as_posix())
    return Part(relative, file.stat().st_size, lambda: file.open("rb"))


def files_under(
    root: Path, enters: Callable[[os.DirEntry[str]], bool] = lambda _folder: True
) -> Iterator[Part]:
    """The nearest first, without hidden ones. Raises `OSError` if `root` cannot be listed.

    A link to a folder is followed only at the top, so none can loop.
    """
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        with suppress(*(() if folder is root else (OSError,))), os.scandir(folder) as listing:
            for entry in checking_cancel(sorted(listing, key=lambda entry: entry.name)):
                if is_hidden(entry.name):
                    continue
                # Unlike the entry's methods, these two pass over a link that loops or is barred.
                if os.path.isfile(entry):  # noqa: PTH113
                    yield disk_part(folder / entry.name, root)
                elif entry.is_symlink() and folder is not root:
                    continue
                elif os.path.isdir(entry) and enters(entry):  # noqa: PTH112
                    waiting.append(folder / entry.name)


def _local_files(path: Path, name: str) -> Part | list[Part]:
    if path.is_dir():
        return list(islice(files_under(path), MOST_FILES + 1))
    if path.exists() and not path.is_file():
        raise RefusedLogError(name, "is a pipe or a device", "save the log to a file and open that")
    if not path.exists() and _ADDRESS.search(path.as_posix()):
        raise RefusedLogError(
            name.partition("?")[0], "is an address that was given as a path", "give it as a string"
        )
    return replace(disk_part(path, path.parent), path=PurePosixPath(name))


def _remote_files(address: Address) -> Part | list[Part]:
    from sparksleuth.eventlog.sources.remote import Remote

    remote = Remote(address)
    files = sorted(remote.files(), key=lambda file: (len(file.path.parts), file.path))
    if not files:
        raise RemoteError(str(address), "does not exist", "check the address")
    if len(files) == 1 and not files[0].path.name:
        return remote.part(files[0])
    if problem := next((file.problem for file in files if file.problem), None):
        raise problem
    return [remote.part(file) for file in files if file.path.name]


def _file_layout(part: Part, place: LogPlace) -> Layout:
    name = part.path.name
    if name.startswith("appstatus_") and not part.size_bytes:
        raise RefusedLogError(name, "only marks a rolling log", "open the folder that holds it")
    key, names = log_key(part.path), []
    if key and isinstance(place, Path):
        names = [other.name for other in place.parent.glob("event*") if other.is_file()]
    elif key and isinstance(place, Address):
        from sparksleuth.eventlog.sources.remote import Remote

        names = Remote(place).names_beside()
    # By stem, so that a copy unpacked beside its original is no further part.
    siblings = {other.stem for other in map(PurePosixPath, names) if log_key(other) == key}
    return Layout((part,), is_compacted_part(name), leaves_out_parts=len(siblings) > 1)


def _may_be_log(part: Part) -> bool:
    return log_key(part.path) is not None or part.looks_like_log()


def _layout_among(
    parts: Sequence[Part], place: LogPlace, kind: str, links: Sequence[str] = ()
) -> Layout:
    name, is_folder = display_name(place), kind == "folder"
    others = [part for part in parts if not log_key(part.path) and part.size_bytes]
    if is_folder:  # A platform's folder holds thousands of these, so they are not looked into.
        others = [part for part in others if not is_other_output(part.path)]
    is_too_large = is_folder and (len(parts) > MOST_FILES or len(others) > MOST_SNIFFED_FILES)
    logs = _logs_among(parts, others[:MOST_SNIFFED_FILES] if is_folder else others)
    if len(logs) > 1:
        raise _several_logs(name, logs, "open" if is_folder else "unpack it and open")
    is_in_parts = bool(logs and log_key(logs[0][0].path))
    # Else a second log could lie among the files that were not looked into.
    if not is_too_large or (is_in_parts and not logs[0][0].path.parent.name):
        if is_in_parts:
            return arrange(logs[0], name)
        if logs or (kind == "zip" and len(parts) == 1 and not platform_of([str(parts[0].path)])):
            # Reading a lone entry tells more exactly why it is no log.
            return Layout(tuple(logs[0] if logs else parts))
    if links and not platform_of(str(part.path) for part in parts):
        step = "pack the file that it points to, as tar --dereference does"
        raise RefusedLogError(name, "holds no event log, but a link", step, links[0])
    raise _no_log(parts, place, kind, is_too_large)


def _logs_among(parts: Sequence[Part], others: Iterable[Part]) -> list[list[Part]]:
    """Each log as its parts, and no more than are named. One that is only named so comes last."""
    groups: dict[object, list[Part]] = {}
    for part in parts:
        if key := log_key(part.path):
            groups.setdefault(key, []).append(part)
    real = (group for group in groups.values() if any(map(_looks_like_log, group)))
    logs = list(islice(checking_cancel(real), _LOGS_NAMED + 1))
    # A folder of several parts stands for their log, as in a fleet's rows, whatever lies beside.
    taken = {log[0].path.parent for log in logs if len(log) > 1}
    # An object store cannot rename, so a finished log may leave its earlier name behind.
    earlier = {f"{part.path}{IN_PROGRESS}" for part in parts if part.size_bytes}
    whole = (
        [part]
        for part in checking_cancel(others)
        if part.path.parent not in taken and str(part.path) not in earlier and _looks_like_log(part)
    )
    return logs + list(islice(whole, _LOGS_NAMED + 1)) or list(groups.values())


def _looks_like_log(part: Part) -> bool:
    """A file that we may not read is passed over, unless it is named as a log's part."""
    with suppress(*(() if log_key(part.path) else (PermissionError,))):
        return part.looks_like_log()
    return False


def _several_logs(name: str, logs: Sequence[Sequence[Part]], verb: str) -> LogError:
    paths = [log[0].path for log in logs]
    names = sorted(str(p.parent if log_key(p) and p.parent.name else p) for p in paths)
    listed = ", ".join(names[:_LOGS_NAMED]) + (", …" if len(names) > _LOGS_NAMED else "")
    step = f"{verb} one of them, or scan them all with sparksleuth-fleet"
    return SeveralLogsError(
        name, "holds the logs of several applications or attempts", step, listed
    )


def _no_log(parts: Sequence[Part], place: LogPlace, kind: str, is_too_large: bool) -> LogError:
    name = display_name(place)
    if is_too_large:
        return RefusedLogError(
            name, "holds too many files to search", "open the event log or its own folder"
        )
    if any(part.path.name.startswith("appstatus_") for part in parts):
        return RefusedLogError(
            name, "is a rolling log without its events_ files", "copy the whole folder"
        )
    unwritten = (part for part in parts if not part.size_bytes and is_named_as_log(part.path))
    if empty := next(unwritten, None):
        return RefusedLogError(name, "holds an event log that is empty", IF_EMPTY, str(empty.path))
    if refusal := without_log(name, str(place.absolute()), (part.path for part in parts)):
        return refusal
    packed = (str(part.path) for part in parts if ARCHIVE_NAME.search(part.path.name))
    if inner := next(packed, None):
        step = "open that" if kind == "folder" else "unpack it and open the archive inside"
        return RefusedLogError(name, "holds no event log, but an archive", step, inner)
    return RefusedLogError(name, f"is a {kind} with no Spark event log in it", FIND_THE_LOG)
