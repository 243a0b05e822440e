"""Every error of a run and of its attached logs, grouped by cause."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from sparksleuth.advice.check import AdviceCheck
from sparksleuth.advice.place import FixPlace
from sparksleuth.advice.remedy import Advice
from sparksleuth.advice.sentences import stated
from sparksleuth.cancellation import checking_cancel
from sparksleuth.eventlog import event_keys
from sparksleuth.eventlog.event_keys import EventKey
from sparksleuth.facts import RunFacts
from sparksleuth.failures.cancellations import Ending, is_aftermath
from sparksleuth.failures.operators import failing_operator, tables_read_in
from sparksleuth.failures.recorded import NOUNS, Failure, FailureSource
from sparksleuth.failures.spread import Spread
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.application import Executor
from sparksleuth.model.attached import AttachedLog, LogEntry
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.stages import Stage
from sparksleuth.model.tasks import Rows, TaskOutcome
from sparksleuth.profile.code.locations import CodeLocation
from sparksleuth.rules.endings import endings_of
from sparksleuth.rules.error_advice import advice_on, lines_of
from sparksleuth.rules.known_errors.entry import KnownError, Occasion
from sparksleuth.rules.known_errors.table import known_errors_of
from sparksleuth.rules.reliability.causes import (
    Cause,
    cause_of,
    causes_of,
    known_behind,
    rows_by_code,
)
from sparksleuth.rules.reliability.losses import Loss
from sparksleuth.rules.reliability.stage_causes import fault_of
from sparksleuth.text.phrases import capitalized, listed
from sparksleuth.text.units import counted
from sparksleuth.traces.chain import ErrorChain
from sparksleuth.traces.messages import gist

_NO_ROWS: Rows = np.empty(0, np.int64)
_TITLE_CHARACTERS = 120


class Logged(NamedTuple):
    log: AttachedLog
    entry: LogEntry


class ErrorGroup(Struct, eq=False, dict=True):
    """All that one cause left in the logs. It is put into words only when it is shown."""

    facts: RunFacts
    error: ErrorChain
    """The first one, or the one that ended the run."""
    known: KnownError | None
    task_rows: Rows = _NO_ROWS
    """Of the failed attempts, in log order."""
    losses: list[Loss] = []
    failed_stages: list[StageStats] = []
    failures: list[Failure] = []
    logged: list[Logged] = []
    """In attached logs."""
    ended_run: bool = False

    @property
    def title(self) -> str:
        if self.known is None:
            return gist(self.error.cause.brief, _TITLE_CHARACTERS) or "An error without a message"
        clause = self.known.on(self._occasion).clause(self.error)
        return capitalized(clause.particular or clause.words)

    @property
    def general_title(self) -> str | None:
        """Of a known error, without any name from the log."""
        return capitalized(self.known.on(self._occasion).cause) if self.known else None

    @property
    def kind(self) -> str:
        """The same for this error in any run."""
        cause = self.error.cause
        return self.known.name if self.known else cause.error_class or cause.name or "unknown"

    @cached_property
    def identity(self) -> str:
        """Tells it from the run's other errors, also in a later snapshot of the log."""
        cause = cause_of(self.error, self.known)
        if isinstance(cause, KnownError):
            return cause.name
        frame = cause.frame
        return f"{cause.signature} {frame.file}:{frame.line}" if frame else cause.signature

    def has_cause(self, cause: object) -> bool:
        """`cause` is that of a finding."""
        return cause in (cause_of(self.error, self.known), *(each.cause for each in self.failures))

    @property
    def count(self) -> int:
        """Of the first among `counts`: the others are its consequences, or its reports."""
        return next(self._counts, (0,))[0]

    @property
    def counts(self) -> str:
        """`8 task attempts and 1 job`."""
        return listed([counted(*each) for each in self._counts])

    @property
    def _counts(self) -> Iterator[tuple[int, str, str]]:
        nouns = [NOUNS[each.source] for each in self.failures if each.source in NOUNS]
        counts = (
            (len(self.losses), "lost executor", "lost executors"),
            (len(self.task_rows), "task attempt", "task attempts"),
            (0 if nouns or len(self.task_rows) else len(self.failed_stages), "stage", "stages"),
            *((nouns.count(each), *each) for each in dict.fromkeys(nouns)),
            (sum(entry.count for _, entry in self.logged), "log entry", "log entries"),
        )
        return (each for each in counts if each[0])

    @cached_property
    def first_ms(self) -> int | None:
        times_ms = (
            *self.facts.run.tasks.finish_ms[self.task_rows[:1]].tolist(),
            *(loss.at_ms for loss in self.losses),
            *(stats.stage.completed_ms for stats in self.failed_stages),
            *(failure.at_ms for failure in self.failures),
            *(entry.at_ms for _, entry in self.logged),
        )
        return min((ms for ms in times_ms if ms is not None and ms >= 0), default=None)

    @cached_property
    def stages(self) -> list[StageStats]:
        rows = np.unique(self.facts.run.tasks.stage_row[self.task_rows]).tolist()
        own = (*(stats.row for stats in self.failed_stages), *rows)
        return [self.facts.stage_stats[row] for row in dict.fromkeys(own)]

    @cached_property
    def executors(self) -> list[Executor]:
        labels = self.facts.run.tasks.executor
        ids = {labels.names[code] for code in np.unique(labels.codes[self.task_rows]).tolist()}
        # A fetch fails on the executor that asks, and the fault lies with the one that went.
        ids = {loss.executor.id for loss in self.losses} or ids
        ids |= {log.owner for log, _ in self.logged if not log.is_drivers}
        run = self.facts.run
        rows = (run.executor_rows_by_id[each] for each in ids if each in run.executor_rows_by_id)
        return [run.executors[row] for row in sorted(rows)]

    @property
    def hosts(self) -> list[str]:
        return sorted({executor.host for executor in self.executors if executor.host})

    @property
    def query(self) -> Execution | None:
        of_stages = (self.facts.run.execution_of(stats.stage) for stats in self.stages[:1])
        return next(filter(None, (*of_stages, *(f.execution for f in self.failures))), None)

    @property
    def operator(self) -> PlanNode | None:
        run = self.facts.run
        return failing_operator(run, self.stages[0].stage, self.error) if self.stages else None

    @property
    def tables(self) -> list[str]:
        """That its first stage read."""
        return tables_read_in(self.facts.run, self.stages[0].stage) if self.stages else []

    @property
    def on_driver(self) -> ErrorChain | None:
        """As the driver's log has it, with the frames that lead to the action."""
        return self.facts.failures.as_driver_saw(self.error)

    @property
    def location(self) -> CodeLocation | None:
        """The line that raised it, or else the action's."""
        return next(iter(lines_of(self._occasion.place, self.error)), None)

    @property
    def circumstances(self) -> list[str]:
        """Sentences on how the failed tasks of its first stage compare with the others."""
        if self.losses or not len(self.task_rows):
            return []
        stats, tasks = self.stages[0], self.facts.run.tasks
        spread = Spread(stats, self.task_rows[tasks.stage_row[self.task_rows] == stats.row])
        return list(filter(None, (spread.sentence, spread.input_sentence)))

    @cached_property
    def _occasion(self) -> Occasion:
        stats = self.stages[0] if self.stages else None
        in_logs = any(each.log.owner and not each.log.is_drivers for each in self.logged)
        place = FixPlace(self.facts, stats, self.query)
        return Occasion(place, self.error, is_of_executor=bool(self.losses) or in_logs)

    @property
    def is_on_driver(self) -> bool:
        return self._occasion.is_on_driver

    @cached_property
    def advice(self) -> Advice:
        occasion = self._occasion
        advice = advice_on(self.known, occasion, stated(f"it shows in {self.counts}"), "work fails")
        return AdviceCheck(self.facts).checked(advice, occasion.place).advice

    @property
    def event(self) -> EventKey | None:
        """The first in the event log that holds it."""
        if self.losses and (keys := event_keys.executor_events(self.losses[0].executor)):
            return keys[0]
        if len(self.task_rows):
            return event_keys.task_end(self.facts.run, int(self.task_rows[0]))
        if self.failed_stages:
            return event_keys.stage_event(self.failed_stages[0].stage)
        return next(filter(None, map(_event_of, self.failures)), None)


