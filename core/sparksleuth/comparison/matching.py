"""Pairs two runs' queries, and sorts their stages into pairs, replanned groups and the rest."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sparksleuth.cancellation import checking_cancel
from sparksleuth.comparison.alignment import (
    Alignment,
    Entry,
    Sort,
    align,
    are_named_alike,
    likeness,
)
from sparksleuth.comparison.deltas import StageDeltas
from sparksleuth.comparison.options import CompareOptions, HandPair, UnknownPairError
from sparksleuth.comparison.pairing import (
    NAME_ONLY_SCORE,
    Entrants,
    Quality,
    StagePair,
    pair_outside_sql,
    pair_within,
)
from sparksleuth.comparison.queries import QueryPair, QueryPairing, QuerySets, Runs
from sparksleuth.comparison.sides import ComparedStage, Side, run_time_ms, totals_of
from sparksleuth.comparison.signatures import Signatures, reads_only_delta_log, written_plan
from sparksleuth.model.plans import Execution
from sparksleuth.model.stages import StageTotals
from sparksleuth.plans.identity import Level, identity

# What a side without stages did: nothing, which is known.
_NO_WORK = StageTotals(*[0] * len(StageTotals.__struct_fields__))


class StageSets(NamedTuple):
    baseline: tuple[ComparedStage, ...]
    candidate: tuple[ComparedStage, ...]


@dataclass(frozen=True, eq=False)
class Replanned:
    """What is left of one query that the two runs cut into stages differently, or a whole loop."""

    base_execution_id: int
    cand_execution_id: int
    baseline: tuple[ComparedStage, ...]
    candidate: tuple[ComparedStage, ...]

    @cached_property
    def deltas(self) -> StageDeltas:
        sides = (self.baseline, self.candidate)
        return StageDeltas.between(*(totals_of(stages) if stages else _NO_WORK for stages in sides))

    @property
    def moved_ms(self) -> int:
        """How far its executor run time changed, either way."""
        return abs(run_time_ms(self.candidate) - run_time_ms(self.baseline))


@dataclass(frozen=True, eq=False)
class Matching:
    pairs: tuple[StagePair, ...]
    """By the baseline's stage id."""
    replanned: tuple[Replanned, ...]
    unmatched: StageSets
    bookkeeping: StageSets
    alignment: Alignment
    query_pairs: tuple[QueryPair, ...]
    """By the baseline's id."""
    unpaired_queries: QuerySets
    loops: Mapping[QueryPair, QuerySets]
    """Where one query stands for a loop: that query, and all the rounds."""

    @cached_property
    def runtime_coverage(self) -> float | None:
        """The share of both runs' executor run time that is in pairs or replanned groups."""
        covered_ms = run_time_ms(s for pair in self.pairs for s in (pair.baseline, pair.candidate))
        covered_ms += sum(run_time_ms(each.baseline + each.candidate) for each in self.replanned)
        whole_ms = covered_ms + sum(map(run_time_ms, self.unmatched))
        return covered_ms / whole_ms if whole_ms else None


class _Field:
    """One run's queries, and its stages by the query that they belong to."""

    def __init__(self, side: Side, signatures: Signatures, by_hand: Container[int | None]) -> None:
        self.side, self.run, self._signatures = side, side.run, signatures
        self.bookkeeping: list[ComparedStage] = []
        self.stages: dict[Execution, list[ComparedStage]] = {}
        self.cuts: dict[Execution, Hashable] = {}
        """Equal for two queries with the same final plan, cut into the same stages."""
        self.sorts: dict[Execution, Sort] = {}
        by_id: dict[int | None, list[ComparedStage]] = {}
        for stage in side.stages.values():
            if stage.id not in by_hand or stage.stats.stage.execution_id is None:
                by_id.setdefault(stage.stats.stage.execution_id, []).append(stage)
        self._sorts: dict[Hashable, Sort] = {}
        self._is_bookkeeping: dict[Hashable, bool] = {}
        for execution in checking_cancel(self.run.executions):
            self._add(execution, by_id.pop(execution.id, []))
        self.outside_sql = sorted((s for rest in by_id.values() for s in rest), key=lambda s: s.id)

    def _add(self, execution: Execution, stages: list[ComparedStage]) -> None:
        facts, plan = self.side.analysis.facts, execution.plan
        key = self._signatures.of_batch(execution)
        if (sort := self._sorts.get(key)) is None:
            sort = Sort(execution, facts, self._signatures)
            key = key or (sort.plan, sort.description, sort.has_stages)
            sort = self._sorts.setdefault(key, sort)
        self.sorts[execution] = sort
        if not stages:
            return
        is_as_written = plan is execution.first_plan
        number = sort.plan[0] if is_as_written else self._signatures.of_plan(plan)
        own, parts = [], []
        for stage in stages:
            part = number, self.run.plan_part_of(stage.stats.stage)[1]
            if part not in self._is_bookkeeping:
                self._is_bookkeeping[part] = bool(plan and reads_only_delta_log(plan, part[1]))
            if self._is_bookkeeping[part]:
                self.bookkeeping.append(stage)
            else:
                own.append(stage)
                parts.append(part if part[1] else (number, stage.name))
        if own:
            self.stages[execution], self.cuts[execution] = own, tuple(parts)

    @cached_property
    def rounds(self) -> list[tuple[Execution, ...]]:
        """The queries that ran stages, by their plan on any literals."""
        found: dict[Hashable, list[Execution]] = {}
        for query in checking_cancel(self.stages):
            found.setdefault(self.sorts[query].round, []).append(query)
        return list(map(tuple, found.values()))

    def entries(self, taken: Container[int | None] = ()) -> list[Entry]:
        return [each for each in self.sorts.items() if each[0].id not in taken]


