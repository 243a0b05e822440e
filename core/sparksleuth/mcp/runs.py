"""The runs that the server holds, each under an id for as long as the run store keeps it."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TypeVar

from sparksleuth.analysis.analysis import Analysis, analysis_of
from sparksleuth.cancellation import cancellable
from sparksleuth.cost.prices import NO_PRICES, Prices
from sparksleuth.mcp.arguments import Source
from sparksleuth.mcp.errors import ErrorCode, ToolError
from sparksleuth.mcp.replies import RunReply, TunedThresholds
from sparksleuth.model.attached import NO_ATTACHMENTS, Attachments
from sparksleuth.model.run import Run
from sparksleuth.report.build import build_report
from sparksleuth.report.redaction import Redactor
from sparksleuth.report.schema import Report
from sparksleuth.report.tables.of_analysis import tables_of
from sparksleuth.sql.engine import Database, Limits, Result
from sparksleuth.store.memory import MemoryStore
from sparksleuth.store.protocol import ParseClaim, SourceKey

DEFAULT_MOST_RUNS = 8
DEFAULT_IDLE_LIMIT_MS = 15 * 60 * 1000
_MOST_ATTACHED_OF_A_RUN = 4
MOST_RESULT_ROWS = 10_000
_KEPT_RESULTS = 2

_Reply = TypeVar("_Reply", bound=RunReply)


class HeldRun:
    """Works each result out once, however many calls ask for it at the same time."""

    def __init__(
        self, run: Run, source: Source, thresholds: object, attachments: Attachments, prices: Prices
    ) -> None:
        self.id = str(uuid.uuid4())
        self.source = source
        """A server's run has the attempt that it turned out to be."""
        self.prices = prices
        self.run, self.attachments = run, attachments
        self.lock = threading.RLock()
        self._thresholds = thresholds
        self._analysis: Analysis | None = None
        self._report: Report | None = None
        self._redactor: Redactor | None = None
        self._redacted: Report | None = None
        self._databases: dict[bool, Database] = {}
        self._results = deque[tuple[str, bool, Result]](maxlen=_KEPT_RESULTS)

    @property
    def is_analysed(self) -> bool:
        return self._analysis is not None

    def analysis(self) -> Analysis:
        with self.lock:
            self._analysis = self._analysis or self._analysis_with(None)
            return self._analysis

    def report(self, *, redacted: bool = False) -> Report:
        with self.lock:
            self._report = self._report or build_report(self.analysis(), prices=self.prices)
            if not redacted:
                return self._report
            self._redacted = self._redacted or self.redactor().report(self._report)
            return self._redacted

    def report_with_source(
        self, folder: Path, cancel: threading.Event, *, redacted: bool
    ) -> Report:
        """It is not kept: the code may change, and other clients did not name it."""
        with self.lock:
            with cancellable(cancel):
                analysis = self._analysis_with(folder)
            report = build_report(analysis, prices=self.prices)
            return Redactor(analysis).report(report) if redacted else report

    def _analysis_with(self, source: Path | None) -> Analysis:
        return analysis_of(self.run, self._thresholds, source, self.attachments)

    def redactor(self) -> Redactor:
        with self.lock:
            self._redactor = self._redactor or Redactor(self.analysis())
            return self._redactor

    def database(self, *, redacted: bool) -> Database:
        with self.lock:
            if redacted not in self._databases:
                # The report's redactor, so that a pseudonym means the same in every tool.
                redact = partial(_redacted, self.lock, self.redactor()) if redacted else None
                self._databases[redacted] = Database(tables_of(self.analysis(), redact))
            return self._databases[redacted]

    def query(self, sql: str, *, redacted: bool) -> Result:
        """The latest results are kept: run again, a query could order its rows another way."""
        for kept_sql, is_redacted, result in self._results.copy():
            if (kept_sql, is_redacted) == (sql, redacted):
                return result
        result = self.database(redacted=redacted).query(sql, Limits(rows=MOST_RESULT_ROWS))
        self._results.append((sql, redacted, result))
        return result

    def shown(self, reply: _Reply, *, redacted: bool) -> _Reply:
        """For a reply that is no part of the report."""
        if not redacted:
            return reply
        with self.lock:
            ours = {"run_id": reply.run_id, "tuned_thresholds": reply.tuned_thresholds}
            blank = reply.model_copy(update=dict.fromkeys(ours))
            return self.redactor().report(blank).model_copy(update=ours)

    def tuned_thresholds(self) -> TunedThresholds:
        return None if self._thresholds is None else self.report().summary.tuned_thresholds


def _redacted(lock: AbstractContextManager[object], redactor: Redactor, key: str, text: str) -> str:
    with lock:
        return redactor.text(key, text)


class RunCache(MemoryStore):
    def __init__(
        self,
        most_runs: int = DEFAULT_MOST_RUNS,
        idle_limit_ms: float = DEFAULT_IDLE_LIMIT_MS,
        thresholds: object = None,
        clock_s: Callable[[], float] = time.monotonic,
        prices: Prices = NO_PRICES,
    ) -> None:
        super().__init__(most_runs, idle_limit_ms / 1000, clock_s)
        self._thresholds, self.prices = thresholds, prices
        self._held: dict[str, HeldRun] = {}

    def hold(self, run: Run, source: Source, attachments: Attachments = NO_ATTACHMENTS) -> HeldRun:
        """The same run with the same attached logs always gets the same id."""
        with self._changed:
            of_run = [each for each in self._held.values() if each.run is run]
            held = next((each for each in of_run if each.attachments == attachments), None)
            attached = [each for each in of_run if each.attachments != NO_ATTACHMENTS]
            if held is None and len(attached) >= _MOST_ATTACHED_OF_A_RUN:
                del self._held[attached[0].id]
            held = held or HeldRun(run, source, self._thresholds, attachments, self.prices)
            # A running application is not stored under its address, but its id has to work.
            if self._source_of(run) is None and isinstance(
                claim := self.claim(SourceKey(held.id)), ParseClaim
            ):
                claim.settle(run)
            self._held[held.id] = held
            return held

    def find(self, run_id: str) -> HeldRun:
        with self._changed:
            self.evict()
            held = self._held.get(run_id)
            if held is None or (source := self._source_of(held.run)) is None:
                raise ToolError(
                    ErrorCode.RUN_NOT_FOUND,
                    "The server holds no run with this id: it expired, gave way to others, or its "
                    "log changed. Call again with the run's source, and without the id.",
                )
            self._mark_used(source)
            return held

    def evict(self) -> None:
        with self._changed:
            super().evict()
            self._held = {k: held for k, held in self._held.items() if self._source_of(held.run)}

    def _source_of(self, run: Run) -> str | None:
        return next((source for source, entry in self._entries.items() if entry.run is run), None)
