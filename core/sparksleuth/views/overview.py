"""What stands around the verdict: the facts that identify a run, and the rows folded beneath."""

from datetime import UTC, datetime
from typing import NamedTuple

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.rollup import FixGroup
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.ranges import NOTHING
from sparksleuth.savings.wording import Saving
from sparksleuth.text.phrases import capitalized
from sparksleuth.text.units import counted, format_duration, format_timestamp

_ID_START, _ID_END = 16, 5


def identity_of(analysis: Analysis, *, in_full: bool = False) -> list[str]:
    """Status, date, duration, cluster, version and id, as far as the log has them."""
    run = analysis.run
    app, date, app_id = run.app, None, run.app.id
    if app.start_ms is not None:
        start = datetime.fromtimestamp(app.start_ms // 1000, UTC)
        date = format_timestamp(app.start_ms) if in_full else f"{start.day} {start:%b %H:%M} UTC"
    if app_id and not in_full and len(app_id) > _ID_START + _ID_END + 1:
        app_id = f"{app_id[:_ID_START]}…{app_id[-_ID_END:]}"
    facts = (
        capitalized(analysis.outcome.label),
        date,
        None if run.duration_ms is None else format_duration(run.duration_ms),
        _cluster(analysis.facts),
        run.config.platform.name if in_full else None,
        counted(len(run.tasks), "task") if in_full else None,
        app.spark_version and f"Spark {app.spark_version}",
        app_id,
    )
    return list(filter(None, facts))


def _cluster(facts: RunFacts) -> str | None:
    """At its largest."""
    allocation, config = facts.allocation, facts.run.config
    count, cores, each = allocation.peak_executors, allocation.peak_cores, allocation.executor_cores
    if not count:
        return config.platform.name
    if not cores:
        return counted(count, "executor")
    if config.is_local_master:
        return counted(cores, "local core")
    is_uniform = each and count * each == cores
    return f"{count:,} × {counted(each, 'core')}" if each and is_uniform else counted(cores, "core")


class OtherFindings(NamedTuple):
    """Those that ask for a change and that no step tells."""

    title: str
    groups: tuple[FixGroup, ...]
    largest_saving: Saving | None
    """In run time, of any one group. Savings overlap, so they have no sum."""


def other_findings(analysis: Analysis) -> OtherFindings | None:
    steps, others = analysis.verdict.steps, analysis.other_findings
    if not others:
        return None
    groups = analysis.other_fix_groups
    timed = (group for group in groups if group.saving and group.saving.is_elapsed_time)
    largest = max(timed, key=lambda group: (group.saving_ms or NOTHING).likely, default=None)
    count = len(analysis.repeats.fold(others))
    # Beside a failure, a finding is left out whatever its size.
    size = "other" if analysis.outcome.failures else "smaller" if steps else "small"
    return OtherFindings(
        counted(count, f"{size} finding"), groups, largest.saving if largest else None
    )


def checks_summary(analysis: Analysis) -> str:
    blind = sum(check.applies for check in analysis.not_run_checks)
    needless = len(analysis.not_run_checks) - blind
    counts = (
        f"{len(analysis.clean_checks):,} passed",
        f"{blind:,} could not run on this log" if blind else None,
        f"{needless:,} had nothing to check" if needless else None,
    )
    return " · ".join(filter(None, counts))
