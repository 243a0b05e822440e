"""One walk over all plans, shared by the plan detectors: a streaming log holds thousands."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple

from sparksleuth.facts import RunFacts, derived
from sparksleuth.model.plans import Execution, Plan, PlanNode, PlanOutline
from sparksleuth.model.run import Run
from sparksleuth.plans.python_calls import ARROW_EVAL_PYTHON, BATCH_EVAL_PYTHON
from sparksleuth.plans.scans import likeness_at
from sparksleuth.spark.operators import (
    BROADCAST_EXCHANGE,
    FILES_WRITTEN,
    SCAN,
    Kind,
    is_join,
)

MERGE = "MergeIntoCommand"
WRITE = "Write"
"""Stands for every operator that counts the files it writes."""

_INDEXED = frozenset(
    {SCAN, BROADCAST_EXCHANGE, BATCH_EVAL_PYTHON, ARROW_EVAL_PYTHON, MERGE, "Union"}
)


class NodePlace(NamedTuple):
    execution: Execution
    plan: Plan
    node: PlanNode

    def metric(self, names: tuple[str, ...]) -> int | None:
        return self.execution.metric(self.node, *names)

    def has_metric(self, names: tuple[str, ...]) -> bool:
        return any(metric.name in names for metric in self.node.metrics)

    def ancestors(self) -> Iterator[PlanNode]:
        return self.plan.ancestors(self.node)


_Indexes = dict[PlanOutline, list[int]]


class PlanIndex:
    """The operators that detectors start from, without the copies that reuse makes.

    Only the nodes that are asked for are built.
    """

    def __init__(self, run: Run) -> None:
        links_stages = any(execution.stage_ids for execution in run.executions)
        self.executions = [
            each
            for each in run.executions
            if each.plan
            and (each.stage_ids or each.driver_values or each.error_message or not links_stages)
        ]
        """Those that did work. A command's plan is logged again by the query nested in it."""
        self._outlines = [each.plan.outline for each in self.executions if each.plan]
        self._indexes: dict[str, _Indexes] = {}
        for outline in set(self._outlines):
            for index, heading in _headed_indexes(outline):
                self._indexes.setdefault(heading, {}).setdefault(outline, []).append(index)
        self._places: dict[str, list[NodePlace]] = {}

    def places(self, *operators: str) -> list[NodePlace]:
        for operator in set(operators) - self._places.keys():
            self._places[operator] = list(self._places_at(self._indexes.get(operator, {})))
        return [place for operator in operators for place in self._places[operator]]

    def joins(self) -> list[NodePlace]:
        return self.places(*sorted(filter(is_join, self._indexes)))

    def scans_with(self, metric_names: tuple[str, ...]) -> Iterator[NodePlace]:
        """Those that have any of these metrics."""
        metered = {
            outline: own
            for outline, indexes in self._indexes.get(SCAN, {}).items()
            if (own := [each for each in indexes if outline.metrics_named(each, metric_names)])
        }
        return self._places_at(metered)

    def scans_in(self, is_wanted: Callable[[Execution], bool]) -> Iterator[NodePlace]:
        scans = self._indexes.get(SCAN, {})
        for execution, outline in self._queries_with(scans):
            if is_wanted(execution):
                yield from _places_in(execution, scans[outline])

    @cached_property
    def unlike_scans(self) -> list[NodePlace]:
        """One of the scans that a loop's rounds repeat with the same text and kinds of metric."""
        scans, seen = self._indexes.get(SCAN, {}), set[Hashable]()
        found: list[NodePlace] = []
        for execution, outline in self._queries_with(scans):
            assert execution.plan
            for index in scans[outline]:
                if (key := likeness_at(execution.plan, index)) not in seen:
                    seen.add(key)
                    found += _places_in(execution, [index])
        return found

    def branching_executions(self) -> list[Execution]:
        """Those with a join, a union or several scans."""
        found = {place.execution for place in (*self.joins(), *self.places("Union"))}
        several = {outline: own for outline, own in self._indexes.get(SCAN, {}).items() if own[1:]}
        found.update(
            one.execution
            for one, following in pairwise(self._places_at(several))
            if one.execution is following.execution
        )
        return [execution for execution in self.executions if execution in found]

    def _places_at(self, indexes: _Indexes) -> Iterator[NodePlace]:
        for execution, outline in self._queries_with(indexes):
            yield from _places_in(execution, indexes[outline])

    def _queries_with(self, indexes: _Indexes) -> Iterator[tuple[Execution, PlanOutline]]:
        queries = zip(self.executions, self._outlines, strict=True) if indexes else ()
        return compress(queries, map(indexes.__contains__, self._outlines))


def _places_in(execution: Execution, indexes: list[int]) -> list[NodePlace]:
    plan = execution.plan
    assert plan
    copies = plan.originals_by_copy
    return [NodePlace(execution, plan, plan.node(each)) for each in indexes if each not in copies]


def _headed_indexes(outline: PlanOutline) -> Iterator[tuple[int, str]]:
    for index, operator in enumerate(outline.operators):
        if operator.name in _INDEXED or operator.kind is Kind.JOIN:
            yield index, operator.name
        elif operator.kind is Kind.WRITE and any(
            metric.name in FILES_WRITTEN for metric in outline.metrics[index]
        ):
            yield index, WRITE


@derived
def index_of(facts: RunFacts) -> PlanIndex:
    return PlanIndex(facts.run)


@derived
def needs_plans(facts: RunFacts) -> str | None:
    # A query that failed in analysis never had a plan.
    if any(not (query.plan or query.error_message) for query in facts.run.executions):
        return "The plan of a query is missing from this log."
    return None


def needs_plan_metric(
    what: str, operators: tuple[str, ...], is_blind: Callable[[NodePlace], bool]
) -> Callable[[RunFacts], str | None]:
    return lambda facts: _blind_spot(facts, what, map(is_blind, index_of(facts).places(*operators)))


def needs_scan_metric(
    what: str, lacks_it: Callable[[NodePlace], bool]
) -> Callable[[RunFacts], str | None]:
    """`lacks_it` may read a scan's text and which metrics it has, but not their values."""
    return lambda facts: _blind_spot(facts, what, map(lacks_it, index_of(facts).unlike_scans))


def _blind_spot(facts: RunFacts, what: str, are_blind: Iterator[bool]) -> str | None:
    return f"This log does not report {what}." if any(are_blind) else needs_plans(facts)
