"""What persisting a shared result does to the stages of the queries that compute it."""

from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from functools import reduce
from itertools import takewhile

from msgspec import Struct

from sparksleuth.facts import RunFacts
from sparksleuth.metrics.ranges import NOTHING, Range
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.plans.nodes import aggregate_of, coalesces
from sparksleuth.plans.rows import input_rows
from sparksleuth.plans.scans import Relation, scan_columns_of
from sparksleuth.profile.expression_costs import opaque_calls
from sparksleuth.profile.operator_costs import StageCosts, key_of
from sparksleuth.profile.rates import rates_ms
from sparksleuth.rules.plan.index import NodePlace
from sparksleuth.rules.plan.sites import stage_ids_of, stages_of
from sparksleuth.rules.repeats.passes import Step, conditions_in, step_of
from sparksleuth.rules.repeats.reuse import Reuse, Use
from sparksleuth.savings.replay.changes import DropStage, Shorten, TaskChange
from sparksleuth.spark.operators import SCAN, WRAPPERS, Kind, runs_python
from sparksleuth.text.units import NS_PER_MS

# The rates are those of narrow values on a warm core that runs nothing else.
_SLOWDOWN = Range(1, 2, 4)
_MOST_CROWDING = 4
# Of a scan's time, what grows with the columns that it reads.
_OF_WIDER_SCAN = Range(0, 0.5, 1)

_Column = tuple[Relation, str]


class Caching(Struct, frozen=True):
    changes: list[TaskChange]
    spared_ms: Range
    """The later queries' task time, less that of reading their columns in the first."""
    cost_ms: Range
    """Of building the cache, and of reading it in every query."""
    last_step: Step | None = None
    """Above the table, join or union, the last costly step that all the queries share."""
    coalesced_tasks: int | None = None
    """Where adaptive execution merged the partitions of the result. A cache would undo that."""
    columns: tuple[str, ...] = ()
    """Where the cache would hold a table as it is read."""

    @property
    def may_not_pay(self) -> bool:
        """It pays clearly if it does so even at the top of its cost."""
        return self.cost_ms.high > 0 and self.spared_ms.likely <= self.cost_ms.high


class _Reader(Struct, frozen=True):
    """One query's work on what the cache would hold."""

    use: Use
    rows: int
    nodes: list[PlanNode]
    stages: list[StageStats]
    staying: list[StageStats]
    """Those of the stages that would read the cache."""


def caching_of(facts: RunFacts, reuse: Reuse, spared: Container[Execution] = ()) -> Caching:
    """The first query fills the cache. The others read it, and skip all that lies beneath.

    A query that another fix spares cannot be the one that fills it.
    """
    steps_above = _common_steps(reuse)
    readers = sorted(
        _readers(facts, reuse, steps_above), key=lambda r: r.use.top.execution in spared
    )
    if not readers:
        return Caching([], NOTHING, NOTHING)
    first, *later = readers
    columns = frozenset[_Column]().union(*(_columns(reader.use) for reader in readers))
    values = max(reader.rows for reader in readers) * max(1, len(columns))
    cost_ms = _at_rate(first, "cache_write", values).plus(_read_back_ms(first))
    spared_ms = NOTHING.minus(_widening_ms(facts, readers, len(columns)))
    added_ms = spared_ms.minus(cost_ms).times(Range.exactly(1 / len(first.staying)))
    changes: list[TaskChange] = [Shorten(stats, added_ms) for stats in first.staying]
    for reader in later:
        keys, read_ms = set(map(key_of, reader.nodes)), _read_back_ms(reader)
        cost_ms = cost_ms.plus(read_ms)
        read_ms = read_ms.times(Range.exactly(1 / len(reader.staying)))
        for stats in reader.stages:
            costs = facts.stage_costs(reader.use.top.execution, stats)
            stays = stats in reader.staying
            if not stays and costs.lies_within(keys):
                gone_ms = Range.exactly(stats.run_time_ms)
                changes.append(DropStage(stats))
            else:
                gone_ms = costs.of_branch(keys)
                changes.append(Shorten(stats, gone_ms.minus(read_ms) if stays else gone_ms))
            spared_ms = spared_ms.plus(gone_ms)
    top = first.nodes[0]
    is_as_read = all(reader.nodes[0].operator == SCAN for reader in readers)
    is_cut = any(each.is_cut for r in readers for each in scan_columns_of(r.nodes[0]))
    names = sorted(name for _, name in columns) if is_as_read and not is_cut else ()
    last = first.staying[-1]
    is_coalesced = any(map(coalesces, first.nodes)) and not last.input_bytes
    return Caching(
        changes,
        spared_ms,
        cost_ms,
        step_of(top) if steps_above else None,
        last.task_count if is_coalesced else None,
        tuple(names),
    )


def _steps_above(place: NodePlace) -> list[PlanNode]:
    """Up to the next operator that takes in other rows."""
    alone = takewhile(
        lambda n: n.kind is not Kind.JOIN and n.operator != "Union", place.ancestors()
    )
    return [node for node in alone if node.kind is not Kind.PYTHON and step_of(node)]


