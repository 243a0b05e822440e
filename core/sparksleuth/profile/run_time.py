"""The account of the run's time. Its parts add up to the whole, and no moment counts twice."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from sparksleuth.metrics.allocation import Allocation
from sparksleuth.metrics.overlap import Overlap, shared_among
from sparksleuth.metrics.sessions import is_micro_batch
from sparksleuth.metrics.spans import Spans
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Flags, Floats, Ints
from sparksleuth.plans.discovery import discovery_rows
from sparksleuth.profile.actions import Actions
from sparksleuth.profile.activities import Activity
from sparksleuth.profile.attempts import Attempts
from sparksleuth.profile.driver_waits import DriverPhase, DriverWaits
from sparksleuth.profile.operator_costs import timer_ms
from sparksleuth.profile.queueing import Queueing
from sparksleuth.spark.operators import BROADCAST_EXCHANGE, SCAN

_OUTSIDE_QUERIES = {
    DriverPhase.STARTUP: Activity.STARTUP,
    DriverPhase.BETWEEN: Activity.DRIVER_CODE,
    DriverPhase.SESSION: Activity.SESSION,
}
# The driver times these itself, in the metrics of an operator.
_DRIVER_TIMERS = {
    SCAN: (Activity.LISTING, ("metadata time",)),
    BROADCAST_EXCHANGE: (Activity.BROADCAST, ("time to build", "time to broadcast")),
}
# Reading them takes a walk of the plan, which only the longest waits are worth.
_LEAST_WAIT_READ_MS = 50
_MOST_WAITS_READ = 100


class RunTime:
    def __init__(
        self,
        run: Run,
        allocation: Allocation,
        attempts: Attempts,
        actions: Actions,
        waits: DriverWaits,
    ) -> None:
        self._run, self._attempts, self._actions, self._waits = run, attempts, actions, waits
        self._allocation = allocation
        whole = waits.whole
        self.whole_ms = whole.total_ms
        """Of a log without a start or an end, the time that it covers."""
        self.tasks = Overlap(
            whole.ms_before(attempts.starts_ms),
            whole.ms_before(attempts.starts_ms + attempts.durations_ms),
            2 * attempts.stage_rows + attempts.is_wasted,
            2 * len(run.stages),
        )
        """Its clock starts with the run."""
        self.idle_spans = dict(self._idle_spans(whole.without(self.task_spans)))
        """When no task ran, as far as the log tells."""

        self._useful_ms = self.tasks.shares_ms[::2]
        self.failed_ms = self.tasks.shares_ms[1::2]
        """By stage row, like the next ones. Both it and `unlogged_ms` are parts of `stage_ms`."""
        unlogged = self.idle_spans[Activity.UNLOGGED_TASKS]
        self.unlogged_ms = shared_among(unlogged, *self._gapped_stages)
        self.stage_ms: Floats = self._useful_ms + self.failed_ms + self.unlogged_ms
        """A stage gets nothing while it is only queued."""
        self.waits_ms = self._waits_by_action()
        """The time with no task running in each of `actions.all`."""

    @cached_property
    def task_spans(self) -> Spans:
        return self.tasks.spans.shifted(self._run.origin_ms)

    @cached_property
    def listing_rows(self) -> Sequence[int]:
        """Of the stages that list files or read a schema."""
        return discovery_rows(self._run)

    @cached_property
    def by_activity(self) -> Mapping[Activity, float]:
        """Largest first, without those that took no time."""
        times_ms = dict.fromkeys(Activity, 0.0)
        times_ms.update((each, float(spans.total_ms)) for each, spans in self.idle_spans.items())
        for activity, _ in _DRIVER_TIMERS.values():
            times_ms[activity] = float(self.waits_ms[activity].sum())
            times_ms[Activity.PLANNING] -= times_ms[activity]
        useful_ms = self._useful_ms
        listing_ms = float(useful_ms[self.listing_rows].sum())
        times_ms[Activity.LISTING] += listing_ms
        times_ms[Activity.TASKS] = float(useful_ms.sum()) - listing_ms
        times_ms[Activity.FAILED_TASKS] = float(self.failed_ms.sum())
        largest_first = sorted(times_ms.items(), key=lambda item: -item[1])
        return {activity: ms for activity, ms in largest_first if ms > 1e-6}

    @cached_property
    def action_ms(self) -> Floats:
        """For each of `actions.all`: its stages and its waits."""
        return self._actions.totals(self.stage_ms) + sum(self.waits_ms.values())

    @cached_property
    def outside_actions_ms(self) -> Mapping[Activity, float]:
        """The time with no task running that belongs to no action."""
        in_actions_ms = {each: float(ms.sum()) for each, ms in self.waits_ms.items()}
        in_actions_ms[Activity.PLANNING] += sum(
            in_actions_ms[activity] for activity, _ in _DRIVER_TIMERS.values()
        )
        return {
            activity: ms
            for activity, spans in self.idle_spans.items()
            if activity is not Activity.UNLOGGED_TASKS
            and (ms := spans.total_ms - in_actions_ms.get(activity, 0)) > 1e-3
        }

    def queued_ms(self, stage_row: int) -> int:
        """How long the stage was submitted and ran no task, while tasks of other stages ran."""
        return int(self.queueing.total_ms[stage_row])

    @cached_property
    def queueing(self) -> Queueing:
        """A stage whose task events are gone would pass for queued, so it never is."""
        starts_ms, ends_ms = self._waits.stage_bounds_ms
        lacks_tasks = self._run.stage_columns.lacks_task_events
        windows_ms = starts_ms, np.where(lacks_tasks, starts_ms, ends_ms)
        return Queueing(windows_ms, self._attempts, self.task_spans)

    @cached_property
    def ran_alone(self) -> Flags:
        """By stage row: no other stage was open at the same time."""
        starts_ms, ends_ms = self._waits.stage_bounds_ms
        begun = np.sort(starts_ms).searchsorted(ends_ms)
        is_alone: Flags = begun - np.sort(ends_ms).searchsorted(starts_ms, side="right") <= 1
        return is_alone

    @cached_property
    def _gapped_stages(self) -> tuple[Ints, Ints]:
        """The bounds of the stages whose tasks the log lacks. Those of the others are empty."""
        run, (starts_ms, ends_ms) = self._run, self._waits.stage_bounds_ms
        is_gapped = run.stage_columns.lacks_task_events
        return starts_ms, np.where(is_gapped, ends_ms.clip(starts_ms), starts_ms)

    def _idle_spans(self, idle: Spans) -> Iterator[tuple[Activity, Spans]]:
        run, waits, allocation = self._run, self._waits, self._allocation
        gapped = Spans.between(*self._gapped_stages)
        yield Activity.UNLOGGED_TASKS, idle.within(gapped)
        in_stages = idle.without(gapped).without(waits.idle)
        if len(allocation.starts_ms):
            with_executors = Spans.between(allocation.starts_ms, allocation.ends_ms)
            yield Activity.EXECUTORS, in_stages.without(with_executors)
            in_stages = in_stages.within(with_executors)

        phases = {phase: spans.within(idle) for phase, spans in waits.by_phase.items()}
        yield Activity.COMMIT, phases.pop(DriverPhase.COMMIT)
        in_queries = dict(self._in_queries(phases.pop(DriverPhase.PLANNING)))
        outside = waits.outside_queries.within(idle)
        in_jobs = outside.within(self._actions.job_spans)
        yield Activity.SCHEDULING, in_stages.joined(in_jobs)
        outside = outside.without(in_jobs)
        if run.reading.why_totals_unknown:  # Work that left no event would pass for the driver's.
            yield Activity.UNKNOWN, outside
        else:
            for phase, spans in phases.items():
                activity = _OUTSIDE_QUERIES[phase]
                yield activity, spans.within(outside).joined(in_queries.pop(activity, Spans.of(())))
                outside = outside.without(spans)
            yield Activity.BETWEEN_BATCHES, outside
        yield from in_queries.items()

    def _in_queries(self, spans: Spans) -> Iterator[tuple[Activity, Spans]]:
        waits, run = self._waits, self._run
        (starts_ms, ends_ms), last_ms = waits.query_bounds_ms, waits.last_stage_ends_ms
        with_stages = Spans.between(starts_ms, ends_ms * (last_ms > 0))
        after_stages = Spans.between(np.maximum(starts_ms, last_ms), ends_ms * (last_ms > 0))
        yield Activity.RESULTS, spans.within(after_stages)
        yield Activity.PLANNING, spans.within(with_stages).without(after_stages)
        # A micro-batch that runs no stage itself has called the user's function.
        queries = run.query_columns
        parents = np.flatnonzero(np.bincount(queries.root_row) > 1).tolist()
        batch_rows = [row for row in parents if is_micro_batch(run, run.executions[row])]
        batches = Spans.between(starts_ms[batch_rows], ends_ms[batch_rows])
        nested = Spans.between(starts_ms, ends_ms * queries.is_nested)
        own_code = spans.without(with_stages).within(batches).without(nested)
        yield Activity.DRIVER_CODE, own_code
        yield Activity.COMMAND, spans.without(with_stages).without(own_code)

    def _waits_by_action(self) -> dict[Activity, Floats]:
        actions = self._actions
        waits_ms: dict[Activity, Floats] = {
            activity: shared_among(spans, actions.starts_ms, actions.ends_ms)
            for activity, spans in self.idle_spans.items()
            if activity is not Activity.UNLOGGED_TASKS
        }
        planning_ms = waits_ms[Activity.PLANNING]
        waits_ms |= {each: np.zeros(len(planning_ms)) for each, _ in _DRIVER_TIMERS.values()}
        for place in np.argsort(-planning_ms, kind="stable")[:_MOST_WAITS_READ].tolist():
            if planning_ms[place] < _LEAST_WAIT_READ_MS:
                break
            for query in actions.queries_of(place):
                for activity, ms in _driver_timers_ms(query):
                    # What the driver did beside running tasks held nothing up.
                    moved_ms = min(ms, planning_ms[place])
                    planning_ms[place] -= moved_ms
                    waits_ms[activity][place] += moved_ms
        return waits_ms


def _driver_timers_ms(query: Execution) -> Iterator[tuple[Activity, float]]:
    if query.plan is None or not query.driver_values:
        return
    plan, copies = query.plan, query.plan.originals_by_copy
    for index, operator in enumerate(plan.outline.operators):
        if operator.name in _DRIVER_TIMERS and index not in copies:
            activity, names = _DRIVER_TIMERS[operator.name]
            yield activity, sum(timer_ms(query, plan.node(index), name) or 0 for name in names)
