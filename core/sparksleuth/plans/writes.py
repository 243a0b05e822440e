"""What a run's SQL executions wrote, where to, and how much."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import StrEnum
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np
from msgspec import Struct

from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.plans import Execution, Plan, PlanNode, PlanOutline
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage, StageStatus
from sparksleuth.model.tasks import NO_INDEX, TaskOutcome
from sparksleuth.plans.write_targets import Target, only_delta_table, target_of
from sparksleuth.spark.operators import Kind, WriteFamily
from sparksleuth.spark.write_commands import (
    DELTA_MERGE,
    ROW_CHANGES,
    Command,
    command_named,
)

_MERGE_DESCRIPTION = "MERGE operation"
_WRITING_PHASE = re.compile(r"\b(?:re)?writing\b", re.IGNORECASE)
_NOOP_SINK = re.compile(r"Noop(?:Streaming)?Write\b")
_OBJECT_STORE = re.compile(r"(s3[an]?|gs|wasbs?|oss|cos|dbfs):/")
_DYNAMIC_OPTION = re.compile(r"partitionOverwriteMode(?:=| -> )dynamic", re.IGNORECASE)
_OVERWRITES = re.compile(r"\bOverwrite\b")
_OUTSIDE_WRITER = re.compile(r"(?i)jdbc|kafka|foreach|cassandra|mongo|elasticsearch")
_HUDI_JOB = re.compile(
    r"(?:(?P<index>Obtain key ranges for file slices|Compute all comparisons needed between)"
    r"|(?P<profile>Building workload profile)|Doing partition and writing data)"
    r"[^:]*(?:: ?(?P<table>[\w.]+))?"
)
_COPIED_ROWS = ("number of rows copied", "number of rows copied.")
_COMPLETE = StageStatus.COMPLETE
_execution_id = attrgetter("execution.id")


class RowsSource(StrEnum):
    NODE_METRIC = "nodeMetric"
    COMMAND_METRIC = "commandMetric"
    STAGE_SUM = "stageSum"


class HudiPhase(StrEnum):
    INDEX = "index"
    PROFILE = "profile"
    """It runs whatever has not run yet: the job's own query, and the rest of the index lookup."""
    WRITE = "write"


def hudi_phase_of(job_description: str) -> tuple[HudiPhase, str | None] | None:
    """With the table. Hudi writes through RDDs, so only its jobs' descriptions tell."""
    if not (found := _HUDI_JOB.search(job_description)):
        return None
    phase = HudiPhase.PROFILE if found["profile"] else HudiPhase.WRITE
    return HudiPhase.INDEX if found["index"] else phase, found["table"]


class MergeRows(Struct, frozen=True, gc=False):
    inserted: int | None
    updated: int | None
    deleted: int | None
    copied: int | None


class Write(Struct, eq=False, gc=False):
    """One write command. A command and the nested one that does its work are two of these."""

    execution: Execution
    node_index: int
    command: Command
    text: str
    target: Target | None = None
    output_rows: int | None = None
    rows_source: RowsSource | None = None
    output_bytes: int | None = None
    merge_rows: MergeRows | None = None

    @property
    def node(self) -> PlanNode:
        assert self.execution.plan
        return self.execution.plan.node(self.node_index)

    @property
    def discards_rows(self) -> bool:
        """It goes to the `noop` format, which benchmarks use to run a query and store nothing."""
        return _NOOP_SINK.search(self.text) is not None

    @property
    def object_stores(self) -> list[str]:
        """The schemes of those that it names, such as `s3a`."""
        return _OBJECT_STORE.findall(self.text)

    @property
    def overwrites(self) -> bool:
        return _OVERWRITES.search(self.text) is not None

    @property
    def has_dynamic_overwrite_option(self) -> bool:
        return _DYNAMIC_OPTION.search(self.text) is not None


def writes_to_a_service(plan: Plan) -> bool:
    """To a database or a queue, or through the user's own code."""
    return any(
        _OUTSIDE_WRITER.search(text)
        for name, text in zip(plan.outline.names[:3], plan.texts, strict=False)
        if "SaveIntoDataSource" in name or "WriteToDataSource" in name
    )


