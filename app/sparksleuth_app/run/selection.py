"""What the user is looking at, shared by every page. It imports no Qt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sparksleuth.analysis.findings import Finding
from sparksleuth.impact.stage_statistics import StageStats


@dataclass(frozen=True)
class Selected:
    """A stage, a finding in it, or a finding that has no stage of its own."""

    stage_row: int | None = None
    finding: Finding | None = None

    def position_in(self, stages: Iterable[StageStats | None]) -> int | None:
        found = (n for n, stats in enumerate(stages) if stats and stats.row == self.stage_row)
        return next(found, None)


class Selection:
    def __init__(self) -> None:
        self.current = Selected()
        self._observers: list[Callable[[Selected], None]] = []

    def observe(self, observer: Callable[[Selected], None]) -> None:
        """Tell `observer` now, and after every selection. It must live as long as the run."""
        self._observers.append(observer)
        observer(self.current)

    def select(self, selected: Selected) -> None:
        """Selecting the same thing again is announced too: it reopens a closed inspector."""
        self.current = selected
        for observer in self._observers:
            observer(selected)

    def select_stage(self, stage_row: int) -> None:
        self.select(Selected(stage_row))
