"""A finding as a row of a table."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec import Struct

from sparksleuth.advice.remedy import Advice
from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.repeats import Repeat
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import PlanNode
from sparksleuth.savings.wording import Saving
from sparksleuth.text.units import counted
from sparksleuth.views.stage_figures import stage_number

_Evidence = TypeVar("_Evidence", bound=Struct)


class Entry(NamedTuple):
    """It is the `Row` that a rule's card reads."""

    finding: Finding
    analysis: Analysis
    # Where the row stands for the same finding in other runs of its query, too.
    repeat: Repeat | None = None

    @property
    def members(self) -> tuple[Finding, ...]:
        return self.repeat.members if self.repeat else (self.finding,)

    @property
    def saving(self) -> Saving | None:
        return (self.repeat or self.finding).saving

    @property
    def priority(self) -> tuple[float, ...]:
        """The likeliest saving first, since that is the one shown."""
        saving_ms = (self.repeat.joint if self.repeat else self.finding.estimate).saving_ms
        own = self.finding.priority
        return (own[0] if saving_ms is None else -saving_ms.likely, *own)

    @property
    def facts(self) -> RunFacts:
        return self.analysis.facts

    @property
    def stats(self) -> StageStats:
        assert self.finding.stats, "only for the columns of a type that is found in stages"
        return self.finding.stats

    @property
    def value(self) -> float | None:
        return self.finding.observation.value

    @property
    def value_text(self) -> str | None:
        return self.finding.observation.value_text

    @property
    def stage_number(self) -> str:
        return stage_number(self.stats.stage)

    @property
    def stage_ids(self) -> tuple[int, ...]:
        return self.finding.stage_ids

    @property
    def stage_numbers(self) -> str:
        return self.stage_number if self.finding.stats else ", ".join(map(str, self.stage_ids))

    @property
    def nodes(self) -> tuple[PlanNode, ...]:
        return self.finding.observation.nodes

    @property
    def place(self) -> str:
        """`query 4, stages 7, 9`."""
        if self.repeat:
            return self.repeat.scope
        execution, stage_count = self.finding.observation.execution, len(self.stage_ids)
        parts = [f"query {execution.id}"] if execution else []
        if stage_count > 3:
            parts.append(counted(stage_count, "stage"))
        elif stage_count:
            parts.append(f"{'stage' if stage_count == 1 else 'stages'} {self.stage_numbers}")
        return ", ".join(parts)

    @property
    def advice(self) -> Advice:
        return self.finding.advice

    @property
    def confidence(self) -> str | None:
        return self.finding.confidence.level if self.finding.confidence else None

    def evidence(self, kind: type[_Evidence]) -> _Evidence:
        assert isinstance(self.finding.evidence, kind)
        return self.finding.evidence


def folded_entries(analysis: Analysis, findings: Iterable[Finding]) -> list[Entry]:
    """One for each finding, or for each repeat among them."""
    return [Entry(lead, analysis, repeat) for lead, repeat in analysis.repeats.fold(findings)]
