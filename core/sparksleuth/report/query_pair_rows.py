"""The paired queries of a comparison as JSON, with the operators that changed."""

from collections.abc import Sequence
from heapq import nlargest

from sparksleuth.comparison.operators import Change, ComparedOperator, OperatorPair
from sparksleuth.comparison.queries import QueryPair, QueryPairing, QuerySets
from sparksleuth.report.base import Model
from sparksleuth.text.units import shorten

MOST_PAIRS = 25
MOST_OPERATORS = 20
MOST_EXPRESSIONS = 5
EXPRESSION_CHARACTERS = 400


class ExpressionRow(Model):
    before: str | None
    after: str | None


class OperatorFigures(Model):
    operator: str
    output_rows: int | None
    run_ms: int | None
    is_estimate: bool


class ChangedOperatorRow(Model):
    change: Change
    baseline: OperatorFigures | None
    candidate: OperatorFigures | None
    expressions: list[ExpressionRow]


class QueryPairRow(Model):
    base_execution_id: int
    cand_execution_id: int
    paired_by: QueryPairing
    score: float
    base_duration_ms: int | None
    cand_duration_ms: int | None
    changed_operator_count: int | None
    """`None` where a log lacks the plan."""
    changed_operators: list[ChangedOperatorRow]


class QueryIds(Model):
    base_execution_ids: list[int]
    cand_execution_ids: list[int]


def query_ids(queries: QuerySets) -> QueryIds:
    old, new = ([each.id for each in side] for side in queries)
    return QueryIds(base_execution_ids=old, cand_execution_ids=new)


def query_pair_rows(pairs: Sequence[QueryPair]) -> list[QueryPairRow]:
    """Those paired by hand, and then those whose time changed most."""

    def weight(pair: QueryPair) -> tuple[bool, int]:
        change_ms = (pair.candidate.duration_ms or 0) - (pair.baseline.duration_ms or 0)
        return pair.paired_by is QueryPairing.HAND, abs(change_ms)

    return [_pair(pair) for pair in nlargest(MOST_PAIRS, pairs, key=weight)]


def _pair(pair: QueryPair) -> QueryPairRow:
    operators = () if pair.has_same_plan else pair.operators
    changed = [each for each in operators if each.change is not Change.SAME]
    return QueryPairRow(
        base_execution_id=pair.baseline.id,
        cand_execution_id=pair.candidate.id,
        paired_by=pair.paired_by,
        score=round(pair.score, 3),
        base_duration_ms=pair.baseline.duration_ms,
        cand_duration_ms=pair.candidate.duration_ms,
        changed_operator_count=len(changed) if pair.baseline.plan and pair.candidate.plan else None,
        changed_operators=[_operator(op) for op in nlargest(MOST_OPERATORS, changed, _change_ms)],
    )


def _change_ms(pair: OperatorPair) -> float:
    old, new = ((side.time_ms or 0) if side else 0 for side in (pair.baseline, pair.candidate))
    return abs(new - old)


def _operator(pair: OperatorPair) -> ChangedOperatorRow:
    return ChangedOperatorRow(
        change=pair.change,
        baseline=_figures(pair.baseline),
        candidate=_figures(pair.candidate),
        expressions=[
            ExpressionRow(before=_short(each.before), after=_short(each.after))
            for each in pair.expressions[:MOST_EXPRESSIONS]
        ],
    )


def _short(text: str | None) -> str | None:
    return text and shorten(text, EXPRESSION_CHARACTERS)


def _figures(side: ComparedOperator | None) -> OperatorFigures | None:
    if side is None:
        return None
    return OperatorFigures(
        operator=side.title,
        output_rows=side.rows.out,
        run_ms=None if side.time_ms is None else round(side.time_ms),
        is_estimate=side.is_estimate,
    )
