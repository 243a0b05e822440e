"""What a detector says its fix would remove, and what that is worth once priced."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

from sparksleuth.impact.stage_statistics import StageStats


class EstimateMethod(StrEnum):
    MEASURED = "measured"
    MODELED = "modeled"
    NONE = "none"


class Basis(StrEnum):
    SERIAL = "serial"
    """The stage ran alone, so its saving is the run's."""
    CONTENDED = "contended"
    RESOURCE_ONLY = "resourceOnly"
    INFORMATIONAL = "informational"


class WasteUnit(StrEnum):
    MS = "ms"
    BYTES = "bytes"
    CORE_MS = "coreMs"
    CORE_HOURS = "coreHours"
    MB_SECONDS = "mbSeconds"


class RawWaste(NamedTuple):
    value: float
    unit: WasteUnit
    is_idle: bool = False
    is_reread: bool = False


class StageSaving(NamedTuple):
    stats: StageStats
    ms: float
    removed_work_ms: float = 0.0
    longest_task_left_ms: float | None = None
    """Set when the fix shortens the longest task, which otherwise bounds the stage."""


@dataclass(frozen=True)
class Claim:
    """With neither `stages` nor `serial_ms` it is of a resource, and need not shorten the run."""

    method: EstimateMethod
    raw: RawWaste | None = None
    stages: tuple[StageSaving, ...] = ()
    serial_ms: float | None = None
    """Time in which the whole run waited."""
    core_time_ms: float | None = None
    idle_core_time_ms: float | None = None
    assumptions: str | None = None

    @classmethod
    def of_stage(
        cls,
        saving: StageSaving,
        method: EstimateMethod,
        *,
        raw: RawWaste | None = None,
        core_time_ms: float | None = None,
        assumptions: str | None = None,
    ) -> Self:
        raw = raw or RawWaste(saving.ms, WasteUnit.MS)
        return cls(method, raw, (saving,), core_time_ms=core_time_ms, assumptions=assumptions)


NO_CLAIM = Claim(EstimateMethod.NONE)


class TimeRange(NamedTuple):
    low_ms: float
    high_ms: float


@dataclass(frozen=True)
class Estimate:
    claim: Claim
    basis: Basis
    wall_clock: TimeRange | None = None
    """The run time that the fix could return."""

    @property
    def high_ms(self) -> float | None:
        return self.wall_clock.high_ms if self.wall_clock else None