def match_stages(baseline: Side, candidate: Side, options: CompareOptions) -> Matching:
    """`UnknownPairError` if a pair by hand names what its run lacks."""
    sides, signatures = (baseline, candidate), Signatures(options.normalize_paths)
    _check(options.query_pairs, "query", [side.run.executions_by_id for side in sides])
    _check(options.stage_pairs, "stage", [side.stages for side in sides])
    by_hand = [{pair[place] for pair in options.stage_pairs} for place in (0, 1)]
    base, cand = (_Field(side, signatures, ids) for side, ids in zip(sides, by_hand, strict=True))
    runs = Runs(baseline.analysis.facts, candidate.analysis.facts, signatures)
    queries, alignment = _pair_queries(base, cand, options.query_pairs, runs)
    loops = dict(_loops(base, cand, queries))
    pairs, replanned = _pair_stages(base, cand, (q for q in queries if q not in loops), signatures)
    for pair, rounds in loops.items():
        stages = (
            tuple(stage for query in own for stage in field.stages[query])
            for field, own in zip((base, cand), rounds, strict=True)
        )
        replanned.append(Replanned(pair.baseline.id, pair.candidate.id, *stages))
    if alignment.accepted:
        loose = ((field.run, field.outside_sql) for field in (base, cand))
        pairs += (
            each
            for each in pair_outside_sql(next(loose), next(loose), signatures)
            if each.baseline.id not in by_hand[0] and each.candidate.id not in by_hand[1]
        )
    pairs += (
        StagePair(baseline.stages[old], candidate.stages[new], Quality.ALIGNED, NAME_ONLY_SCORE)
        for old, new in options.stage_pairs
        if old is not None and new is not None
    )
    placed: set[object] = {*base.bookkeeping, *cand.bookkeeping}
    placed.update(stage for each in replanned for stage in each.baseline + each.candidate)
    for some in (pairs, queries):
        placed.update([each.baseline for each in some], [each.candidate for each in some])
    return Matching(
        pairs=tuple(sorted(pairs, key=lambda pair: pair.baseline.id)),
        replanned=tuple(replanned),
        unmatched=StageSets(
            *(tuple(s for s in side.stages.values() if s not in placed) for side in sides)
        ),
        bookkeeping=StageSets(tuple(base.bookkeeping), tuple(cand.bookkeeping)),
        alignment=alignment,
        query_pairs=tuple(queries),
        unpaired_queries=QuerySets(
            *(tuple(q for q in side.run.executions if q not in placed) for side in sides)
        ),
        loops=loops,
    )


def _check(pairs: Iterable[HandPair], kind: str, known: Sequence[Container[int]]) -> None:
    for pair in pairs:
        for run, wanted, ids in zip(("baseline", "candidate"), pair, known, strict=True):
            if wanted is not None and wanted not in ids:
                raise UnknownPairError(f"the {run} ran no {kind} {wanted}")


