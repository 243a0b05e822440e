"""Gathers events, and gives an immutable `Run` of them at any moment."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import structs

from sparksleuth.cancellation import check_cancelled
from sparksleuth.eventlog.collect.application import ApplicationCollector
from sparksleuth.eventlog.collect.cache import CacheCollector
from sparksleuth.eventlog.collect.core_weights import without_core_weights
from sparksleuth.eventlog.collect.executions import ExecutionCollector
from sparksleuth.eventlog.collect.executors import ExecutorCollector
from sparksleuth.eventlog.collect.gaps import UnreadEvents, with_gaps
from sparksleuth.eventlog.collect.jobs import JobCollector
from sparksleuth.eventlog.collect.late_masking import masked_again
from sparksleuth.eventlog.collect.operations import OperationCollector
from sparksleuth.eventlog.collect.running import RunningCollector
from sparksleuth.eventlog.collect.skipped import SkippedLines
from sparksleuth.eventlog.collect.stage_events import key_numbers
from sparksleuth.eventlog.collect.stages import StageCollector
from sparksleuth.eventlog.collect.streams import StreamCollector
from sparksleuth.eventlog.collect.tasks import TaskCollector
from sparksleuth.eventlog.decode import events, stream_events
from sparksleuth.eventlog.decode.decoder import BadLineError, Event, EventDecoder, Line
from sparksleuth.eventlog.decode.lines import Batch, LineOrEvent
from sparksleuth.eventlog.decode.queries import QueryStart
from sparksleuth.eventlog.decode.stages import PersistedRdds, SqlValues, StartedJob
from sparksleuth.eventlog.decode.task_rows import TaskRows
from sparksleuth.eventlog.sources.layouts import Layout
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.job_columns import JobColumns
from sparksleuth.model.reading import EventCounts, Reading
from sparksleuth.model.run import Run
from sparksleuth.spark.events import CONNECT, CORE, SQL, STREAM, THRIFT

_WHOLE = Layout(())
_decode_stream_end = EventDecoder(stream_events.QueryTerminated).decode
_LineHandler = Callable[[Line, int], None]


class RunBuilder:
    def __init__(self, layout: Layout = _WHOLE) -> None:
        self._reading = Reading(
            is_compacted=layout.is_compacted,
            leaves_out_parts=layout.leaves_out_parts,
            missing_first_parts=layout.missing_first_parts,
        )
        masker = self._masker = SecretMasker()
        self.skipped = SkippedLines()
        self.running = RunningCollector()
        self._tasks = TaskCollector(masker, self.running.sweep)
        self._app = ApplicationCollector(masker)
        self._executors = ExecutorCollector(masker)
        self._jobs = JobCollector(masker)
        self._stages = StageCollector(masker)
        self._cache = CacheCollector(masker)
        self._executions = ExecutionCollector(masker, self.skipped)
        self._streams = StreamCollector(masker)
        self._operations = OperationCollector(masker)
        self.has_events = False
        self.line_count = 0
        """Lines are numbered through all parts."""
        self.unread = UnreadEvents(masker)
        self._handlers: dict[str, _LineHandler] = {
            "DBCEventLoggingListenerMetadata": _on(events.DatabricksMetadata, self._app.roll_over),
            CORE + "LogStart": _on(events.LogStart, self._app.start_log),
            CORE + "ApplicationStart": _on(events.ApplicationStart, self._app.start),
            CORE + "ApplicationEnd": _on(events.ApplicationEnd, self._app.end),
            CORE + "EnvironmentUpdate": _on(events.EnvironmentUpdate, self._app.set_environment),
            CORE + "ExecutorAdded": _on(events.ExecutorAdded, self._executors.add),
            CORE + "ExecutorRemoved": _on(
                events.ExecutorRemoved, self._executors.remove, self._cache.lose_executor
            ),
            CORE + "BlockManagerAdded": _on(
                events.BlockManagerAdded, self._executors.add_block_manager
            ),
            CORE + "StageExecutorMetrics": _on(
                events.StageExecutorMetrics, self._executors.note_heap, self._stages.note_storage
            ),
            CORE + "ResourceProfileAdded": _on(
                events.ResourceProfileAdded, self._stages.add_profile
            ),
            CORE + "BlockUpdated": _on(events.BlockUpdated, self._cache.update_block),
            CORE + "UnpersistRDD": _on(events.UnpersistRdd, self._cache.unpersist),
            CORE + "JobEnd": _on(events.JobEnd, self._jobs.end),
            SQL + "SQLAdaptiveExecutionUpdate": self._executions.update_plan,
            SQL + "SQLExecutionEnd": _on(events.ExecutionEnd, self._executions.end),
            SQL + "DriverAccumUpdates": _on(
                events.DriverAccumUpdates, self._executions.add_driver_values
            ),
            STREAM + "StartedEvent": _on(stream_events.QueryStarted, self._streams.start),
            STREAM + "ProgressEvent": _on(stream_events.QueryProgress, self._streams.add_progress),
            STREAM + "TerminatedEvent": partial(_end_stream, self._streams, self._executions),
            CONNECT + "OperationFailed": _on(
                events.ConnectOperationFailed, self._operations.fail_connect
            ),
            THRIFT + "OperationError": _on(
                events.ThriftOperationError, self._operations.fail_thrift
            ),
        }

    @property
    def has_ended(self) -> bool:
        return self._app.snapshot().end_ms is not None

    def add(self, batch: Batch) -> None:
        with self._masker.keeping_secrets():
            self._add(batch)

    def _add(self, batch: Batch) -> None:
        earlier_lines = self.line_count
        for number, reason in batch.unreadable:
            self.skipped.add(earlier_lines + number, reason)
        for execution_id in batch.unreadable_query_ids:
            self._executions.note_unreadable_start(execution_id)
        for event_name, event, number in batch.events:
            self._add_event(event_name, event, earlier_lines + number)
        self.running.lines += batch.task_starts
        # After the other events, which say what is secret in a stage's or a task's error.
        if batch.stage_rows:
            self.has_events = True
            self._stages.add(batch.stage_rows, earlier_lines)
        if batch.task_rows:
            self._add_task_ends(batch.task_rows, earlier_lines)
        self.line_count += batch.line_count

    def _add_event(self, name: str, event: LineOrEvent, number: int) -> None:
        if isinstance(event, StartedJob):
            if not self._app.environment_updates or self._executions.lacks_settings(
                event.execution_id
            ):
                self._jobs.learn_secrets(event)
            self._jobs.start(event)
            self._stages.announce(event)
        elif isinstance(event, PersistedRdds):
            self._cache.note_rdds(event)
        elif isinstance(event, SqlValues):
            if (execution_id := self._stages.execution_id_of(event)) is not None:
                self._executions.add_stage_values(execution_id, event)
        elif isinstance(event, QueryStart):
            self._executions.start(event, number)
        elif handler := self._handlers.get(name):
            try:
                handler(event, number)
            except BadLineError as error:
                self.skipped.add(number, error.reason)
                return
        else:
            self.unread.add(name)
            return
        self.has_events = True

    def _add_task_ends(self, rows: TaskRows, earlier_lines: int) -> None:
        self.has_events = True
        for number, reason in rows.unreadable:
            self.skipped.add(earlier_lines + number, reason)
        if rows.numbers:
            self._tasks.add(rows, earlier_lines)
            self._executors.note_python(rows.python_peaks)

    def snapshot(self) -> Run:
        """The run so far. Later events leave it unchanged."""
        jobs = self._jobs.snapshot()
        job_columns = JobColumns(jobs)
        keys_with_tasks = key_numbers(self._tasks.stage_keys())
        stage_events = self._stages.events(keys_with_tasks)
        has_run = stage_events.have_run(keys_with_tasks)
        tasks = self._tasks.snapshot(stage_events.keys[has_run].searchsorted(keys_with_tasks))
        check_cancelled()
        stages = self._stages.snapshot(stage_events, has_run, tasks, jobs, job_columns)
        check_cancelled()
        queries = self._executions.snapshot(
            job_columns, stages, self._jobs.query_settings(self._app.spark_properties)
        )
        check_cancelled()
        executors = self._executors.snapshot(tasks)
        app = self._app.snapshot()
        timestamps = [
            self._app.last_timestamp_ms,
            int(tasks.finish_ms.max()) if len(tasks) else None,
            *(ms.peak() for ms in (job_columns.submitted_ms, job_columns.completed_ms)),
            *(ms.peak() for ms in (stages.submitted_ms, stages.completed_ms)),
            *(ms.peak() for ms in (queries.start_ms, queries.end_ms)),
            *(ms for each in executors for ms in (each.added_ms, each.removed_ms)),
        ]
        properties = self._app.spark_properties
        driver_host = properties.values.get("spark.driver.host") if properties else None
        run = Run(
            app=app,
            spark_properties=properties,
            system_properties=self._app.system_properties,
            jvm_information=self._app.jvm_information,
            jobs=jobs,
            stage_columns=stages,
            tasks=tasks,
            executors=executors,
            cached_rdds=self._cache.snapshot(),
            query_columns=queries,
            streams=self._streams.snapshot(stage_events),
            logged_errors=(*self._jobs.errors_without_job(), *self._operations.errors),
            hosts=frozenset(filter(None, (*tasks.host.names, *self._executors.hosts, driver_host))),
            last_timestamp_ms=max([ms for ms in timestamps if ms is not None], default=None),
            reading=structs.replace(
                self._reading,
                skipped_lines=self.skipped.count,
                first_skipped=self.skipped.first(),
                unknown_events=self.unread.unknown(),
                counts=EventCounts(
                    environment_updates=self._app.environment_updates,
                    stage_submissions=int(stage_events.is_submission.sum()),
                    rdd_storage_snapshots=int(stage_events["rdd_count"].sum()),
                    executor_metric_rows=self._executors.metric_rows
                    + int((tasks.heap_bytes > 0).sum()),
                    block_updates=self._cache.block_updates,
                ),
            ),
        )
        if self._masker.late_rules:
            run = masked_again(run, self._masker)
        run = without_core_weights(run)
        running = () if run.is_complete else self.running.snapshot(tasks, stages, executors)
        reading = with_gaps(run, stage_events)
        return replace(run, running_tasks=running, reading=reading)


def _end_stream(
    streams: StreamCollector, executions: ExecutionCollector, line: Line, number: int
) -> None:
    streams.end(_decode_stream_end(line), number, executions.latest_ms)


def _on(event_type: type[Event], *receivers: Callable[[Event], None]) -> _LineHandler:
    decode = EventDecoder(event_type).decode

    def handle(line: Line, _number: int) -> None:
        event = decode(line)
        for receive in receivers:
            receive(event)

    return handle
