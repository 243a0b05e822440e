"""Each action as a pass over data: what it reads, the steps that it takes, and what it gives."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from sparksleuth.facts import RunFacts, derived
from sparksleuth.metrics.ranges import Range
from sparksleuth.metrics.spans import Spans
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.expressions import Expression
from sparksleuth.plans.identity import Level, identity
from sparksleuth.plans.loops import describes_batch
from sparksleuth.plans.nodes import (
    aggregate_of,
    arguments_of,
    condition_of,
    is_subquery,
    join_keys_of,
    once_per_text,
    udf_names_of,
    window_keys_of,
)
from sparksleuth.plans.rows import descend
from sparksleuth.plans.scans import (
    is_added_by_spark,
    relation_of,
    scan_filters_of,
    source_of,
)
from sparksleuth.profile.expression_costs import opaque_calls
from sparksleuth.rules.spared_work import spared_actions
from sparksleuth.savings.claims import Claim
from sparksleuth.spark.operators import CACHE_SCAN, EXCHANGE, OUTPUT_ROWS, Kind
from sparksleuth.text.units import first_line

SYMPTOMS = frozenset(
    {"stageSlowness", "stageShape", "tinyTask", "serialJobs", "shuffle", "spill", "gc"}
    | {"straggler", "partitionSizing"}
)
"""The findings that go with the stages of work that need not be done."""

# A plan takes a millisecond to read, and a loop can have thousands.
_MOST_READ = 200
# A longer pause before a query holds more than the building of that query.
_LONGEST_PREPARATION_MS = 500
_OF_DRIVER_TIME = Range(0.7, 0.95, 1)
_COLUMNAR_FORMATS = ("parquet", "orc", "delta", "iceberg")
_METHOD = re.compile(r"org\.apache\.spark\.sql\.[\w.]*\.(\w+)\(|(\w+) at \S+:\d+$")


Step = tuple[str, ...]
"""A costly operator: its name in words, and then its keys. Pruning leaves these alike."""


class Outcome(Enum):
    COUNT = auto()
    EMPTINESS = auto()
    PREVIEW = auto()
    TOTALS = auto()
    """One row of aggregates, other than a plain count."""
    WRITE = auto()
    ROWS = auto()


_PROBES = {Outcome.COUNT: "count()", Outcome.EMPTINESS: "isEmpty()", Outcome.PREVIEW: "show()"}


class Pass:
    def __init__(self, place: int, execution: Execution, ms: int) -> None:
        assert execution.plan
        self.place = place
        """In `Actions.all`."""
        self.execution, self.plan, self.ms = execution, execution.plan, ms

    @cached_property
    def method(self) -> str | None:
        """Spark's name for the call. A job's description replaces the call site, not the stack."""
        texts = first_line(self.execution.call_stack or ""), self.execution.description or ""
        return next((found[1] or found[2] for found in map(_METHOD.match, texts) if found), None)

    @cached_property
    def nodes(self) -> list[PlanNode]:
        return own_nodes(self.plan.root)

    @cached_property
    def top(self) -> PlanNode:
        """The operator that makes the result."""
        *_, top = descend(self.plan.root, "Project", "CollectLimit")
        return top

    @cached_property
    def outcome(self) -> Outcome:
        if self.top.kind is Kind.WRITE:
            return Outcome.WRITE
        if self.top.kind is Kind.AGGREGATE and not (aggregate := aggregate_of(self.top)).keys:
            return Outcome.COUNT if aggregate.only_counts_rows else Outcome.TOTALS
        if self.method in ("show", "showString", "htmlString"):
            return Outcome.PREVIEW
        *_, first = descend(self.plan.root)
        limits = arguments_of(first) if first.operator == "CollectLimit" else ()
        takes_one = [n.whole_number for n in limits] == [1] and self.top.kind is not Kind.AGGREGATE
        return Outcome.EMPTINESS if self.method == "isEmpty" or takes_one else Outcome.ROWS

    @property
    def probe(self) -> str | None:
        """The call, where it only counts, shows or tests for rows."""
        if self.outcome is Outcome.EMPTINESS and self.method != "isEmpty":
            return "take(1)"
        return _PROBES.get(self.outcome)

    @cached_property
    def sources(self) -> frozenset[Hashable]:
        return frozenset(map(source_of, filter(is_source, self.nodes)))

    @cached_property
    def table(self) -> str | None:
        """The one that supplies most rows."""
        scans = (node for node in self.plan.nodes if relation_of(node))
        main = max(scans, key=lambda n: self.execution.metric(n, *OUTPUT_ROWS) or 0, default=None)
        relation = main and relation_of(main)
        return relation.name if relation else None

    @cached_property
    def steps(self) -> Counter[Step]:
        return Counter(filter(None, map(step_of, self.nodes)))

    @cached_property
    def conditions(self) -> dict[str, Expression]:
        return conditions_in(self.nodes)

    @cached_property
    def fills_cache(self) -> bool:
        caches = (node for node in self.nodes if node.operator == CACHE_SCAN)
        below = (node for cache in caches for child in cache.children for node in child.walk())
        ran = set(self.execution.stage_ids)
        return any(ran.intersection(self.execution.stage_ids_of(node)) for node in below)


@derived
def passes_of(facts: RunFacts) -> list[Pass]:
    """The queries that ran tasks and succeeded, in order. Not a stream's, nor a command's steps."""
    actions, found = facts.profile.actions, []
    times_ms = (actions.ends_ms - actions.starts_ms).tolist()
    for place, action in enumerate(actions.all):
        if isinstance(action, Execution) and not describes_batch(action.description):
            working = [query for query in actions.queries_of(place) if query.stage_ids]
            if len(working) == 1 and working[0].plan and not action.error_message:
                found.append(Pass(place, working[0], times_ms[place]))
    return found


def longest(passes: Iterable[Pass]) -> list[Pass]:
    """As many as are worth reading, in the order in which they ran."""
    return sorted(sorted(passes, key=lambda each: -each.ms)[:_MOST_READ], key=lambda p: p.place)


def stage_ids_in(passes: Sequence[Pass]) -> tuple[int, ...]:
    return tuple(sorted(stage_id for each in passes for stage_id in each.execution.stage_ids))


def own_nodes(top: PlanNode) -> list[PlanNode]:
    """In pre-order, without subqueries and without what a cache stands for."""
    found, waiting = [], [top]
    while waiting:
        node = waiting.pop()
        if not is_subquery(node):
            found.append(node)
            waiting += () if node.operator == CACHE_SCAN else reversed(node.children)
    return found


def is_source(node: PlanNode) -> bool:
    return node.kind is Kind.SOURCE


def is_plain_step(node: PlanNode) -> bool:
    """A scan of columnar files, or a filter or projection without a costly function."""
    if is_source(node):
        relation = relation_of(node)
        return relation is not None and relation.format in _COLUMNAR_FORMATS
    is_light = node.operator in ("Project", "Filter") and not opaque_calls(node)
    return is_light or node.operator_info.is_plumbing


@once_per_text
def step_of(node: PlanNode) -> Step | None:
    keys: Iterable[Expression]
    match node.kind:
        case Kind.JOIN:
            name, keys = "join", [key for side in join_keys_of(node) for key in side]
        case Kind.AGGREGATE if keys := aggregate_of(node).keys:
            name = "aggregation"
        case Kind.WINDOW:
            name, keys = "window", [key for key in window_keys_of(node) if key.column_ids]
        case Kind.PYTHON:
            return "UDF", *sorted(udf_names_of(node))
        case _:
            return ("explode",) if node.operator == "Generate" else None
    return name, *sorted({key.plain for key in keys})


def conditions_in(nodes: Iterable[PlanNode]) -> dict[str, Expression]:
    """The terms of the user's filters, by their text without ids."""

    def terms() -> Iterator[Expression]:
        for node in nodes:
            if node.kind is Kind.FILTER and (condition := condition_of(node)):
                yield from condition.split("AND")
            elif relation_of(node):
                yield from scan_filters_of(node, "PartitionFilters") or ()

    own = (term for term in terms() if not is_added_by_spark(term))
    return {identity(term, Level.EQUAL_LITERALS): term for term in own}


def below_totals(top: PlanNode) -> PlanNode:
    """What one row of aggregates is made of, before any filter or DISTINCT of one column."""
    node = top
    while True:
        *_, node = descend(node, "Project", "Filter", "Sort", "Expand", EXCHANGE)
        if node.kind is not Kind.AGGREGATE or not node.children:
            return node
        keys, functions = aggregate_of(node)
        if len(keys) > 1 or (keys and functions):
            return node
        node = node.children[0]


def spared_passes(facts: RunFacts, places: list[int], assumptions: str) -> Claim:
    """With the moments before each, in which the driver builds and analyses its query."""
    actions = facts.profile.actions
    claim = spared_actions(facts, places, assumptions)
    starts_ms, ends_ms = actions.starts_ms[places], np.sort(np.r_[0, actions.ends_ms])
    previous_ms = ends_ms[(ends_ms.searchsorted(starts_ms, "right") - 1).clip(0)]
    from_ms = np.maximum(previous_ms, starts_ms - _LONGEST_PREPARATION_MS)
    waits = facts.driver_waits.idle.within(Spans.between(from_ms, actions.ends_ms[places]))
    return replace(
        claim, serial_ms=waits.total_ms, serial_spans=waits, serial_share=_OF_DRIVER_TIME
    )
