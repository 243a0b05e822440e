"""One query computes the same branch of its plan more than once."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial

from msgspec import Struct

from sparksleuth.advice.remedy import Advice, Demands, change_code
from sparksleuth.advice.rewrites import Rewrite
from sparksleuth.advice.sentences import TABLE, inferred, said
from sparksleuth.advice.snippets import language_of
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.ranges import Range
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.growth import union_loop
from sparksleuth.plans.identity import Level, identity
from sparksleuth.plans.loops import fold
from sparksleuth.plans.scans import (
    delta_version_of,
    file_indexes_in,
    location_of,
    relation_of,
    scan_columns_of,
)
from sparksleuth.profile.operator_costs import ASSUMPTIONS, StageCosts, key_of
from sparksleuth.rules import cards
from sparksleuth.rules.contract import (
    MATERIAL_SHARE,
    BandPolicy,
    Confidence,
    Context,
    Detector,
    Evidence,
    Family,
    FindingType,
    FixEffort,
    Observation,
    Scope,
    Thresholds,
)
from sparksleuth.rules.plan.index import index_of, needs_plans
from sparksleuth.rules.plan.sites import RepeatedSite, Site, stage_ids_of, stages_of, task_time_ms
from sparksleuth.rules.repeats import one_pass_code
from sparksleuth.rules.repeats.one_pass import parses_whole_rows
from sparksleuth.rules.repeats.passes import is_plain_step
from sparksleuth.rules.repeats.subtrees import Subtrees, Twins
from sparksleuth.rules.repeats.union_branches import union_advice, union_claim, union_of
from sparksleuth.savings.claims import NO_CLAIM, Claim, EstimateMethod, claim_of_changes
from sparksleuth.savings.replay.changes import Shorten
from sparksleuth.spark.operators import (
    BROADCAST_EXCHANGE,
    EXCHANGE,
    FILE_BYTES_READ,
    WRAPPERS,
    Kind,
)
from sparksleuth.text.phrases import how_often
from sparksleuth.text.units import format_bytes, format_count, format_percent

_INSPECTIONS = ("show", "showString")
_SECOND_SCAN_SHARE = 0.1
_ACTION = re.compile(r"(\w+) at ")

_ASSUMPTIONS = f"{ASSUMPTIONS} The dearest branch stays. The log cannot show that one pass will do."


class DuplicateSubtreeThresholds(Thresholds, frozen=True):
    min_subtree_size: float = 3
    min_occurrences: float = 2
    stage_floor_pct: float = 0.005
    similar_task_time_share: float = MATERIAL_SHARE


class DuplicateSubtreeEvidence(Evidence, frozen=True):
    root_name: str
    subtree_size: int
    group_index: int
    sample_relation: str | None
    reads_different_versions: bool
    occurrences_identical: bool
    root_action: str | None
    stage_shares: dict[int, float]


def _card() -> cards.Card:
    found = cards.evidence_as(DuplicateSubtreeEvidence)

    def branch(row: cards.Row) -> str:
        return " over ".join(filter(None, (found(row).root_name, found(row).sample_relation)))

    columns = (
        cards.plan_site("Repeated branch", branch),
        cards.count("Operators", lambda row: found(row).subtree_size),
        cards.count("Repeats", cards.value),
    )
    return cards.Card(cards.table(*columns, cards.SAVING), counts=("branch", "branches"))


DUPLICATE_SUBTREE = FindingType(
    type="duplicatePlanSubtree",
    name="Repeated Plan Branch",
    tag="PLAN",
    family=Family.PLAN,
    description="One query computed the same branch of its plan more than once.",
    action_label="Compute the repeated branch once",
    generic_advice=(
        "Spark computes a DataFrame again wherever a query uses it. Persist it, or rewrite the "
        "query to need it once."
    ),
    evidence_type=DuplicateSubtreeEvidence,
    discriminators=("rootName", "subtreeSize"),
    changing_discriminators=("groupIndex",),
    id_slots={"rootName": 7, "subtreeSize": 8, "groupIndex": 9},
    doc_anchor="#bottleneck-duplicate-plan-subtree",
    card=_card,
    source_file=__file__,
)


def _detect(context: Context, limits: DuplicateSubtreeThresholds) -> Iterator[Observation]:
    facts = context.facts
    floor_ms = limits.stage_floor_pct * (facts.run.duration_ms or 0)
    of_path = cache(partial(identity, level=Level.ANY_NUMBERS))
    for rounds in fold(index_of(facts).branching_executions(), partial(_outline, of_path)):
        # The rounds of a loop have one plan, so only the longest is searched.
        spans_ms = [_stage_time_ms(facts, execution.stage_ids) for execution in rounds]
        if 0 < sum(spans_ms) < floor_ms:
            continue
        longest = rounds[spans_ms.index(max(spans_ms))]
        assert longest.plan
        found = Subtrees(longest.plan).twins(limits.min_subtree_size, limits.min_occurrences)
        for group_index, twins in enumerate(found):
            repeats = _in_every_round(twins, longest, rounds)
            if not 0 < _stage_time_ms(facts, repeats.stage_ids) < floor_ms:
                yield from _observe(facts, repeats, twins, group_index, limits)


def _outline(of_path: Callable[[str], str], execution: Execution) -> Hashable:
    assert execution.plan
    return execution.plan.outline.names, *map(of_path, file_indexes_in(execution.plan))


def _stage_time_ms(facts: RunFacts, stage_ids: Iterable[int]) -> int:
    return sum(stats.duration_ms for stats in stages_of(facts, stage_ids))


def _in_every_round(
    twins: Twins, first: Execution, rounds: Sequence[Execution]
) -> RepeatedSite[Site]:
    places = sorted(node.index for occurrence in twins.occurrences for node in occurrence)
    sites = []
    for execution in (first, *(other for other in rounds if other is not first)):
        assert execution.plan
        nodes = tuple(execution.plan.nodes[index] for index in places)
        stage_ids = stage_ids_of(execution, nodes) or execution.stage_ids
        sites.append(Site(execution, nodes, stage_ids, len(twins.occurrences)))
    return RepeatedSite(sites)


class _Rescans(Struct, frozen=True):
    table: str
    size_bytes: int
    position: int
    """Of the scan among each branch's nodes."""


