"""Turns a logged plan tree into a `Plan`."""

import sys
from types import MappingProxyType

from sparksleuth.eventlog import events
from sparksleuth.eventlog.decoding import BadLineError
from sparksleuth.model.plans import Plan, PlanMetric, PlanNode
from sparksleuth.model.reading import SkipReason
from sparksleuth.model.secrets import SecretMasker

MAX_PLAN_DEPTH = 500
# Each plan level is two levels of JSON, and Python 3.11 counts those against its recursion limit.
_RECURSION_LIMIT = 4 * MAX_PLAN_DEPTH
_NO_METADATA = MappingProxyType[str, str]({})


class PlanReader:
    """Shares names, texts and metric lists between plans: a streaming log repeats them all."""

    def __init__(self, masker: SecretMasker) -> None:
        self._mask = masker.text
        self._metric_lists: dict[tuple[tuple[str, str], ...], tuple[PlanMetric, ...]] = {}
        if sys.getrecursionlimit() < _RECURSION_LIMIT:
            sys.setrecursionlimit(_RECURSION_LIMIT)

    def read(self, root: events.PlanInfo) -> Plan:
        visited: list[tuple[events.PlanInfo, int | None]] = []
        waiting: list[tuple[events.PlanInfo, int | None, int]] = [(root, None, 1)]
        while waiting:
            info, parent_index, depth = waiting.pop()
            if depth > MAX_PLAN_DEPTH:
                raise BadLineError(SkipReason.TOO_DEEP)
            for child in reversed(info.children):
                waiting.append((child, len(visited), depth + 1))
            visited.append((info, parent_index))

        # Going backwards, a node's children are the last nodes still without a parent.
        mask = self._mask
        nodes: list[PlanNode] = []
        orphans: list[PlanNode] = []
        for index in range(len(visited) - 1, -1, -1):
            info, parent_index = visited[index]
            node = PlanNode(
                index,
                parent_index,
                mask(info.node_name.rstrip()),
                mask(info.simple_string or info.node_name),
                self._metadata(info.metadata) if info.metadata else _NO_METADATA,
                self._metrics(info.metrics) if info.metrics else (),
                tuple([metric.accumulator_id for metric in info.metrics]) if info.metrics else (),
                tuple([orphans.pop() for _ in info.children]),
            )
            nodes.append(node)
            orphans.append(node)
        return Plan(tuple(reversed(nodes)))

    def _metadata(self, logged: dict[str, str | None]) -> dict[str, str]:
        return {key: self._mask(value) for key, value in logged.items() if value is not None}

    def _metrics(self, logged: list[events.PlanMetricInfo]) -> tuple[PlanMetric, ...]:
        key = tuple([(metric.name, metric.metric_type) for metric in logged])
        metrics = self._metric_lists.get(key)
        if metrics is None:
            metrics = self._metric_lists[key] = tuple(PlanMetric(*metric) for metric in key)
        return metrics
