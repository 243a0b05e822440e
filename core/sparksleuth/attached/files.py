"""The files that a path stands for, and their text."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from msgspec import Struct

from sparksleuth.attached.layouts import FIRST_HEADER
from sparksleuth.eventlog.chunks import pieces_of
from sparksleuth.eventlog.sources.archives import open_archive
from sparksleuth.eventlog.sources.discovery import disk_part, files_under
from sparksleuth.eventlog.sources.layouts import MOST_FILES, Part, StoredStream, holds_spark_events

_HEAD_BYTES = 4096
_OTHER_ARCHIVE = re.compile(rb"(?s).{257}ustar[\0 ]|PK\x03\x04|7z\xbc\xaf|Rar!")
# What platforms keep beside the logs of Spark's processes.
_OTHER_FOLDER = re.compile(
    r"daemons|bootstrap-actions|provision-node|setup-devices|init_scripts|eventlog|__MACOSX"
    r"|hadoop-(?:hdfs|yarn|kms|httpfs|mapreduce|state-pusher)"
)


class UnusableError(Exception):
    """Its message is a sentence about the file, which it does not name."""


class LogFile(Struct, frozen=True):
    name: str
    """From the attached folder or archive on."""
    location: PurePosixPath
    """With the folders above, whose names can tell whose log it is."""
    part: Part
    was_named: bool
    """By the user, and not only found in a folder."""


def files_at(path: Path, name: str, cleanup: ExitStack) -> list[LogFile]:
    """Raises `UnusableError`, `RefusedLogError` and `OSError`."""
    location = PurePosixPath(path.resolve().as_posix())
    if path.is_dir():
        parts = files_under(path, _is_entered)
    elif path.exists() and not path.is_file():
        raise UnusableError("It is a pipe or a device. Save its output to a file, and attach that.")
    else:
        whole = disk_part(path, path.parent)
        archive = open_archive(whole, cleanup, _is_of_spark)
        if archive is None:
            return [LogFile(name, location, whole, was_named=True)]
        parts = iter(archive.parts)
    files = []
    for part in parts:
        if _is_of_spark(part):
            files.append(LogFile(f"{name}/{part.path}", location / part.path, part, False))
        if len(files) > MOST_FILES:
            raise UnusableError(
                f"It holds over {MOST_FILES:,} files. Attach this application's folder alone."
            )
    return files


def _is_of_spark(part: Part) -> bool:
    return not any(map(_OTHER_FOLDER.fullmatch, part.path.parts[:-1]))


def _is_entered(folder: os.DirEntry[str]) -> bool:
    """A link such as `latest` would give the same logs twice."""
    return not (folder.is_symlink() or _OTHER_FOLDER.fullmatch(folder.name))


def text_of(stream: StoredStream) -> Iterator[bytes]:
    """In pieces. Raises `UnusableError` before the first, and `DamagedDataError` at any time."""
    pieces = pieces_of(stream)
    head = b""
    while len(head) < _HEAD_BYTES and (piece := next(pieces, b"")):
        head += piece
    _check_head(head)
    yield head.removeprefix(b"\xef\xbb\xbf")
    yield from pieces


def _check_head(head: bytes) -> None:
    if not head:
        raise UnusableError("It is empty.")
    if _OTHER_ARCHIVE.match(head):
        raise UnusableError("It is a 7-Zip, RAR or nested archive. Unpack it first.")
    # A log that was truncated under its writer begins with zeros.
    text, zero, _ = head.lstrip(b"\0")[:_HEAD_BYTES].partition(b"\0")
    if zero and not FIRST_HEADER.search(b"\n" + text):
        raise UnusableError("It is a binary file, not a log. `yarn logs` prints YARN's as text.")
    if holds_spark_events(head[:_HEAD_BYTES].partition(b"\n")[0]):
        raise UnusableError("It is an event log, not the output of a driver or an executor.")
