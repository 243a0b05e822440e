"""Gathers events, and gives an immutable `Run` of them at any moment."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sparksleuth.eventlog import events, stream_events
from sparksleuth.eventlog.collectors.application import ApplicationCollector
from sparksleuth.eventlog.collectors.cache import CacheCollector
from sparksleuth.eventlog.collectors.executions import ExecutionCollector
from sparksleuth.eventlog.collectors.executors import ExecutorCollector
from sparksleuth.eventlog.collectors.jobs import JobCollector
from sparksleuth.eventlog.collectors.running import RunningCollector
from sparksleuth.eventlog.collectors.skipped import SkippedLines
from sparksleuth.eventlog.collectors.stages import StageCollector
from sparksleuth.eventlog.collectors.streams import StreamCollector
from sparksleuth.eventlog.collectors.tasks import TaskCollector
from sparksleuth.eventlog.decoding import BadLineError, Event, EventDecoder, Line
from sparksleuth.eventlog.lines import SortedLines
from sparksleuth.model.reading import EventCounts, Reading
from sparksleuth.model.run import Run
from sparksleuth.model.secrets import SecretMasker

_CORE = "SparkListener"
_SQL = "org.apache.spark.sql.execution.ui.SparkListener"
_STREAM = "org.apache.spark.sql.streaming.StreamingQueryListener$Query"

_LineHandler = Callable[[Line, int], None]
_decode_stage_completed = EventDecoder(events.StageCompleted).decode


class RunBuilder:
    def __init__(self, *, is_compacted: bool = False, leaves_out_parts: bool = False) -> None:
        self._is_compacted = is_compacted
        self._leaves_out_parts = leaves_out_parts
        masker = SecretMasker()
        self.skipped = SkippedLines()
        self._tasks = TaskCollector(masker)
        self.running = RunningCollector()
        self._app = ApplicationCollector(masker)
        self._executors = ExecutorCollector(masker)
        self._jobs = JobCollector(masker)
        self._stages = StageCollector(masker)
        self._cache = CacheCollector(masker)
        self._executions = ExecutionCollector(masker, self.skipped)
        self._streams = StreamCollector(masker)
        self.has_events = False
        self.ignored_count = 0
        """Lines of event types that we do not model."""
        self._handlers: dict[str, _LineHandler] = {
            "DBCEventLoggingListenerMetadata": _on(events.DatabricksMetadata, self._app.roll_over),
            _CORE + "LogStart": _on(events.LogStart, self._app.start_log),
            _CORE + "ApplicationStart": _on(events.ApplicationStart, self._app.start),
            _CORE + "ApplicationEnd": _on(events.ApplicationEnd, self._app.end),
            _CORE + "EnvironmentUpdate": _on(events.EnvironmentUpdate, self._app.set_environment),
            _CORE + "ExecutorAdded": _on(events.ExecutorAdded, self._executors.add),
            _CORE + "ExecutorRemoved": _on(
                events.ExecutorRemoved, self._executors.remove, self._cache.lose_executor
            ),
            _CORE + "BlockManagerAdded": _on(
                events.BlockManagerAdded, self._executors.add_block_manager
            ),
            _CORE + "StageExecutorMetrics": _on(
                events.StageExecutorMetrics, self._executors.note_heap, self._stages.note_storage
            ),
            _CORE + "BlockUpdated": _on(events.BlockUpdated, self._cache.update_block),
            _CORE + "UnpersistRDD": _on(events.UnpersistRdd, self._cache.unpersist),
            _CORE + "JobStart": _on(events.JobStart, self._jobs.start, self._stages.announce),
            _CORE + "JobEnd": _on(events.JobEnd, self._jobs.end),
            _CORE + "StageSubmitted": _on(
                events.StageSubmitted, self._stages.submit, self._cache.note_rdds
            ),
            _CORE + "StageCompleted": partial(_complete_stage, self._stages, self._executions),
            _SQL + "SQLExecutionStart": self._executions.start,
            _SQL + "SQLAdaptiveExecutionUpdate": self._executions.update_plan,
            _SQL + "SQLExecutionEnd": _on(events.ExecutionEnd, self._executions.end),
            _SQL + "DriverAccumUpdates": _on(
                events.DriverAccumUpdates, self._executions.add_driver_values
            ),
            _STREAM + "StartedEvent": _on(stream_events.QueryStarted, self._streams.start),
            _STREAM + "ProgressEvent": _on(stream_events.QueryProgress, self._streams.add_progress),
            _STREAM + "TerminatedEvent": _on(stream_events.QueryTerminated, self._streams.end),
        }

    @property
    def has_ended(self) -> bool:
        return self._app.snapshot().end_ms is not None

    def add(self, lines: SortedLines) -> None:
        """Keeps no view of their bytes, which the caller may then write over."""
        unreadable = lines.unreadable
        self.has_events |= lines.has_task_ends
        self.running.lines += lines.task_starts
        if lines.task_ends:
            batch = lines.task_ends.decoded()
            self._tasks.add(batch.rows, batch.line_numbers)
            self.running.note_ends(batch.rows)
            unreadable = unreadable + batch.unreadable
        for number, reason in unreadable:
            self.skipped.add(number, reason)
        for event_name, line, number in lines.events:
            handler = self._handlers.get(event_name)
            if handler is None:
                self.ignored_count += 1
                continue
            try:
                handler(line, number)
                self.has_events = True
            except BadLineError as error:
                self.skipped.add(number, error.reason)
        for name, last_line in lines.part_ends:
            self.skipped.end_part(name, last_line)

    def snapshot(self) -> Run:
        """The run so far. Later events leave it unchanged."""
        jobs = self._jobs.snapshot()
        stage_keys = self._stages.keys_that_ran(self._tasks.stage_keys())
        tasks = self._tasks.snapshot(stage_keys)
        stages, unrun_stages = self._stages.snapshot(stage_keys, tasks, jobs)
        executions = self._executions.snapshot(jobs, stages)
        executors = self._executors.snapshot(tasks, self._tasks.heap_peak_bytes)
        app = self._app.snapshot()
        timestamps = [
            self._app.last_timestamp_ms,
            int(tasks.finish_ms.max()) if len(tasks) else None,
            *(ms for job in jobs for ms in (job.submitted_ms, job.completed_ms)),
            *(ms for stage in stages for ms in (stage.submitted_ms, stage.completed_ms)),
            *(ms for query in executions for ms in (query.start_ms, query.end_ms)),
            *(ms for executor in executors for ms in (executor.added_ms, executor.removed_ms)),
        ]
        properties = self._app.spark_properties
        driver_host = properties.values.get("spark.driver.host") if properties else None
        run = Run(
            app=app,
            spark_properties=properties,
            system_properties=self._app.system_properties,
            jvm_information=self._app.jvm_information,
            jobs=jobs,
            stages=stages,
            unrun_stages=unrun_stages,
            tasks=tasks,
            executors=executors,
            cached_rdds=self._cache.snapshot(),
            executions=executions,
            streams=self._streams.snapshot(),
            hosts=frozenset(filter(None, (*tasks.host.names, *self._executors.hosts, driver_host))),
            last_timestamp_ms=max((ms for ms in timestamps if ms is not None), default=None),
            reading=Reading(
                skipped_lines=self.skipped.count,
                first_skipped=self.skipped.first(),
                is_compacted=self._is_compacted,
                leaves_out_parts=self._leaves_out_parts,
                stages_lacking_tasks=sum(stage.lacks_task_events for stage in stages),
                lacks_start=app.start_ms is None,
                counts=EventCounts(
                    environment_updates=self._app.environment_updates,
                    stage_submissions=self._stages.submissions,
                    rdd_storage_snapshots=self._cache.rdd_snapshots,
                    executor_metric_rows=self._executors.metric_rows + self._tasks.heap_samples,
                    block_updates=self._cache.block_updates,
                ),
            ),
        )
        running = () if run.is_complete else self.running.snapshot(tasks, stages, executors)
        return replace(run, running_tasks=running)


def _complete_stage(
    stages: StageCollector, executions: ExecutionCollector, line: Line, number: int
) -> None:
    """No method: a cycle would keep a builder alive while the garbage collector is off."""
    event = _decode_stage_completed(line)
    execution_id = stages.complete(event, number)
    if execution_id is not None:
        executions.add_stage_values(execution_id, event.stage_info)


def _on(event_type: type[Event], *receivers: Callable[[Event], None]) -> _LineHandler:
    decode = EventDecoder(event_type).decode

    def handle(line: Line, _number: int) -> None:
        event = decode(line)
        for receive in receivers:
            receive(event)

    return handle
