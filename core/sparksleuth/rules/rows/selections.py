"""Follows the columns that a selective filter or join tests down its plan, as far as they go."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct

from sparksleuth.advice.snippets import column_name
from sparksleuth.facts import RunFacts, derived
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.expressions import Expression, Form
from sparksleuth.plans.generators import generator_of
from sparksleuth.plans.nodes import (
    Expressions,
    aggregate_of,
    aliases_in,
    arguments_of,
    condition_of,
    functions_of,
    has_columns,
    is_deterministic,
    join_keys_of,
    join_type_of,
    projections_of,
    window_keys_of,
)
from sparksleuth.plans.rows import descend, input_rows
from sparksleuth.plans.scans import is_added_by_spark
from sparksleuth.rules.plan.index import NodePlace
from sparksleuth.rules.rows.fan_out import full_count
from sparksleuth.rules.rows.fan_out_safety import KEEPING_EVERY_ROW, drives
from sparksleuth.rules.rows.row_waste import places_in_long_queries
from sparksleuth.spark.operators import NESTED_LOOPS, SCAN, JoinType, Kind

MOST_ROWS_KEPT = 0.35
_DROPPING_JOINS = (JoinType.INNER, JoinType.LEFT_SEMI, JoinType.LEFT_ANTI)
# From here on it is an exploding join, which has a rule of its own.
_MOST_JOIN_EXPANSION = 3

Columns = frozenset[Expression]


class Doubt(Enum):
    """Why the result could change if the test moved beneath an operator."""

    OTHER_ROWS = auto()
    """It computes over the rows of a key, and the test may keep only some of them."""
    DUPLICATES = auto()
    """It keeps one row of each key, and the others may differ in the tested column."""
    FUNCTION = auto()
    """The user's function returns a column of that name, and may have changed it."""
    NUMBERING = auto()
    """Its values depend on which rows come before."""


class Passage(Struct, frozen=True):
    node: PlanNode
    columns: Columns
    """Those of its input that decide the test."""
    decides: bool = False
    """It computes what is tested, so it needs every row wherever the test stands."""
    doubt: Doubt | None = None
    side: int = 0
    """The input that has the columns."""


class Selection(Struct, frozen=True):
    execution: Execution
    node: PlanNode
    """A filter or a join."""
    side: int
    rows_in: int
    rows_out: int
    tests: Expressions
    """A filter's terms, or a join's keys on this side."""
    passages: tuple[Passage, ...]
    """Downwards from the node."""

    @property
    def kept_share(self) -> float:
        return self.rows_out / self.rows_in

    @property
    def other_side(self) -> PlanNode | None:
        return self.node.children[1 - self.side] if self.node.kind is Kind.JOIN else None

    @property
    def end(self) -> PlanNode:
        """The operator that the columns come from."""
        if not self.passages:
            return self.node.children[self.side]
        last = self.passages[-1]
        return last.node.children[last.side]

    @property
    def end_columns(self) -> Columns:
        return self.passages[-1].columns if self.passages else columns_in(*self.tests)

    @property
    def scan(self) -> PlanNode | None:
        return self.end if self.end.operator == SCAN else None


def columns_in(*expressions: Expression) -> Columns:
    return frozenset(column for each in expressions for column in each.columns())


def names_of(columns: Columns) -> list[str]:
    return sorted(filter(None, map(column_name, columns)))


@derived
def selections_of(facts: RunFacts) -> Sequence[Selection]:
    return [found for place in places_in_long_queries(facts) for found in _selections_at(place)]


def _selections_at(place: NodePlace) -> Iterator[Selection]:
    execution, _, node = place
    if node.kind not in (Kind.FILTER, Kind.JOIN) or node.operator in NESTED_LOOPS:
        return
    rows_out = full_count(place)
    for side, child in enumerate(node.children[: 2 if node.kind is Kind.JOIN else 1]):
        rows_in = input_rows(execution, child)
        if rows_out is None or not rows_in or not 0 <= rows_out <= MOST_ROWS_KEPT * rows_in:
            continue
        if (tests := _tests_of(node, side)) and not any(each.is_partial for each in tests):
            passages = tuple(passages_from(execution, child, columns_in(*tests)))
            yield Selection(execution, node, side, rows_in, rows_out, tests, passages)


def _tests_of(node: PlanNode, side: int) -> Expressions:
    condition = condition_of(node)
    if node.kind is Kind.JOIN:
        # The keys alone may keep many more rows than a further condition does.
        is_dropping = join_type_of(node) in _DROPPING_JOINS and drives(node, side)
        return join_keys_of(node)[side] if is_dropping and not condition else ()
    if not condition or not is_deterministic(node):
        return ()
    terms = condition.split("AND")
    own = [each for each in terms if not is_added_by_spark(each)] or terms
    *_, below = descend(node.children[0], "Project")
    if below.operator == "Window" and below.children:
        *_, limit = descend(below.children[0], "Sort")
        if limit.operator == "WindowGroupLimit":  # The rows that reach the filter have their rank.
            ranks = aliases_in(functions_of(below)).keys()
            own = [each for each in own if ranks.isdisjoint(each.columns())]
    return tuple(own)


