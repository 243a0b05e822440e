"""What each operator did in a stage: the time that Spark measured, and the rest in units of work.

The calibration fits a rate to each unit through this very code, so a new unit needs a query there.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import PlanNode
from sparksleuth.plans.nodes import condition_of
from sparksleuth.plans.rows import descend, input_rows
from sparksleuth.plans.scans import location_of
from sparksleuth.profile.expression_costs import Call, calls_of
from sparksleuth.profile.stage_operators import StageOperators
from sparksleuth.spark.functions import Family
from sparksleuth.spark.operators import (
    CACHE_SCAN,
    CARTESIAN_PRODUCT,
    DATA_BYTES,
    EXCHANGE,
    EXCLUSIVE_TIME,
    FILE_BYTES_READ,
    FILES_READ,
    FILES_WRITTEN,
    NESTED_LOOPS,
    OWN_TIMERS,
    PYTHON_TIME,
    SCAN,
    SCAN_TIME,
    STATE_TIMERS,
    TIME_WITH_INPUT,
    USER_CODE,
    WRAPPERS,
    Engine,
    Kind,
    WriteFamily,
)
from sparksleuth.text.units import NS_PER_MS

_FORMAT = re.compile(r"(?<![a-z])(parquet|orc|csv|json|text|avro|delta|iceberg|hive)", re.I)
_READ_AS = {"orc": "parquet", "delta": "parquet", "iceberg": "parquet", "avro": "csv"}
_WRITTEN_AS = re.compile(r", (CSV|JSON|Text|ORC)\b", re.I)
_WRITTEN_COLUMNS = re.compile(r"\[([^\[\]]*+)\]\s*$")
_USUAL_COLUMNS = 5
_PATH = re.compile(r"\b[a-z][a-z0-9]{1,9}:/")
_MORE_FIELDS = re.compile(r"\.\.\. (\d{1,9}) more")
_LISTED_COLUMN = re.compile(r"#\d+L?,")
_IN_MEMORY_SCANS = ("LocalTableScan", "OneRowRelation", "EmptyRelation")
_NUMERIC_CAST = Call("cast", Family.PLAIN)  # One instruction, or none.
# A hash table of more rows than this outgrows the processor's cache.
_CACHED_ROWS = 16_384
_MOST_OBJECT_GROUPS = 128  # Spark's default, for each task.
# These three are assumed. A machine's own files are often still in its memory.
_STORAGE_BYTES_PER_MS = 200_000
_LOCAL_BYTES_PER_MS = 2_000_000
_FILE_WAIT_MS = 5.0


@dataclass(slots=True)
class Work:
    node: PlanNode | None
    """`None` for what no operator of the plan does, such as starting a task."""
    units: dict[str, float] = field(default_factory=dict)
    timed_ms: float = 0.0
    timed_units: dict[str, float] = field(default_factory=dict)
    """Those that `timed_ms` stands for."""
    with_input_ms: float = 0.0
    """A timer that also covers all the operators beneath."""
    most_ms: float = math.inf
    worker_units: dict[str, float] = field(default_factory=dict)
    """The least that a Python worker does, in a process of its own."""
    wait_ms: float = 0.0
    """Expected for storage, outside any timer. It only weighs time measured off the CPU."""


def work_of(operators: StageOperators, stats: StageStats) -> list[Work]:
    """In pre-order. An aggregate comes twice: it hands on its groups outside its timer."""
    return list(_StageWork(operators, stats).all())


def stands_for_write(node: PlanNode) -> bool:
    """Delta writes the rows of a plan that has no write. Plumbing at its root takes that time."""
    operator = node.operator_info
    return node.index == 0 and operator.is_plumbing and operator.engine is Engine.SPARK


class _StageWork:
    def __init__(self, operators: StageOperators, stats: StageStats) -> None:
        self._operators, self._stats = operators, stats
        self._execution, self._nodes = operators.execution, operators.nodes
        self._totals = stats.stage.totals

    def all(self) -> Iterator[Work]:
        operators = self._operators
        yield Work(None, {"task": self._stats.task_count})
        writers = [node for node in self._nodes if node.kind is Kind.WRITE]
        if writers or self._stats.output_bytes:
            commands = [node for node in writers if node.operator_info.write_family] or writers
            assert self._execution.plan
            root = self._execution.plan.root
            yield self._write(
                commands[-1] if commands else root if stands_for_write(root) else None
            )
        for node in self._nodes:
            if node.operator_info.engine is not Engine.SPARK:
                if node.kind is not Kind.WRITE and (work := self._native(node)):
                    yield work
            elif node.operator not in WRAPPERS and node.kind is not Kind.WRITE:
                if own_ms := operators.value(node, EXCLUSIVE_TIME):
                    yield Work(node, timed_ms=own_ms)
                    continue
                if node.kind is Kind.AGGREGATE:
                    yield self._groups(node)
                yield self._work(node)

    def _native(self, node: PlanNode) -> Work | None:
        """The rates are the JVM's, and say nothing of another engine."""
        values = self._operators.values(node)
        for names in OWN_TIMERS[node.operator_info.engine] if values else ():
            if ms := sum([values[name] for name in names if name in values]):
                if node.operator == EXCHANGE and EXCLUSIVE_TIME not in names:
                    ms += values.get("fetch wait time", 0)
                return Work(node, timed_ms=ms)
        if node.kind is Kind.PYTHON:
            return self._work(node)
        return self._shuffle(node) if node.operator == EXCHANGE else None

    def _work(self, node: PlanNode) -> Work:
        operators, operator, kind = self._operators, node.operator, node.kind
        if operator in (EXCHANGE, "ReusedExchange"):
            return self._shuffle(node)
        if operator == SCAN:
            return self._scan(node)
        if operator == CACHE_SCAN:
            return self._cache(node)
        if kind is Kind.JOIN:
            return self._join(node)
        if not node.children:
            unit = "row" if operator == "Range" or operator in _IN_MEMORY_SCANS else "unknown_call"
            return Work(node, {unit: operators.rows_out(node)})
        rows = operators.rows_in(node)
        if kind is Kind.AGGREGATE:
            return self._aggregate(node, rows)
        if kind is Kind.SORT:
            return self._sort(node, rows)
        if kind is Kind.PYTHON:
            return self._python(node, rows)
        if operator in USER_CODE:
            return Work(node, {"unknown_call": rows})
        state_ms = sum(operators.value(node, name) or 0 for name in STATE_TIMERS)
        return Work(node, self._row_units(node, rows), state_ms)

    def _python(self, node: PlanNode, rows: float) -> Work:
        # Its timer runs while the worker waits for rows, so it is only an upper bound.
        most_ms = self._operators.value(node, *PYTHON_TIME) or math.inf
        # A function that takes whole batches of Arrow may cost next to nothing for a row.
        worker_units = {"python_worker_row": rows} if node.operator == "BatchEvalPython" else {}
        return Work(node, {"python_row": rows}, most_ms=most_ms, worker_units=worker_units)

    def _row_units(self, node: PlanNode, rows: float) -> dict[str, float]:
        match node.operator:
            case "Project" | "Filter":
                units = {"value": rows * node.text.count("#")}
            case "Window":
                functions = node.text.count("windowspecdefinition") or 1
                units = {"window_row": rows, "window_value": rows * functions} | self._spill(node)
            case "Generate":
                units = {"generated_row": self._operators.rows_out(node)}
            case "Expand":
                return {"value": rows * node.text.count(",")}
            case "TakeOrderedAndProject" | "WindowGroupLimit":
                return {"top_row": rows}
            case "Union" | "Coalesce":
                return {}
            case "Sample" | "CollectMetrics" | "EventTimeWatermark":
                return {"row": rows}
            case _ if node.kind in (Kind.LIMIT, Kind.SUBQUERY, Kind.EXCHANGE, Kind.REUSE):
                return {}
            case _:  # Most of the others handle rows as objects, outside generated code.
                return {"object_row": rows}
        return _with_calls(units, node, rows)

    def _scan(self, node: PlanNode) -> Work:
        operators, execution = self._operators, self._execution
        rows = operators.rows_out(node)
        scan_ms = operators.value(node, *SCAN_TIME) or 0
        file_format = _format_read(node)
        if file_format is None:
            if "OneRowRelation" in node.name:
                return Work(node)
            return Work(node, {} if scan_ms else {"unknown_call": rows}, scan_ms)
        values = rows * _column_count(node)
        strings = min(values, rows * node.metadata.get("ReadSchema", "").count(":string"))
        share = self._share_of_input(node)
        size_bytes, tasks = self._stats.input_bytes * share, self._stats.task_count * share
        # The driver counts the files once, however many stages read them and tasks split them.
        files = max(execution.metric(node, *FILES_READ) or 0, tasks, 1)
        read = {f"{file_format}_value": values, "file_read": files}
        to_rows = {}
        if file_format == "parquet":  # Not by bytes: Spark 4 counts only those of the footers.
            read["parquet_string"] = strings
            kept = self._share_kept(node)  # Generated code takes a value only when it needs it.
            to_rows = {
                "column_row": rows,
                "column_value": values * kept,
                "column_string": strings * kept,
            }
        else:
            read[f"{file_format}_byte"] = size_bytes
            if file_format != "text":  # Its row is its one value.
                read[f"{file_format}_row"] = rows
        if scan_ms:
            return Work(node, to_rows, scan_ms, read)
        wait_ms = _storage_wait_ms(location_of(node) or "", size_bytes, files)
        return Work(node, read | to_rows, wait_ms=wait_ms)

    def _share_kept(self, scan: PlanNode) -> float:
        assert self._execution.plan
        ancestors = self._execution.plan.ancestors(scan)
        above = next((node for node in ancestors if node.operator not in WRAPPERS), scan)
        if above.kind is not Kind.FILTER:
            return 1
        return min(1, self._operators.rows_out(above) / max(1, self._operators.rows_out(scan)))

    def _share_of_input(self, scan: PlanNode) -> float:
        scans = [node for node in self._nodes if node.operator in (SCAN, CACHE_SCAN)]
        if len(scans) == 1:
            return 1
        sizes: list[float] = [self._execution.metric(n, *FILE_BYTES_READ) or 0 for n in scans]
        if not all(sizes):
            sizes = list(map(self._operators.rows_out, scans))
        return sizes[scans.index(scan)] / (sum(sizes) or 1)

    def _cache(self, node: PlanNode) -> Work:
        operators = self._operators
        columns = _column_count(node)
        built = 0.0
        for below in descend(node.children[0]) if node.children else ():
            if operators.has(below):
                *_, source = descend(below, "Filter", "Sort", EXCHANGE)
                built = operators.rows_out(below) * max(columns, _column_count(source))
                break
        read_rows = operators.value(node, "number of output rows") or 0
        return Work(node, {"cache_read": read_rows * columns, "cache_write": built})

    def _shuffle(self, node: PlanNode) -> Work:
        operators, totals = self._operators, self._totals
        size_bytes: float = self._execution.metric(node, *DATA_BYTES) or 0
        if not operators.writes_shuffle(node):
            rows = operators.rows_out(node)
            all_rows = self._execution.metric(node, "shuffle records written")
            size_bytes *= rows / all_rows if all_rows else 1
            wait_ms = operators.value(node, "fetch wait time")
            if not operators.values(node):
                wait_ms = self._stats.fetch_wait_ms * rows / (totals.shuffle_read_records or 1)
            units = {"shuffle_read_row": rows, "shuffle_read_byte": size_bytes}
            # Its timer has the wait for the blocks of other machines.
            local_ms = self._stats.shuffle_read_bytes / _LOCAL_BYTES_PER_MS
            return Work(node, units, wait_ms or 0, wait_ms=local_ms)
        rows = totals.shuffle_write_records or 0
        units = {
            "shuffle_write_row": rows,
            "shuffle_write_byte": operators.value(node, "data size") or size_bytes,
        }
        if "RoundRobin" in node.text:  # Spark sorts the rows first, so that a retry is repeatable.
            units["round_robin_row"] = rows
        elif "rangepartitioning" in node.text:
            units["range_partition_row"] = rows
        write_ms = operators.value(node, "shuffle write time")
        if write_ms is None:
            write_ms = (totals.shuffle_write_time_ns or 0) / NS_PER_MS
        return Work(node, units, write_ms, {"shuffle_file_byte": self._stats.shuffle_write_bytes})

    def _sort(self, node: PlanNode, rows: float) -> Work:
        """Its timer covers the ordering of pointers, but not the copying of rows in and out."""
        compared = {"sort_step": rows * math.log2(2 + rows / max(1, self._stats.task_count))}
        units = {"sort_row": rows} | self._spill(node)
        wait_ms = units.get("spill_byte", 0) / _STORAGE_BYTES_PER_MS
        sort_ms = self._operators.value(node, "sort time")
        if sort_ms is None:
            return Work(node, units | compared, wait_ms=wait_ms)
        return Work(node, units, sort_ms, compared, wait_ms=wait_ms)

    def _spill(self, node: PlanNode) -> dict[str, float]:
        size_bytes = self._operators.value(node, "spill size")
        return {"spill_byte": size_bytes} if size_bytes else {}

    def _groups(self, node: PlanNode) -> Work:
        """Handing on an aggregate's groups. A buffer of objects is encoded or evaluated then."""
        units = {"group": self._operators.rows_out(node)} | self._spill(node)
        if node.operator == "ObjectHashAggregate":
            units["buffer_byte"] = self._shuffled_bytes(node)
        if self._sorts_first(node):
            units |= self._updates(node, self._operators.rows_in(node))
        return Work(node, units)

    def _sorts_first(self, node: PlanNode) -> bool:
        """With many buffers of objects, it only sorts within its timer, and aggregates after."""
        groups = self._operators.rows_out(node) / max(1, self._stats.task_count)
        return node.operator == "ObjectHashAggregate" and groups > _MOST_OBJECT_GROUPS

    def _updates(self, node: PlanNode, rows: float) -> dict[str, float]:
        """Of an aggregate's buffers."""
        functions = node.text.partition("functions=")[2]
        units = {"aggregate_value": rows * (functions.count("), ") + 1)}
        if "partial_" in functions or not _follows_aggregate(node):
            return _with_calls(units, node, rows)
        if node.operator == "ObjectHashAggregate":  # It merges buffers of any size.
            is_ranked = any(call.family is Family.PERCENTILE for call in calls_of(node))
            units["ranked_byte" if is_ranked else "merged_byte"] = self._shuffled_bytes(node)
        return units

    def _shuffled_bytes(self, aggregate: PlanNode) -> float:
        """The size of the groups that pass between its two halves."""
        assert self._execution.plan
        *_, below = descend(aggregate.children[0], "Sort") if aggregate.children else (aggregate,)
        ancestors = self._execution.plan.ancestors(aggregate)
        above = next((node for node in ancestors if node.operator not in WRAPPERS), aggregate)
        shuffle = above if "partial_" in aggregate.text or below.operator != EXCHANGE else below
        if shuffle.operator != EXCHANGE:
            return 0
        return self._execution.metric(shuffle, *DATA_BYTES) or 0

    def _aggregate(self, node: PlanNode, rows: float) -> Work:
        is_blocking = node.operator != "SortAggregate"
        with_input_ms = self._operators.value(node, *TIME_WITH_INPUT) if is_blocking else None
        if self._sorts_first(node):
            return Work(node, {"gathered_row": rows}, with_input_ms=with_input_ms or 0)
        keys, _, functions = node.text.partition("functions=")
        groups = self._operators.rows_out(node)
        units = self._updates(node, rows)
        if key_count := keys.count("#"):
            task_groups = groups / max(1, self._stats.task_count)
            units["group_key"] = rows * key_count
            units["new_group"] = groups
            units["large_table_step"] = rows * _cache_misses(task_groups)
            if node.operator == "HashAggregate" and groups:  # Long keys take long to hash.
                passing = (
                    groups if "partial_" in functions or not _follows_aggregate(node) else rows
                )
                units["key_byte"] = rows * self._shuffled_bytes(node) / max(1, passing)
        if node.operator != "HashAggregate":
            units["object_row"] = rows
        return Work(node, units, with_input_ms=with_input_ms or 0)

    def _join(self, node: PlanNode) -> Work:
        operators = self._operators
        sides = node.children[:2]
        rows, matches = [operators.rows_out(side) for side in sides], operators.rows_out(node)
        built = 0 if "BuildLeft" in node.text else len(sides) - 1
        if sides and node.operator.startswith("Broadcast"):
            rows[built] = input_rows(self._execution, sides[built]) or 0
        units = {"joined_row": matches}
        if node.operator in NESTED_LOOPS:
            tried = math.prod(rows)
            if node.operator == CARTESIAN_PRODUCT:  # Each task reads a part of both sides again.
                tried /= max(1, self._stats.task_count)
            units["pair"] = tried = max(tried, matches)
            return Work(node, _with_calls(units, node, tried))
        if "HashJoin" not in node.operator or not sides:
            tried = units["merged_row"] = sum(rows)
        else:
            tried = units["probe_row"] = sum(rows) - rows[built]
            table_rows = rows[built]
            if node.operator == "ShuffledHashJoin":
                units["build_row"] = table_rows
                table_rows /= max(1, self._stats.task_count)
            units["large_table_step"] = tried * _cache_misses(table_rows)
        units |= self._spill(node)
        if "(" in node.text.rpartition("], ")[2] and condition_of(node):
            # No metric counts the pairs of equal keys that the condition refused.
            units["condition_row"] = tried = max(tried, matches)
            units = _with_calls(units, node, tried)
        return Work(node, units, sum(operators.value(node, name) or 0 for name in STATE_TIMERS))

    def _write(self, node: PlanNode | None) -> Work:
        stats, operators = self._stats, self._operators
        rows = self._totals.output_records or 0
        if node and not (rows or stats.output_bytes):
            # A sink that is no file. A stage that only samples or fills a cache never reaches it.
            is_reached = not stats.shuffle_write_bytes and "Noop" not in node.text
            is_sink = is_reached and not any(m.name in FILES_WRITTEN for m in node.metrics)
            return Work(node, {"unknown_call": operators.rows_in(node) * is_sink})
        written_as = _WRITTEN_AS.search(node.text) if node else None
        encoding = written_as[1].lower() if written_as else "parquet"
        if encoding == "text":  # Like JSON, it costs by the byte.
            encoding = "json"
        files = self._execution.metric(node, *FILES_WRITTEN) if node else None
        files = files or stats.task_count
        units: dict[str, float] = {
            f"{encoding}_written_value": rows * _columns_written(node),
            f"{encoding}_written_byte": stats.output_bytes,
            "file_written": files,
        }
        commit_ms = operators.value(node, "task commit time") if node else None
        path = _PATH.search(node.text) if node else None
        wait_ms = _storage_wait_ms(path[0] if path else "", stats.output_bytes, files)
        return Work(node, units, commit_ms or 0, wait_ms=wait_ms)


