"""What the rules on sorts, shuffles, windows and aggregates share: their search and pricing."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np
from msgspec.structs import replace

from sparksleuth.advice.remedy import Advice
from sparksleuth.facts import RunFacts, derived
from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.ranges import ALL, Range
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.neighbours import producers_of
from sparksleuth.plans.nodes import Expressions
from sparksleuth.plans.rows import main_table_under
from sparksleuth.profile.operator_costs import ASSUMPTIONS
from sparksleuth.rules import cards
from sparksleuth.rules.asides import as_aside
from sparksleuth.rules.contract import (
    BandPolicy,
    Context,
    Detector,
    Evidence,
    FindingType,
    FixEffort,
    Identity,
    Observation,
    Scope,
    Thresholds,
)
from sparksleuth.rules.plan.index import needs_plans
from sparksleuth.rules.plan.sites import RepeatedSite, Site, is_material, stage_ids_of, stages_of
from sparksleuth.rules.spared_work import spared_branch
from sparksleuth.rules.stage.gc import GC
from sparksleuth.rules.stage.shuffle import SHUFFLE
from sparksleuth.rules.stage.spill import SPILL
from sparksleuth.rules.stage.stage_slowness import STAGE_SLOWNESS
from sparksleuth.savings.claims import Claim, EstimateMethod
from sparksleuth.savings.replay.changes import Shorten, TaskChange, rough_savings
from sparksleuth.spark.operators import Kind
from sparksleuth.text.units import counted, format_percent, shorten

SYMPTOMS = frozenset(kind.type for kind in (GC, SHUFFLE, SPILL, STAGE_SLOWNESS))
_LEAST_QUERY_SHARE = 0.01
"""Of the task time. So at most a hundred plans are searched, however long the log."""
_NAMED_COLUMNS = 3
_COLUMN_CHARACTERS = 40


class StepThresholds(Thresholds, frozen=True):
    min_run_share: float = 0.1
    """That the fix must save."""
    often_needed_run_share: float = 0.4
    """The same, for a step that healthy jobs have too."""


class StepEvidence(Evidence, frozen=True):
    fault: str
    input_rows: int | None

    def identity(self) -> Identity:
        return Identity(variant=self.fault)


class Avoidable(Site, frozen=True, eq=False):
    """Its value is the run time that the fix would roughly save."""

    evidence: StepEvidence
    changes: tuple[TaskChange, ...]
    build_advice: Callable[[], Advice]
    replaces: frozenset[str]
    is_often_needed: bool
    """Healthy jobs have this step too. It is listed if it is large, but makes no step."""
    cause: Hashable | None = None


class Step:
    """An operator of a costly query."""

    def __init__(self, facts: RunFacts, execution: Execution, node: PlanNode) -> None:
        self.facts, self.execution, self.node = facts, execution, node

    def stages(self, *nodes: PlanNode) -> list[StageStats]:
        """An older window has no metrics. It runs with its sort."""
        sorts = (each for node in nodes if node.kind is Kind.WINDOW for each in _sort_of(node))
        return stages_of(self.facts, stage_ids_of(self.execution, [*nodes, *sorts]))

    def spared(self, nodes: Iterable[PlanNode], share: Range = ALL) -> list[Shorten]:
        listed = list(nodes)
        return list(spared_branch(self.facts, self.execution, listed, share, self.stages(*listed)))

    def rows_named(self, rows: int | None) -> str:
        """`3,000,000 rows from orders`"""
        table = main_table_under(self.execution, self.node)
        amount = "the rows" if rows is None else counted(rows, "row")
        return f"{amount} from {table}" if table else amount

    def avoidable(
        self,
        fault: str,
        rows: int | None,
        changes: Iterable[TaskChange],
        build_advice: Callable[[], Advice],
        *,
        also_replaces: Iterable[str] = (),
        is_often_needed: bool = False,
    ) -> Avoidable:
        listed = tuple(changes)
        savings = rough_savings(listed)
        return Avoidable(
            self.execution,
            (self.node,),
            tuple(sorted(each.stats.id for each in savings)),
            sum(each.ms for each in savings),
            StepEvidence(fault, rows),
            listed,
            build_advice,
            SYMPTOMS.union(also_replaces),
            is_often_needed,
        )


def _sort_of(window: PlanNode) -> Iterator[PlanNode]:
    return islice((node for node in producers_of(window) if node.kind is Kind.SORT), 1)


def columns_named(columns: Expressions) -> str:
    """`a, b, c and 2 more`"""
    shown = [each for each in columns if not each.is_cut][:_NAMED_COLUMNS]
    rest = sum(each.item_count for each in columns) - len(shown)
    names = ", ".join(shorten(each.plain, _COLUMN_CHARACTERS) for each in shown)
    return f"{names} and {rest:,} more" if rest else names


@derived
def costly_queries(facts: RunFacts) -> list[Execution]:
    run, query = facts.run, facts.run.query_row_of_stage
    rows = query.known & facts.is_primary
    task_ms = np.bincount(query.values[rows], facts.figures.task_time_ms[rows])
    costly = np.flatnonzero(task_ms >= max(1, _LEAST_QUERY_SHARE * facts.task_time_ms)).tolist()
    return [each for row in costly if (each := run.executions[row]).plan]


def steps_of_kind(facts: RunFacts, kind: Kind) -> Iterator[Step]:
    for execution in costly_queries(facts):
        plan = execution.plan
        assert plan
        indexes = plan.outline.indexes_by_kind.get(kind, ())
        copies = plan.originals_by_copy if indexes else ()
        for index in indexes:
            if index not in copies and not plan.outline.is_under_reuse[index]:
                yield Step(facts, execution, plan.node(index))


def step_card() -> cards.Card:
    found = cards.evidence_as(StepEvidence)
    columns = (
        cards.plan_site("Operator", cards.first_node),
        cards.words("Fix", lambda row: row.advice.action, 28),
        cards.optional(cards.count("Rows in", lambda row: found(row).input_rows, 12)),
    )
    return cards.Card(cards.table(*columns, cards.SAVING), counts=("step", "steps"))


Search = Callable[[RunFacts], Iterable[Avoidable | None]]


def step_detector(kind: FindingType, search: Search) -> Detector[StepThresholds]:
    return Detector(
        type=kind.type,
        emits=(kind,),
        scope=Scope.SQL,
        fix_effort=FixEffort.CODE,
        band_policy=BandPolicy.DERIVED,
        thresholds_type=StepThresholds,
        detect=partial(_detect, kind, search),
        summarize=_summarize,
        blind_spot=needs_plans,
    )


def _detect(
    kind: FindingType, search: Search, context: Context, limits: StepThresholds
) -> Iterator[Observation]:
    """All places with one fault are one finding."""
    by_fault: dict[str, list[Avoidable]] = {}
    for site in filter(None, search(context.facts)):
        if site.value:
            by_fault.setdefault(site.evidence.fault, []).append(site)
    for sites in by_fault.values():
        changes = [change for site in sites for change in site.changes]
        claim = Claim.of_changes(EstimateMethod.MODELED, changes, ASSUMPTIONS)
        saved_ms = sum(each.ms for each in claim.stages)
        repeats = RepeatedSite(sites)
        worst = repeats.worst
        is_aside = worst.is_often_needed
        least_share = limits.often_needed_run_share if is_aside else limits.min_run_share
        if is_material(saved_ms, context.facts.run.duration_ms, least_share):
            seen = repeats.observe(
                kind, "avoidableMs", Band.WARNING, worst.evidence, worst.build_advice, claim=claim
            )
            seen = replace(seen, value=round(saved_ms), replaces=worst.replaces, cause=worst.cause)
            yield as_aside(seen) if is_aside else seen


def _summarize(kind: FindingType, limits: StepThresholds) -> str:
    share = format_percent(100 * limits.min_run_share, 3)
    return f"{kind.description} The fix saves {share} of the run, and 1 s."