def _are_one_aggregation(nodes: Sequence[PlanNode]) -> bool:
    """Spark drops the functions that a query does not read, and dropDuplicates has only first()."""
    functions = [{f.plain for f in aggregate_of(node).functions or ()} for node in nodes]
    every = set[str]().union(*functions)
    return every in functions or all("first(" in each for each in every)


def _common_steps(reuse: Reuse) -> int:
    """How many aggregations, windows and explodes all the queries go on with, on the same rows."""
    if not reuse.operator and any(len(use.reads) > 1 for use in reuse.uses):
        return 0
    count = 0
    for nodes in zip(*(_steps_above(use.top) for use in reuse.uses), strict=False):
        if len(set(map(step_of, nodes))) > 1:
            break
        if len({frozenset(conditions_in(node.walk())) for node in nodes}) > 1:
            break
        if nodes[0].kind is Kind.AGGREGATE and not _are_one_aggregation(nodes):
            break
        count += 1
    return count


def _readers(facts: RunFacts, reuse: Reuse, steps_above: int) -> Iterator[_Reader]:
    uses = sorted(reuse.uses, key=lambda use: use.top.execution.id)
    common_calls = frozenset.intersection(*map(_calls_above, uses))
    for use in uses:
        places = [use.top] if reuse.operator else [read.scan for read in use.reads]
        tops = [_last_shared(place, common_calls) for place in places]
        if steps_above:
            tops = [_steps_above(use.top)[steps_above - 1]]
        execution = use.top.execution
        rows = sum(input_rows(execution, top) or 0 for top in tops)
        nodes = [node for top in tops for node in top.walk()]
        if stages := stages_of(facts, stage_ids_of(execution, nodes)):
            ids = stage_ids_of(execution, tops if steps_above else (p.node for p in places))
            staying = [stats for stats in stages if stats.id in ids] or stages[-1:]
            yield _Reader(use, rows, nodes, stages, staying)


def _at_rate(reader: _Reader, unit: str, count: float) -> Range:
    """Tasks that were off the CPU may have shared it, and then a cache is as much slower."""
    run_ms = sum(stats.run_time_ms for stats in reader.staying)
    cpu_ms = sum(stats.cpu_time_ns for stats in reader.staying) / NS_PER_MS
    crowding = max(1, min(_MOST_CROWDING, run_ms / cpu_ms)) if cpu_ms else 1
    return _SLOWDOWN.times(Range(1, 1, crowding)).times(Range.exactly(count * rates_ms()[unit]))


def _read_back_ms(reader: _Reader) -> Range:
    """A query decodes only its own columns."""
    return _at_rate(reader, "cache_read", reader.rows * max(1, len(_columns(reader.use))))


def _widening_ms(facts: RunFacts, readers: Sequence[_Reader], column_count: int) -> Range:
    """The first query must read the others' columns too. The widest scan shows what that takes."""
    first = readers[0]
    if len(_columns(first.use)) == column_count:
        return NOTHING
    widest = max(readers, key=lambda reader: len(_columns(reader.use)))
    growth = column_count / len(_columns(widest.use)) - 1
    widest_ms = _scan_ms(facts, widest, StageCosts.of_branch)
    added_ms = widest_ms.times(_OF_WIDER_SCAN).times(Range.exactly(growth))
    if widest is first:
        return added_ms
    # The first query keeps its unexplained time, so that is no part of what it already pays.
    own_ms = _scan_ms(facts, first, StageCosts.of)
    return added_ms.plus(widest_ms.minus(own_ms).within(0, widest_ms.high))


def _scan_ms(
    facts: RunFacts, reader: _Reader, time_of: Callable[[StageCosts, set[Hashable]], Range]
) -> Range:
    execution, scans = reader.use.top.execution, [read.scan.node for read in reader.use.reads]
    keys = set(map(key_of, scans))
    stages = stages_of(facts, stage_ids_of(execution, scans))
    times_ms = (time_of(facts.stage_costs(execution, stats), keys) for stats in stages)
    return reduce(Range.plus, times_ms, NOTHING)


def _row_by_row_above(place: NodePlace) -> Iterator[PlanNode]:
    for node in place.ancestors():
        operator = node.operator
        if operator in ("Filter", "Project") or runs_python(operator):
            yield node
        elif operator not in WRAPPERS:
            return


def _calls_above(use: Use) -> frozenset[str]:
    return frozenset[str]().union(*map(opaque_calls, _row_by_row_above(use.top)))


def _last_shared(place: NodePlace, common_calls: frozenset[str]) -> PlanNode:
    """Costly functions that every query applies belong to the DataFrame that they share."""
    top = place.node
    for node in _row_by_row_above(place) if common_calls else ():
        calls = opaque_calls(node)
        if not calls <= common_calls:
            break
        top = node if calls else top
    return top


def _columns(use: Use) -> set[_Column]:
    return {
        (read.relation, column.plain)
        for read in use.reads
        for column in scan_columns_of(read.scan.node)
    }