def _rescans_in(execution: Execution, twins: Twins) -> _Rescans | None:
    """The largest scan for which all the branches read the same columns of the same files."""

    def what_it_reads(scan: PlanNode) -> tuple[object, ...]:
        columns = () if parses_whole_rows(scan) else (c.plain for c in scan_columns_of(scan))
        return execution.metric(scan, *FILE_BYTES_READ), location_of(scan), frozenset(columns)

    found = (
        _Rescans(relation.name, size_bytes, position)
        for position, scans in enumerate(zip(*twins.occurrences, strict=True))
        if (relation := relation_of(scans[0]))
        and (size_bytes := execution.metric(scans[0], *FILE_BYTES_READ))
        and len(set(map(what_it_reads, scans))) == 1
    )
    return max(found, key=lambda rescans: rescans.size_bytes, default=None)


def _one_pass_claim(
    facts: RunFacts, repeats: RepeatedSite[Site], twins: Twins, rescans: _Rescans
) -> Claim:
    """The saving runs from nothing, if the branches cannot be combined, to all but the slowest.

    Most likely only their scans go: the one pass must still apply every branch's filters.
    """
    changes = []
    for site in repeats.sites:
        assert site.execution.plan
        nodes, stages = site.execution.plan.nodes, stages_of(facts, site.stage_ids)
        costs = {stats: facts.stage_costs(site.execution, stats) for stats in stages}
        branches = [[key_of(nodes[node.index]) for node in each] for each in twins.occurrences]
        branches.sort(key=lambda keys: _likely_ms(costs.values(), set(keys)))
        spared = {key for keys in branches[:-1] for key in keys}
        scans = {keys[rescans.position] for keys in branches[:-1]}
        for stats, cost in costs.items():
            if most_ms := cost.of_branch(spared).high:
                changes.append(Shorten(stats, Range(0, cost.of_branch(scans).likely, most_ms)))
    return claim_of_changes(changes, _ASSUMPTIONS) or NO_CLAIM


