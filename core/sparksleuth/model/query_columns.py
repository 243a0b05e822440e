"""All SQL executions of a run, as columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparksleuth.model.config import Properties
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.packed_map import PackedMap
from sparksleuth.model.plans import Execution, Plan
from sparksleuth.model.records import from_columns
from sparksleuth.model.tasks import Flags, Ints, Measure, Rows, rows_in


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QueryColumns:
    """A row for each execution, by id. `Execution` explains the fields."""

    id: Ints
    root_id: Measure
    description: tuple[str | None, ...]
    call_stack: tuple[str | None, ...]
    start_ms: Measure
    end_ms: Measure
    error_message: tuple[str | None, ...]
    modified_properties: tuple[Properties | None, ...]
    start_was_unreadable: Flags
    first_plan: tuple[Plan | None, ...]
    plan: tuple[Plan | None, ...]
    command_arguments: tuple[str | None, ...]
    job_ids: IdLists
    stage_ids: IdLists
    driver_values: tuple[Mapping[int, int], ...]
    executor_values: tuple[PackedMap[int], ...]
    accumulator_stage_ids: tuple[PackedMap[tuple[int, ...]], ...]
    earlier_totals: tuple[Mapping[int, tuple[int, ...]], ...]
    node_indexes_by_stage: tuple[Mapping[int, tuple[int, ...]], ...]

    def __len__(self) -> int:
        return len(self.id)

    @cached_property
    def records(self) -> tuple[Execution, ...]:
        return from_columns(Execution, self, row=range(len(self)))

    @cached_property
    def root_row(self) -> Rows:
        """Its own, unless it is nested in an execution that the log holds."""
        root = self.rows_of(self.root_id)
        return np.where(
            root.known & ~self.is_nested[root.values], root.values, np.arange(len(self))
        )

    @property
    def is_nested(self) -> Flags:
        marks: Flags = self.root_id.known & (self.root_id.values != self.id)
        return marks

    def rows_of(self, ids: Measure) -> Measure:
        """Unknown for an id that names no query of the log."""
        return rows_in(self.id, np.where(ids.known, ids.values, -1))

    @property
    def is_open(self) -> Flags:
        return self.start_ms.known & ~self.end_ms.known
