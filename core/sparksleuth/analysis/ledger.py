"""Which kinds of evidence the log holds. It informs the reader and changes no finding."""

from enum import StrEnum

from msgspec import Struct

from sparksleuth.model.run import Run


class EvidenceState(StrEnum):
    PRESENT = "present"
    DISABLED = "disabled"
    NOT_EMITTED = "notEmitted"
    NOT_APPLICABLE = "notApplicable"
    OUTSIDE_EVENT_LOG = "outsideEventLog"
    UNKNOWN = "unknown"


_REASONS = {
    "observed": (EvidenceState.PRESENT, "The log holds it."),
    "explicitlyDisabled": (EvidenceState.DISABLED, "The application switched it off."),
    "noObservedExecutorMetrics": (EvidenceState.NOT_EMITTED, "No executor reported its memory."),
    "noObservedStageSubmission": (EvidenceState.NOT_EMITTED, "No stage was submitted."),
    "noRddStorageSnapshot": (EvidenceState.NOT_EMITTED, "No stage listed its RDDs."),
    "noResolvedSqlPlan": (EvidenceState.NOT_EMITTED, "Queries ran, but none logged a plan."),
    "noSqlExecution": (EvidenceState.NOT_APPLICABLE, "The application logged no SQL query."),
    "noEnvironmentUpdate": (EvidenceState.NOT_EMITTED, "The log holds no Spark properties."),
    "noTaskRecords": (EvidenceState.NOT_EMITTED, "No task ended."),
    "noUsableCoreTimeAggregate": (EvidenceState.NOT_EMITTED, "No task has a usable duration."),
    "outsideEventLogScope": (EvidenceState.OUTSIDE_EVENT_LOG, "An event log never holds it."),
    "parseIncomplete": (EvidenceState.UNKNOWN, "Not seen, but part of the log is missing."),
}


class LedgerEntry(Struct, frozen=True):
    key: str
    reason_code: str
    counter: str | None = None
    count: int = 0

    @property
    def state(self) -> EvidenceState:
        return _REASONS[self.reason_code][0]

    @property
    def summary(self) -> str:
        return _REASONS[self.reason_code][1]


def ledger_of(run: Run) -> tuple[LedgerEntry, ...]:
    is_partial = run.reading.skipped_lines > 0 or not run.is_complete

    def entry(key: str, counter: str, count: int, otherwise: str) -> LedgerEntry:
        if count:
            return LedgerEntry(key, "observed", counter, count)
        # What a partial log does not show may still have happened.
        is_in_doubt = is_partial and otherwise != "explicitlyDisabled"
        return LedgerEntry(key, "parseIncomplete" if is_in_doubt else otherwise)

    counts, config = run.reading.counts, run.config
    metrics_key = "spark.eventLog.logStageExecutorMetrics"
    metrics_are_off = config.is_set(metrics_key) and not config.is_on(metrics_key)
    return (
        entry(
            "executorMetrics",
            "executorMetricRows",
            counts.executor_metric_rows,
            "explicitlyDisabled" if metrics_are_off else "noObservedExecutorMetrics",
        ),
        entry(
            "rddStorageSnapshots",
            "rddStorageSnapshots",
            counts.rdd_storage_snapshots,
            "noRddStorageSnapshot" if counts.stage_submissions else "noObservedStageSubmission",
        ),
        entry(
            "sqlPlan",
            "resolvedSqlPlans",
            sum(execution.plan is not None for execution in run.executions),
            "noResolvedSqlPlan" if run.executions else "noSqlExecution",
        ),
        entry(
            "sparkConfiguration",
            "environmentUpdates",
            counts.environment_updates,
            "noEnvironmentUpdate",
        ),
        entry(
            "taskCoreTime",
            "taskRecords",
            len(run.tasks) if run.tasks.duration_ms.total() else 0,
            "noUsableCoreTimeAggregate" if len(run.tasks) else "noTaskRecords",
        ),
        *(
            LedgerEntry(key, "outsideEventLogScope")
            for key in ("infrastructureContext", "sourceContext", "costContext")
        ),
    )
