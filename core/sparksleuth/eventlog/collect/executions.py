"""SQL executions. Of a query's many plans only the first and the last are ever decoded."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct, field

from sparksleuth.eventlog.collect.accumulators import StageAccumulators
from sparksleuth.eventlog.collect.plans import PlanReader
from sparksleuth.eventlog.collect.skipped import SkippedLines
from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import BadLineError, EventDecoder, Line
from sparksleuth.eventlog.decode.queries import (
    QueryStart,
    allow_deep_plans,
    flattened,
    leading_execution_id,
)
from sparksleuth.eventlog.decode.stages import SqlValues
from sparksleuth.eventlog.decode.values import as_texts, known_time, whole_number
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.config import Properties
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.job_columns import JobColumns
from sparksleuth.model.plans import Plan
from sparksleuth.model.query_columns import QueryColumns
from sparksleuth.model.stages import StageColumns
from sparksleuth.model.tasks import Ints, Measure, read_only

_NO_VALUES: Mapping[int, int] = {}
_NO_TOTALS: Mapping[int, tuple[int, ...]] = {}


class _Draft(Struct, gc=False):
    is_started: bool = False
    start_was_unreadable: bool = False
    root_id: int | None = None
    description: str | None = None
    call_stack: str | None = None
    start_ms: int | None = None
    modified_properties: Properties | None = None
    first_plan: Plan | None = None
    command_arguments: str | None = None
    end_ms: int | None = None
    error_message: str | None = None
    updated_plan: Plan | None = None
    waiting_update: tuple[bytes, int] | None = None
    """The latest plan update, undecoded, and its line."""
    driver_values: dict[int, int] = field(default_factory=dict)
    driver_values_are_shared: bool = False
    """With a snapshot, which must not see later changes."""
    accumulators: StageAccumulators = field(default_factory=StageAccumulators)
    late_rules: int = 0
    """The masker's, when the query's first text was masked."""

    @property
    def plan(self) -> Plan | None:
        return self.updated_plan or self.first_plan


class ExecutionCollector:
    def __init__(self, masker: SecretMasker, skipped: SkippedLines) -> None:
        self._masker = masker
        self._skipped = skipped
        self._plans = PlanReader(masker)
        self._drafts: dict[int, _Draft] = {}
        self.latest_ms = 0
        """Of any query's start or end."""
        self._last_configs: tuple[events.LoggedProperties, Properties] = ({}, Properties())
        self._last_first_plan: tuple[Plan, int] | None = None
        """With the masker's `late_rules` when it was read."""
        self._decode_update = EventDecoder(events.AdaptivePlanUpdate).decode
        self._decode_reference = EventDecoder(events.ExecutionReference).decode
        allow_deep_plans()

    def start(self, event: QueryStart, number: int) -> None:
        # First, since they can hold a secret or a pattern that bears on the query's text.
        modified_properties = self._modified_properties(event.modified_configs)
        if event.plan_fault:
            self._skipped.add(number, event.plan_fault)
            self.note_unreadable_start(event.execution_id)
            return
        mask = self._masker.optional_text
        self.latest_ms = max(self.latest_ms, event.start_ms or 0)
        draft = self._draft(event.execution_id)
        draft.is_started, draft.start_was_unreadable = True, False
        draft.root_id, draft.start_ms = event.root_id, event.start_ms
        draft.description, draft.call_stack = mask(event.description), mask(event.details)
        draft.modified_properties = modified_properties
        draft.first_plan = self._first_plan(event)
        draft.command_arguments = mask(event.command_arguments)

    def note_unreadable_start(self, execution_id: int) -> None:
        draft = self._draft(execution_id)
        if not draft.is_started:
            draft.is_started = draft.start_was_unreadable = True

    def lacks_settings(self, execution_id: int | None) -> bool:
        """Before Spark 3.3, or if its start is lost. False for no query."""
        if execution_id is None:
            return False
        return self._draft(execution_id).modified_properties is None

    def update_plan(self, line: Line, number: int) -> None:
        execution_id = leading_execution_id(line)
        if execution_id is None:
            execution_id = self._decode_reference(line).execution_id
        self._draft(execution_id).waiting_update = (bytes(line), number)

    def end(self, event: events.ExecutionEnd) -> None:
        draft = self._draft(event.execution_id)
        draft.end_ms = known_time(event.time)
        self.latest_ms = max(self.latest_ms, event.time or 0)
        draft.error_message = event.error_message and self._masker.text(event.error_message)
        self._decode_waiting_update(draft)
        draft.accumulators.pack(draft.plan)

    def add_driver_values(self, event: events.DriverAccumUpdates) -> None:
        draft = self._draft(event.execution_id)
        if draft.driver_values_are_shared:
            draft.driver_values, draft.driver_values_are_shared = dict(draft.driver_values), False
        values = draft.driver_values
        for accumulator_id, logged in event.accum_updates:
            if (value := whole_number(logged)) is not None:
                values[accumulator_id] = values.get(accumulator_id, 0) + value

    def add_stage_values(self, execution_id: int, stage: SqlValues) -> None:
        self._draft(execution_id).accumulators.add(stage)

    def snapshot(
        self, jobs: JobColumns, stages: StageColumns, job_settings: Mapping[int, Properties]
    ) -> QueryColumns:
        """Before Spark 3.3 a query logs no settings, and takes `job_settings` by its id."""
        logged = {}
        for execution_id, draft in sorted(self._drafts.items()):
            self._decode_waiting_update(draft)
            # Jobs can name an execution of which Spark logged nothing.
            if draft.is_started or draft.updated_plan or draft.error_message:
                logged[execution_id] = draft
                draft.driver_values_are_shared = True
                draft.accumulators.pack(draft.plan)
                if draft.late_rules < self._masker.late_rules:
                    self._mask_again(draft)
        ids, drafts = np.array(list(logged), np.int64), logged.values()
        packed = [draft.accumulators for draft in drafts]
        return QueryColumns(
            id=read_only(ids),
            root_id=Measure.of([draft.root_id for draft in drafts]),
            description=tuple([draft.description for draft in drafts]),
            call_stack=tuple([draft.call_stack for draft in drafts]),
            start_ms=Measure.of([draft.start_ms for draft in drafts]),
            end_ms=Measure.of([draft.end_ms for draft in drafts]),
            error_message=tuple([draft.error_message for draft in drafts]),
            modified_properties=tuple(
                [draft.modified_properties or job_settings.get(at) for at, draft in logged.items()]
            ),
            start_was_unreadable=read_only(
                np.array([draft.start_was_unreadable for draft in drafts], np.bool_)
            ),
            first_plan=tuple([draft.first_plan for draft in drafts]),
            plan=tuple([draft.plan for draft in drafts]),
            command_arguments=tuple([draft.command_arguments for draft in drafts]),
            job_ids=_by_query(jobs.id, jobs.execution_id, ids),
            stage_ids=_by_query(stages.id, stages.execution_id, ids),
            driver_values=tuple([draft.driver_values or _NO_VALUES for draft in drafts]),
            executor_values=tuple([each.values for each in packed]),
            accumulator_stage_ids=tuple([each.stage_ids for each in packed]),
            earlier_totals=tuple([dict(each.earlier_totals) or _NO_TOTALS for each in packed]),
            node_indexes_by_stage=tuple([each.node_indexes for each in packed]),
        )

    def _mask_again(self, draft: _Draft) -> None:
        """What the session sets is logged with a later query, or with a job after its plan."""
        draft.late_rules, mask = self._masker.late_rules, self._masker.optional_text
        draft.error_message = draft.error_message and mask(draft.error_message)
        draft.updated_plan = draft.updated_plan and self._plans.masked_again(draft.updated_plan)
        draft.description, draft.call_stack = mask(draft.description), mask(draft.call_stack)
        draft.modified_properties = self._masker.properties_again(draft.modified_properties)
        draft.command_arguments = mask(draft.command_arguments)
        draft.first_plan = draft.first_plan and self._plans.masked_again(draft.first_plan)

    def _first_plan(self, event: QueryStart) -> Plan | None:
        late_rules = self._masker.late_rules
        if event.plan:
            plan = self._plans.read(event.plan)
        elif event.repeats_plan and self._last_first_plan:
            last, its_late_rules = self._last_first_plan
            if its_late_rules < late_rules:
                last = self._plans.masked_again(last)
            # Its columns, but nodes of its own.
            plan = Plan(last.outline, last.texts, last.metadata, last.accumulator_ids)
        else:
            return None
        self._last_first_plan = plan, late_rules
        return plan

    def _draft(self, execution_id: int) -> _Draft:
        draft = self._drafts.get(execution_id)
        if draft is None:
            draft = self._drafts[execution_id] = _Draft(late_rules=self._masker.late_rules)
        return draft

    def _decode_waiting_update(self, draft: _Draft) -> None:
        if draft.waiting_update is None:
            return
        (line, number), draft.waiting_update = draft.waiting_update, None
        try:
            logged = self._decode_update(line).spark_plan_info
            draft.updated_plan = self._plans.read(flattened(logged))
        except BadLineError as error:
            self._skipped.add(number, error.reason)

    def _modified_properties(self, logged: events.LoggedProperties | None) -> Properties | None:
        if logged is None:
            return None
        # One query's settings are nearly always those of the one before.
        if logged != self._last_configs[0]:
            self._last_configs = (logged, self._masker.properties(as_texts(logged)))
        return self._last_configs[1]


def _by_query(ids: Ints, query_ids: Measure, wanted_ids: Ints) -> IdLists:
    """The ids ascend. One that comes twice for a query, as a retried stage's does, counts once."""
    ids, owners = ids[query_ids.known], query_ids.values[query_ids.known]
    order = np.lexsort((owners, ids))
    is_new = (np.diff(ids[order], prepend=-1) | np.diff(owners[order], prepend=-1)) != 0
    return IdLists.grouped(ids[order[is_new]], owners[order[is_new]], wanted_ids)
