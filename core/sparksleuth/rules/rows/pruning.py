"""The scans that read every partition for few rows, and how many of them a filter could skip."""

import math
from collections.abc import Iterator

from msgspec import Struct

from sparksleuth.advice.snippets import Language, quoted, sql_name, sql_of, where
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.ranges import Range
from sparksleuth.model.plans import PlanNode
from sparksleuth.plans.nodes import Expressions, join_keys_of, join_type_of
from sparksleuth.plans.scans import (
    file_column_types_of,
    is_abandoned_pruning,
    is_added_by_spark,
    partition_columns_of,
    relation_of,
    scan_filters_of,
)
from sparksleuth.plans.time_filters import Days, days_around, days_of, is_time_name
from sparksleuth.rules.plan.index import NodePlace, index_of
from sparksleuth.rules.plan.sites import stages_of
from sparksleuth.rules.rows.selection_wording import other_table_of, variable_for
from sparksleuth.rules.rows.selections import (
    MOST_ROWS_KEPT,
    Selection,
    columns_in,
    names_of,
    selections_of,
)
from sparksleuth.spark.operators import (
    FILE_BYTES_READ,
    FILES_READ,
    OUTPUT_ROWS,
    PARTITIONS_READ,
    WRAPPERS,
    JoinType,
    Kind,
)

_LEAST_TASKS_TO_JUDGE = 4
# With fewer rows, tasks come back empty wherever the rows lie.
_LEAST_ROWS_PER_TASK = 20
# Rows in this many times the tasks that whole partitions would fill lie all over the table.
_SCATTERED = 3
_EVEN_SPREAD = 1.2
# The kept partitions are still opened, and their rows decoded in full.
_SPARED = Range(0.6, 0.97, 1)


class FullScan(Struct, frozen=True):
    place: NodePlace
    size_bytes: int
    partitions: int
    tests: Expressions
    columns: list[str]
    """Those of the scan that are tested."""
    kept_share: float | None
    carriers: tuple[PlanNode, ...]
    """The scan, and all that handles its rows until they are dropped."""
    selection: Selection | None = None
    """Where a join or a UDF drops them, and no filter of the scan."""


def full_scans_of(facts: RunFacts, min_partitions: float) -> Iterator[FullScan]:
    later = {
        scan: each
        for each in sorted(selections_of(facts), key=lambda each: -each.kept_share)
        if (scan := each.scan) and _is_hidden_from_scan(each)
    }
    for place in index_of(facts).scans_with(PARTITIONS_READ):
        found = full_scan_at(place, min_partitions)
        selection = later.get(place.node)
        if selection and not (found and (found.kept_share or 0) < selection.kept_share):
            found = _selected_later(place, selection, min_partitions) or found
        if found:
            yield found


def _is_hidden_from_scan(selection: Selection) -> bool:
    passages = selection.passages
    if any(each.doubt for each in passages):
        return False
    if selection.other_side:
        return join_type_of(selection.node) is not JoinType.LEFT_ANTI
    return any(each.decides and each.node.kind is Kind.PYTHON for each in passages)


def _extent(place: NodePlace, min_partitions: float) -> tuple[int, int] | None:
    """The bytes and partitions of a scan that skips none."""
    partitions = place.metric(PARTITIONS_READ)
    if partitions is None or partitions < min_partitions:
        return None
    size_bytes, filters = (
        place.metric(FILE_BYTES_READ),
        scan_filters_of(place.node, "PartitionFilters"),
    )
    if size_bytes is None or filters is None:
        return None
    is_all = all(
        is_abandoned_pruning(each) or (each.function == "isnotnull" and is_added_by_spark(each))
        for each in filters
    )
    return (size_bytes, partitions) if is_all else None