def _pair_queries(
    base: _Field, cand: _Field, by_hand: Sequence[HandPair], runs: Runs
) -> tuple[list[QueryPair], Alignment]:
    given = []
    for old_id, new_id in by_hand:
        if old_id is not None and new_id is not None:
            old, new = base.run.executions_by_id[old_id], cand.run.executions_by_id[new_id]
            score = likeness(base.sorts[old], cand.sorts[new])
            given.append(QueryPair(old, new, QueryPairing.HAND, score, runs))
    is_one_job = are_named_alike(base.run, cand.run)
    # With those paired by hand, or each later round of their loop would move up by one.
    found, is_bounded = align(base.entries(), cand.entries(), is_one_job=is_one_job)
    if by_hand:
        old_ids, new_ids = ({pair[place] for pair in by_hand} for place in (0, 1))
        found = [each for each in found if each[0].id not in old_ids and each[1].id not in new_ids]
        old_ids.update(each[0].id for each in found)
        new_ids.update(each[1].id for each in found)
        found += align(base.entries(old_ids), cand.entries(new_ids), is_one_job=is_one_job)[0]
    pairs = given + [QueryPair(*each, runs) for each in found]
    paired = sum(each.baseline in base.stages and each.candidate in cand.stages for each in pairs)
    # Taking one pair apart must not undo the others.
    counts = (
        sum(query.id not in apart for query in field.stages)
        for field, apart in (
            (base, {old for old, new in by_hand if new is None}),
            (cand, {new for old, new in by_hand if old is None}),
        )
    )
    alignment = Alignment(next(counts), next(counts), paired, is_bounded)
    return sorted(pairs if alignment.accepted else given, key=lambda p: p.baseline.id), alignment


def _loops(
    base: _Field, cand: _Field, queries: Sequence[QueryPair]
) -> Iterator[tuple[QueryPair, QuerySets]]:
    """The pairs of a loop's only paired round. The other query does the work of all the rounds."""
    for side, (field, other) in enumerate(((base, cand), (cand, base))):
        pairs = {(pair.baseline, pair.candidate)[side]: pair for pair in queries}
        if not pairs or pairs.keys() >= field.stages.keys():
            continue
        singles = {rounds[0] for rounds in other.rounds if len(rounds) == 1}
        for rounds in field.rounds:
            own = [pairs[query] for query in rounds if query in pairs]
            if len(rounds) == 1 or len(own) > 1 or not own or own[0].paired_by is QueryPairing.HAND:
                continue
            single = (own[0].candidate, own[0].baseline)[side]
            # With a round's own values, it only ran that round.
            if single in singles and _literal_texts(single) not in map(_literal_texts, rounds):
                yield own[0], QuerySets((single,), rounds) if side else QuerySets(rounds, (single,))


def _literal_texts(query: Execution) -> list[str]:
    plan = written_plan(query)
    return [identity(text, Level.EQUAL_LITERALS) for text in plan.texts] if plan else []


def _pair_stages(
    base: _Field, cand: _Field, queries: Iterable[QueryPair], signatures: Signatures
) -> tuple[list[StagePair], list[Replanned]]:
    pairs: list[StagePair] = []
    replanned = []
    # By place, so that the first round of a loop pairs the stages of all its rounds.
    known: dict[Hashable, list[tuple[int, int, StagePair]]] = {}
    for query in checking_cancel(queries):
        old, new = base.stages.get(query.baseline, []), cand.stages.get(query.candidate, [])
        if not (old and new):
            continue
        cuts = base.cuts[query.baseline], cand.cuts[query.candidate]
        if cuts[0] == cuts[1]:
            pairs += [StagePair(*both, Quality.EXACT, 1) for both in zip(old, new, strict=True)]
            continue
        if cuts not in known:
            sides = (
                Entrants(base.run, query.baseline, old),
                Entrants(cand.run, query.candidate, new),
            )
            places = {stage: place for side in (old, new) for place, stage in enumerate(side)}
            found = pair_within(*sides, signatures)
            known[cuts] = [(places[each.baseline], places[each.candidate], each) for each in found]
        own = [
            StagePair(old[was], new[now], like.quality, like.score, like.has_other_operators)
            for was, now, like in known[cuts]
        ]
        pairs += own
        if len(own) < max(len(old), len(new)):
            taken = {stage for each in own for stage in (each.baseline, each.candidate)}
            rests = (tuple(stage for stage in side if stage not in taken) for side in (old, new))
            replanned.append(Replanned(query.baseline.id, query.candidate.id, *rests))
    return pairs, replanned


def matched_coverage(baseline: Side, candidate: Side) -> float:
    """The share of all stages whose fingerprint is equally frequent in both runs."""
    base, cand = (
        Counter(side.analysis.facts.stage_fingerprints[s.stats.row] for s in side.stages.values())
        for side in (baseline, candidate)
    )
    paired = sum(count for fingerprint, count in base.items() if cand[fingerprint] == count)
    stages = base.total() + cand.total()
    return 2 * paired / stages if stages else 1
