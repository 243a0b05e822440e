"""The fields that we read of each event, validated as they decode.

Field names are Spark's own, in snake case. Vendors backport fields, so whatever is not in every
version has a default; no rule goes by the version.
"""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Raw, Struct, defstruct, field

from sparksleuth.spark.settings import SESSION_SETTINGS

ABSENT = -1
"""The default of a task's number, where `None` would be too slow. Columns turn it into unknown."""

Id = Annotated[int, Meta(ge=0, lt=1 << 31)]
EpochMs = Annotated[int, Meta(ge=-1, lt=253_402_300_800_000)]  # Before the year 10000.
Amount = Annotated[int, Meta(gt=-(1 << 62), lt=1 << 62)]
LoggedProperties = dict[str, str | int | float | bool | None]

_SPELLINGS = {
    "id": "ID",
    "ids": "IDs",
    "cpu": "CPU",
    "gc": "GC",
    "jvm": "JVM",
    "rdd": "RDD",
    "of": "of",
}


def _title_case(name: str) -> str:
    return " ".join(_SPELLINGS.get(word, word.capitalize()) for word in name.split("_"))


class _Core(Struct, rename=_title_case, gc=False):
    """Events of Spark's core have `Title Case` keys."""


class _MetricGroup(Struct, rename=_title_case, frozen=True, gc=False):
    """Immutable, so that one instance can be the default for every task."""


class _Sql(Struct, rename="camel", gc=False):
    """All others have camelCase keys."""


class Envelope(_Core):
    event: str


class LogStart(_Core):
    spark_version: str | None = None


class DatabricksMetadata(_Core):
    spark_version: str | None = None
    timestamp: EpochMs | None = None


class ApplicationStart(_Core):
    timestamp: EpochMs
    app_name: str | None = None
    app_id: str | None = None
    app_attempt_id: str | None = None
    user: str | None = None


class ApplicationEnd(_Core):
    timestamp: EpochMs
    exit_code: int | None = field(default=None, name="ExitCode")


class EnvironmentUpdate(_Core):
    spark_properties: LoggedProperties
    jvm_information: LoggedProperties | None = None
    system_properties: LoggedProperties | None = None


class ExecutorInfo(_Core):
    host: str | None = None
    total_cores: Id | None = None
    resource_profile_id: int | None = field(default=None, name="Resource Profile Id")
    log_urls: dict[str, str | None] | None = None


class ExecutorAdded(_Core):
    timestamp: EpochMs
    executor_id: str
    executor_info: ExecutorInfo


class ExecutorRemoved(_Core):
    timestamp: EpochMs
    executor_id: str
    removed_reason: str | None = None


class BlockManagerId(_Core):
    executor_id: str
    host: str | None = None


class BlockManagerAdded(_Core):
    block_manager_id: BlockManagerId
    maximum_memory: int | None = None
    timestamp: EpochMs | None = None


class ExecutorMetrics(_Core):
    heap_bytes: Amount = field(default=0, name="JVMHeapMemory")
    python_bytes: Amount = field(default=0, name="ProcessTreePythonRSSMemory")
    on_heap_storage_bytes: Amount = field(default=0, name="OnHeapStorageMemory")
    off_heap_storage_bytes: Amount = field(default=0, name="OffHeapStorageMemory")


class StageExecutorMetrics(_Core):
    executor_id: str
    stage_id: Id
    executor_metrics: ExecutorMetrics
    stage_attempt_id: Id = 0


class StorageLevel(_Core):
    use_disk: bool = False
    use_memory: bool = False


class BlockUpdatedInfo(_Core):
    block_manager_id: BlockManagerId
    block_id: str
    storage_level: StorageLevel
    memory_size: Amount = 0
    disk_size: Amount = 0


class BlockUpdated(_Core):
    block_updated_info: BlockUpdatedInfo


class UnpersistRdd(_Core):
    rdd_id: Id


