"""Divides a stage's task time among its operators. See "Operator time" in docs/methods.md.

Timers count as logged. The rest goes by calibrated rates, stretched until they fill the stage: the
less certain a rate, the more of the stretch it takes. There is a limit to the stretch, and what is
then left goes to code of unknown cost, or to no operator.
"""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sparksleuth.metrics.ranges import NOTHING, Range
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.run import Run
from sparksleuth.profile.activities import Basis
from sparksleuth.profile.operator_work import Work, work_of
from sparksleuth.profile.rates import rates_ms
from sparksleuth.profile.stage_operators import StageOperators
from sparksleuth.spark.operators import OLD_SUFFIX, Engine, Kind
from sparksleuth.text.units import NS_PER_MS

ASSUMPTIONS = (
    "A stage's time is divided among its operators by Spark's timers, and else by their rows "
    "and bytes."
)

# How far a unit's cost can stray from its rate: little, with the size of a value, with what the
# value or the expression holds, or without limit.
_STEADY, _BY_WIDTH, _BY_CONTENT, _UNKNOWN = range(4)
_SPREADS = {
    unit: spread
    for spread, units in {
        _BY_WIDTH: """task file_read parquet_value parquet_string csv_value json_value cache_write
        parquet_written_value parquet_written_byte orc_written_value orc_written_byte
        csv_written_value json_written_value spill_byte object_row group_key new_group gathered_row
        sort_row window_row generated_row large_table_step text_call date_call digest_call
        split_call sketch_call render_call""",
        _BY_CONTENT: """match_call regex_call json_call collection_call distance_call collect_call
        percentile_call buffer_byte merged_byte ranked_byte window_value condition_row pair
        file_written""",
        _UNKNOWN: "unknown_call python_row",
    }.items()
    for unit in units.split()
}
_WIDTH_POWER, _CONTENT_POWER = 1.5, 3.5
"""A steady cost grows with the stretch, and the others with these powers of it."""
_MOST_STRETCH = 6.0
"""For a slower or shared core, and code that is not yet compiled."""
_MOST_STRETCH_BESIDE_UNKNOWN = 2.5
DESCHEDULED_SHARE = 0.2
"""Of its CPU time, which any code is expected to wait for a processor."""
_MEASURED_SHARE = 0.9

_Terms = list[float]
"""Nominal milliseconds, by spread."""


class OperatorTime(NamedTuple):
    node: PlanNode
    ms: float
    """Of the run time of one stage's tasks."""
    basis: Basis


def key_of(node: PlanNode) -> Hashable:
    """Equal for the copies that reuse makes."""
    return node.accumulator_ids or node.index


def timer_ms(execution: Execution, node: PlanNode, *names: str) -> float | None:
    """In the whole query."""
    for metric, accumulator_id in zip(node.metrics, node.accumulator_ids, strict=True):
        if metric.name.removesuffix(OLD_SUFFIX) in names:
            value = execution.value_of(metric, accumulator_id)
            if value is not None:
                return max(0, value) / (NS_PER_MS if metric.type == "nsTiming" else 1)
    return None


@dataclass(slots=True)
class _Share:
    work: Work
    terms: _Terms
    is_beside_task: bool
    """It runs in the thread that feeds Python, whose CPU time Spark does not count."""
    worker_ms: float
    timed_ms: float = 0.0
    estimated_ms: float = 0.0

    def is_of(self, keys: Collection[Hashable]) -> bool:
        return self.work.node is not None and key_of(self.work.node) in keys


