"""Turns a logged plan tree into a `Plan`."""

import sys
from operator import attrgetter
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
_name_and_type = attrgetter("name", "metric_type")
_accumulator_id = attrgetter("accumulator_id")
_MetricKeys = tuple[tuple[str, str], ...]


class _MetricLists(dict[_MetricKeys, tuple[PlanMetric, ...]]):
    def __missing__(self, keys: _MetricKeys) -> tuple[PlanMetric, ...]:
        metrics = self[keys] = tuple(PlanMetric(*key) for key in keys)
        return metrics


class PlanReader:
    """Shares names, texts and metric lists between plans: a streaming log repeats them all."""

    def __init__(self, masker: SecretMasker) -> None:
        self._mask = masker.text
        self._metric_lists = _MetricLists()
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
            metrics, first_child = info.metrics, len(orphans) - len(info.children)
            node = PlanNode(
                index,
                parent_index,
                mask(info.node_name.rstrip()),
                mask(info.simple_string or info.node_name),
                self._metadata(info.metadata) if info.metadata else _NO_METADATA,
                self._metric_lists[tuple(map(_name_and_type, metrics))] if metrics else (),
                tuple(map(_accumulator_id, metrics)) if metrics else (),
                tuple(orphans[first_child:][::-1]),
            )
            nodes.append(node)
            orphans[first_child:] = (node,)
        return Plan(tuple(reversed(nodes)))

    def _metadata(self, logged: dict[str, str | None]) -> dict[str, str]:
        return {key: self._mask(value) for key, value in logged.items() if value is not None}
