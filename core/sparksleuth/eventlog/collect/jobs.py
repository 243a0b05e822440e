"""Jobs. As in the History Server, one whose start was never logged does not exist."""

from contextlib import suppress

from msgspec.structs import astuple, replace

from sparksleuth.eventlog.collect.failures import format_frame
from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import BadLineError, EventDecoder
from sparksleuth.eventlog.decode.stages import StartedJob
from sparksleuth.eventlog.decode.values import as_texts, known_time
from sparksleuth.masking.job_patterns import FOR_OPTIONS, FOR_SQL_TEXT
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.application import ErrorSource, Job, JobStatus, LoggedError
from sparksleuth.model.config import Properties
from sparksleuth.spark.settings import SESSION_SETTINGS

_Values = tuple[str | int | float | bool | None, ...]
"""One for each of `SESSION_SETTINGS`."""

_NO_PROPERTIES = events.JobStartProperties()
_NO_EXCEPTION = events.JobException()
_FRAMES_KEPT = 40
_SUCCEEDED = "JobSucceeded"
_decode_settings = EventDecoder(events.LoggedProperties).decode


class JobCollector:
    def __init__(self, masker: SecretMasker) -> None:
        self._masker, self._mask = masker, masker.optional_text
        self._query_ids: set[int] = set()
        self._query_ids_by_values: dict[_Values, list[int]] = {}
        self._jobs: dict[int, Job] = {}
        # `cat events_*` puts part 10 before part 2.
        self._ends_before_start: dict[int, events.JobEnd] = {}

    def learn_secrets(self, event: StartedJob) -> None:
        """For a job whose settings no other event gives. Those of one query's jobs are equal."""
        if event.properties and event.execution_id not in self._query_ids:
            with suppress(BadLineError):
                self._masker.learn(as_texts(_decode_settings(event.logged_properties)))

    def start(self, event: StartedJob) -> None:
        if event.job_id in self._jobs:
            return
        properties = event.properties or _NO_PROPERTIES
        if properties.text_pattern or properties.options_pattern:
            self._masker.learn(
                {
                    FOR_SQL_TEXT: properties.text_pattern or "",
                    FOR_OPTIONS: properties.options_pattern or "",
                }
            )
        execution_id = event.execution_id
        if execution_id is not None and execution_id not in self._query_ids:
            self._query_ids.add(execution_id)
            values = astuple(properties)[-len(SESSION_SETTINGS) :]
            self._query_ids_by_values.setdefault(values, []).append(execution_id)
        self._jobs[event.job_id] = Job(
            id=event.job_id,
            submitted_ms=known_time(event.submission_time),
            stage_ids=tuple(sorted(event.stage_ids)),
            execution_id=execution_id,
            description=self._mask(properties.description),
            group=self._mask(properties.group),
            tags=self._mask(properties.tags),
            call_site=self._mask(properties.call_site or event.last_stage_name),
        )
        if end := self._ends_before_start.pop(event.job_id, None):
            self.end(end)

    def end(self, event: events.JobEnd) -> None:
        job = self._jobs.get(event.job_id)
        if job is None:
            self._ends_before_start[event.job_id] = event
            return
        completed_ms = known_time(event.completion_time)
        if event.job_result.result == _SUCCEEDED:
            self._jobs[job.id] = replace(job, status=JobStatus.SUCCEEDED, completed_ms=completed_ms)
            return
        exception = event.job_result.exception or _NO_EXCEPTION
        frames = map(format_frame, (exception.stack_trace or [])[:_FRAMES_KEPT])
        self._jobs[job.id] = replace(
            job,
            status=JobStatus.FAILED,
            completed_ms=completed_ms,
            exception=self._mask(exception.message),
            exception_frames=tuple(map(self._masker.text, frames)),
        )

    def snapshot(self) -> tuple[Job, ...]:
        return tuple(self._jobs[job_id] for job_id in sorted(self._jobs))

    def query_settings(self, app: Properties | None) -> dict[int, Properties]:
        """By query: what its first job had, and the application had not."""
        by_query: dict[int, Properties] = {}
        for values, query_ids in self._query_ids_by_values.items():
            logged = as_texts(dict(zip(SESSION_SETTINGS, values, strict=True)))
            own = {
                key: text for key, text in logged.items() if not app or app.values.get(key) != text
            }
            if own:
                by_query |= dict.fromkeys(query_ids, self._masker.properties(own))
        return by_query

    def errors_without_job(self) -> list[LoggedError]:
        return [
            LoggedError(
                source=ErrorSource.JOB,
                id=str(job_id),
                at_ms=known_time(end.completion_time),
                message=self._mask((end.job_result.exception or _NO_EXCEPTION).message) or "",
            )
            for job_id, end in self._ends_before_start.items()
            if end.job_result.result != _SUCCEEDED
        ]
