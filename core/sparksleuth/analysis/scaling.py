"""Reads the scaling curve."""

from collections.abc import Sequence

from sparksleuth.analysis.what_if import Prediction

# The replay cannot tell run times apart that are closer than this.
_SAME_TIME_SHARE = 0.01


def best_case(curve: Sequence[Prediction]) -> Prediction | None:
    """The fewest cores that reach the curve's shortest run time. The curve ascends in cores."""
    timed = [(point.predicted_ms, point) for point in curve if point.predicted_ms is not None]
    limit_ms = (1 + _SAME_TIME_SHARE) * min((ms for ms, _ in timed), default=0)
    return next((point for ms, point in timed if ms <= limit_ms), None)


def size_pct(point: Prediction, peak_cores: int) -> float | None:
    """Of the executors that the run had at its peak."""
    return None if point.cores is None else 100 * point.cores / peak_cores
