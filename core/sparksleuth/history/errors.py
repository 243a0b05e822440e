"""Why a fetch failed. No message holds a credential, or the server's body or status text."""

from collections.abc import Sequence
from enum import StrEnum

from sparksleuth.eventlog.errors import LogError


class Code(StrEnum):
    UNREACHABLE = "upstream-unreachable"
    NOT_FOUND = "application-not-found"
    ACCESS_OR_UPSTREAM = "access-or-upstream-failure"
    INVALID_LOG = "invalid-event-log"
    TOO_LARGE = "archive-too-large"
    INVALID_ARGUMENT = "invalid-argument"


class HistoryError(LogError):
    def __init__(self, code: Code, cause: str, next_step: str) -> None:
        """`cause` and `next_step` are whole sentences."""
        super().__init__(f"{cause} {next_step}")
        self.code = code
        self.cause = cause
        self.next_step = next_step

    @property
    def with_code(self) -> str:
        return f"{self} ({self.code})"


class InvalidArgumentError(HistoryError, ValueError):
    """An address, id or setting that is refused before it is sent."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(Code.INVALID_ARGUMENT, cause, next_step)


class SeveralAttemptsError(InvalidArgumentError):
    def __init__(self, app_id: str, attempt_ids: Sequence[str]) -> None:
        super().__init__(
            f"{app_id} has several attempts: {', '.join(attempt_ids)}.", "Name one of them."
        )
        self.attempt_ids = tuple(attempt_ids)
