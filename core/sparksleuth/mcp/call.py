"""What a tool has at hand: the server's runs and settings, and its own call's state."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sparksleuth.eventlog.errors import LogError
from sparksleuth.history.addresses import (
    checked_app_id,
    checked_attempt_id,
)
from sparksleuth.history.errors import HistoryError, InvalidArgumentError
from sparksleuth.history.logs import OpenedApplication, download_again, open_application
from sparksleuth.history.server import Server
from sparksleuth.mcp.arguments import Source
from sparksleuth.mcp.errors import ErrorCode, ToolError
from sparksleuth.mcp.loads import Load, Loads
from sparksleuth.mcp.runs import HeldRun, RunCache
from sparksleuth.model.address import Address, AddressError, LogPlace, place_of
from sparksleuth.model.nameless_file import NamelessFile
from sparksleuth.out_of_memory import is_out_of_memory
from sparksleuth.store.logs import OpenedLog, open_log
from sparksleuth.store.protocol import RunStore

_ANSWERING = "Working out the answer"
_SOURCE_FORMS = "A source is {path}, or {appId} with shsBaseUrl and attemptId where needed."


@dataclass(frozen=True)
class Workspace:
    """Lasts as long as the server, and is shared by all clients."""

    runs: RunCache = field(default_factory=RunCache)
    lasting_stores: Sequence[RunStore] = ()
    shs_base_url: str | None = None
    use_spare_cores: bool = False
    loads: Loads = field(default_factory=Loads)
    allowed_addresses: Sequence[Address] = ()

    def evict(self) -> None:
        self.loads.evict()
        self.runs.evict()

    def log_place(self, text: str) -> LogPlace:
        """An address is read with the server's own credentials, so its owner must allow it."""
        try:
            place = place_of(text)
        except AddressError as error:
            raise ToolError(ErrorCode.INVALID_ARGUMENT, str(error)) from None
        if isinstance(place, Address) and not any(map(place.is_within, self.allowed_addresses)):
            raise ToolError(
                ErrorCode.INVALID_ARGUMENT,
                "This address is not allowed. The user can start the server with "
                "--allow-address and a folder that holds the log.",
            )
        return place

    def history_server(self, base_url: str | None) -> Server:
        """Raises `InvalidArgumentError`."""
        # A model chose `base_url`, and text in a log could have talked it into that.
        home = self.shs_base_url
        return Server.from_environment(home if base_url is None else base_url, home=home)


