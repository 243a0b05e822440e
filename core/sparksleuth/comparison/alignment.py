"""Finds each query's counterpart in the other run: the surest ways first, each in run order."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sparksleuth.cancellation import checking_cancel
from sparksleuth.comparison.queries import QueryPairing
from sparksleuth.comparison.signatures import (
    MAX_COMBINATIONS,
    Signatures,
    Tokens,
    Traits,
    equal_pairs,
    overlap,
    written_plan,
)
from sparksleuth.facts import RunFacts
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.plans.fingerprints import normal_name
from sparksleuth.plans.identity import is_call_site
from sparksleuth.plans.stage_labels import target_label

_FEWEST_NEIGHBOURS = 10
_MIN_AGREEMENT = 0.5
_MIN_LIKENESS, _MIN_LIKENESS_OF_OTHER_JOB = 0.55, 0.8
_TELLING_COLUMNS = 4
_ORDER_WEIGHT = 0.1
_MIN_COLUMNS, _MIN_COLUMNS_OF_OTHER_TABLES = 0.3, 0.6
_WEIGHTS = (3, 3, 2, 2, 1, 1)  # In the order of `Traits`.
_OUTPUT_WEIGHT = 3
_SHELLS = ("spark shell", "pysparkshell")  # Every session at a prompt has one of these names.


@dataclass(frozen=True)
class Alignment:
    """Counts the queries that ran a stage."""

    base_executions: int
    cand_executions: int
    paired_executions: int
    bounded: bool
    """A rewritten query was compared only with those near its place in the other run."""

    @property
    def agreement(self) -> float | None:
        fewer = min(self.base_executions, self.cand_executions)
        return self.paired_executions / fewer if fewer else None

    @property
    def accepted(self) -> bool:
        return self.agreement is None or self.agreement >= _MIN_AGREEMENT


class Sort:
    """The queries of one run that have the same plan and description. The first stands for all."""

    def __init__(self, first: Execution, facts: RunFacts, signatures: Signatures) -> None:
        self.first, self._facts, self._signatures = first, facts, signatures
        self.has_stages = bool(first.stage_ids)
        self.description = signatures.of_description(first.description or "")
        self.arguments = signatures.of_text(first.command_arguments or "")
        self.plan = signatures.of_plan(written_plan(first)), self.arguments

    @cached_property
    def round(self) -> Hashable:
        return self._signatures.of_round(written_plan(self.first)), self.arguments

    @cached_property
    def traits(self) -> Traits:
        return self._signatures.traits(self.first)

    @cached_property
    def outputs(self) -> Tokens:
        writes = self._facts.writes.of(self.first)
        return frozenset(target_label(w.target) for w in writes if w.target and not w.discards_rows)

    @property
    def given_name(self) -> str | None:
        """A description that somebody chose."""
        return None if is_call_site(self.first.description or "") else self.description or None


Entry = tuple[Execution, Sort]
Found = tuple[Execution, Execution, QueryPairing, float]


def likeness(one: Sort, other: Sort) -> float:
    """From 0 to 1. What neither of them has does not count."""
    parts = [
        *zip(_WEIGHTS, one.traits, other.traits, strict=True),
        (_OUTPUT_WEIGHT, one.outputs, other.outputs),
    ]
    known = [(weight, overlap(a, b)) for weight, a, b in parts if a or b]
    return sum(w * share for w, share in known) / sum(w for w, _ in known) if known else 0


def align(
    baseline: list[Entry], candidate: list[Entry], *, is_one_job: bool
) -> tuple[list[Found], bool]:
    """Takes the pairs from both lists. Also says whether the search was bounded."""
    found: list[Found] = []

    def take(paired_by: QueryPairing, key_of: Callable[[Sort], Hashable | None]) -> None:
        scores: dict[tuple[Sort, Sort], float] = {}
        for (old, was), (new, now) in equal_pairs(baseline, candidate, lambda e: key_of(e[1])):
            if paired_by is not QueryPairing.PLAN and (was, now) not in scores:
                scores[was, now] = likeness(was, now)
            found.append((old, new, paired_by, scores.get((was, now), 1)))

    def take_unique(paired_by: QueryPairing, key_of: Callable[[Sort], Hashable | None]) -> None:
        """What several sorts of one run have tells none of them."""
        if baseline and candidate:
            old, new = (
                Counter((key_of(sort), sort.has_stages) for sort in _by_sort(side))
                for side in (baseline, candidate)
            )
            sure = {key for key in old if key[0] and old[key] == new[key] == 1}
            take(paired_by, lambda s: key if (key := (key_of(s), s.has_stages)) in sure else None)

    take(QueryPairing.PLAN, lambda sort: (sort.plan, sort.has_stages, sort.description))
    take(QueryPairing.PLAN, lambda sort: (sort.plan, sort.has_stages) if sort.first.plan else None)
    take_unique(QueryPairing.OUTPUT, lambda sort: sort.outputs)
    take_unique(
        QueryPairing.DESCRIPTION, lambda s: s.given_name and (s.given_name, s.traits.tables)
    )
    take(
        QueryPairing.LIKENESS,
        lambda s: (s.round, s.has_stages, s.description) if s.first.plan else None,
    )
    old, new = _by_sort(baseline), _by_sort(candidate)
    for score, was, now in _alike(list(old), list(new), is_one_job=is_one_job):
        while old[was] and new[now]:
            found.append((old[was].popleft(), new[now].popleft(), QueryPairing.LIKENESS, score))
    return found, len(old) * len(new) > MAX_COMBINATIONS


def _by_sort(entries: Iterable[Entry]) -> dict[Sort, deque[Execution]]:
    found: dict[Sort, deque[Execution]] = {}
    for execution, sort in entries:
        found.setdefault(sort, deque()).append(execution)
    return found


def _alike(
    baseline: Sequence[Sort], candidate: Sequence[Sort], *, is_one_job: bool
) -> list[tuple[float, Sort, Sort]]:
    """The most alike first. Among near equals, those at the same place in their runs."""
    least = _MIN_LIKENESS if is_one_job else _MIN_LIKENESS_OF_OTHER_JOB
    found = [
        (score, was, now)
        for was, now in _combinations(baseline, candidate)
        if _could_be_one(was, now, is_one_job=is_one_job) and (score := likeness(was, now)) >= least
    ]
    places = {sort: n / len(side) for side in (baseline, candidate) for n, sort in enumerate(side)}

    def rank(each: tuple[float, Sort, Sort]) -> tuple[bool, float]:
        score, was, now = each
        # One that ran no stage may have failed early, or be the command around one that did.
        distance = abs(places[was] - places[now])
        return was.has_stages != now.has_stages, _ORDER_WEIGHT * distance - score

    return sorted(found, key=rank)


def _combinations(
    baseline: Sequence[Sort], candidate: Sequence[Sort]
) -> Iterator[tuple[Sort, Sort]]:
    reach = max(_FEWEST_NEIGHBOURS, MAX_COMBINATIONS // max(1, len(baseline)))
    for place, was in enumerate(checking_cancel(baseline)):
        middle = place * len(candidate) // len(baseline)
        first = max(0, min(middle - reach // 2, len(candidate) - reach))
        yield from ((was, now) for now in candidate[first : first + reach])


def _could_be_one(one: Sort, other: Sort, *, is_one_job: bool) -> bool:
    """Most queries of a job share its operators and its call stack, so those prove nothing."""
    was, now = one.traits, other.traits
    if was.tables & now.tables:
        return (
            not (was.columns and now.columns) or overlap(was.columns, now.columns) >= _MIN_COLUMNS
        )
    if not is_one_job and len(was.columns & now.columns) < _TELLING_COLUMNS:
        return False
    if not (was.columns or now.columns):
        return one.has_stages and other.has_stages and was.operators == now.operators
    least = _MIN_COLUMNS_OF_OTHER_TABLES if was.tables or now.tables else _MIN_COLUMNS
    return overlap(was.columns, now.columns) >= least


def are_named_alike(baseline: Run, candidate: Run) -> bool:
    """As `etl 2025-01-31` and `etl 2025-02-01 fixed` are. Other runs need more proof of a pair."""
    short, long = sorted(
        (normal_name(run.app.name or "") for run in (baseline, candidate)), key=len
    )
    return long.startswith(short) and short not in _SHELLS
