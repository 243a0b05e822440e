"""Both accounts, rolled up by operator and by line, and as one list of parts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from sparksleuth.cancellation import checking_cancel
from sparksleuth.metrics.allocation import Allocation
from sparksleuth.metrics.overlap import LONGEST_MS
from sparksleuth.metrics.scorecard import Scorecard
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.plans.shapes import Shapes
from sparksleuth.plans.writes import Writes
from sparksleuth.profile.actions import NO_ACTION, Actions
from sparksleuth.profile.activities import Activity, TaskUse
from sparksleuth.profile.attempts import Attempts
from sparksleuth.profile.code.locations import Certainty, CodeLocation, Locations
from sparksleuth.profile.core_time import CoreTime
from sparksleuth.profile.driver_waits import DriverWaits
from sparksleuth.profile.operator_costs import StageCosts
from sparksleuth.profile.parts import Part, joined, largest_first, unattributed
from sparksleuth.profile.run_time import RunTime
from sparksleuth.profile.stage_division import StageDivision


class Line(Struct, frozen=True, eq=False):
    location: CodeLocation
    run_ms: float
    core_ms: float
    stage_rows: tuple[int, ...]
    action_places: tuple[int, ...]
    """In `Actions.all`, of the actions whose time with no task running it holds."""


class Profile:
    def __init__(
        self,
        run: Run,
        stage_stats: Sequence[StageStats],
        allocation: Allocation,
        scorecard: Scorecard,
        shapes: Shapes,
        writes: Writes,
        waits: DriverWaits,
        locations: Locations,
        costs_of: Callable[[Execution, StageStats], StageCosts],
    ) -> None:
        self._run, self._locations = run, locations
        attempts = Attempts(run, stage_stats[0].roles if stage_stats else None)
        self.actions = Actions(run, shapes, waits)
        self.run_time = RunTime(run, allocation, attempts, self.actions, waits)
        self.core_time = CoreTime(run, allocation, scorecard, attempts, waits, self.run_time)
        self._division = StageDivision(
            run, stage_stats, writes, self.run_time, self.core_time, costs_of
        )

    @property
    def why_run_time_unknown(self) -> str | None:
        """Then no figure of run time may be shown. Those of core time still hold."""
        if self._run.reading.clock_step_back_ms:
            return "The driver's clock stepped back."
        if self.run_time.whole_ms >= LONGEST_MS:
            return "The log's times are not plausible."
        return None if self.run_time.whole_ms else "The log covers no time."

    def parts_of_stage(self, row: int) -> list[Part]:
        """Its operators and the rest, largest first. They add up to the stage's time."""
        return self.parts_of_like_stages([row])

    def parts_of_like_stages(self, rows: list[int]) -> list[Part]:
        """The same for stages that run the same part of one plan. A few stand for many."""
        return self._division.parts_of(rows)

    def beside_operators(self, rows: Sequence[int]) -> list[Part]:
        """The stages' task overhead, failed attempts and unlogged tasks."""
        return list(self._division.beside_operators(rows))

    @cached_property
    def operators(self) -> Sequence[Part]:
        """By run time, largest first. The rounds of a loop may be one part."""
        by_operator: dict[Hashable, list[Part]] = {}
        for rows, samples in checking_cancel(self._division.pools):
            for part in self._division.operators_of(rows, samples):
                assert part.node
                by_operator.setdefault((part.query, part.node.index), []).append(part)
        return largest_first(
            [joined(same, max(p.count for p in same)) for same in by_operator.values()]
        )

    @cached_property
    def parts(self) -> Sequence[Part]:
        """Largest first. They add up to the run time: like operators, stages without a plan, and
        each activity.
        """
        by_label: dict[str, list[Part]] = {}
        for part in (*self.operators, *self._division.rest_of_stages()):
            by_label.setdefault(part.label, []).append(part)
        parts = [joined(same, sum(p.count for p in same)) for same in by_label.values()]
        rows = np.delete(np.arange(len(self._run.stages)), self.run_time.listing_rows).tolist()
        parts += (p for p in self._division.beside_operators(rows) if p.kind is TaskUse.OVERHEAD)
        core_ms = {
            Activity.FAILED_TASKS: float(self.core_time.failed_ms.sum()),
            Activity.LISTING: float(
                self._division.useful_core_ms[self.run_time.listing_rows].sum()
            ),
        }
        parts += (
            Part(
                label=each.label,
                run_ms=ms,
                core_ms=core_ms.get(each, 0),
                basis=each.basis,
                kind=each,
            )
            for each, ms in self.run_time.by_activity.items()
            if each not in (Activity.TASKS, Activity.UNKNOWN)
        )
        rest = unattributed(
            self.run_time.whole_ms - sum(part.run_ms for part in parts),
            self.core_time.stage_ms.sum() - sum(part.core_ms for part in parts),
        )
        return largest_first([*parts, rest])

    @cached_property
    def lines(self) -> Sequence[Line]:
        """By run time, largest first. A line holds its stages, and its action's other time."""
        locations, actions, stages = self._locations, self.actions, self._run.stages
        of_action = [locations.of_query(action) for action in actions.all]
        of_stage: list[CodeLocation | None] = []
        known: dict[Hashable, CodeLocation | None] = {}  # A loop repeats its call sites.
        origins = self._run.stage_columns.origins
        for stage, origin, place in zip(stages, origins, actions.of_stage.tolist(), strict=True):
            location = None if place == NO_ACTION else of_action[place]
            if stage.execution_id is None:
                sites = origin, id(location)
                if sites not in known:
                    known[sites] = locations.of_stage(stage) or location
                location = known[sites]
            of_stage.append(location)
        rows_by_line, places_by_line = _by_line(of_stage), _by_line(of_action)
        waits_ms = sum(self.run_time.waits_ms.values(), np.zeros(len(of_action)))
        lines = []
        for key in rows_by_line | places_by_line:
            rows, places = rows_by_line.get(key, []), places_by_line.get(key, [])
            found = [of_action[place] for place in places] or [of_stage[rows[0]]]
            location = max(filter(None, found), key=_doubt)
            run_ms = self.run_time.stage_ms[rows].sum() + waits_ms[places].sum()
            core_ms = self.core_time.stage_ms[rows].sum()
            lines.append(Line(location, float(run_ms), float(core_ms), (*rows,), (*places,)))
        return sorted(lines, key=lambda line: (-line.run_ms, -line.core_ms))


def _doubt(location: CodeLocation) -> tuple[bool, int]:
    """A line's time is only as certain as the least certain of its actions."""
    return location.certainty is Certainty.LIKELY, len(location.other_candidates)


def _by_line(locations: Sequence[CodeLocation | None]) -> dict[tuple[str, int], list[int]]:
    places: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for place, location in enumerate(locations):
        if location:
            places[location.file, location.line].append(place)
    return places