@dataclass
class Call:
    workspace: Workspace
    cancel: threading.Event = field(default_factory=threading.Event)
    status: str = _ANSWERING
    """What it is doing, for a progress notification."""

    def run(
        self,
        run_id: str | None,
        source: Source | None,
        *,
        attach: Sequence[str] = (),
        redact: bool = False,
        suffix: str = "",
    ) -> HeldRun:
        """`suffix` ends the names of both parameters, in a tool that takes two runs."""
        self.check_named(run_id, source, suffix)
        paths = [
            existing_path(each, "attach", "The attached log", redact=redact) for each in attach
        ]
        origin = (
            self.workspace.runs.find(run_id or "") if run_id is not None or not source else source
        )
        if isinstance(origin, HeldRun) and not paths:
            return origin
        work = partial(self._load, origin, paths)
        try:
            return self.workspace.loads.result_of((origin, *paths), work, self.cancel, self._note)
        except LogError as error:
            if is_out_of_memory(error):
                raise
            code = error.code if isinstance(error, HistoryError) else ErrorCode.INVALID_EVENT_LOG
            # Its message names the file or the application.
            hidden = f"The log of source{suffix} cannot be read; call without redact to see why."
            raise ToolError(str(code), hidden if redact else str(error)) from None
        finally:
            self.status = _ANSWERING

    def _note(self, status: str) -> None:
        self.status = status

    def _load(self, origin: Source | HeldRun, attach: Sequence[Path], load: Load) -> HeldRun:
        runs = self.workspace.runs
        if isinstance(origin, HeldRun):
            held = origin
        else:
            opened = self._open(origin, load, holds_log=bool(attach))
            load.status = "Storing the run"
            opened.keep()
            if isinstance(opened, OpenedApplication):
                origin = origin.model_copy(update={"attempt_id": opened.attempt_id})
            held = runs.hold(opened.run, origin)
        if attach:
            from sparksleuth.attached.reader import read_attachments

            try:
                load.take_turn()
                event_log = held.run.log_path or self._downloaded(held.source, load)
                load.status = "Reading the attached logs"
                attachments = read_attachments(attach, held.run, event_log=event_log)
            finally:
                held.run.drop_download()  # It was needed for the secrets in its settings.
            held = runs.hold(held.run, held.source, held.attachments + attachments)
        if not held.is_analysed:
            load.status = "Analysing the run"
            load.take_turn()
            held.analysis()
        return held

    def _downloaded(self, source: Source, load: Load) -> NamelessFile:
        """Attached logs are masked with the secrets in the log, which a held run lacks."""
        return download_again(
            self.workspace.history_server(source.shs_base_url),
            source.app_id or "",
            source.attempt_id,
            on_download=load.note_download,
            cancel=load.cancel,
        )

    def check_named(self, run_id: str | None, source: Source | None, suffix: str = "") -> None:
        """Reads and fetches nothing."""
        if run_id is not None:
            return
        if source is None:
            message = f"Name a run with source{suffix} or runId{suffix}. {_SOURCE_FORMS}"
            raise ToolError(ErrorCode.INVALID_ARGUMENT, message)
        fetched = (source.app_id, source.shs_base_url, source.attempt_id)
        is_local = bool(source.path) and "\0" not in (source.path or "") and set(fetched) == {None}
        is_fetched = source.path is None and source.app_id is not None
        if source.model_extra or not (is_local or is_fetched):
            message = f"source{suffix} is malformed. {_SOURCE_FORMS}"
            raise ToolError(ErrorCode.INVALID_ARGUMENT, message)
        if source.path:
            self.workspace.log_place(source.path)
        if source.app_id is not None:
            try:
                checked_app_id(source.app_id)
                if source.attempt_id is not None:
                    checked_attempt_id(source.attempt_id)
                self.workspace.history_server(source.shs_base_url)
            except InvalidArgumentError as error:
                raise ToolError(ErrorCode.INVALID_ARGUMENT, str(error)) from None

    def _open(self, source: Source, load: Load, *, holds_log: bool) -> OpenedLog:
        workspace = self.workspace
        stores, spare = [workspace.runs, *workspace.lasting_stores], workspace.use_spare_cores
        if source.app_id is None:
            return open_log(
                workspace.log_place(source.path or ""),
                stores,
                on_miss=load.take_turn,
                on_progress=load.note_reading,
                cancel=load.cancel,
                use_spare_cores=spare,
            )
        return open_application(
            workspace.history_server(source.shs_base_url),
            source.app_id,
            source.attempt_id,
            [] if holds_log else stores,  # A stored run has no log.
            on_miss=load.take_turn,
            on_download=load.note_download,
            on_progress=load.note_reading,
            cancel=load.cancel,
            use_spare_cores=spare,
            holds_log=holds_log,
        )


def existing_path(text: str, parameter: str, noun: str, *, redact: bool) -> Path:
    if not text or "\0" in text:
        raise ToolError(ErrorCode.INVALID_ARGUMENT, f"{parameter} is no valid path.")
    path = Path(text)
    try:
        path.stat()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it is no valid path"
        named = noun if redact else f"{noun} {path.absolute()}"
        message = f"{named} cannot be read ({reason}); check the path."
        raise ToolError(ErrorCode.DIRECTORY_NOT_FOUND, message) from None
    return path