class RddInfo(_Core):
    rdd_id: Id
    name: str | None = None
    scope: str | None = None
    """JSON in a string."""
    callsite: str | None = None
    parent_ids: tuple[Id, ...] = ()
    storage_level: StorageLevel | None = None
    number_of_partitions: Id | None = None
    number_of_cached_partitions: Id = 0
    memory_size: Amount = 0
    disk_size: Amount = 0
    barrier: bool = False


class RddScope(_Sql):
    name: str


class Accumulable(_Core):
    id: Amount | None = None
    name: str | None = None
    value: object = None
    """A number or its text for Spark's own; a user's may be anything."""
    metadata: str | None = None


class StageInfo(_Core):
    stage_id: Id
    stage_attempt_id: Id = 0
    stage_name: str | None = None
    number_of_tasks: Id | None = None
    parent_ids: tuple[Id, ...] = ()


class SubmittedStageInfo(StageInfo):
    rdd_info: list[RddInfo] = []
    resource_profile_id: Id = field(default=0, name="Resource Profile Id")
    details: str | None = None
    submission_time: EpochMs | None = None


class CompletedStageInfo(StageInfo):
    submission_time: EpochMs | None = None
    completion_time: EpochMs | None = None
    failure_reason: str | None = None
    accumulables: list[Accumulable] = []


class JobProperties(_Core):
    execution_id: str | int | None = field(default=None, name="spark.sql.execution.id")
    description: str | None = field(default=None, name="spark.job.description")
    group: str | None = field(default=None, name="spark.jobGroup.id")
    call_site: str | None = field(default=None, name="callSite.short")
    tags: str | None = field(default=None, name="spark.job.tags")
    # Before Spark 3.3, only a job's properties show what the session has set.
    text_pattern: str | None = field(default=None, name="spark.sql.redaction.string.regex")
    options_pattern: str | None = field(default=None, name="spark.sql.redaction.options.regex")


if TYPE_CHECKING:
    JobStartProperties = JobProperties
else:
    # A field for each session setting follows the others. Named fields let the decoder pass over
    # a job's hundreds of other properties, which a dictionary would have to hold.
    JobStartProperties = defstruct(
        "JobStartProperties",
        [
            (f"setting{number}", str | int | float | bool | None, field(default=None, name=key))
            for number, key in enumerate(SESSION_SETTINGS)
        ],
        bases=(JobProperties,),
        module=__name__,
        omit_defaults=True,
    )


class ResourceRequest(_Core):
    amount: float = 0


class ResourceProfileAdded(_Core):
    resource_profile_id: Id = field(name="Resource Profile Id")
    task_resource_requests: dict[str, ResourceRequest] = {}


class StageSubmitted(_Core):
    stage_info: SubmittedStageInfo
    properties: JobProperties | None = None


class StageCompleted(_Core):
    stage_info: CompletedStageInfo


class JobStart(_Core):
    job_id: Id
    submission_time: EpochMs | None = None
    stage_infos: list[StageInfo] = []
    stage_ids: tuple[Id, ...] = ()
    properties: Raw = Raw(b"null")
    """`JobStartProperties`, left undecoded since a few logs need all of them."""


class StackFrame(_Core):
    declaring_class: str | None = None
    method_name: str | None = None
    file_name: str | None = None
    line_number: Amount | None = None


class JobException(_Core):
    message: str | None = None
    stack_trace: list[StackFrame] | None = None


class JobResult(_Core):
    result: str
    exception: JobException | None = None


class JobEnd(_Core):
    job_id: Id
    job_result: JobResult
    completion_time: EpochMs | None = None


class TaskEndReason(_Core):
    reason: str
    class_name: str | None = None
    description: str | None = None
    message: str | None = None
    kill_reason: str | None = None
    loss_reason: str | None = None
    exit_caused_by_app: bool | None = None
    full_stack_trace: str | None = None
    stack_trace: list[StackFrame] | None = None


class StartedTaskInfo(_Core, kw_only=True):
    task_id: Annotated[int, Meta(ge=0, lt=1 << 62)]
    index: Annotated[int, Meta(ge=-1, lt=1 << 31)] = ABSENT
    attempt: Id = 0
    launch_time: EpochMs
    executor_id: str | None = None
    host: str | None = None
    locality: str | None = None
    speculative: bool = False