class Writes:
    """Works out the writes of a root execution and those nested in it when first asked."""

    def __init__(self, run: Run) -> None:
        self._run, self._tasks, self._executions = run, run.tasks, run.executions
        self._commands_in = cache(_commands_in)
        self._by_root: dict[int, list[Write]] = {}

    def of(self, execution: Execution) -> list[Write]:
        """The execution's own, in pre-order."""
        if merge := self._described_merges.get(execution.id):
            return [merge]
        writes = self.under_root_of(execution)
        first = bisect_left(writes, execution.id, key=_execution_id)
        return writes[first : bisect_right(writes, execution.id, first, key=_execution_id)]

    def under_root_of(self, execution: Execution) -> list[Write]:
        """The write commands of the statement that the execution is a part of."""
        root_id = _root_id(execution)
        if root_id not in self._by_root:
            self._by_root[root_id] = self._find(root_id)
        return self._by_root[root_id]

    @cached_property
    def all(self) -> list[Write]:
        """By execution, then in pre-order."""
        writes = [write for nest in self._nests.values() for write in self.under_root_of(nest[0])]
        writes += self._described_merges.values()
        return sorted(writes, key=_execution_id)

    @cached_property
    def _nests(self) -> dict[int, list[Execution]]:
        nests: dict[int, list[Execution]] = {}
        for execution in self._executions:
            nests.setdefault(_root_id(execution), []).append(execution)
        return nests

    @cached_property
    def _stages_by_query_row(self) -> list[tuple[Stage, ...]]:
        run, query = self._run, self._run.query_row_of_stage
        rows, query_rows = np.flatnonzero(query.known), np.arange(len(self._executions))
        by_query = IdLists.grouped(rows, query.values[rows], query_rows)
        stages = tuple(map(run.stages.__getitem__, by_query.ids.tolist()))
        return list(map(stages.__getitem__, by_query.spans()))

    def _find(self, root_id: int) -> list[Write]:
        nest = self._nests[root_id]
        writes = [
            _write_at(execution, execution.plan, index, command)
            for execution in nest
            if execution.plan
            for index, command in self._commands_in(execution.plan.outline)
        ]
        if not writes:
            return writes
        if len(nest) > 1 and writes[0].execution.id == root_id:
            _share_targets(writes, nest)
        if len(writes) == 1 or _have_one_target(writes, root_id):
            self._add_stage_sums(writes, nest)
        return writes

    def _add_stage_sums(self, writes: list[Write], nest: list[Execution]) -> None:
        rows, size_bytes = self._stage_output(nest)
        innermost = writes[-1]
        for write in writes:
            if not write.command.is_plain:
                continue
            # Many connectors' tasks report no output at all, which the log shows as zero.
            if write.output_rows is None:
                if not rows and innermost.rows_source is RowsSource.NODE_METRIC:
                    write.output_rows = innermost.output_rows
                    write.rows_source = RowsSource.NODE_METRIC
                elif rows or (rows == 0 and (write.target or write.discards_rows)):
                    write.output_rows, write.rows_source = rows, RowsSource.STAGE_SUM
            if size_bytes or (size_bytes == 0 and write.output_rows == 0):
                write.output_bytes = size_bytes

    def _stage_output(self, nest: list[Execution]) -> tuple[int | None, int | None]:
        """Records and bytes. Unknown if the statement broke off or tasks are missing."""
        rows = size_bytes = None
        for execution in nest:
            stages = self._stages_by_query_row[execution.row]
            if execution.error_message or (stages and stages[-1].status is not _COMPLETE):
                return None, None
            for stage in stages:
                if stage.lacks_task_events:
                    return None, None
                stage_rows, stage_bytes = self.committed_output(stage)
                if stage_rows is not None:
                    rows = (rows or 0) + stage_rows
                if stage_bytes is not None:
                    size_bytes = (size_bytes or 0) + stage_bytes
        return rows, size_bytes

    def committed_output(self, stage: Stage) -> tuple[int | None, int | None]:
        """What a failed attempt or a second copy of a task wrote is thrown away."""
        totals, tasks = stage.totals, self._tasks
        if totals.task_ends == totals.complete_tasks == stage.declared_tasks:
            return totals.output_records, totals.output_bytes
        rows = tasks.rows_of_stage(stage.row)
        rows = rows[tasks.outcome[rows] == TaskOutcome.SUCCEEDED]
        if (tasks.index[rows] != NO_INDEX).all():
            rows = rows[np.unique(tasks.index[rows], return_index=True)[1]]
        return tasks.output_records.total(rows), tasks.output_bytes.total(rows)

    @cached_property
    def _described_merges(self) -> dict[int, Write]:
        """Delta's DataFrame API can run a merge with no command node, only described phases."""
        merges = [
            list(phases)
            for is_merge, phases in groupby(self._executions, self._is_bare_merge_phase)
            if is_merge
        ]
        overlapping = set(_overlapping(merges))
        writes = {}
        for index, phases in enumerate(merges):
            writing = [phase for phase in phases if _WRITING_PHASE.search(phase.description or "")]
            shown = (writing or phases)[0]
            target = only_delta_table(phases) if writing and index not in overlapping else None
            writes[shown.id] = Write(shown, 0, DELTA_MERGE, shown.description or "", target)
        return writes

    def _is_bare_merge_phase(self, execution: Execution) -> bool:
        if not ((execution.description or "").startswith(_MERGE_DESCRIPTION) and execution.plan):
            return False
        return not any(
            write.execution is execution or "Merge" in write.command.name
            for write in self.under_root_of(execution)
        )