@dataclass(slots=True)
class _Pool:
    """Operators whose time together is known."""

    ms: float
    shares: list[_Share] = field(default_factory=list)

    def divide(self, cpu_share: float) -> None:
        shares = self.shares
        timed_ms = sum(share.work.timed_ms for share in shares)
        fitting = min(1, self.ms / timed_ms) if timed_ms else 0
        untimed_ms = max(0, self.ms - timed_ms * fitting)
        computing = [[0.0] * 4 if share.is_beside_task else share.terms for share in shares]
        cpu_times_ms = _stretched(computing, untimed_ms * cpu_share)
        waiting = list(map(_waiting_terms, shares, cpu_times_ms))
        waits_ms = _stretched(waiting, untimed_ms * (1 - cpu_share))
        # A Python worker also computes while the task does. The two share that time.
        beside_ms = [max(0, each.worker_ms - ms) for each, ms in zip(shares, waits_ms, strict=True)]
        times_ms = list(map(sum, zip(cpu_times_ms, waits_ms, beside_ms, strict=True)))
        all_ms = sum(times_ms)
        sharing = untimed_ms / all_ms if all_ms > untimed_ms else 1
        for share, ms in zip(shares, times_ms, strict=True):
            share.timed_ms = share.work.timed_ms * fitting
            share.estimated_ms = min(ms * sharing, share.work.most_ms)

    def part_ms(self, keys: Collection[Hashable]) -> float:
        """With their part of what is not attributed."""
        own = [share for share in self.shares if share.is_of(keys)]
        estimated_ms = sum(share.estimated_ms for share in self.shares)
        part = sum(share.estimated_ms for share in own) / estimated_ms if estimated_ms else 0
        untimed_ms = self.ms - sum(share.timed_ms for share in self.shares)
        return sum(share.timed_ms for share in own) + untimed_ms * part

    def of(self, keys: Collection[Hashable]) -> Range:
        own: list[_Share] = []
        others: list[_Share] = []
        for share in self.shares:
            (own if share.is_of(keys) else others).append(share)
        timed_ms = sum(share.timed_ms for share in own)
        own_ms = sum(share.estimated_ms for share in own)
        if own_ms <= 0:
            return Range.exactly(timed_ms)
        others_ms = sum(share.estimated_ms for share in others)
        untimed_ms = self.ms - sum(share.timed_ms for share in self.shares)
        low_ms = _least_ms(own, others)
        high_ms = untimed_ms * 2 * own_ms / (2 * own_ms + others_ms)
        if own_ms > others_ms:  # The larger part may have all that the others do not surely need.
            high_ms = max(high_ms, untimed_ms - _least_ms(others, own))
        high_ms = max(own_ms, high_ms)
        return Range(timed_ms + low_ms, timed_ms + own_ms, timed_ms + high_ms)


def _least_ms(own: list[_Share], others: list[_Share]) -> float:
    """If their rates are half as high. Only code of open cost is sure of any stretch."""
    own_ms, others_ms = (sum(share.estimated_ms for share in part) for part in (own, others))
    if own_ms <= 0:
        return 0.0
    least_ms = (own_ms + others_ms) * own_ms / (own_ms + 2 * others_ms)
    is_open = any(share.terms[_BY_CONTENT] or share.terms[_UNKNOWN] for share in own)
    if is_open and not any(share.terms[_UNKNOWN] for share in others):
        return least_ms
    return min(least_ms, sum(sum(share.terms) for share in own) / 2)


class StageCosts:
    def __init__(self, run: Run, execution: Execution, stats: StageStats) -> None:
        self._operators, self._stats = StageOperators(run, execution, stats.stage), stats

    @cached_property
    def _pools(self) -> list[_Pool]:
        works = work_of(self._operators, self._stats)
        pools = _pooled(self._operators.execution, works, self._stats.run_time_ms)
        cpu_share = _untimed_cpu_share(works, self._stats)
        for pool in pools:
            pool.divide(cpu_share)
        return pools

    def each(self) -> list[OperatorTime]:
        """They add up to no more than the tasks' run time. The rest is not attributed."""
        found: dict[int, tuple[PlanNode, float, float]] = {}
        for share in self._shares():
            if node := share.work.node:
                _, timed_ms, ms = found.get(node.index, (node, 0.0, 0.0))
                timed_ms += share.timed_ms
                found[node.index] = node, timed_ms, ms + share.timed_ms + share.estimated_ms
        return [
            OperatorTime(
                node, ms, Basis.MEASURED if timed_ms >= _MEASURED_SHARE * ms else Basis.ESTIMATED
            )
            for _, (node, timed_ms, ms) in sorted(found.items())
            if ms > 0
        ]

    def lies_within(self, keys: Collection[Hashable]) -> bool:
        """All its work is these operators'. Most stages tell that without a division."""
        if self._stats.output_bytes > 0:
            return False
        return self._keys.issubset(keys) or all(
            share.is_of(keys) for share in self._shares() if share.work.node
        )

    def of(self, keys: Collection[Hashable]) -> Range:
        """The task time of these operators. Its top has their part of what is not attributed."""
        found = NOTHING
        for pool in self._pools_with(keys):
            found = found.plus(pool.of(keys))
        return found

    def by_operator(self, keys: Collection[Hashable]) -> dict[Hashable, float]:
        """The likeliest time of each of these operators that took any."""
        times = ((key_of(each.node), each.ms) for each in self.each())
        return {key: ms for key, ms in times if key in keys}

    def of_branch(self, keys: Collection[Hashable]) -> Range:
        """For operators that go with all their inputs, and so take unexplained time with them."""
        low_ms, _, high_ms = self.of(keys)
        likely_ms = sum(pool.part_ms(keys) for pool in self._pools_with(keys))
        return Range(low_ms, likely_ms, max(likely_ms, high_ms))

    def _pools_with(self, keys: Collection[Hashable]) -> list[_Pool]:
        """A stage that ran none of these operators needs no division."""
        return [] if self._keys.isdisjoint(keys) else self._pools

    @cached_property
    def _keys(self) -> set[Hashable]:
        """Of all that can have work here. The root may stand for a write."""
        plan = self._operators.execution.plan
        assert plan
        writers = [plan.root] if self._stats.output_bytes else []
        return set(map(key_of, (*self._operators.nodes, *writers)))

    def _shares(self) -> Iterable[_Share]:
        return (share for pool in self._pools for share in pool.shares)