def _with_calls(units: dict[str, float], node: PlanNode, rows: float) -> dict[str, float]:
    for call, count in calls_of(node).items() if rows else ():
        if call != _NUMERIC_CAST:
            unit = f"{call.family}_call"
            units[unit] = units.get(unit, 0) + rows * count
        if call.backtracks:
            units["unknown_call"] = units.get("unknown_call", 0) + rows * count
    return units


def _format_read(scan: PlanNode) -> str | None:
    """As whose rates it is priced. `None` for an RDD, a database or an unknown source."""
    if "ExistingRDD" in scan.name or "JDBC" in scan.name:
        return None
    _, _, described = scan.text.partition("]")
    is_v2 = "BatchScan" in scan.name
    found = _FORMAT.search(described[:40] if is_v2 else scan.name) or _FORMAT.search(
        scan.metadata.get("Format", "")
    )
    name = found[1].lower() if found else "iceberg" if is_v2 and "filters=" in described else None
    return None if name in (None, "hive") else _READ_AS.get(name or "", name)


def _column_count(node: PlanNode) -> int:
    """Of its first list."""
    listed = node.text.partition("]")[0]
    hidden = _MORE_FIELDS.search(listed)
    return len(_LISTED_COLUMN.findall(listed)) + (int(hidden[1]) - 1 if hidden else 0) + 1


def _columns_written(write: PlanNode | None) -> int:
    """A command that writes files ends with their names."""
    is_listed = write and write.operator_info.write_family is WriteFamily.FILE_INSERT
    listed = _WRITTEN_COLUMNS.search(write.text) if write and is_listed else None
    if not listed:
        return _USUAL_COLUMNS
    hidden = _MORE_FIELDS.search(listed[1])
    return listed[1].count(",") + (int(hidden[1]) if hidden else 1)


def _storage_wait_ms(path: str, size_bytes: float, files: float) -> float:
    bytes_per_ms = _LOCAL_BYTES_PER_MS if path.startswith("file:") else _STORAGE_BYTES_PER_MS
    return size_bytes / bytes_per_ms + files * _FILE_WAIT_MS


def _cache_misses(table_rows: float) -> float:
    return math.log2(1 + table_rows / _CACHED_ROWS)


def _follows_aggregate(node: PlanNode) -> bool:
    *_, source = descend(node.children[0], EXCHANGE, "ReusedExchange", "Sort")
    return source.kind is Kind.AGGREGATE or source.operator.startswith("StateStore")
