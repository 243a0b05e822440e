"""Lines up the queries of two runs, keeping their order, as a diff lines up text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sparksleuth.comparison.jaccard import TokenSets
from sparksleuth.comparison.signatures import QuerySignature

MAX_CELLS = 1_000_000
_BAND_MARGIN = 100
_MIN_AGREEMENT = 0.5
_OPERATOR_WEIGHT, _FRAME_WEIGHT, _DESCRIPTION_WEIGHT = 4, 2, 1
# Scores are whole millionths, so that equal sums tie exactly.
_FULL_SCORE, _MIN_SCORE = 1_000_000, 550_000
_SKIP_BASELINE, _SKIP_CANDIDATE, _MATCH = range(3)


@dataclass(frozen=True)
class Alignment:
    base_executions: int
    cand_executions: int
    pairs: tuple[tuple[int, int], ...]
    """Places in the two sequences."""

    @property
    def paired_executions(self) -> int:
        return len(self.pairs)

    @property
    def bounded(self) -> bool:
        """Only a band around the diagonal was searched."""
        return self.base_executions * self.cand_executions > MAX_CELLS

    @property
    def agreement(self) -> float | None:
        fewer = min(self.base_executions, self.cand_executions)
        return len(self.pairs) / fewer if fewer else None

    @property
    def accepted(self) -> bool:
        return self.agreement is None or self.agreement >= _MIN_AGREEMENT


def align(baseline: Sequence[QuerySignature], candidate: Sequence[QuerySignature]) -> Alignment:
    fewer = min(len(baseline), len(candidate))
    # An equal beginning is always part of a best alignment.
    start = next((place for place in range(fewer) if baseline[place] != candidate[place]), fewer)
    pairs = [(place, place) for place in range(start)]
    if start < fewer:
        is_bounded = len(baseline) * len(candidate) > MAX_CELLS
        margin = _BAND_MARGIN if is_bounded else len(baseline) + len(candidate)
        rest = _best_pairs(baseline[start:], candidate[start:], margin)
        pairs += [(start + row, start + column) for row, column in rest]
    return Alignment(len(baseline), len(candidate), tuple(pairs))


class _Scorer:
    """Scores each distinct query once: a loop runs the same few over and over."""

    def __init__(self, queries: Sequence[QuerySignature]) -> None:
        distinct: dict[QuerySignature, int] = {}
        self._codes = np.array([distinct.setdefault(each, len(distinct)) for each in queries])
        self._operators, self._frames, self._descriptions = map(
            TokenSets, zip(*distinct, strict=True)
        )

    def scores(self, query: QuerySignature, first: int, end: int) -> NDArray[np.int64]:
        rows, places = np.unique(self._codes[first:end], return_inverse=True)
        total = _OPERATOR_WEIGHT * self._operators.jaccard(query.operators, rows)
        weights = np.full(len(rows), _OPERATOR_WEIGHT)
        for weight, sets, tokens in (
            (_FRAME_WEIGHT, self._frames, query.frames),
            (_DESCRIPTION_WEIGHT, self._descriptions, query.description),
        ):
            if tokens:
                total += weight * sets.jaccard(tokens, rows)
                weights += weight * (sets.sizes[rows] > 0)
        scores: NDArray[np.int64] = np.rint(_FULL_SCORE * total / weights).astype(np.int64)
        return scores[places]


def _best_pairs(
    baseline: Sequence[QuerySignature], candidate: Sequence[QuerySignature], margin: int
) -> list[tuple[int, int]]:
    """Fills the table from its far corner, so that the walk back meets the lower ids first."""
    scorer, surplus = _Scorer(candidate), len(candidate) - len(baseline)
    best = np.zeros(len(candidate) + 1, np.int64)
    bands: list[tuple[int, bytes]] = []
    for row in reversed(range(len(baseline))):
        first = max(0, row + min(0, surplus) - margin)
        end = min(len(candidate), row + max(0, surplus) + margin + 1)
        scores = scorer.scores(baseline[row], first, end)
        matched = np.where(scores >= _MIN_SCORE, scores + best[first + 1 : end + 1], -1)
        matched_onwards = np.maximum.accumulate(matched[::-1])[::-1]
        moves = np.where(matched == matched_onwards, _MATCH, _SKIP_CANDIDATE).astype(np.uint8)
        moves[matched_onwards < best[first:end]] = _SKIP_BASELINE
        bands.append((first, moves.tobytes()))
        best[first:end] = np.maximum(best[first:end], matched_onwards)
        best[max(0, first - 1)] = best[first]  # The next band begins one further left.

    pairs, column = [], 0
    for row, (first, band) in enumerate(reversed(bands)):
        place = max(0, column - first)
        if place < len(band) and band[place] != _SKIP_BASELINE:
            pairs.append((row, first + band.index(_MATCH, place)))
            column = pairs[-1][1] + 1
    return pairs