def _pooled(execution: Execution, works: Iterable[Work], run_time_ms: float) -> list[_Pool]:
    """The first pool has what lies beneath no aggregate's timer."""
    assert execution.plan
    parent_indexes = execution.plan.outline.parent_indexes
    pools = [_Pool(run_time_ms)]
    places: dict[int | None, tuple[_Pool, bool]] = {None: (pools[0], False)}
    for work in works:
        index = above = work.node.index if work.node else None
        while above not in places:
            assert above is not None
            above = parent_indexes[above]
        pool, is_beside_task = places[above]
        if work.with_input_ms:
            pools.append(_Pool(min(work.with_input_ms, pool.ms)))
            pool.ms -= pools[-1].ms
            pool = pools[-1]
        worker_ms = sum(_terms_of(work.worker_units)) if work.worker_units else 0
        pool.shares.append(_Share(work, _terms_of(work.units), is_beside_task, worker_ms))
        # Spark 4, which times Python, also feeds it from the task's own thread.
        has_feeder = "python_row" in work.units and work.most_ms == float("inf")
        places[index] = pool, is_beside_task or has_feeder
    return pools


def _terms_of(units: dict[str, float]) -> _Terms:
    rates, terms = rates_ms(), [0.0] * 4
    for unit, count in units.items():
        terms[_SPREADS.get(unit, _STEADY)] += count * rates[unit]
    return terms


def _untimed_cpu_share(works: list[Work], stats: StageStats) -> float:
    """How much of the time outside the operators' own timers was computing."""
    untimed_ms = stats.run_time_ms - sum(work.timed_ms for work in works)
    if stats.stage.totals.cpu_time_ns is None or untimed_ms <= 0:
        return 1
    cpu_ms = stats.cpu_time_ns / NS_PER_MS + stats.gc_time_ms
    even_share = cpu_ms / max(1, stats.run_time_ms - stats.fetch_wait_ms)
    # A timer that is far above its work's cost was waiting for storage or the network.
    timed_cpu_ms = sum(
        work.timed_ms * even_share
        if work.node.operator_info.engine is not Engine.SPARK or work.node.kind is Kind.SORT
        else min(work.timed_ms * even_share, 2 * sum(_terms_of(work.timed_units)))
        for work in works
        if work.node and work.timed_ms
    )
    return max(0, min(1, (cpu_ms - timed_cpu_ms) / untimed_ms))


def _waiting_terms(share: _Share, cpu_ms: float) -> _Terms:
    """What an operator is expected to spend off the task's CPU."""
    work = share.work
    terms = share.terms.copy() if share.is_beside_task else [0.0, 0.0, 0.0, share.terms[_UNKNOWN]]
    if "python_row" not in work.units:
        terms[_BY_WIDTH] += cpu_ms * DESCHEDULED_SHARE
    terms[_BY_WIDTH] += work.wait_ms
    terms[_UNKNOWN] += share.worker_ms
    return terms


def _stretched(all_terms: list[_Terms], whole_ms: float) -> list[float]:
    """Each operator's part of the whole."""
    steady, by_width, by_content, unknown = map(sum, zip(*all_terms, strict=True))
    nominal_ms = steady + by_width + by_content + unknown
    if whole_ms <= 0 or nominal_ms <= 0:
        return [0.0] * len(all_terms)
    if whole_ms <= nominal_ms:
        return [sum(terms) * whole_ms / nominal_ms for terms in all_terms]
    steep = by_content + unknown
    stretch = _MOST_STRETCH_BESIDE_UNKNOWN if unknown else _MOST_STRETCH
    while True:  # Newton's method, from above.
        a, b, c = stretch, stretch**_WIDTH_POWER, stretch**_CONTENT_POWER
        total_ms = steady * a + by_width * b + steep * c
        if total_ms <= whole_ms * 1.001:
            break
        slope = (steady * a + _WIDTH_POWER * by_width * b + _CONTENT_POWER * steep * c) / stretch
        stretch -= (total_ms - whole_ms) / slope
    fitting = min(1, whole_ms / total_ms)
    a, b, c = a * fitting, b * fitting, c * fitting
    d = c + (max(0.0, whole_ms - total_ms) / unknown if unknown else 0)
    return [a * terms[0] + b * terms[1] + c * terms[2] + d * terms[3] for terms in all_terms]
