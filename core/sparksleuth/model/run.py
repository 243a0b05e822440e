"""Everything that one event log says."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sparksleuth.model.application import Application, Executor, Job, JobStatus, LoggedError
from sparksleuth.model.config import Config, Properties
from sparksleuth.model.job_columns import JobColumns
from sparksleuth.model.nameless_file import NamelessFile, Rereadable
from sparksleuth.model.plans import Execution, Plan, PlanNode
from sparksleuth.model.query_columns import QueryColumns
from sparksleuth.model.reading import Reading
from sparksleuth.model.running import RunningTask
from sparksleuth.model.stages import CachedRdd, Stage, StageColumns
from sparksleuth.model.streams import Stream
from sparksleuth.model.tasks import Measure, Tasks
from sparksleuth.spark.events import Aspect


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run:
    """One application attempt. Secrets are already masked."""

    app: Application
    spark_properties: Properties | None
    system_properties: Properties | None
    jvm_information: Mapping[str, str]
    jobs: tuple[Job, ...]
    stage_columns: StageColumns
    tasks: Tasks
    running_tasks: tuple[RunningTask, ...] = ()
    """Where the log stops, by id. A complete run has none."""
    executors: tuple[Executor, ...]
    cached_rdds: tuple[CachedRdd, ...]
    query_columns: QueryColumns
    streams: tuple[Stream, ...]
    logged_errors: tuple[LoggedError, ...] = ()
    hosts: frozenset[str]
    """Of tasks, executors, block managers and the driver."""
    last_timestamp_ms: int | None
    reading: Reading
    _log_path: Rereadable | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"<Run {self.app.id}: {len(self.stage_columns)} stages, {len(self.tasks)} tasks>"

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """Every attempt that ran, by id and then attempt. A "stage row" is an index into this."""
        return self.stage_columns.records

    @cached_property
    def executions(self) -> tuple[Execution, ...]:
        """By id."""
        return self.query_columns.records

    @property
    def log_path(self) -> Rereadable | None:
        """Where this process can read its log again. It is not stored.

        A download lives as long as the run holds it.
        """
        return self._log_path

    def note_log_path(self, path: Rereadable | None) -> None:
        object.__setattr__(self, "_log_path", path and path.absolute())

    def drop_download(self) -> None:
        if isinstance(self._log_path, NamelessFile):
            self.note_log_path(None)

    @cached_property
    def config(self) -> Config:
        return Config.of_application(
            self.app.spark_version, self.spark_properties, is_databricks=self.app.is_databricks
        )

    @cached_property
    def is_complete(self) -> bool:
        """Databricks never logs an end, so its log counts as ended when nothing is open."""
        if self.app.end_ms is not None:
            return True
        return (
            self.app.is_databricks
            and not self.reading.leaves_out_parts
            and all(job.status is not JobStatus.RUNNING for job in self.jobs)
            and not self.query_columns.is_open.any()
            and all(stream.has_ended for stream in self.streams)
        )

    @property
    def end_ms(self) -> int | None:
        """Where the run's clock stops: at the application's end, else at the last timestamp."""
        return self.last_timestamp_ms if self.app.end_ms is None else self.app.end_ms

    @cached_property
    def origin_ms(self) -> int:
        """Where the run's clock starts: at the application's start, else at its first stage."""
        if self.app.start_ms is not None:
            return self.app.start_ms
        starts = self.stage_columns.submitted_ms
        return min(starts.values[starts.known].tolist(), default=0)

    @cached_property
    def duration_ms(self) -> int | None:
        """A lower bound unless `is_complete`."""
        start_ms, end_ms = self.app.start_ms, self.end_ms
        if start_ms is None or end_ms is None or end_ms <= start_ms:
            return None
        return None if self.reading.clock_step_back_ms else end_ms - start_ms

    @property
    def why_duration_unknown(self) -> str | None:
        """Why `duration_ms` is not the application's whole run time."""
        if self.app.start_ms is None:
            return "The log lacks the application's start."
        if not self.is_complete:
            return "The log lacks the application's end."
        return self.reading.why_unknown(Aspect.TIME)

    def cores_per_task_in(self, stage: Stage) -> float:
        return stage.cores_per_task or self.config.cores_per_task

    @cached_property
    def cores_per_task_by_row(self) -> list[float]:
        """One for each of `stages`."""
        by_row = [self.config.cores_per_task] * len(self.stage_columns)
        for row, cores in self.stage_columns.cores_per_task.items():
            by_row[row] = cores
        return by_row

    @cached_property
    def has_mixed_task_cores(self) -> bool:
        return len(set(self.cores_per_task_by_row)) > 1

    @cached_property
    def cores_per_task(self) -> float:
        """Of the tasks that took most time, where resource profiles make them differ."""
        if self.stage_columns and not self.has_mixed_task_cores:
            return self.cores_per_task_by_row[0]
        run_ms = Counter[float]()
        for stage, cores in zip(self.stages, self.cores_per_task_by_row, strict=True):
            run_ms[cores] += stage.totals.run_time_ms or 0
        return max(run_ms, key=run_ms.__getitem__, default=self.config.cores_per_task)

    @cached_property
    def query_row_of_stage(self) -> Measure:
        """By stage row: its query's index in `executions`, if the log holds that query."""
        return self.query_columns.rows_of(self.stage_columns.execution_id)

    @cached_property
    def job_columns(self) -> JobColumns:
        return JobColumns(self.jobs)

    @cached_property
    def stage_rows_by_id(self) -> Mapping[int, list[int]]:
        rows: dict[int, list[int]] = {}
        for row, stage_id in enumerate(self.stage_columns.id.tolist()):
            rows.setdefault(stage_id, []).append(row)
        return rows

    @cached_property
    def jobs_by_id(self) -> Mapping[int, Job]:
        return {job.id: job for job in self.jobs}

    @cached_property
    def executions_by_id(self) -> Mapping[int, Execution]:
        return {execution.id: execution for execution in self.executions}

    @cached_property
    def executor_rows_by_id(self) -> Mapping[str | None, int]:
        return {executor.id: row for row, executor in enumerate(self.executors)}

    def executor_with(self, executor_id: str | None) -> Executor | None:
        row = self.executor_rows_by_id.get(executor_id)
        return None if row is None else self.executors[row]

    @cached_property
    def _running_by_stage(self) -> Counter[tuple[int, int]]:
        return Counter((task.stage_id, task.stage_attempt) for task in self.running_tasks)

    @cached_property
    def _running_by_executor(self) -> Counter[str | None]:
        return Counter(task.executor_id for task in self.running_tasks)

    def running_in(self, stage: Stage) -> int:
        return self._running_by_stage[stage.id, stage.attempt]

    def running_time_ms(self, tasks: Iterable[RunningTask]) -> int:
        """What they had run by the log's last event."""
        end_ms = self.end_ms or 0
        return sum(max(0, end_ms - task.launch_ms) for task in tasks if task.launch_ms is not None)

    def running_on(self, executor_id: str | None) -> int:
        return self._running_by_executor[executor_id]

    def root_id_of(self, execution_id: int | None) -> int | None:
        """Of the outermost query around this one, which may be itself."""
        execution = None if execution_id is None else self.executions_by_id.get(execution_id)
        if execution is None:
            return None
        return execution.id if execution.root_id is None else execution.root_id

    def execution_of(self, work: Stage | Job) -> Execution | None:
        return None if work.execution_id is None else self.executions_by_id.get(work.execution_id)

    def config_of(self, execution: Execution | None) -> Config:
        return self.config.for_query(execution.modified_properties) if execution else self.config

    def plan_nodes_of(self, stage: Stage) -> list[PlanNode]:
        """The plan nodes whose metrics the stage updated, in pre-order."""
        plan, indexes = self.plan_part_of(stage)
        return list(map(plan.node, indexes)) if plan else []

    def plan_part_of(self, stage: Stage) -> tuple[Plan | None, tuple[int, ...]]:
        """The plan and the indexes of those nodes. For a pass over all stages: it builds none."""
        execution = self.execution_of(stage)
        if execution is None:
            return None, ()
        return execution.plan, execution.node_indexes_by_stage.get(stage.id, ())
