"""Lets one row of a report stand for its repeats in other runs of the same query."""

from collections.abc import Iterable

from sparksleuth.analysis.repeats import in_runs
from sparksleuth.report.schema import FindingRow, RepeatRow, Report


def repeats_by_finding_id(report: Report) -> dict[str, RepeatRow]:
    return {each: repeat for repeat in report.repeats or () for each in repeat.finding_ids}


def without_repeats(report: Report, rows: Iterable[FindingRow]) -> list[FindingRow]:
    """Of each repeat, only the worst that is among `rows` stays."""
    by_id = {row.id: row for row in rows}
    for repeat in report.repeats or ():
        for finding_id in [each for each in repeat.finding_ids if each in by_id][1:]:
            del by_id[finding_id]
    return list(by_id.values())


def scope_of(repeat: RepeatRow) -> str:
    return in_runs(repeat.run_count, is_sampled=bool(repeat.sampled))


def describe_repeat(repeat: RepeatRow) -> str:
    """`in 8,000 runs of this query, together about 12m of run time`."""
    saving = f", together {repeat.likely_saving} {repeat.impact_meaning}" if repeat.impact else ""
    return scope_of(repeat) + saving
