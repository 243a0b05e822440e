"""A union of like branches over the same tables, where one pass would do."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from sparksleuth.advice.remedy import Advice, Demands, change_code
from sparksleuth.advice.rewrites import Rewrite
from sparksleuth.advice.snippets import language_of
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.ranges import ALL, NOTHING, Range
from sparksleuth.metrics.spans import Spans
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.identity import Level, identity
from sparksleuth.plans.loops import FEWEST_ROUNDS
from sparksleuth.plans.scans import source_of
from sparksleuth.profile.operator_costs import key_of
from sparksleuth.rules.plan.sites import Site, stage_ids_of, stages_of
from sparksleuth.rules.repeats import one_pass_code
from sparksleuth.rules.repeats.one_pass import (
    MOST_PASTED,
    LoopKey,
    above_key,
    grouped_snippet,
    loop_key_of,
    remaining_share,
)
from sparksleuth.rules.repeats.passes import conditions_in, is_source, step_of
from sparksleuth.rules.repeats.subtrees import Twins
from sparksleuth.rules.spared_work import shortened
from sparksleuth.savings.claims import Claim, EstimateMethod
from sparksleuth.savings.replay.changes import DropStage, Shorten, TaskChange
from sparksleuth.spark.operators import Kind

# Of the driver's time for the spared branches. Each is analysed, planned and compiled by itself.
_OF_DRIVER_TIME = Range(0.3, 0.8, 1)
_BUILDING_MS_PER_BRANCH = 50


class Union(Struct, frozen=True):
    branches: Sequence[Sequence[PlanNode]]
    key: LoopKey | None
    """Where the branches differ only in the value that they filter by."""

    def own_steps(self, branch: Sequence[PlanNode]) -> list[PlanNode]:
        """Those that one pass must still do for each branch."""
        if self.key:
            return above_key(branch, self.key)
        shared = (node for node in branch if node.kind is Kind.JOIN or is_source(node))
        below = {each for node in shared for each in node.walk()}
        return [node for node in branch if not (node in below or node.operator_info.is_plumbing)]


def union_of(execution: Execution, twins: Twins) -> Union | None:
    plan, branches = execution.plan, twins.occurrences[: MOST_PASTED + 1]
    assert plan

    def joins_union(top: PlanNode) -> bool:
        above = (node for node in plan.ancestors(top) if not node.operator_info.is_plumbing)
        return next((n.operator for n in above if n.operator != "Project"), None) == "Union"

    def aggregates(branch: Sequence[PlanNode]) -> tuple[str, ...]:
        return tuple(identity(n, Level.ANY_LITERALS) for n in branch if n.kind is Kind.AGGREGATE)

    if len(branches) < FEWEST_ROUNDS or not all(joins_union(each[0]) for each in branches):
        return None
    if len({frozenset(map(source_of, filter(is_source, each))) for each in branches}) > 1:
        return None
    is_one_code = len(set(map(aggregates, branches))) == 1
    key = loop_key_of([conditions_in(each) for each in branches]) if is_one_code else None
    return Union(twins.occurrences, key)


def union_claim(facts: RunFacts, sites: Sequence[Site], union: Union) -> Claim:
    count = len(union.branches)
    lead_ms = count * _BUILDING_MS_PER_BRANCH
    own = (
        facts.driver_waits.window_of(site.execution) for site in sites if site.execution.start_ms
    )
    waits = facts.driver_waits.idle.within(Spans.of((start - lead_ms, end) for start, end in own))
    return Claim(
        EstimateMethod.MODELED,
        changes=tuple(c for site in sites for c in _changes(facts, site.execution, union)),
        serial_ms=waits.total_ms,
        serial_share=_OF_DRIVER_TIME.times(Range.exactly(1 - 1 / count)),
        serial_spans=waits,
        assumptions="One branch stays, and takes on the rows of the others. Less is planned.",
    )


def _changes(facts: RunFacts, execution: Execution, union: Union) -> Iterator[TaskChange]:
    assert execution.plan
    nodes = execution.plan.nodes
    first, *later = ([nodes[node.index] for node in each] for each in union.branches)
    share = remaining_share(facts, execution, later[-1], first, union.own_steps(later[-1]))
    spared = [node for branch in later for node in branch]
    keys, dropped_ms = set(map(key_of, spared)), 0
    kept = stages_of(facts, stage_ids_of(execution, first))
    for stats in stages_of(facts, stage_ids_of(execution, spared)):
        costs = facts.stage_costs(execution, stats)
        if kept and costs.lies_within(keys):
            dropped_ms += stats.run_time_ms
            yield DropStage(stats)
        else:
            yield shortened(stats, costs, keys, costs.of_branch(keys).times(ALL.minus(share)))
    if dropped_ms:
        main = max(kept, key=lambda stats: stats.run_time_ms)
        yield Shorten(main, NOTHING.minus(share.times(Range.exactly(dropped_ms))))


def union_advice(facts: RunFacts, union: Union, table: str) -> Advice:
    count = f"{len(union.branches):,}"
    if union.key:
        return _per_value(facts, union, union.key, table)
    branches = union.branches[: MOST_PASTED + 1]
    own = [union.own_steps(each) for each in branches]
    groupings = {frozenset(filter(None, map(step_of, steps))) for steps in own}
    demands, language = Demands(changes_steps=True), language_of(facts.run)
    if len(groupings) > 1:
        one, differ = "GROUPING SETS query", "keys"
        remedy = change_code(
            "Aggregate once, with GROUPING SETS, or unpivot the key columns with stack() and group "
            "by the name and the value. Move each branch's filter into its aggregates.",
            demands,
            snippet=one_pass_code.grouping_sets(language),
        )
    elif any(node.kind is Kind.AGGREGATE for node in own[0]):
        one, differ = "aggregation", "filters or aggregates"
        remedy = Rewrite.CONDITIONAL_AGGREGATES.offer(
            snippet=one_pass_code.conditional_aggregates(language)
        )
    elif len({frozenset(conditions_in(each)) for each in branches}) == 1:
        one, differ = "unpivot", "columns"
        remedy = change_code(
            "Turn the columns into rows in one pass, with unpivot() or stack(). They must have one "
            "type.",
            demands,
            snippet=one_pass_code.unpivoted(language, len(union.branches)),
        )
    else:
        one, differ = "CASE WHEN", "filters"
        remedy = change_code(
            "Read the rows once, and set what differs between the branches with when() or CASE "
            "WHEN. A row that several branches take then comes only once.",
            demands,
            snippet=one_pass_code.case_per_branch(language),
        )
    return Advice(
        f"Replace the union of {count} branches with one {one}",
        f"The query is a union of {count} branches with different {differ}, so it scans {table} "
        f"{count} times.",
        remedy,
        f"a union scans {table} {count} times",
    )


def _per_value(facts: RunFacts, union: Union, key: LoopKey, table: str) -> Advice:
    count, steps = f"{len(union.branches):,}", union.own_steps(union.branches[0])
    if any(node.kind in (Kind.AGGREGATE, Kind.WINDOW, Kind.TOP_ROWS) for node in steps):
        one = "groupBy"
        fix = (
            f"Filter once, with isin(), and add {key.name} to the keys of each groupBy and window. "
            "A value without rows then gives no row."
        )
    else:
        one = "filter"
        fix = (
            f"Filter once for all values of {key.name}, with isin(), and use when() or CASE for "
            "what differs between the branches. A row that several branches take then comes once."
        )
    snippet = grouped_snippet(language_of(facts.run), key, steps)
    return Advice(
        f"Replace the union of {count} branches with one {one}",
        f"The query is a union of {count} branches that differ only in a filter on {key.name}, so "
        f"it scans {table} {count} times.",
        change_code(fix, Demands(changes_steps=True), snippet=snippet),
        f"a union scans {table} {count} times, once per {key.name}",
    )
