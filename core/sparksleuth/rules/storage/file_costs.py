"""What fewer files would spare: the time that the rows do not explain, and the driver's part."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from sparksleuth.facts import RunFacts, derived
from sparksleuth.metrics.ranges import NOTHING, Range
from sparksleuth.metrics.spans import Spans
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution
from sparksleuth.plans.discovery import Discovery, Purpose, discovery_of
from sparksleuth.profile.driver_waits import DriverPhase
from sparksleuth.profile.operator_costs import key_of, timer_ms
from sparksleuth.profile.operator_work import work_of
from sparksleuth.profile.rates import rates_ms
from sparksleuth.profile.stage_operators import StageOperators
from sparksleuth.rules.plan.sites import stages_of
from sparksleuth.rules.remedies.partitions import partition_lever
from sparksleuth.rules.spared_work import spared_operators, spared_share
from sparksleuth.rules.stage.task_slots import peak_slots
from sparksleuth.rules.storage.file_sets import FileSet, Layout, Reason, files_for
from sparksleuth.savings.claims import NO_CLAIM, Claim, EstimateMethod, RawWaste, WasteUnit
from sparksleuth.savings.replay.changes import Repartition, TaskChange, overhead_share
from sparksleuth.spark.operators import SCAN_TIME, Kind
from sparksleuth.text.units import NS_PER_MS

FILE_CPU_MS = 10
"""The most that one file is taken to cost on the CPU."""
_FILE_WAIT_MS = 100
_SLOWDOWN = Range(1.5, 2.5, 6)
"""Of rows in a real job, against the calibrated rates of a warm core that is not shared."""
_PER_PIECE_UNITS = ("task", "file_read", "file_written")
_OPEN_UNITS = ("python_row", "pair", "unknown_call", "regex_call", "json_call", "collection_call")
# The scan's timer leaves out closing a file, and what each task costs the operators above.
_UNTIMED_SHARE = 0.3
_TASK_MS = 30
DRIVER_SPARED = Range(0.6, 0.95, 1)
_MOST_WORK_REMOVED = 0.98
_SHUFFLE_DROPPED = Range(0, 0.5, 1)
"""A repartition with a lower count still shuffles, and one that is dropped does not."""


class Openings(Struct, frozen=True):
    spans: Spans
    """When the run only listed the files, or read them for their schema."""
    stage_ids: tuple[int, ...]
    """Of all jobs of that kind, since `discovery` reports them as one."""


NO_OPENINGS = Openings(Spans.of(()), ())


def claim_of_fewer_files(
    facts: RunFacts, rounds: Sequence[FileSet], layout: Layout, openings: Openings
) -> Claim:
    """The first round has `layout`, and stands for the others."""
    first = rounds[0]
    gone_share = 1 - layout.fewest_files / first.count
    file_ms = _per_file_ms(facts, first).times(Range.exactly(gone_share))
    changes = [change for files in rounds for change in _changes(facts, files, layout, file_ms)]
    spans = _commits(facts, rounds) if first.direction == "write" else openings.spans
    if not (file_ms.high or spans.total_ms):
        return NO_CLAIM
    slots = max([1, *(stats.slots for stats in stages_of(facts, first.stage_ids))])
    return Claim(
        EstimateMethod.MODELED,
        RawWaste(sum(files.count for files in rounds) * file_ms.likely / slots, WasteUnit.MS),
        tuple(changes),
        serial_ms=spans.total_ms or None,
        serial_share=DRIVER_SPARED.times(Range.exactly(gone_share)),
        serial_spans=spans,
        assumptions=(
            f"The files cost the task time that the rows do not explain, up to {FILE_CPU_MS} ms of "
            f"CPU and {_FILE_WAIT_MS} ms of waiting each. Listing and commit shrink with them."
        ),
    )


def _changes(
    facts: RunFacts, files: FileSet, layout: Layout, file_ms: Range
) -> Iterator[TaskChange]:
    stages = stages_of(facts, files.stage_ids)
    run_ms = max(1, sum(stats.run_time_ms for stats in stages))
    share = file_ms.times(Range.exactly(files.count / run_ms)).within(0, _MOST_WORK_REMOVED)
    yield from spared_share(stages, share)
    if len(stages) != 1:
        return
    stats = stages[0]
    is_only_scan = files.direction == "read" and not stats.shuffle_read_bytes
    count = max(peak_slots(facts), files_for(facts, files.size_bytes))
    if layout.reason is Reason.TASKS and (lever := partition_lever(facts, stats)).is_repartitioned:
        writing = spared_operators(facts, files.execution, lever.exchanges, _SHUFFLE_DROPPED)
        yield from (change for change in writing if change.stats is not stats)
    if (is_only_scan or layout.reason is Reason.TASKS) and count < stats.task_count:
        yield Repartition(stats, count, Range.exactly(overhead_share(stats)))


def _per_file_ms(facts: RunFacts, files: FileSet) -> Range:
    stages = stages_of(facts, files.stage_ids)
    beyond_rows_ms, waited_ms = NOTHING, 0.0
    for stats in stages:
        own_ms = Range.exactly(stats.run_time_ms - stats.fetch_wait_ms)
        beyond_rows_ms = beyond_rows_ms.plus(own_ms.minus(rows_ms(facts, files.execution, stats)))
        waited_ms += max(0, own_ms.likely - stats.cpu_time_ns / NS_PER_MS)
    most_ms = Range.assumed(files.count * FILE_CPU_MS + min(waited_ms, files.count * _FILE_WAIT_MS))
    if (scan_ms := timer_ms(files.execution, files.nodes[0], *SCAN_TIME)) is not None:
        untimed_ms = _UNTIMED_SHARE * scan_ms + _TASK_MS * sum(s.task_count for s in stages)
        most_ms = Range(scan_ms, scan_ms + untimed_ms, scan_ms + 2 * untimed_ms)
    spared_ms = map(min, beyond_rows_ms, most_ms)
    return Range(*(max(0.0, ms) / files.count for ms in spared_ms))


def rows_ms(facts: RunFacts, execution: Execution, stats: StageStats) -> Range:
    """The task time that the stage would take however its rows were stored."""
    rates, nominal_ms, open_keys = rates_ms(), 0.0, set()
    for work in work_of(StageOperators(facts.run, execution, stats.stage), stats):
        units = work.units | work.timed_units
        is_open = any(map(units.get, _OPEN_UNITS)) or "spill_byte" in units
        if work.node and work.node.kind not in (Kind.SOURCE, Kind.WRITE) and is_open:
            open_keys.add(key_of(work.node))
        else:
            nominal_ms += sum(n * rates[u] for u, n in units.items() if u not in _PER_PIECE_UNITS)
    open_ms = facts.stage_costs(execution, stats).of(open_keys) if open_keys else NOTHING
    return _SLOWDOWN.times(Range.exactly(nominal_ms)).plus(open_ms)


def _commits(facts: RunFacts, rounds: Sequence[FileSet]) -> Spans:
    """With the statement that holds the write, which registers its partitions."""
    waits = facts.driver_waits
    roots = {facts.shapes.root_of(files.execution) for files in rounds}
    windows = Spans.of(waits.window_of(root) for root in roots if isinstance(root, Execution))
    return waits.by_phase[DriverPhase.COMMIT].within(windows)


def openings_of(facts: RunFacts, rounds: Sequence[FileSet]) -> Openings:
    """Empty unless these files took most of the time in which jobs listed files or read schemas."""
    path_counts = {count for files in rounds for count in (files.count, files.partitions)}
    size_bytes, jobs, own = rounds[0].size_bytes, _discoveries(facts), []
    for stats, found in jobs:
        is_pass = found.purpose is Purpose.INFERENCE and 0.5 <= stats.input_bytes / size_bytes <= 2
        if is_pass or found.path_count in path_counts:
            own.append(stats)
    if 2 * sum(stats.duration_ms for stats in own) <= sum(stats.duration_ms for stats, _ in jobs):
        return NO_OPENINGS
    windows = Spans.of((each.stage.submitted_ms or 0, each.stage.completed_ms or 0) for each in own)
    others = facts.driver_waits.stage_spans(but_rows=[stats.row for stats in own])
    return Openings(windows.without(others), tuple(stats.id for stats, _ in jobs))


@derived
def _discoveries(facts: RunFacts) -> list[tuple[StageStats, Discovery]]:
    ended = (stats for stats in facts.stage_stats if stats.duration_ms)
    return [(stats, found) for stats in ended if (found := discovery_of(facts.run, stats.stage))]
