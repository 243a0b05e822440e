"""Names a stage by what it does. Spark's own name is only a call site, and often a useless one."""

import re
from collections.abc import Sequence
from itertools import islice

from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.plans.discovery import Purpose, discovery_of
from sparksleuth.plans.expressions import without_expression_ids
from sparksleuth.plans.nodes import (
    Expressions,
    aggregate_of,
    join_keys_of,
    projections_of,
    sort_keys_of,
    window_keys_of,
)
from sparksleuth.plans.scans import relation_of
from sparksleuth.plans.table_names import catalog_name, split_path, tables_read_as_rdds
from sparksleuth.plans.write_targets import Target, TargetKind
from sparksleuth.plans.writes import Writes
from sparksleuth.spark.operators import (
    CACHE_SCAN,
    SCAN,
    Engine,
    Kind,
    operator_of,
)
from sparksleuth.text.units import counted, first_line, shorten

_KEY_CHARACTERS = 40
_LABEL_CHARACTERS = 90
_TARGET_CHARACTERS = 45
# They move rows, and say nothing of what a stage does with them.
_UNTELLING = (Kind.ADAPTER, Kind.QUERY_STAGE, Kind.EXCHANGE, Kind.REUSE, Kind.SUBQUERY)
_INTERNAL_SCOPES = ("SQLExecutionRDD", "mapPartitionsInternal")
_COLUMN = re.compile(r"(?<![\w.])[\d.]*+([^\W\d][\w.]*+)#\d+")
_INTERNAL_COLUMN = re.compile(
    r"_we?\d+|_groupingexpression|_nondeterministic|_extract_\w+|_gen_alias_\d+|_common_expr_\d+"
    r"|pythonUDF\d+"
)
_COMPUTED = "a computed value"
_MOST_NODES_SEARCHED = 40
_RANKS: dict[str | Kind, int] = {
    Kind.JOIN: 0,
    "BroadcastHashJoin": 1,
    Kind.PYTHON: 2,
    Kind.WINDOW: 2,
    Kind.AGGREGATE: 3,
    "Generate": 4,
    "Expand": 4,
    Kind.WRITE: 5,
    Kind.SORT: 6,
    SCAN: 7,
    CACHE_SCAN: 7,
}
_LAST_RANK = 9
_PYTHON_PACKAGE = "org.apache.spark.api.python"


def stage_label(run: Run, writes: Writes, stage: Stage) -> str:
    """`SortMergeJoin on customer`, `HashAggregate by sku from sales.orders`, `textFile → map`."""
    if label := discovery_label(run, stage):
        return label
    nodes = [node for node in run.plan_nodes_of(stage) if node.kind not in _UNTELLING]
    target = _written_by(run, writes, stage, nodes)
    if target is not None:
        nodes = [node for node in nodes if node.kind is not Kind.WRITE]
    label = _describe_nodes(nodes) if nodes else _describe_rdds(stage)
    if target is None:
        return shorten(label, _LABEL_CHARACTERS)
    target = shorten(target, _TARGET_CHARACTERS)
    if not nodes:
        return f"Write {target}"
    ending = f" → write {target}"
    return shorten(label, _LABEL_CHARACTERS - len(ending)) + ending


def most_telling(nodes: Sequence[PlanNode]) -> PlanNode | None:
    """`None` if they only filter, project or move rows."""
    telling = (node for node in nodes if _rank(node.operator) < _LAST_RANK)
    return min(telling, key=lambda node: _rank(node.operator), default=None)


def is_python_stage(run: Run, stage: Stage) -> bool:
    return _is_called_by_python(stage) or _has_python_operator(run, stage)


def python_stage_rows(run: Run) -> set[int]:
    """The same for all stages."""
    rows = set(run.stage_columns.rows_by_origin(_is_called_by_python))
    outlines = {plan.outline for plan in run.query_columns.plan if plan}
    with_python = {outline for outline in outlines if Kind.PYTHON in outline.indexes_by_kind}
    for query in run.executions if with_python else ():
        if query.plan and query.plan.outline in with_python:
            own = (row for each in query.stage_ids for row in run.stage_rows_by_id[each])
            rows.update(row for row in own if _has_python_operator(run, run.stages[row]))
    return rows


def _is_called_by_python(stage: Stage) -> bool:
    call = f"{stage.name} {stage.call_stack}"
    return "PythonRDD" in stage.rdd_names or "PythonRDD" in call or _PYTHON_PACKAGE in call


def _has_python_operator(run: Run, stage: Stage) -> bool:
    execution = run.execution_of(stage)
    plan = execution and execution.plan
    indexes = plan.outline.indexes_by_kind.get(Kind.PYTHON) if plan else None
    return indexes is not None and not set(indexes).isdisjoint(run.plan_part_of(stage)[1])


def runs_python_rdd(stage: Stage) -> bool:
    """In a SQL stage, a `PythonRDD` only hands over the rows of `createDataFrame`."""
    if "PythonRDD" not in stage.rdd_names:
        return False
    is_sql = any(name[:1].isupper() for name in stage.scope_names)
    return not is_sql or stage.rdd_names[0] in ("PythonRDD", "PairwiseRDD")


def is_gpu_stage(stage: Stage) -> bool:
    return any(operator_of(name).engine is Engine.RAPIDS for name in stage.scope_names)


def _written_by(run: Run, writes: Writes, stage: Stage, nodes: Sequence[PlanNode]) -> str | None:
    """What the stage writes to, if it writes. The driver reports most writes, not their stage."""
    execution = run.execution_of(stage)
    has_output = stage.totals.output_bytes or stage.totals.output_records
    if execution is None or not (has_output or any(n.kind is Kind.WRITE for n in nodes)):
        return None
    own = writes.of(execution) or writes.under_root_of(execution)
    if any(write.discards_rows for write in own):
        return None
    target = next((write.target for write in own if write.target), None)
    return target_label(target) if target else "output"


