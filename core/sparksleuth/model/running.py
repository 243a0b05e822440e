"""Task attempts that have started and not ended. They have no metrics, and count in no total."""

from msgspec import Struct


class RunningTask(Struct, frozen=True, kw_only=True, gc=False):
    id: int
    stage_id: int
    stage_attempt: int
    index: int | None
    attempt: int
    executor_id: str | None
    host: str | None
    launch_ms: int | None
    speculative: bool