def _likely_ms(costs: Iterable[StageCosts], keys: set[Hashable]) -> float:
    return sum(each.of(keys).likely for each in costs)


def _observe(
    facts: RunFacts,
    repeats: RepeatedSite[Site],
    twins: Twins,
    group_index: int,
    limits: DuplicateSubtreeThresholds,
) -> Iterator[Observation]:
    site, count = repeats.worst, len(twins.occurrences)
    root = twins.occurrences[0][0]
    relation = next(filter(None, map(relation_of, twins.occurrences[0])), None)
    across_versions = _reads_different_versions(twins)
    is_identical = twins.texts_match and not across_versions
    # Branches that only look alike are common. They are worth a rewrite if they read one table
    # at a real cost.
    if not twins.texts_match and not across_versions:
        stage_ms = task_time_ms(facts, repeats.stage_ids)
        is_cheap = stage_ms < limits.similar_task_time_share * facts.task_time_ms
        if relation is None or is_cheap:
            return
    action = _ACTION.match(site.execution.description or "")
    evidence = DuplicateSubtreeEvidence(
        root.name,
        twins.size,
        group_index,
        relation.name if relation else None,
        across_versions,
        is_identical,
        action[1] if action else None,
        _stage_shares(site),
    )
    is_waste = is_identical and evidence.root_action not in _INSPECTIONS and evidence.stage_shares
    is_barely = twins.size <= limits.min_subtree_size and count <= limits.min_occurrences
    claim, rescans = NO_CLAIM, None
    union = None if twins.texts_match or across_versions else union_of(site.execution, twins)
    if is_waste:
        claim = _claim(facts, repeats, count)
    elif union:
        claim = union_claim(facts, repeats.sites, union)
    elif not (twins.texts_match or across_versions):
        rescans = _rescans_in(site.execution, twins)
        if rescans and evidence.root_action not in _INSPECTIONS:
            claim = _one_pass_claim(facts, repeats, twins, rescans)
            # Two uses of a table's rows are ordinary, and often cannot be one.
            is_rows = not any(node.kind is Kind.AGGREGATE for node in site.nodes)
            saved_ms = sum(each.ms for each in claim.stages)
            if (
                count == 2
                and is_rows
                and saved_ms < _SECOND_SCAN_SHARE * (facts.run.duration_ms or 0)
            ):
                return
    yield repeats.observe(
        DUPLICATE_SUBTREE,
        "subtreeOccurrences",
        Band.WARNING if is_waste else Band.INFO,
        evidence,
        partial(union_advice, facts, union, relation.name)
        if union and relation
        else partial(_build_advice, facts, evidence, twins, rescans),
        claim=claim,
        cause=union_loop(site.execution) if union else None,
        confidence=Confidence.graded(
            "Spark shortens the text of plans: check that the branches filter and select the same.",
            low=not (is_identical or union) or is_barely,
            high=twins.size >= 2 * limits.min_subtree_size or count >= limits.min_occurrences + 2,
        ),
    )


def _reads_different_versions(twins: Twins) -> bool:
    versions = set()
    for occurrence in twins.occurrences:
        marks = [
            delta_version_of(node)
            for node in occurrence
            if (relation := relation_of(node)) and relation.format == "delta"
        ]
        if not all(marks):
            return False
        versions.add(tuple(marks))
    return len(versions) > 1


def _stage_shares(site: Site) -> dict[int, float]:
    """Of each stage's operators, the part that belongs to the repeated branches."""

    def count(nodes: Iterable[PlanNode]) -> Counter[int]:
        # An exchange counts where it is read: it is written by the stage with the lowest id.
        return Counter(
            stage_id
            for node in {node.accumulator_ids: node for node in nodes}.values()
            if (operator := node.operator) != "WholeStageCodegen"
            for stage_id in site.execution.stage_ids_of(node)[operator == EXCHANGE :]
        )

    assert site.execution.plan
    whole = count(site.execution.plan.nodes)
    return {stage: part / whole[stage] for stage, part in sorted(count(site.nodes).items())}


