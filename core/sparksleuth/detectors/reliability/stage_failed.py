"""A stage attempt ended with a failure reason."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from sparksleuth.detectors.advice.remedy import Advice, Remedy
from sparksleuth.detectors.contract import (
    BandPolicy,
    Context,
    Detector,
    Evidence,
    FindingType,
    FixEffort,
    Observation,
    Scope,
    Thresholds,
)
from sparksleuth.detectors.reliability.diagnosis import Diagnosis
from sparksleuth.detectors.reliability.endings import Ending, Endings, ending_of
from sparksleuth.detectors.reliability.known_errors import (
    SHUFFLE_LOST,
    KnownError,
    known_error,
    texts_of,
)
from sparksleuth.detectors.reliability.task_failures import TaskSample, failed_among, sample_tasks
from sparksleuth.impact.bands import Band
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.application import Job
from sparksleuth.model.tasks import Rows
from sparksleuth.model.units import counted, format_duration

_FIX_THE_CULPRIT = "Fix the failure that cancelled the work"


class StageFailedEvidence(Evidence, frozen=True):
    variant: Literal["stageFailure"]
    num_tasks: int
    memory_bytes_spilled: int | None
    failed_task_details: tuple[TaskSample, ...]


STAGE_FAILED = FindingType(
    type="stageFailed",
    name="Failed Stage",
    tag="SFAIL",
    action_label="Fix the stage failure",
    generic_advice=(
        "Start with the stage that failed first: those that follow were often only cancelled. "
        "Its reason and the driver log hold the full error."
    ),
    evidence_type=StageFailedEvidence,
    discriminators=("variant",),
    doc_anchor="#bottleneck-failures",
)


def _detect(context: Context, _limits: Thresholds) -> Iterator[Observation]:
    facts = context.facts
    endings = Endings(facts.run)
    latest = {stats.id: stats for stats in facts.stage_stats if stats.stage.failure_reason}
    for stats in latest.values():
        yield _observe(facts, endings, stats)


def _observe(facts: RunFacts, endings: Endings, stats: StageStats) -> Observation:
    stage, tasks = stats.stage, stats.tasks
    rows = stats.rows[:0]
    if stage.totals.failed_tasks:
        rows = failed_among(tasks, tasks.rows_of_stage(stats.row))
    ending, job, known = endings.of_stage(stage), endings.failed_job_of(stage), None
    if ending is Ending.FAULT:
        known = _known_cause(endings, stats, rows)
        spared_its_jobs = bool(stage.job_ids) and job is None and facts.run.is_complete
        band = Band.WARNING if spared_its_jobs or endings.recovered(stage) else Band.CRITICAL
        word = partial(_word_fault, facts, endings, stats, rows, known)
    elif ending is Ending.SHUT_DOWN:
        earlier = endings.failure_before(stage)
        band = Band.INFO if earlier else Band.WARNING
        word = partial(_word_shutdown, stats, job, earlier)
    else:
        band = Band.INFO
        word = partial(_word_cancelled, stats, endings.culprit_of(stage))
    return Observation(
        kind=STAGE_FAILED,
        stats=stats,
        metric="stageFailureReason",
        value_text=stage.failure_reason,
        band=band,
        evidence=StageFailedEvidence(
            variant="stageFailure",
            num_tasks=stats.task_count,
            memory_bytes_spilled=stage.totals.memory_spill_bytes,
            failed_task_details=sample_tasks(tasks, rows),
        ),
        memory_advice=known.memory_advice if known else None,
        word=word,
    )


def _known_cause(endings: Endings, stats: StageStats, rows: Rows) -> KnownError | None:
    texts = [stats.stage.failure_reason, *endings.texts_by_named_stage.get(stats.id, ())]
    if known_error(stats.stage.failure_reason) is SHUFFLE_LOST:
        # The reason names only the fetch. The tasks that died with the executor say why it went.
        for code in set(stats.tasks.failure[rows].tolist()):
            if code >= 0 and stats.tasks.failures[code].loss_reason:
                texts += texts_of(stats.tasks.failures[code])
    return known_error(*texts)


def _after(stats: StageStats) -> str:
    duration_ms = stats.stage.duration_ms
    return "" if duration_ms is None else f" after {format_duration(duration_ms)}"


def _word_fault(
    facts: RunFacts, endings: Endings, stats: StageStats, rows: Rows, known: KnownError | None
) -> Advice:
    stage, job = stats.stage, endings.failed_job_of(stats.stage)
    attempts = [facts.run.stages[row] for row in facts.run.stage_rows_by_id[stage.id]]
    failed_count = sum(bool(attempt.failure_reason) for attempt in attempts)
    measured = f"The stage ({facts.label(stats)}) failed"
    measured += f" {failed_count:,} times" if failed_count > 1 else _after(stats)
    if endings.recovered(stage):
        measured += ", and a later attempt succeeded"
    elif job and ending_of(job.exception) is Ending.FAULT:
        measured += f" and ended job {job.id}"
    measured += "."
    diagnosis = Diagnosis.of(facts, stats, rows) if len(rows) else None
    if diagnosis:
        measured += f" {counted(len(rows), 'task attempt')} failed{diagnosis.error}."
    if known:
        remedy = known.remedy(facts, stats)
        return Advice(known.action, f"{measured} {known.sentence}", remedy, known.cause)
    # Tasks that were retried for a known error need not be what ended the stage.
    if diagnosis and not diagnosis.known:
        return diagnosis.advice(measured, is_transient=False)
    where = f"job {job.id}" if job else "this stage"
    remedy = Remedy(f"Read the stage's failure reason, then the driver log for {where}.")
    return Advice("Fix the failure", measured, remedy, "it failed")


def _word_shutdown(stats: StageStats, job: Job | None, earlier: Job | None) -> Advice:
    measured = f"The application stopped under this stage{_after(stats)}"
    if earlier:
        return Advice(
            _FIX_THE_CULPRIT,
            f"{measured}, just after job {earlier.id} failed.",
            Remedy("The stage itself was only cancelled."),
            "it was cancelled after another job failed",
        )
    measured += "."
    if ending_of(stats.stage.failure_reason) is Ending.FAULT:
        measured += " Its failed fetches belong to those last moments, and call for no tuning."
    if job and any("YarnClientSchedulerBackend$MonitorThread" in f for f in job.exception_frames):
        return Advice(
            "Find out why YARN ended the application",
            f"{measured} The driver stopped because YARN reported the application as ended.",
            Remedy(
                "Read its diagnostics in the ResourceManager: it was killed, or its master died."
            ),
            "YARN ended the application",
        )
    return Advice(
        "Find out what stopped the application",
        measured,
        Remedy(
            "Read the end of the driver log and the cluster manager's diagnostics, for a kill, "
            "a timeout, an error in the driver, or a program that exited with jobs running."
        ),
        "the application was stopped while it ran",
    )


def _word_cancelled(stats: StageStats, culprit: int | None) -> Advice:
    measured = f"The stage was cancelled{_after(stats)}"
    if culprit is not None:
        return Advice(
            _FIX_THE_CULPRIT,
            f"{measured}, because stage {culprit} failed their job.",
            Remedy(f"Start with stage {culprit}."),
            f"it was cancelled when stage {culprit} failed",
        )
    return Advice(
        "Check that the cancellation was meant",
        f"{measured}, together with its job.",
        Remedy(
            "A user, a timeout or another job's failure can do that, and adaptive execution "
            "cancels stages that it no longer needs. The stage's reason says which."
        ),
        "it was cancelled",
    )


DETECTOR = Detector(
    type=STAGE_FAILED.type,
    emits=(STAGE_FAILED,),
    scope=Scope.STAGE,
    order=42,
    fix_effort=FixEffort.CODE,
    band_policy=BandPolicy.FAILURE,
    thresholds_type=Thresholds,
    detect=_detect,
    summarize=lambda _kind, _limits: "A stage attempt fails or is cancelled.",
)
