"""Which query of one run is which of the other."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sparksleuth.comparison.signatures import Signatures
from sparksleuth.facts import RunFacts
from sparksleuth.model.plans import Execution

if TYPE_CHECKING:
    from sparksleuth.comparison.operators import OperatorPair


class QueryPairing(StrEnum):
    """How two queries were paired."""

    HAND = "hand"
    PLAN = "plan"
    """The same plan, on any dates, paths and engine."""
    OUTPUT = "output"
    """Only these two write to that table or path."""
    DESCRIPTION = "description"
    """Only these two have that description, and they read the same tables."""
    LIKENESS = "likeness"


class Runs(NamedTuple):
    baseline: RunFacts
    candidate: RunFacts
    signatures: Signatures


@dataclass(eq=False, repr=False)
class QueryPair:
    baseline: Execution
    candidate: Execution
    paired_by: QueryPairing
    score: float
    """How alike they are, from 0 to 1."""
    _runs: Runs

    def __repr__(self) -> str:
        return f"<QueryPair {self.baseline.id}:{self.candidate.id} by {self.paired_by}>"

    @property
    def has_same_plan(self) -> bool:
        """On the same engine too. Quick: then `operators` holds no change."""
        old, new, of_plan = self.baseline.plan, self.candidate.plan, self._runs.signatures.of_plan
        if not (old and new):
            return False
        return old.outline.operators == new.outline.operators and of_plan(old) == of_plan(new)

    @cached_property
    def operators(self) -> "tuple[OperatorPair, ...]":
        """The two plans, aligned. Slow for a large plan: ask only for the pairs that you show."""
        from sparksleuth.comparison.operators import align_operators

        before, after, signatures = self._runs
        return align_operators((before, self.baseline), (after, self.candidate), signatures)


class QuerySets(NamedTuple):
    baseline: tuple[Execution, ...]
    candidate: tuple[Execution, ...]