def full_scan_at(place: NodePlace, min_partitions: float) -> FullScan | None:
    """A scan with filters of its own, none of them on a partition column."""
    if not (extent := _extent(place, min_partitions)):
        return None
    tests = tuple(
        found
        for found in scan_filters_of(place.node, "DataFilters") or ()
        # A filter that is cut short could be one of Spark's.
        if not (is_added_by_spark(found) or found.is_cut)
    )
    if not tests:
        return None
    carriers, kept_share = [place.node], None
    above = next((node for node in place.ancestors() if node.operator not in WRAPPERS), None)
    if above and above.operator == "Filter":
        carriers.append(above)
        kept, read = place.execution.metric(above, *OUTPUT_ROWS), place.metric(OUTPUT_ROWS)
        kept_share = kept / read if kept is not None and read else None
    if (by_days := _share_kept_by_parser(place.node, tests, extent[1])) is not None:
        kept_share = min(by_days, 1 if kept_share is None else kept_share)
    return FullScan(place, *extent, tests, names_of(columns_in(*tests)), kept_share, (*carriers,))


def _share_kept_by_parser(scan: PlanNode, tests: Expressions, partitions: int) -> float | None:
    """A text parser drops rows before they are counted. Each day is at most one partition."""
    relation, days, columns = relation_of(scan), days_of(tests), partition_columns_of(scan)
    if not (relation and relation.format in ("csv", "json") and days and days.first and days.last):
        return None
    is_by_day = len(columns) == 1 and is_time_name(columns[0]) and "hour" not in columns[0].lower()
    return max(1, (days.last - days.first).days + 1) / partitions if is_by_day else None


def _selected_later(place: NodePlace, selection: Selection, least: float) -> FullScan | None:
    if not (extent := _extent(place, least)):
        return None
    carriers = place.node, *(each.node for each in reversed(selection.passages)), selection.node
    columns = names_of(selection.end_columns)
    found = FullScan(
        place, *extent, selection.tests, columns, selection.kept_share, carriers, selection
    )
    return found if follows_partitions(found) else None


def follows_partitions(scan: FullScan) -> bool:
    """It tests partition columns, or a time where the table is partitioned by one."""
    node = scan.place.node
    partitioned_by, types = partition_columns_of(node), file_column_types_of(node) or {}
    if scan.columns and set(scan.columns) <= set(partitioned_by):
        return True
    if not any(map(is_time_name, partitioned_by)) or _asks_for_recurring_time(scan):
        return False
    is_dated = bool(scan.columns) and all(
        types.get(name, "").startswith(("date", "timestamp")) for name in scan.columns
    )
    # Text holds a time only if it is compared with one. A join's keys are not in the log.
    return is_dated or days_of(scan.tests) is not None


def _asks_for_recurring_time(scan: FullScan) -> bool:
    """Every day has a three o'clock, and late rows whose two times differ."""
    calls = {each.function for test in scan.tests for each in test.walk()}
    compares_columns = any(len(columns_in(test)) > 1 for test in scan.tests)
    is_recurring = compares_columns or not calls.isdisjoint(("hour", "minute", "second", "isnull"))
    return is_recurring and not days_of(scan.tests)


def prunable_share(facts: RunFacts, scan: FullScan) -> Range | None:
    """`None` unless the kept rows are likely to lie in a few partitions."""
    if scan.kept_share is None or not follows_partitions(scan):
        return None
    busy_share = _share_of_tasks_with_rows(facts, scan)
    kept_share = scan.kept_share
    if busy_share is not None:  # Parquet's statistics may have skipped the other rows.
        kept_share = min(kept_share, busy_share)
    if kept_share > MOST_ROWS_KEPT:
        return None
    # Partitions are not quite of one size.
    needed_share = max(1, math.ceil(kept_share * scan.partitions - 0.1)) / scan.partitions
    if busy_share is not None:
        execution, _, node = scan.place
        tasks = sum(each.task_count for each in stages_of(facts, execution.stage_ids_of(node)))
        files = scan.place.metric(FILES_READ) or scan.partitions
        if busy_share > _SCATTERED * needed_share * max(1, files / tasks):
            return None
    return _SPARED.times(Range.exactly(1 - needed_share))


