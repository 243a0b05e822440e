"""Which rounds of a very long loop are judged, and which others each of them stands for.

A round here is a stretch in which stages ran without a break, so that it can be replayed alone.
Rounds are sorted into classes by what is rarest about them, and every class is judged. So are the
extremes of every measure. A fault in one round of thousands is therefore not passed over.
A round that one host held up stands only for others that the same host held up.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from sparksleuth.cancellation import checking_cancel
from sparksleuth.metrics.bands import JITTER_MS
from sparksleuth.metrics.stage_statistics import StageFigures, StageStats
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.tasks import Floats, Ints, Rows, Tasks
from sparksleuth.plans.shapes import Shapes

MOST_JUDGED_ROUNDS = 1000
"""A loop with more rounds is judged by a sample."""

_SAMPLE_SIZE = 300
_FEWEST_IN_CLASS = 3
_EXTREMES = 3
_UNEVEN_RATIO = 1.5
_MOST_HOSTS_APART = 20
_NO_HOST = -1
_NO_PLACE = 0

StandIns = dict[int, list[int]]
"""By the row of a judged stage, the rows that it stands for, its own among them."""


def has_long_loop(stages: Sequence[StageStats]) -> bool:
    """False if it cannot have one. It reads no plan."""
    counts = Counter(stats.stage.name for stats in stages)
    return max(counts.values(), default=0) > MOST_JUDGED_ROUNDS


def stand_ins(
    stages: Sequence[StageStats],
    figures: StageFigures,
    round_by_row: Sequence[int],
    shapes: Shapes,
    native_spill_bytes: Ints,
) -> StandIns:
    """Only for the stages that stand for others. A negative round is none."""
    found: StandIns = {}
    if not (loops := list(_long_loops(stages, round_by_row, shapes))):
        return found
    tasks = stages[0].tasks
    longest = np.flatnonzero(tasks.duration_ms.values == figures.max_ms[tasks.stage_row])
    further_measures = (native_spill_bytes, *_reads(tasks, longest, len(figures.id)))
    for rounds in loops:
        rows = np.array(rounds).T
        measures = [each for own in rows for each in _measures(figures, own)]
        for by_row in further_measures:
            measures += list(by_row[rows])
        varying = [each.clip(0) for each in measures if np.ptp(each)]
        hosts = _slowest_hosts(tasks, longest, figures, rows)
        for alike in _slices(varying, figures.duration_ms[rows].sum(axis=0), hosts):
            if len(alike) > 1:
                found |= {own[len(own) // 2]: own for own in rows[:, alike].tolist()}
    return found


def _long_loops(
    stages: Sequence[StageStats], round_by_row: Sequence[int], shapes: Shapes
) -> Iterator[list[tuple[int, ...]]]:
    """The rounds of each, as the rows of the same stages in the same order."""
    if len(set(round_by_row)) <= MOST_JUDGED_ROUNDS:
        return
    numbers: dict[Hashable, int] = {None: _NO_PLACE}
    places = np.array(
        [
            numbers.setdefault(shapes.place_of(stats.stage), len(numbers))
            if round_by_row[stats.row] >= 0
            and not (stats.stage.failure_reason or stats.stage.lacks_task_events)
            else _NO_PLACE
            for stats in checking_cancel(stages)
        ]
    )
    rows = np.array([stats.row for stats in stages])
    rounds = np.take(round_by_row, rows)
    left_out = set(rounds[places == _NO_PLACE].tolist())
    whole = np.array([each for each in dict.fromkeys(rounds.tolist()) if each not in left_out])
    order = np.lexsort((rows, places))
    by_round = (
        IdLists.grouped(ids[order], rounds[order], whole).tolist() for ids in (places, rows)
    )
    loops: defaultdict[Hashable, list[tuple[int, ...]]] = defaultdict(list)
    for own_places, own_rows in zip(*by_round, strict=True):
        loops[own_places].append(own_rows)
    yield from (each for each in loops.values() if len(each) > MOST_JUDGED_ROUNDS)


def _measures(figures: StageFigures, rows: Ints) -> Iterator[Ints | Floats]:
    """What the stage rules look at, of one stage in every round."""
    for amount in (
        figures.duration_ms,
        figures.task_count,
        figures.max_ms,
        figures.p50_ms,
        figures.max_ms - figures.p50_ms,
        figures.gc_time_ms,
        figures.fetch_wait_ms,
        figures.input_bytes,
        figures.output_bytes,
        figures.shuffle_read_bytes,
        figures.shuffle_read_max_bytes,
        figures.shuffle_write_bytes,
        figures.memory_spill_bytes,
        figures.disk_spill_bytes,
        figures.failed_tasks,
        figures.speculative_tasks,
        figures.retried_attempts,
        figures.speculation_waste_ms,
    ):
        yield amount[rows]
    for part, whole in (
        (figures.max_ms, figures.p50_ms),
        (figures.p95_ms, figures.p50_ms),
        (figures.shuffle_read_max_bytes, figures.shuffle_read_bytes),
        (figures.gc_time_ms, figures.run_time_ms),
        (figures.fetch_wait_ms, figures.run_time_ms),
        (figures.run_time_ms, figures.task_time_ms),
        (figures.output_bytes, figures.input_bytes),
    ):
        yield 100.0 * part[rows] / whole[rows].clip(1)


def _reads(tasks: Tasks, longest: Rows, stage_count: int) -> Iterator[Floats]:
    """By row, the bytes and the records read, and the longest task's beside the mean task's."""
    task_counts = np.bincount(tasks.stage_row, minlength=stage_count)
    for read in (
        tasks.input_bytes.values + tasks.shuffle_read_bytes.values,
        tasks.input_records.values + tasks.shuffle_read_records.values,
    ):
        totals = np.bincount(tasks.stage_row, read, stage_count).astype(np.float64)
        of_longest = np.zeros(stage_count)
        of_longest[tasks.stage_row[longest]] = read[longest]
        yield totals
        yield np.round(of_longest * task_counts / totals.clip(1)).clip(1)


def _slowest_hosts(tasks: Tasks, longest: Rows, figures: StageFigures, rows: Ints) -> Ints:
    """By round, the host of the task that most outlasted its stage, if it is one that often did."""
    by_row = np.full(len(figures.id), _NO_HOST)
    by_row[tasks.stage_row[longest]] = tasks.host.codes[longest]
    tails_ms = figures.max_ms - figures.p50_ms
    by_row[(tails_ms < JITTER_MS) | (figures.max_ms < _UNEVEN_RATIO * figures.p50_ms)] = _NO_HOST
    hosts = by_row[rows[tails_ms[rows].argmax(axis=0), np.arange(rows.shape[1])]]
    frequent = [host for host, _ in Counter(hosts.tolist()).most_common(_MOST_HOSTS_APART)]
    return np.where(np.isin(hosts, frequent), hosts, _NO_HOST)


def _slices(measures: Sequence[Ints | Floats], lengths_ms: Ints, hosts: Ints) -> Iterator[Ints]:
    """Rounds of one class, one host and nearly one length. The extremes are in none."""
    count = len(lengths_ms)
    classes, class_sizes = np.zeros(count, np.int64), np.full(count, count)
    is_extreme = np.zeros(count, np.bool_)
    for measure in measures:
        is_extreme[np.argpartition(measure, -_EXTREMES)[-_EXTREMES:]] = True
        doublings = np.log2(1 + measure).astype(np.int64)
        sizes = np.bincount(doublings)[doublings]
        classes = np.where(sizes < class_sizes, classes.max() + 1 + doublings, classes)
        class_sizes = np.minimum(sizes, class_sizes)
    order = np.lexsort((lengths_ms, classes))
    order = order[~is_extreme[order]]
    total_ms = max(1, int(lengths_ms.sum()))
    for members in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        share = max(len(members) / count, lengths_ms[members].sum() / total_ms)
        wanted = max(_FEWEST_IN_CLASS, round(_SAMPLE_SIZE * share))
        for host in sorted(set(hosts[members].tolist())):
            own = members[hosts[members] == host]
            yield from np.array_split(own, max(1, round(wanted * len(own) / len(members))))