class TaskStart(_Core, kw_only=True):
    stage_id: Id
    stage_attempt_id: Id = 0
    task_info: StartedTaskInfo


class TaskInfo(StartedTaskInfo, kw_only=True):
    finish_time: EpochMs


class TaskExecutorMetrics(_Core):
    heap_bytes: Amount = field(default=0, name="JVMHeapMemory")
    python_bytes: Amount = field(default=0, name="ProcessTreePythonRSSMemory")


class ShuffleReadMetrics(_MetricGroup, frozen=True):
    fetch_wait_time: Amount = ABSENT
    remote_bytes_read: Amount = ABSENT
    local_bytes_read: Amount = ABSENT
    total_records_read: Amount = ABSENT


class ShuffleWriteMetrics(_MetricGroup, frozen=True):
    shuffle_bytes_written: Amount = ABSENT
    shuffle_write_time: Amount = ABSENT
    shuffle_records_written: Amount = ABSENT


class InputMetrics(_MetricGroup, frozen=True):
    bytes_read: Amount = ABSENT
    records_read: Amount = ABSENT


class OutputMetrics(_MetricGroup, frozen=True):
    bytes_written: Amount = ABSENT
    records_written: Amount = ABSENT


class TaskMetrics(_Core):
    executor_deserialize_time: Amount = ABSENT
    executor_run_time: Amount = ABSENT
    executor_cpu_time: Amount = ABSENT
    peak_execution_memory: Amount = ABSENT
    result_size: Amount = ABSENT
    jvm_gc_time: Amount = ABSENT
    result_serialization_time: Amount = ABSENT
    memory_bytes_spilled: Amount = ABSENT
    disk_bytes_spilled: Amount = ABSENT
    # Spark 1 leaves out a group that does not apply to the task: that is a true zero.
    shuffle_read_metrics: ShuffleReadMetrics = ShuffleReadMetrics(0, 0, 0, 0)
    shuffle_write_metrics: ShuffleWriteMetrics = ShuffleWriteMetrics(0, 0, 0)
    input_metrics: InputMetrics = InputMetrics(0, 0)
    output_metrics: OutputMetrics = OutputMetrics(0, 0)


class TaskEnd(_Core, kw_only=True):
    stage_id: Id
    stage_attempt_id: Id = 0
    task_end_reason: TaskEndReason
    task_info: TaskInfo
    task_executor_metrics: TaskExecutorMetrics | None = None
    task_metrics: TaskMetrics | None = None


class PlanMetricInfo(_Sql):
    name: str
    accumulator_id: Amount
    metric_type: str = "sum"


class PlanInfo(_Sql):
    node_name: str
    simple_string: str | None = None
    children: list["PlanInfo"] = []
    metadata: dict[str, str | None] | None = None
    metrics: list[PlanMetricInfo] = []


class ExecutionReference(_Sql):
    execution_id: Annotated[int, Meta(ge=0, lt=1 << 62)]


class ExecutionStart(ExecutionReference):
    root_execution_id: int | None = None
    description: str | None = None
    details: str | None = None
    spark_plan_info: Raw = Raw(b"null")
    """Left undecoded, since it often repeats the plan before it."""
    time: EpochMs | None = None
    modified_configs: LoggedProperties | None = None


class PlanDescription(ExecutionReference):
    """The long text of a start event, which can run to megabytes and is seldom needed."""

    physical_plan_description: object = None


class AdaptivePlanUpdate(ExecutionReference):
    spark_plan_info: PlanInfo


class ExecutionEnd(ExecutionReference):
    time: EpochMs | None = None
    error_message: str | None = None


class ConnectOperationFailed(_Sql):
    operation_id: str
    event_time: EpochMs | None = None
    error_message: str | None = None


class ThriftOperationError(_Sql):
    id: str
    finish_time: EpochMs | None = None
    error_msg: str | None = None


class DriverAccumUpdates(ExecutionReference):
    accum_updates: list[tuple[int, object]]
