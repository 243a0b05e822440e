"""Pairs the stages of two paired queries, and the stages outside SQL."""

from collections.abc import Callable, Hashable, Iterable
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from sparksleuth.comparison.alignment import are_named_alike
from sparksleuth.comparison.deltas import StageDeltas
from sparksleuth.comparison.plan_trees import Branch, counterparts, tree_of
from sparksleuth.comparison.sides import ComparedStage
from sparksleuth.comparison.signatures import Signatures, equal_pairs, overlap, words_in
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.plans.discovery import LISTING, discovery_of
from sparksleuth.plans.fingerprints import normal_name
from sparksleuth.plans.table_names import split_path, tables_read_as_rdds
from sparksleuth.profile.stage_operators import StageOperators
from sparksleuth.spark.operators import SCAN, Kind

NAME_ONLY_SCORE = 0.5
# Every engine counts their rows, and no rewrite moves them between stages unnoticed.
_ANCHORS = (Kind.SOURCE, Kind.JOIN, Kind.AGGREGATE)


class Quality(StrEnum):
    EXACT = "exact"
    STRUCTURAL = "structural"
    ALIGNED = "aligned"


class StagePair(Struct, eq=False):
    baseline: ComparedStage
    candidate: ComparedStage
    quality: Quality
    score: float
    has_other_operators: bool = False

    @property
    def pair_id(self) -> str:
        return f"b{self.baseline.id}-c{self.candidate.id}"

    @property
    def deltas(self) -> StageDeltas:
        return StageDeltas.between(self.baseline.totals, self.candidate.totals)

    @property
    def moved_ms(self) -> int:
        """How far its executor run time changed, either way. 0 if that is unknown."""
        before, after = self.baseline.totals.run_time_ms, self.candidate.totals.run_time_ms
        return 0 if before is None or after is None else abs(after - before)


class Entrants(NamedTuple):
    """The stages of one query that are still to pair."""

    run: Run
    execution: Execution
    stages: list[ComparedStage]


class _Part(NamedTuple):
    """A stage's operators, each under a name that its counterpart has too."""

    stage: ComparedStage
    operators: dict[Branch, Branch]

    @property
    def anchors(self) -> frozenset[Branch]:
        return frozenset(name for name, own in self.operators.items() if own.node.kind in _ANCHORS)

    @property
    def tables(self) -> frozenset[str]:
        scans = (own for own in self.operators.values() if own.node.operator == SCAN)
        return frozenset(own.source for own in scans if own.source and own.source != SCAN)


def pair_within(baseline: Entrants, candidate: Entrants, signatures: Signatures) -> list[StagePair]:
    """Two stages pair when they hold the same scans, joins and aggregates."""
    trees = [tree_of(each.execution.plan, signatures) for each in (baseline, candidate)]
    pairs = counterparts(trees[0][0], trees[1][0]) if all(trees) else {}
    shared = frozenset(pairs.values())
    old, new = _parts(baseline, trees[0], pairs), _parts(candidate, trees[1], {})
    keys: tuple[Callable[[_Part], Hashable | None], ...] = (
        lambda part: frozenset(part.operators) or None,
        lambda part: part.anchors & shared or None,
        # One that only reads a shuffle, or only writes.
        lambda part: None if part.anchors else shared.intersection(part.operators) or None,
    )
    found = [pair for key_of in keys for pair in equal_pairs(old, new, key_of)]
    found += _pair_unseen(old, new)
    found += [(was, now) for now, was in _pair_unseen(new, old)]
    still_read = frozenset[str]().union(*(part.tables for part in (*old, *new)))
    for side in (old, new):
        side[:] = [part for part in side if not part.anchors & shared]
    if len(old) == len(new) == 1 and not old[0].operators.keys().isdisjoint(new[0].operators):
        found.append((old[0], new[0]))
    is_same = signatures.of_plan(baseline.execution.plan) == signatures.of_plan(
        candidate.execution.plan
    )
    judged = [(_judged(*both, signatures, is_same_plan=is_same), both[0]) for both in found]
    # One of a union's forty scans is not the counterpart of the one scan that replaced them all.
    return [p for p, was in judged if p.quality is Quality.EXACT or not was.tables & still_read]


