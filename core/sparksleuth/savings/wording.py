"""Estimates as they are shown, with what they count."""

from typing import NamedTuple

from sparksleuth.metrics.ranges import Range
from sparksleuth.savings.claims import Basis, Estimate, EstimateMethod, RawWaste, WasteUnit
from sparksleuth.savings.margin import stated_saving
from sparksleuth.text.units import (
    KIB,
    MS_PER_HOUR,
    format_bytes,
    format_core_time,
    format_duration,
    format_number,
    round_to,
    round_whole,
)

_OF_RUN_TIME = "of run time"
_OF_BATCH_TIME = "of batch time"
_SECONDS_PER_HOUR = 3600


class Saving(NamedTuple):
    amount: str
    """For a range, its high end."""
    meaning: str
    low: str | None = None
    """The low end of a range, where that is above zero."""
    may_be_zero: bool = False
    raw: float | RawWaste | None = None
    """What `amount` rounds. A number is elapsed time, in milliseconds."""
    range_ms: Range | None = None
    """Where the saving is of elapsed time."""

    @property
    def likely(self) -> str:
        """The figure that leads wherever a person reads it: `about 3m 50s`, or `1.2 core-h`."""
        return likely_figure(self.range_ms) if self.range_ms else self.amount

    @property
    def ends(self) -> str | None:
        return ends_of(self.range_ms) if self.range_ms else None

    @property
    def in_short(self) -> str:
        """`about 3m 50s of run time`."""
        return f"{self.likely} {self.meaning}"

    @property
    def in_full(self) -> str:
        """`about 3m 50s of run time (3m 30s to 3m 55s)`."""
        return self.in_short + (f" ({self.ends})" if self.ends else "")

    @property
    def figure(self) -> str:
        """The report's `impact`, which is the range."""
        if self.may_be_zero:
            return f"up to {self.amount}"
        return f"{self.low}–{self.amount}" if self.low else self.amount

    def __str__(self) -> str:
        return f"{self.figure} {self.meaning}"

    @property
    def is_elapsed_time(self) -> bool:
        return self.meaning in (_OF_RUN_TIME, _OF_BATCH_TIME)


def likely_figure(saving_ms: Range) -> str:
    if not round_whole(saving_ms.likely):
        return f"up to {format_duration(saving_ms.high)}"
    return f"about {format_duration(saving_ms.likely)}"


def ends_of(saving_ms: Range) -> str | None:
    """`3m 30s to 3m 55s`. `None` where that would add nothing to `likely_figure`."""
    low = format_duration(saving_ms.low) if round_whole(saving_ms.low) else "0"
    high = format_duration(saving_ms.high)
    return f"{low} to {high}" if low != high and round_whole(saving_ms.likely) else None


def time_meaning(estimate: Estimate) -> str:
    return _OF_BATCH_TIME if estimate.is_of_stream else _OF_RUN_TIME


def saving_of(estimate: Estimate) -> Saving | None:
    """`None` where there is no figure, or it would print as zero."""
    if (saving_ms := stated_saving(estimate)) is None:
        return waste_of(estimate.claim.raw) if estimate.claim.raw else None
    return time_saving(saving_ms, time_meaning(estimate))


def time_saving(saving_ms: Range, meaning: str) -> Saving | None:
    low_ms, _, high_ms = saving_ms
    if round_whole(high_ms) == 0:
        return None
    low, high = format_duration(low_ms), format_duration(high_ms)
    if round_whole(low_ms) == 0:
        return Saving(high, meaning, may_be_zero=True, raw=high_ms, range_ms=saving_ms)
    return Saving(high, meaning, None if low == high else low, raw=high_ms, range_ms=saving_ms)


def waste_of(waste: RawWaste) -> Saving | None:
    figure: str | None
    match waste.unit:
        case WasteUnit.MS:
            figure = format_duration(waste.value) if round_whole(waste.value) else None
            meaning = "of task time"
        case WasteUnit.BYTES:
            figure = format_bytes(waste.value) if round_whole(waste.value) else None
            meaning = "read repeatedly" if waste.is_reread else "of data"
        case WasteUnit.MB_SECONDS:
            figure, meaning = _format_memory_time(waste.value), "of memory held unused"
        case WasteUnit.CORE_MS | WasteUnit.CORE_HOURS:
            in_hours = waste.unit is WasteUnit.CORE_HOURS
            figure = format_core_time(waste.value * MS_PER_HOUR if in_hours else waste.value)
            meaning = "of idle capacity" if waste.is_idle else "of core time"
    return Saving(figure, meaning, raw=waste) if figure else None


def _format_memory_time(mib_seconds: float) -> str | None:
    gib_hours = mib_seconds / KIB / _SECONDS_PER_HOUR
    if gib_hours >= 0.1:
        return f"{format_number(round_to(gib_hours, 1))} GiB-h"
    return f"{round_whole(mib_seconds):,} MiB-s" if round_whole(mib_seconds) else None


def provenance_of(estimate: Estimate) -> str | None:
    """How the figure came about."""
    if estimate.basis is Basis.INFORMATIONAL:
        return None
    if estimate.replayed_ms is not None and (saving_ms := stated_saving(estimate)):
        low, _, high = map(format_duration, saving_ms)
        text = "From a replay of the run's own tasks with this fix"
        if low == high:
            return f"{text}."
        likely = format_duration(estimate.replayed_ms)
        return f"{text}; the log does not settle all its rates, and {likely} is the likeliest."
    source = (
        "Worked out from logged times and sizes"
        if estimate.claim.method is EstimateMethod.MEASURED
        else "Modelled from logged figures and assumed rates"
    )
    if estimate.claim.serial_share.low < 1:
        return f"{source}; the log shows the wait, and how much of it a fix returns is assumed."
    return (
        source
        + {
            Basis.SERIAL: "; nothing else ran meanwhile, so the run gains all of it.",
            Basis.CONTENDED: "; other stages ran meanwhile, so the run may gain only part of it.",
            Basis.RESOURCE_ONLY: "; it frees resources and need not shorten the run.",
        }[estimate.basis]
    )
