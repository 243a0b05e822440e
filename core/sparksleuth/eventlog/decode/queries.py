"""A query's start, and a logged plan tree as columns. Nothing here is masked yet."""

import re
import sys
from array import array

import msgspec
from msgspec import Struct

from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import BadLineError, EventDecoder, Line, Record
from sparksleuth.eventlog.decode.values import known_time, whole_amount
from sparksleuth.model.reading import SkipReason
from sparksleuth.spark.write_commands import Command, arguments_line, command_lacking_arguments

MAX_PLAN_DEPTH = 500
# Each plan level is two levels of JSON, and Python 3.11 counts those against its recursion limit.
_RECURSION_LIMIT = 4 * MAX_PLAN_DEPTH
_LEADING_EXECUTION_ID = re.compile(rb'\{[^{]{0,200}?"executionId": ?(\d{1,18})[,}]')
_decode_start = EventDecoder(events.ExecutionStart).decode
_decode_plan = EventDecoder(events.PlanInfo).decode
_decode_description = EventDecoder(events.PlanDescription).decode


class PlanShape(Struct, array_like=True, gc=False):
    parent_indexes: tuple[int | None, ...]
    metric_counts: list[int]
    metric_names: list[str]
    """Of all nodes, like the types."""
    metric_types: list[str]


class FlatPlan(Struct, array_like=True, gc=False):
    """Its nodes are in pre-order."""

    names: list[str]
    texts: list[str]
    metadata: dict[int, dict[str, str | None]]
    accumulator_ids: bytes
    """64-bit integers."""
    shape: bytes
    """A `PlanShape` as MessagePack, which is quick to send and to know again."""


class QueryStart(Record):
    execution_id: int
    root_id: int | None
    description: str | None
    details: str | None
    start_ms: int | None
    modified_configs: events.LoggedProperties | None
    plan: FlatPlan | None
    repeats_plan: bool
    """Its plan is the last one that a start had, and is left out."""
    plan_fault: SkipReason | None
    """The line then counts as skipped, but its settings still tell what is secret."""
    command_arguments: str | None


class QueryStarts:
    """Decodes those of one chunk, in order."""

    def __init__(self) -> None:
        self._last_logged: bytes | None = None
        self._last_command: Command | None = None
        allow_deep_plans()

    def decode(self, line: Line) -> QueryStart:
        event = _decode_start(line)
        logged, plan, plan_fault = bytes(event.spark_plan_info), None, None
        # A command or a micro-batch logs its plan, and the query nested in it logs it again.
        repeats_plan = logged == self._last_logged
        if not repeats_plan and logged != b"null":
            try:
                plan = flattened(_decode_plan(logged))
                self._last_logged = logged
                self._last_command = command_lacking_arguments(plan.names)
            except BadLineError as error:
                plan_fault = error.reason
        command = self._last_command if plan or repeats_plan else None
        return QueryStart(
            event.execution_id,
            whole_amount(event.root_execution_id),
            event.description,
            event.details,
            known_time(event.time),
            event.modified_configs,
            plan,
            repeats_plan,
            plan_fault,
            _arguments_of(command, line) if command else None,
        )


def allow_deep_plans() -> None:
    if sys.getrecursionlimit() < _RECURSION_LIMIT:
        sys.setrecursionlimit(_RECURSION_LIMIT)


def leading_execution_id(line: Line) -> int | None:
    """Without decoding the line, which may be megabytes long, or broken."""
    match = _LEADING_EXECUTION_ID.match(line)
    return int(match[1]) if match else None


def flattened(root: events.PlanInfo) -> FlatPlan:
    infos: list[events.PlanInfo] = []
    parent_indexes: list[int | None] = []
    metrics: list[events.PlanMetricInfo] = []
    waiting: list[tuple[events.PlanInfo, int | None, int]] = [(root, None, 1)]
    while waiting:
        info, parent_index, depth = waiting.pop()
        if depth > MAX_PLAN_DEPTH:
            raise BadLineError(SkipReason.TOO_DEEP)
        for child in info.children[::-1]:
            waiting.append((child, len(infos), depth + 1))
        infos.append(info)
        parent_indexes.append(parent_index)
        metrics += info.metrics
    shape = PlanShape(
        tuple(parent_indexes),
        [len(info.metrics) for info in infos],
        [metric.name for metric in metrics],
        [metric.metric_type for metric in metrics],
    )
    return FlatPlan(
        [info.node_name.rstrip() for info in infos],
        [info.simple_string or info.node_name for info in infos],
        {index: info.metadata for index, info in enumerate(infos) if info.metadata},
        array("q", [metric.accumulator_id for metric in metrics]).tobytes(),
        msgspec.msgpack.encode(shape),
    )


def _arguments_of(command: Command, line: Line) -> str | None:
    try:
        description = _decode_description(line).physical_plan_description
    except BadLineError:
        return None  # The query is still worth having without its target.
    return arguments_line(command, description) if isinstance(description, str) else None
