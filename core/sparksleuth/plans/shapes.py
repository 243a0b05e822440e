"""Queries that are the same work again: a stream's micro-batches, or the rounds of a loop."""

import re
from collections.abc import Hashable, Iterable
from functools import cached_property
from operator import attrgetter
from statistics import median

from msgspec import Struct

from sparksleuth.model.application import Job
from sparksleuth.model.plans import Execution, Plan
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.plans.identity import Level, RoundIdentities, identity
from sparksleuth.plans.loops import micro_batch_of, repeating
from sparksleuth.plans.queries import Queries, Query, description_of

_BARE_COMMAND = re.compile(r"(?:Execute \w+|CommandResult)(?: <empty>)?")
_rdd_names = attrgetter("rdd_names")


class Shape(Struct, frozen=True, eq=False, dict=True):
    runs: tuple[tuple[Query, ...], ...]
    """Each is a query, then the executions nested in it."""
    failed_runs: int
    total_ms: int | None
    median_ms: float | None
    slowest_ms: int | None
    """These three are of the runs that ended."""


class Shapes:
    """Reads a plan only when it is asked about its query."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._identities = RoundIdentities()
        self._numbers: dict[Hashable, int] = {}
        self._numbers_by_query: dict[int, int] = {}

    @cached_property
    def queries(self) -> Queries:
        return Queries(self._run)

    @cached_property
    def repeated(self) -> tuple[Shape, ...]:
        """In the order of their first runs."""
        runs: dict[int, list[Query]] = {}
        for query in self.queries.all:
            root = self.root_of(query)
            runs.setdefault(id(root), [root]).extend([] if query is root else [query])

        def key_of(run: list[Query]) -> Hashable:
            return self.number_of(run[0]), frozenset(map(self.number_of, run[1:]))

        candidates = repeating(runs.values(), lambda run: self._outline(run[0]))
        return tuple(self._shape(same) for each in candidates for same in repeating(each, key_of))

    def root_of(self, query: Query) -> Query:
        """Itself, unless it is nested in an execution that the log holds."""
        if isinstance(query, Job) or query.root_id is None:
            return query
        return self._run.executions[self._run.query_columns.root_row.item(query.row)]

    def number_of(self, query: Query) -> int:
        """Equal for the queries of this run that have one shape."""
        if id(query) not in self._numbers_by_query:
            key = self._outline(query), self._work_of(query)
            self._numbers_by_query[id(query)] = self._numbered(key)
        return self._numbers_by_query[id(query)]

    def of_stage(self, stage: Stage) -> int:
        """Equal for the stages that do the same part of a repeated query."""
        if stage.execution_id is not None and (execution := self._run.execution_of(stage)):
            plan, indexes = self._run.plan_part_of(stage)
            if plan and indexes:
                return self._numbered(self._of_plan(execution, plan, indexes))
        return self._numbers_by_code[stage.row]

    @cached_property
    def _numbers_by_code(self) -> list[int]:
        of_names = self._identities.of_names
        return self._run.stage_columns.by_origin(
            lambda each: self._numbered(
                (each.name, of_names(each.scope_names), of_names(each.rdd_names))
            )
        )

    def _numbered(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def place_of(self, stage: Stage) -> Hashable | None:
        """Equal for the stages that do the same part of runs of one query."""
        if (query := self.queries.of_stage(stage)) is None:
            return None
        number, root = self.number_of(query), self.root_of(query)
        return number if root is query else self.number_of(root), number, self.of_stage(stage)

    def round_key(self, stage: Stage) -> Hashable:
        """Equal for the rounds of one stage of a loop, which may run over columns or tables.

        The call site is not enough: PySpark gives most actions the same one.
        """
        plan, indexes = self._run.plan_part_of(stage)
        if plan and indexes:
            operators = plan.outline.operators
            steps = frozenset(operators[index].name for index in indexes)
        else:
            steps = self._identities.of_names(stage.scope_names)
        return stage.name, stage.declared_tasks, steps

    def _of_plan(self, execution: Execution, plan: Plan, indexes: Iterable[int]) -> Hashable:
        # It bears only on the paths of scans.
        is_streamed = bool(plan.metadata and micro_batch_of(description_of(execution)))
        return self._identities.of_plan(plan, indexes, is_streamed=is_streamed)

    def _outline(self, query: Query) -> Hashable:
        """Tells most queries apart without reading their plans."""
        plan = query.first_plan or query.plan if isinstance(query, Execution) else None
        description = self._identities.of_description(description_of(query))
        return description, plan.node_count if plan else None

    def _work_of(self, query: Query) -> Hashable:
        """Where the log does not show the work, only its root can tie a query to another."""
        if isinstance(query, Execution):
            # Adaptive execution changes the later plans to suit each round's data.
            plan = query.first_plan or query.plan
            if plan is None or (plan.node_count == 1 and _BARE_COMMAND.fullmatch(plan.root.text)):
                if query.command_arguments is None and self.root_of(query) is query:
                    return id(query)
                return plan and plan.root.text, identity(
                    query.command_arguments or "", Level.ANY_LITERALS
                )
            return self._of_plan(query, plan, range(plan.node_count)), plan.outline.parent_indexes
        stages = list(map(self._run.stages.__getitem__, self.queries.stage_rows_of(query)))
        if not any(map(_rdd_names, stages)):
            return id(query)
        # Line 0 is PySpark's way into the JVM, which all of a script's reads share.
        if (query.call_site or stages[-1].name or ":0").endswith(":0"):
            return id(query)
        return frozenset(map(self.of_stage, stages))

    def _shape(self, runs: list[list[Query]]) -> Shape:
        ended_ms = [ms for run in runs if (ms := run[0].duration_ms) is not None]
        failure_of = self.queries.failure_of
        return Shape(
            runs=tuple(map(tuple, runs)),
            failed_runs=sum(any(failure_of(each) is not None for each in run) for run in runs),
            total_ms=sum(ended_ms) if ended_ms else None,
            median_ms=median(ended_ms) if ended_ms else None,
            slowest_ms=max(ended_ms, default=None),
        )
