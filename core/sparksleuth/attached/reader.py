"""From the files that the user attached to what they say about a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from sparksleuth.attached.clock import Clock, Placing
from sparksleuth.attached.entries import log_of
from sparksleuth.attached.files import LogFile, UnusableError, files_at, text_of
from sparksleuth.attached.keeping import Room
from sparksleuth.attached.lookups import Lookups
from sparksleuth.attached.places import (
    Place,
    age_order,
    is_application_id,
    place_of_file,
    without_codec,
)
from sparksleuth.attached.processes import Process, Stream, with_one_driver
from sparksleuth.attached.sections import sections_of
from sparksleuth.cancellation import checking_cancel
from sparksleuth.eventlog.errors import RefusedLogError
from sparksleuth.eventlog.secrets import masker_of
from sparksleuth.eventlog.sources.codecs import DamagedDataError
from sparksleuth.eventlog.sources.discovery import display_name
from sparksleuth.model.attached import Attachments, UnusedFile
from sparksleuth.model.nameless_file import Rereadable
from sparksleuth.model.run import Run
from sparksleuth.text.units import format_timestamp, printable

MOST_STREAMS = 10_000

_MOST_OPEN_HEADS = 100
_NO_LOG = "It holds no line of a driver's or an executor's log."
_NO_LOG_IN_FOLDER = "It holds no log of a driver or an executor."


def read_attachments(
    paths: Sequence[Path],
    run: Run,
    *,
    event_log: Rereadable | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Attachments:
    """A file that cannot be used is named in `unused`. Raises only `Cancelled`.

    The event log is read again for the secrets in its settings. By default it is `run.log_path`.
    """
    if not paths:
        return Attachments()
    reader = _Reader(run, on_progress)
    reader.read(paths)
    found = reader.own_processes()
    masker = masker_of(run, (event_log or run.log_path) if found else None)
    logs = [log_of(each, run, at, masker) for each, at in checking_cancel(found)]
    logs.sort(key=lambda log: (not log.is_drivers, log.owner is None, (log.owner or "").zfill(9)))
    unused = (
        UnusedFile(printable(name), printable(masker.text(why))) for name, why in reader.unused()
    )
    return Attachments(tuple(logs), tuple(unused))


class _Reader:
    def __init__(self, run: Run, on_progress: Callable[[float], None] | None) -> None:
        self._lookups = Lookups(run)
        self._run, self._clock, self._room = run, Clock(self._lookups), Room()
        self._on_progress = on_progress
        self._streams: dict[tuple[str, str], Stream] = {}
        self._files: dict[str, list[LogFile]] = {}
        """By the name of what was attached."""
        self._read_as: dict[str, str] = {}
        self._reasons: dict[str, str] = {}
        """For each file that was not read in full, or is not this run's."""
        self._notable: set[str] = set()
        """Those whose reason is told even if they were only found in a folder."""
        self._used: set[str] = set()
        self._foreign: set[str] = set()
        self._total_bytes = self._done_bytes = 0

    def read(self, paths: Sequence[Path]) -> None:
        uses = Counter(map(display_name, set(paths)))
        with ExitStack() as cleanup:
            for path in dict.fromkeys(paths):
                name = str(path) if uses[display_name(path)] > 1 else display_name(path)
                try:
                    self._files[name] = files_at(path, name, cleanup)
                except (UnusableError, RefusedLogError, OSError, ValueError, RuntimeError) as error:
                    self._files[name] = []
                    self._reasons[name] = _reason_of(error)
            for file, place in checking_cancel(self._distinct_files()):
                if reason := self._why_foreign(place.app_id, place.attempt):
                    self._refuse(file.name, reason)
                else:
                    self._read_file(file, place)
                self._done_bytes += file.part.size_bytes
                self._report(0)

    def _distinct_files(self) -> list[tuple[LogFile, Place]]:
        """A file can be named twice, or lie unpacked beside its original."""
        distinct: dict[str, LogFile] = {}
        for files in self._files.values():
            for file in files:
                first = distinct.setdefault(without_codec(str(file.location)), file)
                self._read_as[file.name] = first.name
        placed = [(file, place_of_file(file.name, file.location)) for file in distinct.values()]
        self._total_bytes = sum(file.part.size_bytes for file in distinct.values())
        return sorted(placed, key=lambda p: (p[1].process, p[1].stream, age_order(p[0].location)))

    def _read_file(self, file: LogFile, place: Place) -> None:
        opened: dict[Stream, None] = {}
        try:
            with file.part.open() as stored:
                for section in sections_of(text_of(stored), place):
                    if stream := self._stream_at(section.place):
                        stream.add(section)
                        opened[stream] = None
                    if len(opened) > _MOST_OPEN_HEADS:
                        (oldest := next(iter(opened))).pause()
                        del opened[oldest]
                    self._report(min(stored.tell(), file.part.size_bytes))
        except (UnusableError, OSError, DamagedDataError, RefusedLogError) as error:
            self._reasons[file.name] = _reason_of(error)
            if opened or not isinstance(error, UnusableError):
                self._notable.add(file.name)
        for stream in opened:
            stream.pause()

    def _stream_at(self, place: Place) -> Stream | None:
        key = place.process, place.stream
        if key not in self._streams:
            if reason := self._why_foreign(place.app_id, place.attempt):
                self._refuse(place.file, reason)
                return None
            if len(self._streams) >= MOST_STREAMS:
                raise UnusableError(f"Only the first {MOST_STREAMS:,} logs were read.")
            self._streams[key] = Stream(place, self._room, self._clock)
        self._streams[key].files.add(place.file)
        return self._streams[key]

    def _refuse(self, file: str, reason: str) -> None:
        self._reasons.setdefault(file, reason)
        self._foreign.add(file)

    def _report(self, more_bytes: int) -> None:
        if self._on_progress:
            self._on_progress((self._done_bytes + more_bytes) / max(1, self._total_bytes))

    def own_processes(self) -> list[tuple[Process, Placing]]:
        streams_by_process: dict[str, list[Stream]] = {}
        for (key, _), stream in self._streams.items():
            streams_by_process.setdefault(key, []).append(stream)
        placings: dict[Process, Placing] = {}
        for streams in checking_cancel(streams_by_process.values()):
            process = Process([stream.output() for stream in streams], self._lookups)
            if not process.is_log:
                continue
            files = {file for stream in streams for file in stream.files}
            scans = [each.scan for each in process.outputs]
            placing = self._clock.place(scans, [o.identity for o in process.outputs], process.owner)
            if reason := self._why_anothers(process, placing):
                for file in files:
                    self._refuse(file, reason)
            else:
                placings[process] = placing
                self._used |= files
        named = {self._read_as[f.name] for fs in self._files.values() for f in fs if f.was_named}
        own = with_one_driver(list(placings), named, has_others=bool(self._foreign))
        return [(process, placings[process]) for process in own]

    def _why_foreign(self, app_id: str | None, attempt: int | None) -> str | None:
        app = self._run.app
        # An id of a platform's own form stands beside others in its logs.
        if app_id and app.id and app_id != app.id and is_application_id(app.id):
            return f"It belongs to another application: {app_id}, and this run is {app.id}."
        own = app.attempt_id or ""
        if attempt is not None and own.isdecimal() and own.lstrip("0") != str(attempt):
            return f"It belongs to attempt {attempt} of {app.id}, and this run is attempt {own}."
        return None

    def _why_anothers(self, process: Process, placing: Placing) -> str | None:
        app, outputs = self._run.app, process.outputs
        ids = [each.place.app_id for each in outputs if each.place.app_id]
        ids += [
            app_id for each in outputs if each.scan.has_headers for app_id in each.identity.app_ids
        ]
        attempts = (each.identity.attempt for each in outputs)
        is_named = app.id in ids
        other_id = None if is_named else next(iter(ids), None)
        if reason := self._why_foreign(other_id, next(filter(None, attempts), None)):
            return reason
        if is_named:
            return None
        name = next(filter(None, (each.identity.app_name for each in outputs)), None)
        if name and app.name and name != app.name.strip() and "redacted" not in app.name:
            return f'It belongs to another application: "{name}", and this run is "{app.name}".'
        stamps = [each.scan.first_stamp for each in outputs if each.scan.first_stamp]
        if placing.is_of_another_time and stamps:
            begins = format_timestamp(max(0, stamps[0].clock_ms)).removesuffix(" UTC")
            return (
                f"Its times do not fit this run: it begins at {begins}, and the run at "
                f"{format_timestamp(self._run.origin_ms)}."
            )
        return None

    def unused(self) -> Iterator[tuple[str, str]]:
        """A folder's other files are left unsaid, unless it holds nothing of this run."""
        for name, files in self._files.items():
            read = dict.fromkeys(self._read_as[file.name] for file in files)
            notable = [each for each in read if each in self._notable]
            for each in notable:
                yield f"The end of {each}" if each in self._used else each, self._reasons[each]
            if notable or not self._used.isdisjoint(read):
                continue
            if files and files[0].was_named:
                yield name, self._reasons.get(next(iter(read)), _NO_LOG)
            else:
                foreign = (self._reasons[each] for each in read if each in self._foreign)
                yield name, self._reasons.get(name) or next(foreign, _NO_LOG_IN_FOLDER)


def _reason_of(error: Exception) -> str:
    if isinstance(error, UnusableError):
        return str(error)
    if isinstance(error, RefusedLogError):
        return f"The archive {error.fault}."
    if isinstance(error, DamagedDataError):
        return f"It is damaged: {error}."
    if isinstance(error, FileNotFoundError):
        return "It does not exist."
    return f"It cannot be read ({getattr(error, 'strerror', None) or 'it is no valid path'})."
