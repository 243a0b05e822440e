"""Stages too small to report one by one, whose common fault is reported once, on the worst."""

from collections.abc import Iterable, Sequence

from sparksleuth.impact.claims import StageSaving
from sparksleuth.model.units import counted

MIN_POOLED_MS = 5000
"""A JVM's warm-up alone can cost less than this, however large a share of a short run it is."""


def largest_first(savings: Iterable[StageSaving]) -> tuple[StageSaving, ...]:
    return tuple(sorted(savings, key=lambda saving: -saving.ms))


def describe_pool(savings: Sequence[StageSaving]) -> str:
    """Follows a sentence about the first stage."""
    if len(savings) == 1:
        return ""
    others = counted(len(savings) - 1, "other small stage")
    return f" The same holds in {others}, and the saving covers them all."
