"""Learns again from a log what is secret in it, which a `Run` no longer holds."""

import re
from contextlib import closing, suppress

from sparksleuth.cancellation import checking_cancel
from sparksleuth.eventlog.decode.decoder import BadLineError
from sparksleuth.eventlog.errors import LogError
from sparksleuth.eventlog.event_keys import ENVIRONMENT_UPDATE
from sparksleuth.eventlog.rereading import decode_event, events_named, reread
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.nameless_file import Rereadable
from sparksleuth.model.run import Run

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_PATTERN_SETTING = re.compile(rb'"spark\.(?:sql\.)?redaction\.[a-z.]{0,20}regex" ?: ?%b' % _STRING)
_SETTINGS = rb" ?: ?(\{(?:[ :,]++|%b)++\})" % _STRING
_SESSION_SETTINGS = re.compile(b'"modifiedConfigs"' + _SETTINGS)
_JOB_SETTINGS = re.compile(b'"Properties"' + _SETTINGS)


class SecretsWatch:
    """Is shown a log's lines in order."""

    def __init__(self, run: Run) -> None:
        self.masker = SecretMasker()
        self.unseen_environments = run.reading.counts.environment_updates
        # Without those, and before Spark 3.3, only a job's properties show the settings.
        self._needs_job_settings = not self.unseen_environments or run.config.is_before((3, 3))

    def learn(self, lines: bytes) -> None:
        if self.unseen_environments > 0:
            for _, event in events_named(ENVIRONMENT_UPDATE, lines):
                self.masker.learn(settings_of(event.get("System Properties")))
                self.masker.learn(settings_of(event.get("Spark Properties")))
                self.unseen_environments -= 1
        # A session can set a pattern or a secret at any time.
        patterns = (b"{%b}" % setting for setting in _PATTERN_SETTING.findall(lines))
        of_jobs = _JOB_SETTINGS.findall(lines) if self._needs_job_settings else ()
        for settings in dict.fromkeys((*patterns, *_SESSION_SETTINGS.findall(lines), *of_jobs)):
            with suppress(BadLineError):
                self.masker.learn(settings_of(decode_event(settings)))


def masker_of(run: Run, path: Rereadable | None) -> SecretMasker:
    """Without the log at `path`, it knows the job's patterns but not the secrets' values."""
    watch = SecretsWatch(run)
    if path:
        with suppress(LogError), closing(reread(path, None)) as log:
            for lines in checking_cancel(log):
                watch.learn(lines.text)
    of_queries = {id(each.modified_properties): each.modified_properties for each in run.executions}
    for properties in filter(None, (run.spark_properties, *of_queries.values())):
        watch.masker.learn(properties.values)
    return watch.masker


def settings_of(logged: object) -> dict[str, str]:
    pairs = logged.items() if isinstance(logged, dict) else ()
    return {key: str(value) for key, value in pairs if value is not None}
