"""Ranks kinds of fix: findings of one type, with what they would save together."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from sparksleuth.analysis.findings import Finding
from sparksleuth.cancellation import checking_cancel
from sparksleuth.facts import RunFacts
from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.ranges import NOTHING, Range
from sparksleuth.rules.contract import FindingType
from sparksleuth.savings.claims import RawWaste, WasteUnit
from sparksleuth.savings.margin import widened
from sparksleuth.savings.wording import Saving, time_meaning, waste_of
from sparksleuth.text.units import format_duration, round_whole


class GroupKind(StrEnum):
    TIME = "time"
    RESOURCE = "resource"
    COUNT = "count"


class FixGroup(Struct, frozen=True, dict=True):
    kind: GroupKind
    members: tuple[Finding, ...]
    """Best first."""
    saving_ms: Range | None = None
    stage_count: int | None = None
    waste: RawWaste | None = None

    @cached_property
    def _stated_ms(self) -> Range | None:
        estimates = [member.estimate for member in self.members]
        return widened(self.saving_ms, estimates) if self.saving_ms else None

    @property
    def recoverable_ms(self) -> float | None:
        return self._stated_ms.high if self._stated_ms else None

    @property
    def finding_type(self) -> FindingType:
        return self.members[0].kind

    @property
    def band(self) -> Band:
        return min((member.band for member in self.members), key=lambda band: band.rank)

    @property
    def action(self) -> str:
        """Its members' action where they agree, else the type's."""
        first = self.members[0].advice.action
        is_shared = all(each.advice.action == first for each in checking_cancel(self.members))
        return first if is_shared else self.finding_type.action_label

    @property
    def saving(self) -> Saving | None:
        if (ms := self._stated_ms) and round_whole(ms.high):
            meaning = time_meaning(self.members[0].estimate)
            return Saving(format_duration(ms.high), meaning, raw=ms.high, range_ms=ms)
        return waste_of(self.waste) if self.waste else None


def roll_up(facts: RunFacts, findings: Iterable[Finding]) -> tuple[FixGroup, ...]:
    """Savings of run time come first. Other units are never compared, so those go by band."""
    members: dict[tuple[FindingType, GroupKind, WasteUnit | None], list[Finding]] = {}
    for finding in findings:
        if not finding.is_actionable:
            continue
        raw = finding.estimate.claim.raw
        if finding.estimate.wall_clock:
            members.setdefault((finding.kind, GroupKind.TIME, None), []).append(finding)
        elif raw:
            members.setdefault((finding.kind, GroupKind.RESOURCE, raw.unit), []).append(finding)
        else:
            members.setdefault((finding.kind, GroupKind.COUNT, None), []).append(finding)
    groups = [_group(facts, kind, found) for (_, kind, _), found in members.items()]
    kinds = list(GroupKind)
    groups.sort(key=lambda g: (kinds.index(g.kind), -(g.saving_ms or NOTHING).high, g.band.rank))
    return tuple(groups)


def _group(facts: RunFacts, kind: GroupKind, found: list[Finding]) -> FixGroup:
    members = tuple(sorted(found, key=lambda finding: finding.priority))
    if kind is GroupKind.COUNT:
        return FixGroup(kind, members)
    if kind is GroupKind.RESOURCE:
        wastes = [raw for member in members if (raw := member.estimate.claim.raw)]
        values = [waste.value for waste in wastes]
        # Each figure of unused memory is another view of the same executors.
        total = max(values) if wastes[0].unit is WasteUnit.MB_SECONDS else sum(values)
        return FixGroup(kind, members, waste=wastes[0]._replace(value=total))
    stage_ids = {stage_id for member in members for stage_id in member.stage_ids}
    stage_ids.update(part.stats.id for member in members for part in member.estimate.claim.stages)
    saving_ms = members[0].estimate.saving_ms
    if len(members) > 1:
        saving_ms = facts.forecaster.joint_saving([each.estimate for each in members])
    return FixGroup(kind, members, saving_ms, len(stage_ids))
