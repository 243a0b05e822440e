"""SQL executions, their physical plans and the plans' metrics."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from sparksleuth.model.application import elapsed_ms
from sparksleuth.model.config import Properties


class PlanMetric(Struct, frozen=True, gc=False):
    name: str
    type: str
    """`sum`, `size` (bytes), `timing` (ms), `nsTiming`, `average`, or a vendor's own."""


class PlanNode(Struct, frozen=True, eq=False, gc=False):
    index: int
    """Its place in `Plan.nodes`."""
    parent_index: int | None
    name: str
    text: str
    metadata: Mapping[str, str]
    metrics: tuple[PlanMetric, ...]
    accumulator_ids: tuple[int, ...]
    """One for each metric. A reused exchange or subquery repeats its subtree, ids included."""
    children: tuple["PlanNode", ...]

    def __repr__(self) -> str:
        return f"PlanNode({self.index}, {self.name!r})"

    def walk(self) -> Iterator["PlanNode"]:
        """This node and all beneath it, in pre-order."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))


class Plan(Struct, frozen=True, eq=False, gc=False):
    nodes: tuple[PlanNode, ...]
    """In pre-order, so a parent comes before its children."""

    @property
    def root(self) -> PlanNode:
        return self.nodes[0]

    def ancestors(self, node: PlanNode) -> Iterator[PlanNode]:
        while node.parent_index is not None:
            node = self.nodes[node.parent_index]
            yield node


class Execution(Struct, frozen=True, eq=False, kw_only=True, gc=False):
    """One SQL or DataFrame query."""

    id: int
    root_id: int | None = None
    """Differs from `id` in a nested execution."""
    description: str | None = None
    call_stack: str | None = None
    start_ms: int | None = None
    end_ms: int | None = None
    error_message: str | None = None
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
    executor_values: Mapping[int, int] = {}
    accumulator_stage_ids: Mapping[int, tuple[int, ...]] = {}

    @property
    def duration_ms(self) -> int | None:
        return elapsed_ms(self.start_ms, self.end_ms)

    def node_id(self, node: PlanNode) -> str:
        return f"e{self.id}:n{node.index}"

    def value_of(self, metric: PlanMetric, accumulator_id: int) -> int | None:
        """`None` for a metric that nobody updated."""
        if accumulator_id in self.driver_values:
            return self.driver_values[accumulator_id]
        # A stage logs the sum of its tasks' averages, which means nothing.
        return None if metric.type == "average" else self.executor_values.get(accumulator_id)

    def metric(self, node: PlanNode, *names: str) -> int | None:
        """The value of the node's first metric that has one of these names and was updated."""
        for metric, accumulator_id in zip(node.metrics, node.accumulator_ids, strict=True):
            if (
                metric.name in names
                and (value := self.value_of(metric, accumulator_id)) is not None
            ):
                return value
        return None

    def stage_ids_of(self, node: PlanNode) -> list[int]:
        """The stages that updated any of the node's metrics, ascending."""
        updaters = filter(None, map(self.accumulator_stage_ids.get, node.accumulator_ids))
        return sorted(set().union(*updaters))

    def nodes_by_stage(self) -> dict[int, list[PlanNode]]:
        """Each stage's nodes in pre-order, without the copies that reuse makes."""
        by_stage: dict[int, list[PlanNode]] = {}
        seen: set[tuple[int, ...]] = set()
        for node in self.plan.nodes if self.plan and self.accumulator_stage_ids else ():
            if node.accumulator_ids and node.accumulator_ids not in seen:
                seen.add(node.accumulator_ids)
                for stage_id in self.stage_ids_of(node):
                    by_stage.setdefault(stage_id, []).append(node)
        return by_stage