def _pair_unseen(own: list[_Part], others: list[_Part]) -> list[tuple[_Part, _Part]]:
    """A stage that failed shows no operators. Its RDDs still have their names."""

    def steps(part: _Part) -> Hashable:
        stage = part.stage.stats.stage
        return frozenset(map(normal_name, stage.scope_names or [part.stage.name]))

    unseen = [part for part in own if not part.operators]
    own[:] = [part for part in own if part.operators]
    found = equal_pairs(unseen, others, steps)
    own += unseen
    return found


def _parts(entrants: Entrants, tree: list[Branch], names: dict[Branch, Branch]) -> list[_Part]:
    run, execution, stages = entrants
    by_index = {branch.node.index: branch for branch in tree}
    parts = []
    for stage in stages:
        nodes = StageOperators(run, execution, stage.stats.stage).nodes if tree else ()
        own = (by_index[node.index] for node in nodes if node.index in by_index)
        parts.append(_Part(stage, {names.get(each, each): each for each in own}))
    return parts


def _judged(was: _Part, now: _Part, signatures: Signatures, *, is_same_plan: bool) -> StagePair:
    def described(part: _Part, describe: Callable[[Branch], str]) -> dict[Branch, str]:
        return {name: text for name, own in part.operators.items() if (text := describe(own))}

    def text(branch: Branch) -> str:
        return f"{signatures.of_text(branch.node.text)} {branch.source or ''}"

    def structure(branch: Branch) -> str:
        return "" if branch.node.operator == "Project" else branch.node.operator

    seen = bool(was.operators) + bool(now.operators)
    if seen == 1 or not (seen or is_same_plan):
        return StagePair(was.stage, now.stage, Quality.ALIGNED, NAME_ONLY_SCORE)
    texts = described(was, text), described(now, text)
    if texts[0] == texts[1]:
        return StagePair(was.stage, now.stage, Quality.EXACT, 1)
    is_alike = described(was, structure) == described(now, structure)
    score = overlap(*(words_in(each.values()) for each in texts))
    quality = Quality.STRUCTURAL if is_alike else Quality.ALIGNED
    return StagePair(was.stage, now.stage, quality, score, has_other_operators=not is_alike)


def pair_outside_sql(
    baseline: tuple[Run, Iterable[ComparedStage]],
    candidate: tuple[Run, Iterable[ComparedStage]],
    signatures: Signatures,
) -> list[StagePair]:
    """RDD stages, and the jobs in which Spark lists files or reads their schema."""
    is_one_job = are_named_alike(baseline[0], candidate[0])
    known: dict[Hashable, _Loose] = {}  # A loop repeats its stages.

    def loose(run: Run, compared: ComparedStage) -> tuple[ComparedStage, _Loose]:
        stage = compared.stats.stage
        job = run.jobs_by_id.get(stage.job_ids[0]) if stage.job_ids else None
        description = (job and job.description) or ""
        key = stage.name, stage.call_stack, stage.scope_names, stage.rdd_names, description
        if key not in known:
            found, tables = discovery_of(run, stage), tables_read_as_rdds(stage)
            if LISTING.match(description):
                tables = [split_path(description.partition("<br/>")[2].partition(",")[0])[0]]
            name = signatures.of_description(compared.name)
            known[key] = _Loose(
                normal_name(name) if is_one_job else name,  # Lines move as a job is edited.
                frozenset(map(normal_name, signatures.of_call_stack(stage.call_stack or ""))),
                found.purpose if found else frozenset(map(normal_name, stage.scope_names)),
                frozenset(map(normal_name, tables)),
            )
        return compared, known[key]

    old, new = ([loose(run, each) for each in stages] for run, stages in (baseline, candidate))
    pairs = [
        StagePair(was, now, Quality.EXACT, 1)
        for (was, _), (now, _) in equal_pairs(old, new, lambda each: each[1])
    ]
    keys: tuple[Callable[[tuple[ComparedStage, _Loose]], Hashable | None], ...] = (
        lambda each: (each[1].name, each[1].steps, each[1].tables),
        lambda each: (each[1].steps, each[1].tables) if each[1].tables else None,
        lambda each: (each[1].name, each[1].steps),
        lambda each: (each[1].name, each[1].frames) if each[1].frames else None,
    )
    if not is_one_job:
        keys = keys[:2]
    return pairs + [
        StagePair(was, now, Quality.ALIGNED, NAME_ONLY_SCORE)
        for key_of in keys
        for (was, _), (now, _) in equal_pairs(old, new, key_of)
    ]


class _Loose(NamedTuple):
    name: str
    frames: frozenset[str]
    steps: Hashable
    tables: frozenset[str]
