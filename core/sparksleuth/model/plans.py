"""SQL executions, their physical plans and the plans' metrics."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from types import MappingProxyType

from msgspec import Struct

from sparksleuth.model.application import elapsed_ms
from sparksleuth.model.config import Properties
from sparksleuth.model.packed_map import PackedMap
from sparksleuth.spark.operators import Kind, Operator, operator_of

_NO_METADATA = MappingProxyType[str, str]({})

MetricNames = tuple[str, ...] | frozenset[str]


class PlanMetric(Struct, frozen=True, gc=False):
    name: str
    type: str
    """`sum`, `size` (bytes), `timing` (ms), `nsTiming`, `average`, or a vendor's own."""


class PlanNode(Struct, frozen=True, eq=False, gc=False):
    index: int
    """Its place in `Plan.nodes`."""
    parent_index: int | None
    name: str
    operator_info: Operator
    operator: str
    """Spark's own name for the operator: `GpuColumnarExchange` gives `Exchange`."""
    kind: Kind
    text: str
    metadata: Mapping[str, str]
    metrics: tuple[PlanMetric, ...]
    accumulator_ids: tuple[int, ...]
    """One for each metric. A reused exchange or subquery repeats its subtree, ids included."""
    children: tuple["PlanNode", ...]
    parses: dict[Hashable, object] = {}
    """Its outline's."""

    def __repr__(self) -> str:
        return f"PlanNode({self.index}, {self.name!r})"

    def walk(self) -> Iterator["PlanNode"]:
        """This node and all beneath it, in pre-order."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))


class PlanOutline(Struct, frozen=True, eq=False, dict=True):
    """What the rounds of a query share. Each column has an entry for each node, in pre-order."""

    names: tuple[str, ...]
    parent_indexes: tuple[int | None, ...]
    metrics: tuple[tuple[PlanMetric, ...], ...]

    @cached_property
    def parses(self) -> dict[Hashable, object]:
        """By text, what `plans` has parsed of the plans with this outline."""
        return {}

    @cached_property
    def operators(self) -> Sequence[Operator]:
        return tuple(map(operator_of, self.names))

    @cached_property
    def indexes_by_kind(self) -> Mapping[Kind, Sequence[int]]:
        found: dict[Kind, list[int]] = {}
        for index, operator in enumerate(self.operators):
            found.setdefault(operator.kind, []).append(index)
        return found

    @cached_property
    def is_under_reuse(self) -> Sequence[bool]:
        """Such a node only shows how the reused result was made."""
        marks: list[bool] = []
        for parent in self.parent_indexes:
            marks.append(
                parent is not None and (marks[parent] or self.operators[parent].kind is Kind.REUSE)
            )
        return marks

    @cached_property
    def child_indexes(self) -> Sequence[Sequence[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for index, parent_index in enumerate(self.parent_indexes):
            if parent_index is not None:
                children[parent_index].append(index)
        return children

    @cached_property
    def metric_starts(self) -> Sequence[int]:
        """Each node's first place among the metrics of all nodes, and then their count."""
        return [0, *accumulate(map(len, self.metrics))]

    def metrics_named(self, index: int, names: MetricNames) -> Sequence[tuple[int, PlanMetric]]:
        """Those of one node, each with its place among the metrics of all nodes."""
        found = self._named_metrics.get((index, names))
        if found is None:
            own = enumerate(self.metrics[index], self.metric_starts[index])
            found = self._named_metrics[index, names] = [m for m in own if m[1].name in names]
        return found

    @cached_property
    def _named_metrics(self) -> dict[Hashable, list[tuple[int, PlanMetric]]]:
        return {}

    @cached_property
    def metric_owners(self) -> Sequence[int]:
        """For each metric of all nodes, the index of its node."""
        return [index for index, metrics in enumerate(self.metrics) for _ in metrics]


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Columns, whose nodes are built when asked for: most plans of a stream never are."""

    outline: PlanOutline
    texts: tuple[str, ...]
    metadata: Mapping[int, Mapping[str, str]]
    """By index, for the nodes that have any."""
    accumulator_ids: Sequence[int]
    """Of all nodes' metrics."""
    _built: dict[int, PlanNode] = field(default_factory=dict, init=False)

    @cached_property
    def nodes(self) -> tuple[PlanNode, ...]:
        """In pre-order, so a parent comes before its children."""
        self.node(0)
        return tuple(map(self._built.__getitem__, range(len(self.texts))))

    @property
    def node_count(self) -> int:
        return len(self.texts)

    @property
    def root(self) -> PlanNode:
        return self.node(0)

    def node(self, index: int) -> PlanNode:
        """Builds only this node and those beneath it, and each of them once."""
        built, outline = self._built, self.outline
        if index in built:
            return built[index]
        child_indexes = outline.child_indexes
        missing = [index]
        for each in missing:
            if each not in built:
                missing += child_indexes[each]
        for each in reversed(missing):
            operator = outline.operators[each]
            node = PlanNode(
                each,
                outline.parent_indexes[each],
                outline.names[each],
                operator,
                operator.name,
                operator.kind,
                self.texts[each],
                self.metadata.get(each, _NO_METADATA),
                outline.metrics[each],
                self.accumulator_ids_of(each),
                tuple(map(built.__getitem__, child_indexes[each])),
                outline.parses,
            )
            built.setdefault(each, node)  # The first stays, if two threads ask at once.
        return built[index]

    def accumulator_ids_of(self, index: int) -> tuple[int, ...]:
        starts = self.outline.metric_starts
        return tuple(self.accumulator_ids[starts[index] : starts[index + 1]])

    def ancestors(self, node: PlanNode) -> Iterator[PlanNode]:
        while node.parent_index is not None:
            node = self.node(node.parent_index)
            yield node

    @cached_property
    def originals_by_copy(self) -> dict[int, int]:
        """For the index of each node that reuse made, the index of the node that did the work.

        They have the same accumulators. The original is the first that is not under a reuse.
        """
        if len(set(self.accumulator_ids)) == len(self.accumulator_ids):
            return {}
        first: dict[tuple[int, ...], int] = {}
        return {
            index: first[ids]
            for index in sorted(range(len(self.texts)), key=self.outline.is_under_reuse.__getitem__)
            if (ids := self.accumulator_ids_of(index)) and first.setdefault(ids, index) != index
        }


