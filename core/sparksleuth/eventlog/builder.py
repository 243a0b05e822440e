"""Gathers events, and gives an immutable `Run` of them at any moment."""

from collections.abc import Callable
from dataclasses import replace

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
from sparksleuth.eventlog.decoding import Event, EventDecoder, Line
from sparksleuth.eventlog.task_queue import TaskQueue
from sparksleuth.eventlog.task_rows import TaskRows
from sparksleuth.model.reading import EventCounts, Reading
from sparksleuth.model.run import Run
from sparksleuth.model.secrets import SecretMasker

_CORE = "SparkListener"
_TASK_START = _CORE + "TaskStart"
_SQL = "org.apache.spark.sql.execution.ui.SparkListener"
_STREAM = "org.apache.spark.sql.streaming.StreamingQueryListener$Query"

_LineHandler = Callable[[Line, int], None]
_decode_stage_completed = EventDecoder(events.StageCompleted).decode


class RunBuilder:
    def __init__(
        self, *, is_compacted: bool = False, leaves_out_parts: bool = False, helper_count: int = 0
    ) -> None:
        self._is_compacted = is_compacted
        self._leaves_out_parts = leaves_out_parts
        masker = SecretMasker()
        self.skipped = SkippedLines()
        self._tasks = TaskCollector(masker)
        self.running = RunningCollector()
        self.task_queue = TaskQueue(self._store_tasks, self.skipped, helper_count)
        self._app = ApplicationCollector(masker)
        self._executors = ExecutorCollector(masker)
        self._jobs = JobCollector(masker)
        self._stages = StageCollector(masker)
        self._cache = CacheCollector(masker)
        self._executions = ExecutionCollector(masker, self.skipped)
        self._streams = StreamCollector(masker)
        self._has_events = False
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
            _CORE + "StageCompleted": self._complete_stage,
            _CORE + "TaskEnd": self._end_task,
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
    def has_events(self) -> bool:
        return self._has_events or self.task_queue.has_tasks

    @property
    def has_ended(self) -> bool:
        return self._app.snapshot().end_ms is not None

    def add_line(self, event_name: str, line: Line, number: int) -> bool:
        """False for an event type that we do not model. Raises `BadLineError`."""
        if event_name == _TASK_START:
            self.running.lines.append(bytes(line))
            return True
        handler = self._handlers.get(event_name)
        if handler is None:
            return False
        handler(line, number)
        self._has_events = True
        return True

    def snapshot(self) -> Run:
        """The run so far. Later events leave it unchanged."""
        self.task_queue.flush()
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

    def _store_tasks(self, rows: TaskRows, lines: list[int]) -> None:
        self._tasks.add(rows, lines)
        self.running.note_ends(rows)

    def _end_task(self, line: Line, number: int) -> None:
        self.task_queue.text += line
        self.task_queue.text += b"\n"
        self.task_queue.line_numbers.append(number)

    def _complete_stage(self, line: Line, number: int) -> None:
        event = _decode_stage_completed(line)
        execution_id = self._stages.complete(event, number)
        if execution_id is not None:
            self._executions.add_stage_values(execution_id, event.stage_info)


def _on(event_type: type[Event], *receivers: Callable[[Event], None]) -> _LineHandler:
    decode = EventDecoder(event_type).decode

    def handle(line: Line, _number: int) -> None:
        event = decode(line)
        for receive in receivers:
            receive(event)

    return handle
