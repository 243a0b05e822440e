"""Whether two runs wrote the same number of rows to each output, and read the same input."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.gaps import gap_in_work, gap_of
from sparksleuth.comparison.sides import Side
from sparksleuth.plans.addresses import SourceKind
from sparksleuth.views.data_accesses import Direction
from sparksleuth.views.data_sources import DataSource, data_sources_of

# A UUID, a hash, or six or more digits as in a date, a time or an application's id.
_DATE_OR_RUN_ID = re.compile(
    r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d])[\da-f]{7,}+(?![a-z\d])"
    r"|\d(?:[-_:./T]?\d){5,}+",
    re.IGNORECASE,
)
_REPLACING_COMMAND = re.compile("Overwrite|ReplaceTable")


class RowsMatch(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    UNKNOWN = "unknown"


class OutputPairing(StrEnum):
    """How two outputs were paired."""

    TARGET = "target"
    ORDER = "order"


@dataclass(frozen=True)
class OutputPair:
    baseline_name: str | None
    candidate_name: str | None
    """`None` where that run has no such output."""
    paired_by: OutputPairing | None
    baseline_rows: int | None
    candidate_rows: int | None
    reason: str | None
    """Why the rows cannot be compared."""

    @property
    def name(self) -> str:
        names = filter(None, (self.baseline_name, self.candidate_name))
        return " -> ".join(dict.fromkeys(names))

    @property
    def status(self) -> RowsMatch:
        if self.reason:
            return RowsMatch.UNKNOWN
        return RowsMatch.SAME if self.baseline_rows == self.candidate_rows else RowsMatch.DIFFERENT


@dataclass(frozen=True)
class Outputs:
    pairs: tuple[OutputPair, ...]
    """Those that differ come first, then the unknown ones."""
    same_input: bool
    """The logs show that it is the same. If they do not, it still may be."""

    def with_status(self, status: RowsMatch) -> list[OutputPair]:
        return [pair for pair in self.pairs if pair.status is status]

    @property
    def status(self) -> RowsMatch:
        return self.pairs[0].status if self.pairs else RowsMatch.UNKNOWN

    @property
    def differ_on_same_input(self) -> bool:
        return self.same_input and self.status is RowsMatch.DIFFERENT


_Paired = tuple[DataSource | None, DataSource | None, OutputPairing | None]
_WORST_FIRST = (RowsMatch.DIFFERENT, RowsMatch.UNKNOWN, RowsMatch.SAME)


def compare_outputs(baseline: Side, candidate: Side) -> Outputs:
    analyses = baseline.analysis, candidate.analysis
    paired = _paired(*map(_written, analyses))
    pairs = [
        OutputPair(
            baseline_name=old.name if old else None,
            candidate_name=new.name if new else None,
            paired_by=paired_by,
            baseline_rows=old.rows if old else None,
            candidate_rows=new.rows if new else None,
            reason=_why_unknown(*analyses, old, new),
        )
        for old, new, paired_by in paired
    ]
    pairs.sort(key=lambda pair: _WORST_FIRST.index(pair.status))
    return Outputs(tuple(pairs), _has_same_input(baseline, candidate))


def _first_stage_row(source: DataSource) -> int:
    return min((row for each in source.accesses for row in each.stage_rows), default=0)


def _written(analysis: Analysis) -> list[DataSource]:
    found = (each for each in data_sources_of(analysis) if each.direction is Direction.WRITE)
    return sorted(found, key=_first_stage_row)


def _paired(before: list[DataSource], after: list[DataSource]) -> list[_Paired]:
    pairs: list[_Paired] = []
    for target_of in (str, lambda key: _DATE_OR_RUN_ID.sub("#", key)):
        old, new = _by_unique_target(before, target_of), _by_unique_target(after, target_of)
        pairs += [(old[key], new[key], OutputPairing.TARGET) for key in old if key in new]
        taken = {source for pair in pairs for source in pair[:2]}
        before, after = ([each for each in side if each not in taken] for side in (before, after))
    if not pairs and _are_in_one_order(before, after):
        return [(*both, OutputPairing.ORDER) for both in zip(before, after, strict=True)]
    return [*pairs, *((s, None, None) for s in before), *((None, s, None) for s in after)]


def _by_unique_target(
    sources: Sequence[DataSource], target_of: Callable[[str], str]
) -> dict[str, DataSource]:
    groups: dict[str, list[DataSource]] = {}
    for source in sources:
        groups.setdefault(target_of(source.key), []).append(source)
    return {target: group[0] for target, group in groups.items() if len(group) == 1}


def _are_in_one_order(before: Sequence[DataSource], after: Sequence[DataSource]) -> bool:
    """A count that turns up in another place suggests that the writes were reordered."""
    counts = {each.rows for each in before} - {None}
    return len(before) == len(after) and all(
        new.rows == old.rows or new.rows not in counts
        for old, new in zip(before, after, strict=True)
    )


def _why_unknown(
    baseline: Analysis, candidate: Analysis, old: DataSource | None, new: DataSource | None
) -> str | None:
    if old is None or new is None:
        return f"No output of the {'candidate' if old else 'baseline'} pairs with it."
    for role, analysis, source in (("baseline", baseline, old), ("candidate", candidate, new)):
        if analysis.outcome.is_failed:
            return f"The {role} failed."
        if gap := gap_of(role, gap_in_work(analysis.run)):
            return gap
        if source.rows is None:
            return f"The {role}'s log does not count its rows."
        if _is_changed_in_place(analysis, source):
            return "A merge, update, delete or compaction also counts the rows that it only copies."
    if old.count != new.count and old.rows != new.rows:
        return "One run wrote it more often, and a write may replace an earlier one."
    before, after = ([each.rows for each in source.accesses] for source in (old, new))
    if (
        SourceKind.UNNAMED in (old.kind, new.kind)
        and before != after
        and max(old.count, new.count) > 1
    ):
        return "The log does not name the targets of these writes, so they may be several."
    if before != after and (_is_overwritten(baseline, old) or _is_overwritten(candidate, new)):
        return "A run overwrote it after an earlier write, so its total may not be what remains."
    return None


def _is_overwritten(analysis: Analysis, output: DataSource) -> bool:
    return any(
        write.overwrites or _REPLACING_COMMAND.search(write.command.name)
        for access in output.accesses[1:]
        if access.query
        for write in analysis.facts.writes.of(access.query)
    )


def _is_changed_in_place(analysis: Analysis, output: DataSource) -> bool:
    queries = (access.query for access in output.accesses if access.query)
    one_of_each_root = {each.id if each.root_id is None else each.root_id: each for each in queries}
    return any(
        write.command.family and not write.command.is_plain
        for query in one_of_each_root.values()
        for write in analysis.facts.writes.under_root_of(query)
    )


def _has_same_input(baseline: Side, candidate: Side) -> bool:
    sources = (each for side in (baseline, candidate) for each in data_sources_of(side.analysis))
    if any(each.has_hidden_inputs for each in sources):
        return False
    before, after = _inputs(baseline.analysis), _inputs(candidate.analysis)
    if not (before or after):  # The rows were generated, as by `range`.
        rows = baseline.totals.input_records
        return bool(rows) and rows == candidate.totals.input_records
    return before.keys() == after.keys() and all(
        _is_same_data(source, after[key]) for key, source in before.items()
    )


def _inputs(analysis: Analysis) -> dict[str, DataSource]:
    """Without what the run itself wrote before it read it."""
    sources = data_sources_of(analysis)
    return {
        each.key: each
        for each in sources
        if each.direction is Direction.READ
        and (
            each.counterpart_id is None
            or _first_stage_row(each) <= _first_stage_row(sources[each.counterpart_id])
        )
    }


def _is_same_data(old: DataSource, new: DataSource) -> bool:
    """By the files chosen, which neither a pushed filter nor a second scan changes."""
    if old.format == "kafka":  # A rate limit gives equally many rows from other offsets.
        return False
    for figure in ("file_bytes", "rows"):
        before, after = ({getattr(a, figure) for a in each.accesses} for each in (old, new))
        if None not in before | after:
            return before == after
    return False
