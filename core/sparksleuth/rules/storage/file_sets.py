"""The files that a scan or a write handled, and how few would do."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from sparksleuth.facts import RunFacts
from sparksleuth.plans.write_options import buckets_of, partition_columns_of, write_option_of
from sparksleuth.rules.plan.index import WRITE, NodePlace, index_of
from sparksleuth.rules.plan.sites import Site, stage_ids_of, stages_of
from sparksleuth.rules.stage.task_slots import peak_slots
from sparksleuth.spark.operators import (
    FILE_BYTES_READ,
    FILE_BYTES_WRITTEN,
    FILES_READ,
    FILES_WRITTEN,
    ICEBERG_FILE_BYTES_READ,
    ICEBERG_FILES_READ,
    PARTITIONS_READ,
    PARTITIONS_WRITTEN,
)
from sparksleuth.text.units import MIB, round_whole

Direction = Literal["read", "write"]

MAX_RECORDS = "spark.sql.files.maxRecordsPerFile"
_GOOD_FILE_BYTES = 128 * MIB
_WORTH_A_TASK_BYTES = 8 * MIB
# A year of days is an ordinary layout by any column, and three years by a date.
_USUAL_PARTITIONS, _USUAL_DAYS = 366, 1100
# With this many files in each of too many partitions, their number is the smaller fault.
_CROWDED_PARTITION_FILES = 5
_DAYS_PER_MONTH = 30
_CALENDAR_COLUMN = re.compile(r"(?:.*_)?(?:year|month|week|day|date|dt|ds)|.*Date|yyyy\w*", re.I)
_KEY_COLUMN = re.compile(r"(?:.*_)?(?:id|key|ts|time|timestamp|minute|at)|.*[a-z]Id")


class Reason(Enum):
    """Why there are so many."""

    STORED = auto()
    """Another job wrote them."""
    PARTITIONS = auto()
    TASKS_TIMES_PARTITIONS = auto()
    TASKS_TIMES_BUCKETS = auto()
    ROW_LIMIT = auto()
    TASKS = auto()


class Layout(Struct, frozen=True):
    reason: Reason
    fewest_files: int
    """What the fix leaves."""


class FileSet(Site, frozen=True, eq=False):
    direction: Direction
    count: int
    size_bytes: int
    partitions: int
    """Zero for a table that has none, and where the log does not say."""


def files_read(facts: RunFacts, fewest: float) -> Iterator[FileSet]:
    for place in index_of(facts).scans_with(FILE_BYTES_READ + ICEBERG_FILE_BYTES_READ):
        count = place.metric(FILES_READ + ICEBERG_FILES_READ) or 0
        if count <= fewest:
            continue
        if size_bytes := place.metric(FILE_BYTES_READ + ICEBERG_FILE_BYTES_READ):
            stage_ids = stage_ids_of(place.execution, [place.node])
            yield _files(place, stage_ids, "read", count, size_bytes, place.metric(PARTITIONS_READ))


def files_written(facts: RunFacts, fewest: float) -> Iterator[FileSet]:
    for place in index_of(facts).places(WRITE):
        count = place.metric(FILES_WRITTEN) or 0
        if count <= fewest:
            continue
        # The driver reports a write's metrics, so its stages show only by their output.
        writers = [s for s in stages_of(facts, place.execution.stage_ids) if s.output_bytes]
        size_bytes = place.metric(FILE_BYTES_WRITTEN) or sum(s.output_bytes for s in writers)
        if size_bytes:
            partitions = place.metric(PARTITIONS_WRITTEN)
            stage_ids = tuple(stats.id for stats in writers)
            yield _files(place, stage_ids, "write", count, size_bytes, partitions)


def _files(
    place: NodePlace,
    stage_ids: tuple[int, ...],
    direction: Direction,
    count: int,
    size_bytes: int,
    partitions: int | None,
) -> FileSet:
    return FileSet(
        place.execution,
        (place.node,),
        stage_ids or place.execution.stage_ids,
        round_whole(size_bytes / count),
        direction,
        count,
        size_bytes,
        partitions or 0,
    )


def files_for(facts: RunFacts, size_bytes: int) -> int:
    """Of a good size, but enough to keep the cores busy."""
    for_cores = min(peak_slots(facts), size_bytes // _WORTH_A_TASK_BYTES)
    return max(1, for_cores, -(-size_bytes // _GOOD_FILE_BYTES))


def finest_column(columns: tuple[str, ...]) -> str | None:
    """A guess by name and place: the log does not count each column's values."""
    others = [name for name in columns if not _CALENDAR_COLUMN.fullmatch(name)]
    keys = list(filter(_KEY_COLUMN.fullmatch, others))
    return next(reversed(keys or others or columns), None)


def row_limit_of(facts: RunFacts, files: FileSet) -> int | None:
    option = write_option_of(files.nodes[0], "maxRecordsPerFile")
    if option and option.isdecimal():
        return int(option)
    return facts.run.config_of(files.execution).integer(MAX_RECORDS)


def layout_of(facts: RunFacts, files: FileSet) -> Layout:
    enough, partitions = files_for(facts, files.size_bytes), files.partitions
    is_write, node = files.direction == "write", files.nodes[0]
    columns = partition_columns_of(node) if is_write else ()
    is_by_date = bool(columns) and all(map(_CALENDAR_COLUMN.fullmatch, columns))
    is_too_fine = partitions > (_USUAL_DAYS if is_by_date else _USUAL_PARTITIONS)
    is_crowded = files.count >= _CROWDED_PARTITION_FILES * partitions
    stays_small = partitions > _USUAL_DAYS and files.size_bytes < partitions * MIB
    if is_too_fine and (stays_small or not is_crowded):
        return Layout(Reason.PARTITIONS, max(enough, partitions // _DAYS_PER_MONTH))
    fewest = max(enough, partitions)
    if not is_write:
        return Layout(Reason.STORED, fewest)
    stages = stages_of(facts, files.stage_ids)
    rows = sum(stats.stage.totals.output_records or 0 for stats in stages)
    if (limit := row_limit_of(facts, files)) and 2 * rows > limit * files.count > 0:
        return Layout(Reason.ROW_LIMIT, max(fewest, sum(stats.task_count for stats in stages)))
    if buckets := buckets_of(node):
        bucket_files = buckets.bucket_count * max(1, partitions)
        return Layout(Reason.TASKS_TIMES_BUCKETS, max(fewest, bucket_files))
    return Layout(Reason.TASKS_TIMES_PARTITIONS if partitions > 1 else Reason.TASKS, fewest)
