"""Divides the time of stages among their operators, and what their tasks did beside those."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter

import numpy as np

from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Floats
from sparksleuth.plans.details import title_of
from sparksleuth.plans.stage_labels import stage_label
from sparksleuth.plans.writes import Writes
from sparksleuth.profile.activities import Activity, Basis, TaskUse
from sparksleuth.profile.core_time import CoreTime
from sparksleuth.profile.operator_costs import OperatorTime, StageCosts
from sparksleuth.profile.operator_labels import operator_label
from sparksleuth.profile.parts import Part, largest_first, unattributed
from sparksleuth.profile.run_time import RunTime

# Dividing a stage among its operators takes a walk of its plan. So in a run of many stages, only
# the large ones are divided each by itself. Like stages are pooled, and a few stand for their pool.
_FEW_STAGES = 120
_LARGE_STAGE_SHARE = 0.02
_MOST_POOLS = 250
_FEW_LIKE_STAGES = 8
_SAMPLES_PER_POOL = 2
_WIDE_QUERY_STAGES = 20
_NOTABLE_REST_SHARE = 0.3
_SMALL_STAGES = "Smaller stages"


class StageDivision:
    def __init__(
        self,
        run: Run,
        stage_stats: Sequence[StageStats],
        writes: Writes,
        run_time: RunTime,
        core_time: CoreTime,
        costs_of: Callable[[Execution, StageStats], StageCosts],
    ) -> None:
        self._run, self._stats, self._writes = run, stage_stats, writes
        self._run_time, self._core_time, self._costs_of = run_time, core_time, costs_of
        self._times_by_row: dict[int, Sequence[OperatorTime]] = {}

    def parts_of(self, rows: list[int]) -> list[Part]:
        """Of stages that run the same part of one plan. A few stand for many."""
        samples = rows if len(rows) <= _FEW_LIKE_STAGES else _samples_of(rows)
        parts = [*self.operators_of(rows, samples), *self.beside_operators(rows)]
        run_ms = self._run_time.stage_ms[rows].sum() - sum(part.run_ms for part in parts)
        core_ms = self._core_time.stage_ms[rows].sum() - sum(part.core_ms for part in parts)
        return largest_first([*parts, unattributed(run_ms, core_ms, tuple(rows))])

    @cached_property
    def _useful_run_ms(self) -> Floats:
        run_time = self._run_time
        return run_time.stage_ms - run_time.failed_ms - run_time.unlogged_ms

    @cached_property
    def useful_core_ms(self) -> Floats:
        return self._core_time.stage_ms - self._core_time.failed_ms

    @cached_property
    def pools(self) -> list[tuple[Sequence[int], Sequence[int]]]:
        """The rows of each pool of stages, and of those that stand for it."""
        run_time, core_time = self._run_time, self._core_time
        weights = self._useful_run_ms / max(1, run_time.whole_ms)
        weights += self.useful_core_ms / max(1, core_time.whole_ms)
        weights[run_time.listing_rows] = 0
        rows = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)].tolist()
        large_count = len(rows)
        if large_count > _FEW_STAGES:
            large_count = int(np.count_nonzero(weights >= _LARGE_STAGE_SHARE))
        kinds = self._kinds() if rows[large_count:] else []
        alike: defaultdict[int, list[int]] = defaultdict(list)
        for row in rows[large_count:]:
            alike[kinds[row]].append(row)
        weight_of = weights.tolist().__getitem__
        pools = sorted(alike.values(), key=lambda pool: -sum(map(weight_of, pool)))
        smallest = tuple(chain.from_iterable(pools[_MOST_POOLS:]))
        return [
            *(((row,), (row,)) for row in rows[:large_count]),
            *((tuple(pool), _samples_of(pool)) for pool in pools[:_MOST_POOLS]),
            *([(smallest, ())] if smallest else ()),
        ]

    def _kinds(self) -> list[int]:
        """By row, a number that is equal for like stages."""
        run = self._run
        stages, query = run.stage_columns, run.query_row_of_stage
        plans = [*run.query_columns.plan, None]
        outlines = [plan and plan.outline for plan in plans]
        query_rows = np.where(query.known, query.values, -1)
        # The branches of a wide union can differ only in their source, which comes last.
        sources: list[tuple[int, ...]] = [()] * len(stages)
        is_wide = query.known & (np.bincount(query_rows + 1)[query_rows + 1] > _WIDE_QUERY_STAGES)
        for row in np.flatnonzero(is_wide).tolist():
            sources[row] = run.plan_part_of(run.stages[row])[1][-1:]
        keys = zip(
            map(outlines.__getitem__, query_rows.tolist()),
            stages.by_origin(attrgetter("name", "scope_names")),
            stages.declared_tasks.tolist(),
            sources,
            strict=True,
        )
        firsts: dict[Hashable, int] = {}
        return [firsts.setdefault(key, row) for row, key in enumerate(keys)]

    def _times_of(self, row: int) -> Sequence[OperatorTime]:
        if row not in self._times_by_row:
            run, stats = self._run, self._stats[row]
            query = run.execution_of(stats.stage)
            has_plan = query and query.plan and stats.task_time_ms
            self._times_by_row[row] = (
                self._costs_of(query, stats).each() if query and has_plan else ()
            )
        return self._times_by_row[row]

    def operators_of(self, rows: Sequence[int], samples: Sequence[int]) -> Iterator[Part]:
        """The time of the stages, divided as that of the samples is."""
        run, is_sampled = self._run, len(rows) > len(samples)
        by_index: dict[int, list[tuple[Execution, OperatorTime]]] = {}
        for row in samples:
            query = run.execution_of(run.stages[row])
            for time in self._times_of(row):
                assert query
                by_index.setdefault(time.node.index, []).append((query, time))
        run_ms, core_ms, task_ms = self._without_overhead(rows)
        sampled_ms = max(
            sum(self._stats[row].run_time_ms for row in samples),
            sum(time.ms for same in by_index.values() for _, time in same),
        )
        for same in by_index.values() if sampled_ms else ():
            share = sum(time.ms for _, time in same) / sampled_ms
            labels = {operator_label(self._writes, query, time.node) for query, time in same}
            is_measured = all(time.basis is Basis.MEASURED for _, time in same) and not is_sampled
            query, time = same[0]
            yield Part(
                label=labels.pop() if len(labels) == 1 else title_of(time.node),
                run_ms=share * run_ms,
                core_ms=share * core_ms,
                basis=Basis.MEASURED if is_measured else Basis.ESTIMATED,
                stage_rows=tuple(rows),
                query=query,
                node=time.node,
                task_ms=share * task_ms,
                count=len(rows),
            )

    @cached_property
    def _task_ms(self) -> Floats:
        return np.array([stats.task_time_ms for stats in self._stats], np.float64)

    @cached_property
    def _overhead_shares(self) -> Floats:
        overhead_ms = self._core_time.use_ms[TaskUse.OVERHEAD]
        shares: Floats = overhead_ms / self.useful_core_ms.clip(1e-9)
        return shares.clip(0, 1)

    def _without_overhead(self, rows: Sequence[int]) -> tuple[float, float, float]:
        """The run time, core time and task time of the stages' useful attempts."""
        places = np.array(rows, np.intp)
        shares = 1 - self._overhead_shares[places]
        task_ms = self._task_ms[places]
        run_ms, core_ms = self._useful_run_ms[places], self.useful_core_ms[places]
        return float(run_ms @ shares), float(core_ms @ shares), float(task_ms @ shares)

    def beside_operators(self, rows: Sequence[int]) -> Iterator[Part]:
        """What the stages' tasks spent outside their plan."""
        places = np.array(rows, np.intp)
        overhead_ms = self._core_time.use_ms[TaskUse.OVERHEAD][places]
        shares = self._overhead_shares[places]
        times_ms: dict[Activity | TaskUse, tuple[Floats, Floats]] = {
            TaskUse.OVERHEAD: (self._useful_run_ms[places] * shares, overhead_ms),
            Activity.FAILED_TASKS: (
                self._run_time.failed_ms[places],
                self._core_time.failed_ms[places],
            ),
            Activity.UNLOGGED_TASKS: (self._run_time.unlogged_ms[places], np.zeros(0)),
        }
        for kind, (run_ms, core_ms) in times_ms.items():
            yield Part(
                label=kind.label,
                run_ms=float(run_ms.sum()),
                core_ms=float(core_ms.sum()),
                basis=kind.basis,
                kind=kind,
                stage_rows=tuple(rows) if len(rows) == 1 else (),
            )

    def rest_of_stages(self) -> Iterator[Part]:
        """Named after their stages: those without operators, and a large rest of the others."""
        run = self._run
        for rows, samples in self.pools:
            timed_ms = sum(time.ms for row in samples for time in self._times_of(row))
            task_ms = max(timed_ms, sum(self._stats[row].run_time_ms for row in samples))
            share = 1 - timed_ms / task_ms if timed_ms else 1
            if share < _NOTABLE_REST_SHARE:
                continue
            run_ms, core_ms, _ = self._without_overhead(rows)
            label = _SMALL_STAGES
            if samples:
                label = stage_label(run, self._writes, run.stages[rows[0]])
            yield Part(
                label=f"Not attributed, in “{label}”" if timed_ms else label,
                run_ms=share * run_ms,
                core_ms=share * core_ms,
                basis=Basis.UNATTRIBUTED if timed_ms else Basis.MEASURED,
                stage_rows=tuple(rows),
                count=len(rows),
            )


def _samples_of(pool: Sequence[int]) -> Sequence[int]:
    """The middle one of each equal part of it."""
    step = -(-len(pool) // _SAMPLES_PER_POOL)
    return pool[step // 2 :: step]