def target_label(target: Target) -> str:
    is_path = target.kind is TargetKind.PATH
    return split_path(target.name)[0] if is_path else catalog_name(target.name)


def tables_of_stage(run: Run, writes: Writes, stage: Stage) -> list[str]:
    """All that it reads and writes. Its label has room for one of each."""
    nodes = run.plan_nodes_of(stage)
    read = [found.name for node in nodes if (found := relation_of(node))]
    written = _written_by(run, writes, stage, nodes)
    return [*read, *tables_read_as_rdds(stage), *([written] if written else [])]


def tables_of_query(writes: Writes, execution: Execution) -> list[str]:
    """All that it reads and writes. It builds no nodes but the scans."""
    plan = execution.plan
    indexes = plan.outline.indexes_by_kind.get(Kind.SOURCE, ()) if plan else ()
    read = [found.name for index in indexes if plan and (found := relation_of(plan.node(index)))]
    written = [target_label(write.target) for write in writes.of(execution) if write.target]
    return list(dict.fromkeys([*read, *written]))


def discovery_label(run: Run, stage: Stage) -> str | None:
    """Spark lists files and reads their schema in jobs of its own, before any query starts."""
    found = discovery_of(run, stage)
    if found is None:
        return None
    if found.purpose is Purpose.INFERENCE:
        return f"Infer {found.format or 'file'} schema"
    if found.purpose is Purpose.METADATA:
        return "Read file schema"
    return (
        f"List files in {counted(found.path_count, 'path')}" if found.path_count else "List files"
    )


def _rank(name: str) -> int:
    """Lower for the operators that cost more, and so tell more about a stage."""
    operator = operator_of(name)
    return _RANKS.get(operator.name, _RANKS.get(operator.kind, _LAST_RANK))


def _describe_nodes(nodes: Sequence[PlanNode]) -> str:
    main = min(nodes, key=lambda node: _rank(node.operator))
    tables = list(dict.fromkeys(found.name for node in nodes if (found := relation_of(node))))
    source = (
        tables[0] + (f" and {len(tables) - 1} more" if len(tables) > 1 else "") if tables else ""
    )
    operator = main.operator
    if operator == SCAN:
        return f"Scan {source}" if source else without_expression_ids(main.name).partition("[")[0]
    if _rank(operator) == _LAST_RANK:
        operator = nodes[-1].operator  # A chain of filters is better known by its source.
        operator += " after a shuffle" if nodes[-1].children and not source else ""
    return " ".join(filter(None, (operator, keys_phrase(main), source and f"from {source}")))


def keys_phrase(node: PlanNode) -> str:
    if node.kind is Kind.JOIN:
        word, keys = "on", join_keys_of(node).left
    elif node.kind is Kind.AGGREGATE:
        word, keys = "by", aggregate_of(node).keys
    elif node.kind is Kind.WINDOW:
        word, keys = "over", window_keys_of(node)
    elif node.kind is Kind.SORT:
        word, keys = "by", sort_keys_of(node)
    else:
        return ""
    columns = columns_phrase(keys, node)
    return f"{word} {columns}" if columns else ""


def is_internal_column(name: str) -> bool:
    """Spark made it up to hold an expression's value, so the user has never seen it."""
    return _INTERNAL_COLUMN.fullmatch(name) is not None


def _first_column(text: str, node: PlanNode) -> str | None:
    """In place of an internal one, the first that it is computed from."""
    found = _COLUMN.search(text)
    if found is None or not is_internal_column(found[1]):
        return found[1] if found else None
    for below in islice(node.walk(), 1, _MOST_NODES_SEARCHED):
        if below.operator == "Project" and f" AS {found[0]}" in below.text:
            for each in projections_of(below):
                value, _, name = each.text.rpartition(" AS ")
                if value and name.removesuffix("L") == found[0]:
                    return _first_column(value, below) or _COMPUTED
    return _COMPUTED


def columns_phrase(keys: Expressions, node: PlanNode) -> str:
    """The first column of each of the first keys of an operator."""
    columns = list(dict.fromkeys(filter(None, (_first_column(key.text, node) for key in keys))))
    listed = ", ".join(columns[:2]) + (", …" if len(columns) > 2 else "")
    return shorten(listed, _KEY_CHARACTERS)


def _describe_rdds(stage: Stage) -> str:
    """For RDD code, and for a SQL stage that logged no metrics."""
    tables = tables_read_as_rdds(stage)
    if not runs_python_rdd(stage):
        return _describe_scopes(stage) + (f" from {tables[0]}" if tables else "")
    # Python's own steps have no scope, so the scopes name only the read that feeds them.
    method, _, site = first_line(stage.name or "").partition(" at ")
    if not site or method == "runJob":
        method = next((name for name in stage.scope_names if name.startswith("save")), "")
    return "Python code" + (f" on {tables[0]}" if tables else "") + (method and f" → {method}")


def _describe_scopes(stage: Stage) -> str:
    steps = [
        name
        for name in stage.scope_names
        if name and name not in _INTERNAL_SCOPES and operator_of(name).kind not in _UNTELLING
    ]
    if steps and any(name[0].isupper() for name in steps):  # SQL operators, not RDD methods.
        return min(steps, key=_rank)
    if steps:
        return steps[0] if len(steps) == 1 else f"{steps[-1]} → {steps[0]}"
    if any("Exchange" in name or "Shuffle" in name for name in stage.scope_names):
        return "Repartition"
    return first_line(stage.name or "").partition(" at ")[0] or "Unnamed stage"