def _commands_in(outline: PlanOutline) -> list[tuple[int, Command]]:
    indexes = outline.indexes_by_kind.get(Kind.WRITE, ())
    return [(index, found) for index in indexes if (found := command_named(outline.names[index]))]


def _root_id(execution: Execution) -> int:
    return execution.id if execution.root_id is None else execution.root_id


def _write_at(execution: Execution, plan: Plan, index: int, command: Command) -> Write:
    write = Write(execution, index, command, plan.texts[index])
    if command.family:
        name = plan.outline.names[index]
        write.target = target_of(command.family, name, write.text, execution.command_arguments)
    if plan.outline.metrics[index]:
        _read_metrics(write)
    return write


def _read_metrics(write: Write) -> None:
    def metric(*names: str) -> int | None:
        return write.execution.metric_at(write.node_index, *names)

    family, source = write.command.family, RowsSource.COMMAND_METRIC
    if family is WriteFamily.MERGE:
        inserted, updated, deleted = (
            metric(f"number of {change} rows") for change in ("inserted", "updated", "deleted")
        )
        copied = metric("number of target rows rewritten unmodified", *_COPIED_ROWS)
        if (inserted, updated, deleted, copied) != (None,) * 4:
            write.merge_rows = MergeRows(inserted, updated, deleted, copied)
        if inserted is not None and updated is not None and copied is not None:
            write.output_rows = inserted + updated + copied
        write.output_bytes = metric("number of target bytes added")
    elif family is WriteFamily.UPDATE:
        write.output_rows = metric("number of rows touched (copied + updated)")
        write.output_bytes = metric("number of bytes added")
    elif family is WriteFamily.DELETE:
        write.output_rows = metric(*_COPIED_ROWS)
        write.output_bytes = metric("number of bytes added")
    else:
        write.output_bytes = metric("written output")
    if write.output_rows is None:
        write.output_rows, source = metric("number of output rows"), RowsSource.NODE_METRIC
    if write.output_rows is not None:
        write.rows_source = source


def _share_targets(writes: list[Write], nest: list[Execution]) -> None:
    """What the root's command and the executions nested in it tell of each other's target."""
    root, *others = writes
    if root.command.family in ROW_CHANGES and root.target is None:
        root.target = only_delta_table(child for child in nest if child is not root.execution)
    elif root.command.family is WriteFamily.V2_CREATE_AS_SELECT:
        for write in others:
            if write.command.family is WriteFamily.V2_WRITE and "Staged" in write.text:
                write.target = write.target or root.target


def _have_one_target(writes: list[Write], root_id: int) -> bool:
    """Whether the writes are layers of one, so that the statement's output is that of each."""
    first, last = writes[0], writes[-1]
    is_nested_pair = len(writes) == 2 and first.execution.id == root_id != last.execution.id
    if is_nested_pair and first.text == last.text:
        return True  # Each batch of a stream logs its write twice.
    understood = {write.execution.id for write in writes if write.command.family}
    writes = [w for w in writes if w.command.family or w.execution.id not in understood]
    nested = [write.command.name for write in writes if write.execution.id != root_id]
    if len(set(nested)) < len(nested) or len(writes) - len(nested) > 1:
        return False
    first = writes[0]
    if first.execution.id == root_id and first.command.delegates:
        return len({w.target for w in writes if w.target and not w.command.delegates}) <= 1
    return len({write.target or write.text for write in writes}) == 1


def _overlapping(merges: list[list[Execution]]) -> Iterator[int]:
    """The indexes of the merges that ran while another did. One with no end never ended."""
    spans = sorted(
        (
            min(phase.start_ms or 0 for phase in phases),
            max(phase.end_ms or float("inf") for phase in phases),
            index,
        )
        for index, phases in enumerate(merges)
    )
    latest_end_ms, latest = 0.0, 0
    for start_ms, end_ms, index in spans:
        if start_ms < latest_end_ms:
            yield from (index, latest)
        if end_ms > latest_end_ms:
            latest_end_ms, latest = end_ms, index