def _claim(facts: RunFacts, repeats: RepeatedSite[Site], count: int) -> Claim:
    changes = tuple(_computed_once(facts, repeats, count))
    return Claim.of_changes(EstimateMethod.MEASURED, changes) if changes else NO_CLAIM


def _computed_once(facts: RunFacts, repeats: RepeatedSite[Site], count: int) -> Iterator[Shorten]:
    spared = Range.exactly((count - 1) / count)
    for site in repeats.sites:
        keys = set(map(key_of, site.nodes))
        for stats in stages_of(facts, site.stage_ids):
            yield Shorten(
                stats, facts.stage_costs(site.execution, stats).of_branch(keys).times(spared)
            )


def _build_advice(
    facts: RunFacts, evidence: DuplicateSubtreeEvidence, twins: Twins, rescans: _Rescans | None
) -> Advice:
    operators = [node.operator for node in twins.occurrences[0]]
    top = next((name for name in operators if name not in WRAPPERS), operators[0])
    source = f" over {evidence.sample_relation}" if evidence.sample_relation else ""
    branch = f"a branch of {evidence.subtree_size} operators ({top}{source})"
    times, language = how_often(len(twins.occurrences)), language_of(facts.run)
    if evidence.reads_different_versions:
        return Advice(
            "Check that both table versions are needed",
            f"The query runs {branch} {times}, on different versions of the table.",
            change_code(
                "To find what changed, read the table's change data feed instead. It holds only "
                "the changes made since it was turned on."
            ),
            f"a query reads several versions of {TABLE}",
        )
    if not evidence.occurrences_identical:
        table = rescans.table if rescans else evidence.sample_relation
        # The metric counts whole files, of which a columnar scan reads only a part.
        files = rescans and f"Each opens {format_bytes(rescans.size_bytes)} of files of {table}."
        return Advice(
            f"Read {table} once, not {times}",
            said(
                f"The query runs {branch} {times}, with different filters or columns.",
                files or None,
            ),
            Rewrite.CONDITIONAL_AGGREGATES.offer(
                snippet=one_pass_code.conditional_aggregates(language)
            )
            + Rewrite.WINDOW_FOR_SELF_JOIN.offer(),
            f"one query scans {table} {times}",
        )
    fix = (
        "Persist the DataFrame that the branches share if it fits in memory, or rewrite the query "
        "to need it once."
    )
    snippet: str | None = one_pass_code.persisted(language)
    if all(map(is_plain_step, twins.occurrences[0])):
        snippet = None
        fix = "Rewrite the query to need it once. A cache would cost more than this scan."
    measured = said(f"The query computes {branch} {times}.")
    if top in (EXCHANGE, BROADCAST_EXCHANGE):
        measured += "Spark did not reuse the exchange."
        measured += inferred("a non-deterministic expression")
        fix += " The branches then see the same random values, which can change the result."
    return Advice(
        "Compute the repeated branch once",
        measured,
        change_code(fix, Demands(changes_steps=True), snippet=snippet),
        f"a query computes one branch over {TABLE} {times}",
    )


def _summarize(_kind: FindingType, limits: DuplicateSubtreeThresholds) -> str:
    return (
        f"A branch of {format_count(limits.min_subtree_size)} operators or more runs "
        f"{format_count(limits.min_occurrences)} times in one query, in stages that take "
        f"{format_percent(100 * limits.stage_floor_pct, 3)} of the run "
        f"({format_percent(100 * limits.similar_task_time_share, 3)} of the task time if the "
        "branches differ in their filters or columns)."
    )


DETECTOR = Detector(
    type=DUPLICATE_SUBTREE.type,
    emits=(DUPLICATE_SUBTREE,),
    scope=Scope.SQL,
    fix_effort=FixEffort.CODE,
    band_policy=BandPolicy.DERIVED,
    version=2,
    thresholds_type=DuplicateSubtreeThresholds,
    detect=_detect,
    summarize=_summarize,
    blind_spot=needs_plans,
)
