"""Finds the one log that a path stands for: a file, a folder of parts, or a zip of either."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import cast

from sparksleuth.eventlog.codecs import DamagedDataError
from sparksleuth.eventlog.errors import LogError
from sparksleuth.eventlog.layouts import (
    Layout,
    Part,
    StoredStream,
    arrange,
    is_databricks_part,
    log_key,
)

_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
# From Databricks' `<cluster>/eventlog/<driver>/<context>/`, people pick any of the four folders.
_DATABRICKS_PLACES = ("*/eventlog*", "*/*/eventlog*", "eventlog/*/*/eventlog*")
_FILES_TO_SNIFF = 50


@contextmanager
def open_source(path: Path) -> Iterator[Layout]:
    name = display_name(path)
    if path.is_dir():
        yield _folder_layout(path, name)
        return
    if path.exists() and not path.is_file():
        raise LogError(f"{name} is a pipe or a device; save the log to a file and open that.")
    with path.open("rb") as file:
        if file.read(4) not in _ZIP_MAGICS:
            yield Layout((_disk_part(path, path.parent),))
            return
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise LogError(
                f"{name} is a zip that is damaged or cut short; download or copy it again."
            ) from None
        with archive:
            yield _zip_layout(archive, name)


def display_name(path: Path) -> str:
    return path.absolute().name or str(path)


def _disk_part(file: Path, root: Path) -> Part:
    relative = PurePosixPath(file.relative_to(root).as_posix())
    return Part(relative, file.stat().st_size, lambda: file.open("rb"))


def _is_visible(path: PurePosixPath) -> bool:
    return not path.name.startswith(".") and "__MACOSX" not in path.parts


def _group_parts(parts: Iterable[Part]) -> list[list[Part]]:
    groups: dict[object, list[Part]] = {}
    for part in parts:
        if key := log_key(part.path):
            groups.setdefault(key, []).append(part)
    return list(groups.values())


def _folder_layout(folder: Path, name: str) -> Layout:
    children = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    parts = [_disk_part(child, folder) for child in children if child.is_file()]
    logs = _group_parts(parts) or _group_parts(
        _disk_part(file, folder)
        for place in _DATABRICKS_PLACES
        for file in sorted(folder.glob(place))
        if is_databricks_part(file.name) and file.is_file()
    )
    if len(logs) == 1:
        return arrange(logs[0], name)
    if logs:
        raise _several_logs(name, [_log_name(log) for log in logs], "open one of them")

    found = [child.name for child in children if child.name.startswith("eventlog_v2_")]
    found += [part.path.name for part in islice(parts, _FILES_TO_SNIFF) if part.looks_like_log()]
    if len(found) > 1:
        raise _several_logs(name, found, "open one of them")
    if found:
        raise LogError(f"{name} is a folder that holds a log; open {found[0]} itself.")
    raise LogError(
        f"{name} is neither a rolling log (eventlog_v2_…) nor a Databricks log folder; "
        "choose one of those, or an event log file."
    )


def _zip_layout(archive: zipfile.ZipFile, name: str) -> Layout:
    entries = [
        # Windows PowerShell writes zips with backslashes.
        (PurePosixPath(entry.filename.replace("\\", "/")), entry)
        for entry in archive.infolist()
        if not entry.filename.endswith(("/", "\\"))
    ]
    parts = [
        Part(path, entry.file_size, partial(_open_entry, archive, entry, name))
        for path, entry in entries
        if _is_visible(path)
    ]
    rolled = _group_parts(parts)
    whole = [[part] for part in parts if not log_key(part.path) and part.looks_like_log()]
    if len(rolled) + len(whole) > 1:
        names = [_log_name(log) for log in rolled + whole]
        raise _several_logs(name, names, "unzip it and open one of them")
    if rolled:
        return arrange(rolled[0], name)
    if whole or len(parts) == 1:
        # Reading a lone entry tells more exactly why it is no log.
        return Layout(tuple(whole[0] if whole else parts))
    raise LogError(
        f"{name} is a zip with no Spark event log in it; download the log from the History Server "
        "or take it from spark.eventLog.dir."
    )


@contextmanager
def _open_entry(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str
) -> Iterator[StoredStream]:
    try:
        stream = archive.open(entry)
    except NotImplementedError:
        raise LogError(f"{name} uses a rare zip method; unzip it and open the log.") from None
    except RuntimeError:
        raise LogError(f"{name} is protected by a password; unzip it and open the log.") from None
    except (zipfile.BadZipFile, ValueError):
        raise LogError(f"{name} is a damaged zip; download or copy it again.") from None
    with stream:
        try:
            yield cast(StoredStream, stream)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise DamagedDataError from error


def _log_name(parts: Sequence[Part]) -> str:
    path = parts[0].path
    return str(path.parent if log_key(path) and path.parent.name else path)


def _several_logs(name: str, logs: Sequence[str], next_step: str) -> LogError:
    examples = ", ".join(sorted(logs)[:2]) + (", …" if len(logs) > 2 else "")
    return LogError(
        f"{name} holds the logs of several applications or attempts ({examples}); {next_step}."
    )