def passages_from(execution: Execution, node: PlanNode, columns: Columns) -> Iterator[Passage]:
    while columns and node.children and (passage := _passage(execution, node, columns)):
        yield passage
        node, columns = node.children[passage.side], passage.columns


def _passage(execution: Execution, node: PlanNode, columns: Columns) -> Passage | None:
    """`None` where the test cannot move beneath the node."""
    operator = node.operator
    if operator == "Project":
        return _through_project(node, columns)
    if "EvalPython" in operator:
        return _through_udf(node, columns)
    if operator in KEEPING_EVERY_ROW or operator in ("Filter", "WindowGroupLimit"):
        return Passage(node, columns)
    if node.kind is Kind.JOIN:
        return _through_join(execution, node, columns)
    if node.kind is Kind.AGGREGATE:
        return _through_aggregate(node, columns)
    if node.kind is Kind.WINDOW:
        keys = columns_in(*window_keys_of(node))
        if keys and _side_with(node, columns) == 0:
            return Passage(node, columns, doubt=None if columns <= keys else Doubt.OTHER_ROWS)
    elif node.kind is Kind.PYTHON:
        return _through_function(node, columns)
    elif (generator := generator_of(node)) and columns.isdisjoint(generator.outputs):
        return Passage(node, columns)
    return None


def _through_project(node: PlanNode, columns: Columns) -> Passage | None:
    listed = projections_of(node)
    defined = aliases_in(listed)
    values = [defined.get(column, column) for column in columns]
    below = columns_in(*values)
    if any(each.is_cut for each in listed) and _side_with(node, below) is None:
        return None
    decides = any(each.form is not Form.ATOM for each in values)
    if is_deterministic(node) is False:
        return None if decides else Passage(node, below, doubt=Doubt.NUMBERING)
    return Passage(node, below, decides)


def _through_udf(node: PlanNode, columns: Columns) -> Passage | None:
    lists = [each.operands for each in arguments_of(node) if each.form is Form.LIST]
    if len(lists) < 2:
        return None
    # Each call is printed with the id of its result: `f(a#1)#9`.
    calls = {result: call.leading_call for call, result in zip(*lists[:2], strict=False)}
    values = [calls.get(column) or column for column in columns]
    return Passage(node, columns_in(*values), decides=not columns.isdisjoint(calls))


def _through_join(execution: Execution, node: PlanNode, columns: Columns) -> Passage | None:
    side = _side_with(node, columns)
    if side is None or not drives(node, side):
        return None
    rows_in, rows_out = input_rows(execution, node.children[side]), input_rows(execution, node)
    is_level = rows_in and rows_out is not None and rows_out < _MOST_JOIN_EXPANSION * rows_in
    return Passage(node, columns, side=side) if is_level else None


def _through_aggregate(node: PlanNode, columns: Columns) -> Passage | None:
    keys, functions = aggregate_of(node)
    if columns <= set(keys):
        return Passage(node, columns)
    # dropDuplicates takes first() of every other column, and keeps the column's name.
    calls = [each.leading_call for each in functions or ()]
    firsts = [c.operands[0] for c in calls if c and c.name in ("first", "partial_first")]
    below = _namesakes(columns, (*keys, *firsts)) if len(firsts) == len(calls) else None
    return Passage(node, below, doubt=Doubt.DUPLICATES) if below else None


def _through_function(node: PlanNode, columns: Columns) -> Passage | None:
    """applyInPandas and mapInPandas, whose output columns are all new."""
    below = _namesakes(columns, function_inputs_of(node))
    if not below:
        return None
    keys = group_keys_of(node)
    is_across_rows = keys and not below <= set(keys)
    return Passage(node, below, doubt=Doubt.OTHER_ROWS if is_across_rows else Doubt.FUNCTION)


def function_inputs_of(node: PlanNode) -> Expressions:
    """Of applyInPandas, mapInPandas and their like for Arrow. Empty for any other operator."""
    if not node.operator.startswith(("FlatMapGroupsIn", "MapIn", "PythonMapIn")):
        return ()
    calls = (each.leading_call for each in arguments_of(node) if each.form is not Form.LIST)
    return next((call.operands for call in calls if call and node.children), ())


def function_name_of(node: PlanNode) -> str:
    engine = "Arrow" if "Arrow" in node.operator else "Pandas"
    return f"{'apply' if 'Groups' in node.operator else 'map'}In{engine}"


def group_keys_of(node: PlanNode) -> Expressions:
    """Of a window, an aggregate or applyInPandas."""
    if node.kind is Kind.WINDOW:
        return tuple(each for each in window_keys_of(node) if each.column_ids)
    if node.kind is Kind.AGGREGATE:
        return aggregate_of(node).keys
    return functions_of(node) if "Groups" in node.operator else ()


def _namesakes(columns: Columns, among: Expressions) -> Columns | None:
    by_name = {name: each for each in among if (name := column_name(each))}
    found = [by_name.get(column_name(column) or "") for column in columns]
    return frozenset(filter(None, found)) if all(found) else None


def _side_with(node: PlanNode, columns: Columns) -> int | None:
    """The input that has all these columns."""
    ids = {column.own_id for column in columns}
    inputs = node.children[: 2 if node.kind is Kind.JOIN else 1]
    return next((at for at, child in enumerate(inputs) if has_columns(child, ids)), None)