def _share_of_tasks_with_rows(facts: RunFacts, scan: FullScan) -> float | None:
    """`None` where the tasks' output does not tell which of them kept a row. Infinite where all
    kept the same share, which whole partitions would not give.
    """
    execution, _, node = scan.place
    stages = stages_of(facts, execution.stage_ids_of(node))
    dropped_in = execution.stage_ids_of(scan.carriers[-1])
    if len(stages) != 1 or dropped_in != [stages[0].id]:
        return None
    stats, kept = stages[0], execution.metric(scan.carriers[-1], *OUTPUT_ROWS) or 0
    if stats.task_count < _LEAST_TASKS_TO_JUDGE or kept < _LEAST_ROWS_PER_TASK * stats.task_count:
        return None
    if stats.stage.totals.input_records != scan.place.metric(OUTPUT_ROWS):
        return None  # The stage reads another input too.
    given = stats.values(stats.tasks.output_records).clip(0)
    given = given + stats.values(stats.tasks.shuffle_write_records).clip(0)
    shares = given / stats.values(stats.tasks.input_records).clip(1)
    if given.sum() == kept and shares.max() < _EVEN_SPREAD * shares.min():
        return math.inf
    # An aggregate without keys gives one row even for none.
    return float((given > 0).mean()) if given.max() > 1 else None


def pruning_snippet(scan: FullScan, language: Language) -> str | None:
    partitioned_by = partition_columns_of(scan.place.node)
    tested = [name for name in partitioned_by if name in scan.columns]
    column = next(iter(tested or filter(is_time_name, partitioned_by)), None)
    if column is None or not follows_partitions(scan):
        return None
    if scan.selection and scan.selection.other_side:
        return _keys_of_other_side(scan.selection, column, language)
    days = (None if tested else days_around(scan.tests)) or days_of(scan.tests)
    condition = days and _partitions_of(days, partitioned_by)
    return where(language, condition or f"{sql_name(column)} BETWEEN <first> AND <last>")


def _partitions_of(days: Days, partitioned_by: list[str]) -> str | None:
    by_name = {name.lower().rpartition("_")[2]: sql_name(name) for name in partitioned_by}
    times = [sql_name(name) for name in partitioned_by if is_time_name(name)]
    if "year" in by_name:
        value, pattern = by_name["year"], "%Y"
        for part, digits in (("month", "%m"), ("day", "%d")):
            if part not in by_name:
                break
            value = f"{value if pattern == '%Y' else f'({value})'} * 100 + {by_name[part]}"
            pattern += digits
    elif times and by_name.keys().isdisjoint(("month", "week")):
        # The plan does not say whether it holds 2025-04-28 or 20250428.
        value, pattern = f"replace(string({times[0]}), '-', '')", "'%Y%m%d'"
    else:
        return None
    first, last = (day.strftime(pattern) if day else None for day in (days.first, days.last))
    if first and last:
        return f"{value} = {first}" if first == last else f"{value} BETWEEN {first} AND {last}"
    return f"{value} >= {first}" if first else f"{value} <= {last}"


def _keys_of_other_side(selection: Selection, column: str, language: Language) -> str | None:
    keys = join_keys_of(selection.node)[1 - selection.side]
    key = sql_of(keys[0].without_casts()) if len(keys) == 1 else None
    is_own = column in names_of(selection.end_columns)
    if key and not is_own:  # The key may be a time, and the partitions are days.
        key = f"to_date({key})"
    other = variable_for(other_table_of(selection))
    if not key:
        return None
    if language is Language.SQL:
        return f"WHERE {sql_name(column)} IN (<the values of {key} in {other}>)"
    rows = f"{other}.selectExpr({quoted(key)}).distinct().collect()"
    if language is Language.PYTHON:
        return f".where(F.col({quoted(column)}).isin([row[0] for row in {rows}]))"
    return f".where(col({quoted(column)}).isin({rows}.map(_.get(0)): _*))"
