"""The one owner of what is derived from a run. It all goes when the run is closed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial, wraps
from itertools import chain
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from msgspec.structs import replace

from sparksleuth.cancellation import check_cancelled
from sparksleuth.cost.measuring import usage_of
from sparksleuth.cost.usage import Usage
from sparksleuth.failures.recorded import Failures
from sparksleuth.metrics.allocation import allocation_of
from sparksleuth.metrics.executor_usage import ExecutorUsage, executor_usages
from sparksleuth.metrics.native_spill import NativeSpill
from sparksleuth.metrics.round_sample import StandIns, has_long_loop, stand_ins
from sparksleuth.metrics.rounds import LEAST_ROUND_MS, rounds_by_row
from sparksleuth.metrics.scorecard import scorecard_of
from sparksleuth.metrics.stage_statistics import StageStats, stage_statistics
from sparksleuth.metrics.task_skew import RunSkew, run_skew
from sparksleuth.model.application import DRIVER
from sparksleuth.model.attached import NO_ATTACHMENTS, Attachments
from sparksleuth.model.config import Config
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.model.stages import StageTotals
from sparksleuth.model.tasks import Flags, Ints, Measure, Rows
from sparksleuth.plans.fingerprints import Fingerprints
from sparksleuth.plans.shapes import Shapes
from sparksleuth.plans.stage_labels import python_stage_rows, stage_label
from sparksleuth.plans.writes import Writes
from sparksleuth.profile.code.locations import Locations
from sparksleuth.profile.driver_waits import DriverWaits
from sparksleuth.profile.operator_costs import StageCosts
from sparksleuth.profile.profile import Profile
from sparksleuth.savings.forecast import Forecaster
from sparksleuth.savings.pricing import Pricer
from sparksleuth.savings.tail import TailDiagnosis, diagnose_tail
from sparksleuth.traces.chain import ErrorChain
from sparksleuth.traces.parser import parse_error

TOLERABLE_GC_SHARE = 0.1
# Finding the time in the queue takes a pass over all tasks of the run.
_HARDLY_QUEUED_SHARE = 0.95
# Several rules price the same stages. Those of a long loop are too many to keep.
_KEPT_COSTS = 1024

_Derived = TypeVar("_Derived")


class RunFacts:
    def __init__(
        self, run: Run, source: Path | None = None, attachments: Attachments = NO_ATTACHMENTS
    ) -> None:
        self.run = run
        self.attachments = attachments
        self.error_of: Callable[[str], ErrorChain] = cache(parse_error)
        """Parses each error's text once."""
        self.source = source
        """The folder or file that holds the job's code."""
        self.stage_costs: Callable[[Execution, StageStats], StageCosts] = lru_cache(_KEPT_COSTS)(
            partial(StageCosts, run)
        )
        self.figures, self.stage_stats = stage_statistics(run)
        """Both have an entry for each of `run.stages`."""
        self.allocation = allocation_of(run)
        self.scorecard = scorecard_of(run, self.allocation)
        self.pricer = Pricer(run, self.figures, self.allocation.peak_cores)
        """Detection floors ask it, so that a cause is reported even if its fix saves nothing."""
        self.forecaster = Forecaster(run, self.pricer, self.allocation.peak_cores)
        self.task_time_ms = int(self.figures.task_time_ms.sum())
        self._derived: dict[object, object] = {}
        self._tails: dict[tuple[int, float], TailDiagnosis] = {}

    @cached_property
    def primary_by_id(self) -> dict[int, StageStats]:
        ids = self.figures.id[self.is_primary].tolist()
        return dict(zip(ids, self.primary_attempts, strict=True))

    @cached_property
    def primary_attempts(self) -> list[StageStats]:
        return self.stages_where(self.is_primary)

    @cached_property
    def is_primary(self) -> Flags:
        """Of each stage, the ended attempt with most task time: a short rerun hides nothing."""
        figures, ended = self.figures, np.flatnonzero(self.run.stage_columns.has_ended)
        rows = ended[np.lexsort((-figures.task_time_ms[ended], figures.id[ended]))]
        marks = np.zeros(len(self.stage_stats), np.bool_)
        marks[rows] = np.diff(figures.id[rows], prepend=-1) != 0
        return marks

    def stages_where(self, marks: Flags) -> list[StageStats]:
        """For a test on `figures`, which spares a rule the visit to each of 20,000 stages."""
        return list(map(self.stage_stats.__getitem__, np.flatnonzero(marks).tolist()))

    def primary_where(self, marks: Flags) -> list[StageStats]:
        return self.stages_where(marks & self.is_primary)

    @cached_property
    def _stand_ins(self) -> StandIns:
        stages = self.primary_attempts
        if not has_long_loop(stages):
            return {}
        round_by_row = self.forecaster.replay.episodes.of_stage.tolist()
        return stand_ins(stages, self.figures, round_by_row, self.shapes, self.native_spills_bytes)

    @cached_property
    def _is_judged(self) -> Flags:
        marks = self.is_primary.copy()
        marks[list(chain.from_iterable(self._stand_ins.values()))] = False
        marks[list(self._stand_ins)] = True
        return marks

    def judged_where(self, marks: Flags) -> list[StageStats]:
        """As `primary_where`, but of a very long loop's rounds only a sample."""
        # Choosing the sample takes a look at every round, so it waits for a candidate.
        return self.stages_where(marks & self._is_judged) if marks.any() else []

    def stood_for(self, stats: StageStats) -> Sequence[int]:
        """The rows of the stages that a judged one stands for, its own among them."""
        return self._stand_ins.get(stats.row) or (stats.row,)

    def total_of(
        self, judged: Iterable[StageStats], figure: Callable[[StageStats], float]
    ) -> float:
        """Over these stages and those that they stand for."""
        return sum(figure(stats) * len(self.stood_for(stats)) for stats in judged)

    @cached_property
    def heap_peaks_bytes(self) -> dict[str, int]:
        """By executor. The driver's heap says nothing about spark.executor.memory."""
        return {
            executor.id: executor.heap_peak_bytes
            for executor in self.run.executors
            if executor.heap_peak_bytes and executor.id != DRIVER
        }

    @cached_property
    def usual_gc_share(self) -> float:
        """Of the run time, in the stages that have no trouble with GC."""
        all_run_ms, all_gc_ms = self.figures.run_time_ms, self.figures.gc_time_ms
        is_calm = (all_gc_ms <= TOLERABLE_GC_SHARE * all_run_ms) | (all_run_ms == 0)
        run_ms, gc_ms = (int(ms[is_calm & self.is_primary].sum()) for ms in (all_run_ms, all_gc_ms))
        return gc_ms / run_ms if run_ms else TOLERABLE_GC_SHARE / 2

    @cached_property
    def _rounds_by_row(self) -> dict[int, int]:
        long = self.primary_where(self.figures.duration_ms >= LEAST_ROUND_MS)
        return rounds_by_row(long, self.shapes, self.run.duration_ms or 0)

    def rounds_of(self, stats: StageStats) -> int:
        """1 outside a loop."""
        return self._rounds_by_row.get(stats.row, 1)

    def is_short(self, stats: StageStats, run_share: float) -> bool:
        """Too small a part of the run to matter, in all its rounds. A stage or run of unknown
        length never is.
        """
        run_ms = self.run.duration_ms
        looped_ms = stats.duration_ms * self.rounds_of(stats)
        return run_ms is not None and 0 < looped_ms < run_share * run_ms

    def are_short(self, run_share: float) -> Flags:
        """The same by row."""
        looped_ms = self.figures.duration_ms.astype(np.float64)
        looped_ms[list(self._rounds_by_row)] *= list(self._rounds_by_row.values())
        return (looped_ms > 0) & (looped_ms < run_share * (self.run.duration_ms or 0))

    def unqueued_ms(self, stats: StageStats) -> int:
        """Its duration, less the time for which it only waited while other stages ran."""
        run_time = self.profile.run_time
        if (
            run_time.ran_alone[stats.row]
            or stats.active_ms >= _HARDLY_QUEUED_SHARE * stats.duration_ms
        ):
            return stats.duration_ms
        return stats.duration_ms - run_time.queued_ms(stats.row)

    def tail_of(self, stats: StageStats, data_share_min: float) -> TailDiagnosis:
        check_cancelled()
        key = stats.row, data_share_min
        if key not in self._tails:
            self._tails[key] = diagnose_tail(stats, data_share_min)
        return self._tails[key]

    @cached_property
    def executor_usages(self) -> tuple[ExecutorUsage, ...]:
        """One for each of `run.executors`."""
        return executor_usages(self.run)

    @cached_property
    def usage(self) -> Usage:
        return usage_of(self.run, self.allocation)

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.run, self.attachments, self.error_of)

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.run)

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self.run)

    @cached_property
    def stage_fingerprints(self) -> list[str]:
        """By row."""
        return self.fingerprints.of_all_stages()

    @cached_property
    def python_rows(self) -> set[int]:
        """Of the stages that run Python."""
        return python_stage_rows(self.run)

    @cached_property
    def writes(self) -> Writes:
        return Writes(self.run)

    @cached_property
    def driver_waits(self) -> DriverWaits:
        return DriverWaits(self.run, self.writes)

    @cached_property
    def locations(self) -> Locations:
        return Locations(self.run, self.source, self.error_of, self._errors_beside_queries())

    def _errors_beside_queries(self) -> Iterator[ErrorChain]:
        fatal = (log.fatal.error_text for log in self.attachments.logs if log.fatal)
        return map(self.error_of, chain(fatal, (each.trace for each in self.run.tasks.failures)))

    @cached_property
    def profile(self) -> Profile:
        return Profile(
            self.run,
            self.stage_stats,
            self.allocation,
            self.scorecard,
            self.shapes,
            self.writes,
            self.driver_waits,
            self.locations,
            self.stage_costs,
        )

    @cached_property
    def task_skew(self) -> RunSkew | None:
        run = self.run
        return run_skew(self.stage_stats, None if run.why_duration_unknown else run.duration_ms)

    @cached_property
    def native_spill(self) -> NativeSpill:
        return NativeSpill(self.run)

    def native_spill_bytes(self, stats: StageStats) -> int:
        """SQL metrics add up over a stage's attempts, so they count for the primary one."""
        spill = self.native_spill
        is_counted = stats.id in spill.operators and self.primary_by_id.get(stats.id) is stats
        return spill.bytes_in(stats.id) if is_counted else 0

    @cached_property
    def native_spills_bytes(self) -> Ints:
        """The same by row."""
        sizes = np.zeros(len(self.stage_stats), np.int64)
        for stats in filter(None, map(self.primary_by_id.get, self.native_spill.operators)):
            sizes[stats.row] = self.native_spill_bytes(stats)
        return sizes

    def spill_bytes(self, stats: StageStats) -> int | None:
        """What all its tasks spilled from memory. `None` where the log does not measure it."""
        by_tasks = stats.stage.totals.memory_spill_bytes
        if spilled := max(by_tasks or 0, self.native_spill_bytes(stats)):
            return spilled
        return None if stats.id in self.native_spill.unmetered_stage_ids else by_tasks

    def totals_of(self, stats: StageStats) -> StageTotals:
        """With the spill that a native engine keeps in SQL metrics, all of which went to disk."""
        totals = stats.stage.totals
        if stats.id not in self.native_spill.stage_ids:
            return totals
        if (spill_bytes := self.spill_bytes(stats)) == totals.memory_spill_bytes:
            return totals
        disk_bytes = spill_bytes and max(
            totals.disk_spill_bytes or 0, self.native_spill_bytes(stats)
        )
        return replace(totals, memory_spill_bytes=spill_bytes, disk_spill_bytes=disk_bytes)

    def totals_by(self, groups: Rows, group_count: int) -> list[StageTotals]:
        """Those of each group of stages. `groups` is by row."""
        columns = dict(
            zip(StageTotals.__struct_fields__, self.run.stage_columns.totals, strict=True)
        )
        if self.native_spill.stage_ids:
            totals = list(map(self.totals_of, self.stage_stats))
            columns["memory_spill_bytes"] = Measure.of([each.memory_spill_bytes for each in totals])
            columns["disk_spill_bytes"] = Measure.of([each.disk_spill_bytes for each in totals])
        return StageTotals.by_group(list(columns.values()), groups, group_count)

    def config_of(self, stats: StageStats) -> Config:
        return self.run.config_of(self.run.execution_of(stats.stage))

    def label(self, stats: StageStats) -> str:
        return stage_label(self.run, self.writes, stats.stage)


def derived(work_out: Callable[[RunFacts], _Derived]) -> Callable[[RunFacts], _Derived]:
    """For the layers above: the result is worked out on first use, and the facts keep it.

    It must not refer to the facts, or a closed run would wait for the garbage collector.
    """

    @wraps(work_out)
    def kept(facts: RunFacts) -> _Derived:
        if work_out not in facts._derived:
            check_cancelled()
            facts._derived[work_out] = work_out(facts)
        return cast(_Derived, facts._derived[work_out])

    return kept
