"""Gathers the rows of stages' events, and merges those of each attempt."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from sparksleuth.eventlog.collect.chunk_tables import ChunkTables
from sparksleuth.eventlog.collect.stage_events import (
    NO_EVENT,
    StageEvents,
    ids_and_attempts,
    key_numbers,
)
from sparksleuth.eventlog.collect.stage_totals import totals_of, with_lacking_tasks
from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.stages import (
    NO_LINEAGE,
    NO_TEXT,
    STAGE_FIELDS,
    UNLOGGED,
    Lineage,
    SqlValues,
    StagePacker,
    StageRows,
    StartedJob,
    announced_stages,
)
from sparksleuth.eventlog.decode.task_rows import Numbering, StageKey
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.application import Job
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.job_columns import JobColumns
from sparksleuth.model.stages import StageCode, StageColumns
from sparksleuth.model.tasks import Flags, Ints, Measure, Rows, Tasks, read_only, rows_in

_Texts = tuple[str, ...]
_MaskedLineage = tuple[str | None, _Texts, _Texts, _Texts]


class StageCollector:
    def __init__(self, masker: SecretMasker) -> None:
        self._masker = masker
        self._waiting = ChunkTables(STAGE_FIELDS)
        self._columns = self._waiting.take()
        self._ids = bytearray()
        self._texts = Numbering[str | None]({None: NO_TEXT})
        self._lineages = Numbering[_MaskedLineage]({NO_LINEAGE: 0})
        self._masked_names: dict[tuple[str | None, ...], _Texts] = {}
        self._announcements: list[bytes] = []
        self._announced_names: dict[str | None, str | None] = {}
        """Each as masked at its job's start, since the masker forgets old secrets."""
        self._execution_of_attempt: dict[StageKey, int] = {}
        self._execution_of_stage: dict[int, int] = {}
        self._storage_peak_bytes: dict[StageKey, dict[str, int]] = {}
        self._task_cores_by_profile: dict[int, float] = {}

    def add_profile(self, event: events.ResourceProfileAdded) -> None:
        """Profile 0 only repeats spark.task.cpus."""
        cpus = event.task_resource_requests.get("cpus")
        if event.resource_profile_id and cpus and 1e-9 <= cpus.amount < 1 << 31:
            self._task_cores_by_profile[event.resource_profile_id] = cpus.amount

    def announce(self, event: StartedJob) -> None:
        self._announcements.append(event.announcement)
        for name in event.stage_names:
            self._announced_names[name] = self._masker.optional_text(name)
        if event.execution_id is not None:
            for stage_id in event.stage_ids:
                self._execution_of_stage.setdefault(stage_id, event.execution_id)

    def execution_id_of(self, stage: SqlValues) -> int | None:
        """A stage carries its job's properties, and so keeps its query if that start is lost."""
        if stage.execution_id is not None:
            return stage.execution_id
        of_job = self._execution_of_stage.get(stage.stage_id)
        return self._execution_of_attempt.get((stage.stage_id, stage.attempt), of_job)

    def add(self, rows: StageRows, earlier_lines: int) -> None:
        """The rows' lines are numbered from the end of `earlier_lines`."""
        texts = [self._texts[text and self._masker.text(text)] for text in rows.texts]
        lineages = [self._lineages[self._masked(each)] for each in rows.lineages]
        self._waiting.add(rows.numbers, earlier_lines, name=texts, failure=texts, lineage=lineages)
        self._ids += rows.ids
        self._execution_of_attempt |= rows.execution_ids

    def note_storage(self, event: events.StageExecutorMetrics) -> None:
        peaks = self._storage_peak_bytes.setdefault((event.stage_id, event.stage_attempt_id), {})
        metrics = event.executor_metrics
        stored_bytes = metrics.on_heap_storage_bytes + metrics.off_heap_storage_bytes
        peaks[event.executor_id] = max(0, stored_bytes)

    def events(self, keys_with_tasks: Ints) -> StageEvents:
        """Task ends prove that an attempt ran. If its own events are lost, its job describes it."""
        logged = self._events()
        ids, attempts = ids_and_attempts(np.setdiff1d(keys_with_tasks, logged.keys, True))
        if not len(ids):
            return logged
        lost = {
            key: events.StageInfo(*key) for key in zip(ids.tolist(), attempts.tolist(), strict=True)
        }
        for info in chain.from_iterable(map(announced_stages, reversed(self._announcements))):
            if (info.stage_id, info.stage_attempt_id) in lost:
                info.stage_name = self._announced_names[info.stage_name]
                lost[info.stage_id, info.stage_attempt_id] = info
        packer = StagePacker()
        for info in lost.values():
            packer.announce(info)
        self.add(packer.rows(), 0)
        return self._events()

    def snapshot(
        self,
        logged: StageEvents,
        has_run: Flags,
        tasks: Tasks,
        jobs: Sequence[Job],
        job_columns: JobColumns,
    ) -> StageColumns:
        """`has_run` has a mark for each of `logged.keys`."""

        def last(marks: Flags) -> Rows:
            return logged.last(marks)[has_run]

        keys = logged.keys[has_run]
        ids, attempts = ids_and_attempts(keys)
        submission, completion = last(logged.is_submission), last(logged.is_completion)
        names = logged.numbers("name", last(logged["name"] != NO_TEXT))
        codes, code_numbers = self._codes(names, logged.numbers("lineage", submission))
        failures = logged.numbers("failure", completion)
        texts = list(self._texts)
        job_ids = _job_ids(ids, jobs, job_columns)
        stages = StageColumns(
            id=read_only(ids),
            attempt=read_only(attempts),
            has_ended=read_only(completion != NO_EVENT),
            has_failed=read_only(failures != NO_TEXT),
            codes=codes,
            code_number=read_only(code_numbers),
            declared_tasks=logged.measure("declared_tasks", last(logged["stage_id"] >= 0)),
            parent_ids=logged.id_lists("parent_count", last(logged["parent_count"] > 0)),
            submitted_ms=logged.measure("submitted_ms", logged.starts[has_run]),
            completed_ms=logged.measure("completed_ms", completion),
            failure_reasons={
                row: reason
                for row in np.flatnonzero(failures).tolist()
                if (reason := texts[failures[row]])
            },
            job_ids=job_ids,
            execution_id=logged.measure("execution_id", submission).otherwise(
                _first_execution_ids(job_ids, job_columns)
            ),
            rdd_ids=logged.id_lists("rdd_count", submission),
            source_rdd_ids=logged.id_lists("source_count", submission),
            is_barrier=read_only(logged.numbers("is_barrier", submission) != 0),
            cores_per_task=self._task_cores(logged.numbers("profile_id", submission)),
            storage_peak_bytes=self._storage_peaks_by_row(keys),
            completed_line=logged.measure("line", logged.first_completions[has_run]),
            totals=totals_of(tasks, len(keys)),
            lacks_task_events=np.zeros(len(keys), np.bool_),
        )
        declared_run_ms = logged.numbers("run_time_ms", last(logged["run_time_ms"] != UNLOGGED))
        return with_lacking_tasks(stages, declared_run_ms, tasks)

    def _events(self) -> StageEvents:
        added = self._waiting.take()
        self._columns = {
            field: np.concatenate((earlier, added[field])) if len(earlier) else added[field]
            for field, earlier in self._columns.items()
        }
        return StageEvents(self._columns, np.frombuffer(bytes(self._ids), np.int64))

    def _masked(self, lineage: Lineage) -> _MaskedLineage:
        call_stack, names, call_sites, scopes = lineage
        masked, distinct = self._masker.optional_text(call_stack), self._distinct
        return masked, distinct(names), distinct(call_sites), distinct(scopes)

    def _distinct(self, names: tuple[str | None, ...]) -> _Texts:
        distinct = self._masked_names.get(names)
        if distinct is None:
            masked = (self._masker.text(name.strip()) for name in names if name)
            distinct = self._masked_names[names] = tuple(dict.fromkeys(masked))
        return distinct

    def _codes(self, names: Ints, lineages: Ints) -> tuple[tuple[StageCode, ...], Rows]:
        texts, known = list(self._texts), list(self._lineages)
        pairs, numbers = np.unique(names * len(known) + lineages, return_inverse=True)
        distinct = (divmod(pair, len(known)) for pair in pairs.tolist())
        return tuple(StageCode(texts[name], *known[each]) for name, each in distinct), numbers

    def _task_cores(self, profile_ids: Ints) -> Mapping[int, float]:
        by_profile = self._task_cores_by_profile
        rows = np.flatnonzero(profile_ids).tolist()
        return {row: cores for row in rows if (cores := by_profile.get(profile_ids[row]))}

    def _storage_peaks_by_row(self, keys: Ints) -> dict[int, Mapping[str, int]]:
        rows = rows_in(keys, key_numbers(self._storage_peak_bytes)).tolist()
        peaks = zip(rows, self._storage_peak_bytes.values(), strict=True)
        return {row: dict(by_executor) for row, by_executor in peaks if row is not None}


def _job_ids(stage_ids: Ints, jobs: Sequence[Job], columns: JobColumns) -> IdLists:
    listed = IdLists.of([job.stage_ids for job in jobs])
    return IdLists.grouped(columns.id[listed.rows], listed.ids, stage_ids)


def _first_execution_ids(job_ids: IdLists, jobs: JobColumns) -> Measure:
    rows = jobs.id.searchsorted(job_ids.ids)
    return job_ids.first(jobs.execution_id.values[rows], jobs.execution_id.known[rows])