def _event_of(failure: Failure) -> EventKey | None:
    if failure.job:
        return event_keys.job_end(failure.job)
    if failure.execution:
        return event_keys.execution_end(failure.execution)
    return event_keys.stream_event(failure.stream, of_end=True) if failure.stream else None


def error_of_stage(facts: RunFacts, stage: Stage) -> ErrorChain:
    """For one that failed in its own right, its task's or its executor's."""
    if endings_of(facts).of_stage(stage) is not Ending.FAULT:
        return facts.error_of(stage.failure_reason or "")
    return fault_of(facts, facts.stage_stats[stage.row]).error


def error_groups(facts: RunFacts, fatal: Failure | None) -> list[ErrorGroup]:
    """The one that ended the run comes first, then those of the event log, each kind by time."""
    grouping = _Grouping(facts)
    grouping.add_tasks_and_losses()
    grouping.add_stages()
    for failure in checking_cancel(facts.failures.all):
        grouping.add_failure(failure, is_fatal=failure is fatal)
    for log in facts.attachments.logs:
        grouping.add_log(log)
    return sorted(grouping.groups.values(), key=_order)


def _order(group: ErrorGroup) -> tuple[bool, bool, float]:
    is_in_run = len(group.task_rows) or group.losses or group.failed_stages or group.failures
    return not group.ended_run, not is_in_run, group.first_ms or np.inf