class Execution(Struct, frozen=True, eq=False, gc=False):
    """One SQL or DataFrame query: a row of `QueryColumns`."""

    row: int
    id: int
    root_id: int | None = None
    """Differs from `id` in a nested execution."""
    description: str | None = None
    call_stack: str | None = None
    start_ms: int | None = None
    end_ms: int | None = None
    error_message: str | None = None
    """Empty if it succeeded. Spark logs it from 3.4."""
    modified_properties: Properties | None = None
    start_was_unreadable: bool = False
    first_plan: Plan | None = None
    plan: Plan | None = None
    """The last that adaptive execution logged, else the first."""
    command_arguments: str | None = None
    """From the plan's long text, for a write command whose node does not name its target."""
    job_ids: tuple[int, ...] = ()
    stage_ids: tuple[int, ...] = ()
    """Those that ran."""
    driver_values: Mapping[int, int] = {}
    executor_values: PackedMap[int] = PackedMap((), ())
    accumulator_stage_ids: PackedMap[tuple[int, ...]] = PackedMap((), ())
    """In the order in which the stages ended."""
    earlier_totals: Mapping[int, tuple[int, ...]] = {}
    """Of an accumulator that stages share: its total after each of them but the last."""
    node_indexes_by_stage: Mapping[int, tuple[int, ...]] = {}
    """The nodes of `plan` whose metrics a stage updated, in pre-order, without reuse's copies."""

    @property
    def duration_ms(self) -> int | None:
        return elapsed_ms(self.start_ms, self.end_ms)

    @property
    def is_open(self) -> bool:
        return self.start_ms is not None and self.end_ms is None

    def node_id(self, node: PlanNode) -> str:
        return self.node_id_at(node.index)

    def node_id_at(self, index: int) -> str:
        return f"e{self.id}:n{index}"

    def value_of(self, metric: PlanMetric, accumulator_id: int) -> int | None:
        """`None` for a metric that nobody updated."""
        if accumulator_id in self.driver_values:
            return self.driver_values[accumulator_id]
        # A stage logs the sum of its tasks' averages, which means nothing.
        return None if metric.type == "average" else self.executor_values.get(accumulator_id)

    def metric(self, node: PlanNode, *names: str) -> int | None:
        """The value of the node's first metric that has one of these names and was updated."""
        for place, metric in enumerate(node.metrics):
            if metric.name not in names:
                continue
            if (value := self.value_of(metric, node.accumulator_ids[place])) is not None:
                return value
        return None

    def metric_at(self, index: int, *names: str) -> int | None:
        """The same for a node of `plan`, without building it."""
        assert self.plan
        outline, ids = self.plan.outline, self.plan.accumulator_ids
        for place, metric in outline.metrics_named(index, names):
            if (value := self.value_of(metric, ids[place])) is not None:
                return value
        return None

    def metrics_in_stage(
        self, node: PlanNode, stage_id: int, names: MetricNames
    ) -> Iterator[tuple[PlanMetric, int]]:
        """What one stage added to a node of `plan`.

        Of stages that overlap, the first to end gets too much.
        """
        assert self.plan
        for place, metric in self.plan.outline.metrics_named(node.index, names):
            accumulator_id = self.plan.accumulator_ids[place]
            updaters = self.accumulator_stage_ids.get(accumulator_id, ())
            if stage_id in updaters and (last := self.value_of(metric, accumulator_id)) is not None:
                totals = (0, *self.earlier_totals.get(accumulator_id, ()), last)
                turn = updaters.index(stage_id)
                yield metric, max(0, totals[turn + 1] - totals[turn])

    def ran_in_a_stage(self, node: PlanNode) -> bool:
        return any(map(self.accumulator_stage_ids.get, node.accumulator_ids))

    def stage_ids_of(self, *nodes: PlanNode) -> list[int]:
        """The stages that updated any of the nodes' metrics, ascending."""
        ids = [each for node in nodes for each in node.accumulator_ids]
        return sorted(set().union(*set(self.accumulator_stage_ids.found(ids))))
