"""Which operators of a plan ran in a stage, and what they counted there."""

from functools import cached_property

from sparksleuth.model.plans import Execution, PlanNode
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.spark.operators import (
    CACHE_SCAN,
    EXCHANGE,
    OLD_SUFFIX,
    OUTPUT_ROWS,
    OWN_TIMERS,
    PYTHON_TIME,
    SCAN_TIME,
    STATE_TIMERS,
    TIME_WITH_INPUT,
    WRAPPERS,
    Kind,
)
from sparksleuth.text.units import NS_PER_MS

_ROWS = (*OUTPUT_ROWS, "number of rows")
_WRITER_METRICS = ("shuffle records written", "shuffle bytes written", "data size")
_READ = frozenset(
    name + suffix
    for names in (
        *(_ROWS, _WRITER_METRICS, SCAN_TIME, TIME_WITH_INPUT, PYTHON_TIME, STATE_TIMERS),
        *(group for groups in OWN_TIMERS.values() for group in groups),
        ("records read", "fetch wait time", "shuffle write time"),
        ("sort time", "spill size", "task commit time"),
    )
    for name in names
    for suffix in ("", OLD_SUFFIX)
)
"""The metrics that the model uses. Photon logs dozens for each operator."""
_BOUNDARIES = (Kind.EXCHANGE, Kind.SUBQUERY, Kind.REUSE)
_NOTHING: dict[str, float] = {}


class StageOperators:
    """A stage shows which metrics it updated. Operators that updated none lie between those."""

    def __init__(self, run: Run, execution: Execution, stage: Stage) -> None:
        assert execution.plan
        self.execution, self.stage, self._plan = execution, stage, execution.plan
        self._values: dict[int, dict[str, float]] = {}
        self._rows: dict[int, float] = {}
        self._nodes = {node.index: node for node in run.plan_nodes_of(stage)}
        self._updated = frozenset(self._nodes)
        for node in list(self._nodes.values()):
            if (above := self._unmetered_above(node)) and not self._ends_at(node):
                self._nodes |= above
        if stage.totals.shuffle_read_records and not any(map(self.reads_shuffle, self.nodes)):
            self._add_shuffle_readers()

    @property
    def nodes(self) -> list[PlanNode]:
        """In pre-order, plumbing included."""
        return [self._nodes[index] for index in sorted(self._nodes)]

    def has(self, node: PlanNode) -> bool:
        return node.index in self._nodes

    def values(self, node: PlanNode) -> dict[str, float]:
        """By name, what the stage added to its metrics. Times are in milliseconds."""
        if node.index not in self._values:
            is_updated = node.index in self._updated
            self._values[node.index] = self._values_of(node) if is_updated else _NOTHING
        return self._values[node.index]

    def value(self, node: PlanNode, *names: str) -> float | None:
        values = self.values(node)
        for name in names:
            if name in values:
                return values[name]
        return None

    def writes_shuffle(self, node: PlanNode) -> bool:
        return node.kind is not Kind.ADAPTER and self.value(node, *_WRITER_METRICS) is not None

    def reads_shuffle(self, node: PlanNode) -> bool:
        return node.operator in (EXCHANGE, "ReusedExchange") and not self.writes_shuffle(node)

    def rows_in(self, node: PlanNode) -> float:
        return self.rows_out(node.children[0]) if node.children else 0

    def rows_out(self, top: PlanNode) -> float:
        """An operator that counts no rows hands on those that it gets."""
        if top.index not in self._rows:
            rows, waiting = 0.0, [top]
            while waiting:
                node = waiting.pop()
                own = self._rows.get(node.index) or self._counted_rows(node)
                if own is None:
                    waiting += node.children if node.operator == "Union" else node.children[:1]
                else:
                    rows += own
            self._rows[top.index] = rows
        return self._rows[top.index]

    def _counted_rows(self, node: PlanNode) -> float | None:
        values = self.values(node)
        if (rows := self.value(node, *_ROWS, "records read")) is not None:
            return rows
        if node.operator == "ReusedExchange" and node.children and not self.has(node):
            # Its stage is known by the metrics of the original, which has the same accumulators.
            return self._values_of(node.children[0]).get("records read", 0)
        if node.kind in _BOUNDARIES:
            if values or not self.has(node):
                return 0
            return (self.stage.totals.shuffle_read_records or 0) / max(1, self._reader_count)
        return 0 if any(metric.name in _ROWS for metric in node.metrics) else None

    @cached_property
    def _reader_count(self) -> int:
        return sum(map(self.reads_shuffle, self._nodes.values()))

    def _values_of(self, node: PlanNode) -> dict[str, float]:
        return {
            metric.name.removesuffix(OLD_SUFFIX): (
                value / NS_PER_MS if metric.type == "nsTiming" else value
            )
            for metric, value in self.execution.metrics_in_stage(node, self.stage.id, _READ)
        }

    def _ends_at(self, node: PlanNode) -> bool:
        if node.kind is Kind.SUBQUERY or (node.kind is Kind.EXCHANGE and node.operator != EXCHANGE):
            return True
        return self.writes_shuffle(node)  # A limit can have its own.

    def _unmetered_above(self, node: PlanNode) -> dict[int, PlanNode]:
        """Up to the shuffle that the stage writes, the cache that it fills or the plan's root."""
        found = {}
        for above in self._plan.ancestors(node):
            if above.index in self._nodes or above.kind in _BOUNDARIES:
                break
            if above.operator in WRAPPERS:
                continue
            is_shared = above.kind is Kind.WRITE or above.operator == CACHE_SCAN
            if not is_shared and self.execution.ran_in_a_stage(above):
                if node.kind is Kind.EXCHANGE:  # The stage reads it through a reuse, elsewhere.
                    return {}
                break
            found[above.index] = above
            if above.operator == CACHE_SCAN:
                break
        return found

    def _add_shuffle_readers(self) -> None:
        """Before Spark 3, only the stage that writes a shuffle updates its metrics."""
        for top in self.nodes:
            waiting = [(child, list[PlanNode]()) for child in top.children]
            while waiting:
                node, between = waiting.pop()
                if self.has(node):
                    continue
                if node.operator in (EXCHANGE, "ReusedExchange"):
                    self._nodes |= {each.index: each for each in (*between, node)}
                elif node.kind not in _BOUNDARIES and (
                    node.operator in WRAPPERS or not self.execution.ran_in_a_stage(node)
                ):
                    waiting += ((child, [*between, node]) for child in node.children)