class _Grouping:
    def __init__(self, facts: RunFacts) -> None:
        self._facts, self._endings = facts, endings_of(facts)
        self.groups: dict[Cause, ErrorGroup] = {}
        self._by_signature: dict[str, ErrorGroup] = {}
        self._by_stage: dict[tuple[int, int], tuple[ErrorGroup, ErrorChain]] = {}
        self._drivers_end = next(filter(None, (each.entry for each in facts.failures.all)), None)

    def _of_cause(self, cause: Cause, error: ErrorChain) -> ErrorGroup:
        if cause not in self.groups:
            self.groups[cause] = ErrorGroup(self._facts, error, known_behind(cause))
        self._by_signature.setdefault(error.signature, self.groups[cause])
        return self.groups[cause]

    def _of_error(self, error: ErrorChain) -> ErrorGroup:
        """The driver reports a task's error again, with other frames."""
        return self._by_signature.get(error.signature) or self._of_cause(
            cause_of(error, known_errors_of(self._facts).of(error)), error
        )

    def add_tasks_and_losses(self) -> None:
        causes, tasks = causes_of(self._facts), self._facts.run.tasks
        for loss in causes.losses:
            if not loss.is_part_of_end:
                self._of_cause(loss.reason, loss.error).losses.append(loss)
        is_failed = tasks.outcome[causes.rows] == TaskOutcome.FAILED
        rows, codes = causes.rows[is_failed], causes.codes[is_failed]
        for code, own in checking_cancel(rows_by_code(rows, codes)):
            if (cause := causes.distinct[code]) is causes.stop:
                continue
            for failure_code in dict.fromkeys(tasks.failure[own].tolist()):
                failure = tasks.failures[failure_code]
                error = self._facts.error_of(failure.trace or failure.reason)
                self._of_cause(cause, error).task_rows = own

    def add_stages(self) -> None:
        for row in checking_cancel(self._endings.failed_rows):
            stats, stage = self._facts.stage_stats[row], self._facts.run.stages[row]
            if self._endings.of_stage(stage) is Ending.FAULT:
                fault = fault_of(self._facts, stats)
                group = self._of_cause(fault.cause, fault.error)
                group.failed_stages.append(stats)
                self._by_stage[stage.id, stage.attempt] = group, fault.error

    def add_failure(self, failure: Failure, *, is_fatal: bool) -> None:
        job, error = failure.job, failure.error
        is_cancelled = job is not None and job.id not in self._endings.faulty_job_ids
        if failure.source is FailureSource.EXIT_CODE or (is_cancelled and not is_fatal):
            return
        stage = self._endings.first_fault(job) if job else None
        if stage and (stage.id, stage.attempt) in self._by_stage:
            group, error = self._by_stage[stage.id, stage.attempt]
        else:
            group = self._of_error(error)
        group.failures.append(failure)
        self._by_signature.setdefault(failure.error.signature, group)
        if is_fatal:
            group.error, group.ended_run = error, True

    def add_log(self, log: AttachedLog) -> None:
        """A warning or an error without a stack trace counts only where it ended the process."""
        has_ended = False
        for entry in checking_cancel(log.entries):
            # What a dying process logs after its last error is only noise.
            if log.fatal and has_ended and entry.file == log.fatal.file:
                continue
            has_ended |= entry is log.fatal
            error = self._facts.error_of(entry.error_text)
            is_last_word = entry is log.fatal and not is_aftermath(error)
            if entry.trace or is_last_word or entry is self._drivers_end:
                self._of_error(error).logged.append(Logged(log, entry))
