"""Takes out of a report what names a company's machines, applications and people."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import TypeVar, cast

from pydantic import BaseModel

from sparksleuth.model.run import Run
from sparksleuth.model.secrets import REDACTED
from sparksleuth.report.pseudonyms import USER, Pseudonyms
from sparksleuth.report.schema import FindingRow, Report

WHAT_REMAINS = "Paths, table names and SQL text remain: read the report before you share it."

MESSAGE_KEYS = frozenset(
    {
        *("message", "lossReason", "failureReason", "stageFailureReason"),
        *("exception", "errorMessage", "removeReason"),
    }
)
USER_KEY = re.compile(r"(?:^|[._])(?:user|user\.?name|principal)$", re.IGNORECASE)
_FRAME = re.compile(r"\s*at [\w$.<>/@-]+\([\w$.<>: -]*\)")
_THROWABLE = re.compile(r"(?:Caused by: )?(?:[\w$]+\.)*[\w$]*(?:Exception|Error|OOM|Throwable)\b")
# Shorter than this, a reason cannot be told from our own words.
_MIN_QUOTED_CHARACTERS = 4

_Value = TypeVar("_Value")


def redact(report: Report, run: Run) -> Report:
    """Redacting the result again changes nothing."""
    return Redactor(run, report).report(report)


class Redactor:
    """Gives each name the same pseudonym in the report and in the tables."""

    def __init__(self, run: Run, report: Report) -> None:
        self.pseudonyms = Pseudonyms(run, texts_of(report))
        self._app_name = run.app.name
        self._loss_reasons = {f.loss_reason for f in run.tasks.failures if f.loss_reason}

    def report(self, report: Report) -> Report:
        alias = self.pseudonyms.application
        verdict, reason = report.verdict, report.summary.outcome.failure_reason
        if reason and len(reason) >= _MIN_QUOTED_CHARACTERS:
            verdict = rewritten(verdict, lambda _key, text: text.replace(reason, REDACTED))
        if verdict.copy_text and self._app_name and verdict.copy_text.startswith(self._app_name):
            copy_text = alias + verdict.copy_text.removeprefix(self._app_name)
            verdict = verdict.model_copy(update={"copy_text": copy_text})
        app = report.summary.app
        app = app.model_copy(update={"name": app.name and alias})
        return rewritten(
            report.model_copy(
                update={
                    "summary": report.summary.model_copy(update={"app": app}),
                    "verdict": verdict,
                    "findings": [_without_stage_failure(row) for row in report.findings],
                }
            ),
            self.text,
        )

    def text(self, key: str, text: str) -> str:
        """`key` is the JSON key, property or column under which the text stands."""
        if key in MESSAGE_KEYS:
            return REDACTED
        if key == "spark.app.name":
            return self.pseudonyms.application
        if USER_KEY.search(key):
            return USER
        if key == "stackExcerpt":
            text = _frames_and_classes(text)
        elif key == "dominantError":
            for reason in sorted(self._loss_reasons, key=len, reverse=True):
                text = text.replace(reason, REDACTED)
        return self.pseudonyms.apply(text)


def _without_stage_failure(row: FindingRow) -> FindingRow:
    is_message = row.metric in MESSAGE_KEYS and row.value_text
    return row.model_copy(update={"value_text": REDACTED}) if is_message else row


def _frames_and_classes(excerpt: str) -> str:
    matches = (_FRAME.fullmatch(line) or _THROWABLE.match(line) for line in excerpt.splitlines())
    return "\n".join(match[0] for match in matches if match)


def _members(value: object) -> Iterable[tuple[str, str, object]]:
    """Each as its field's name, its JSON key and its value."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return ((name, fields[name].alias or name, member) for name, member in value)
    return ((key, key, member) for key, member in value.items()) if isinstance(value, dict) else ()


def texts_of(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if type(value) is str:
        yield key, value
    for item in value if isinstance(value, list) else ():
        yield from texts_of(item, key)
    for name, member_key, member in _members(value):
        if isinstance(value, dict):
            yield "", name
        yield from texts_of(member, member_key)


def rewritten(value: _Value, rewrite: Callable[[str, str], str], key: str = "") -> _Value:
    """A copy with every text rewritten, the keys of mappings too. Enums are ours, and stay."""
    result: object = value
    if isinstance(value, str) and not isinstance(value, Enum):
        result = rewrite(key, value)
    elif isinstance(value, list):
        result = [rewritten(item, rewrite, key) for item in value]
    elif isinstance(value, BaseModel):
        update = {
            name: rewritten(member, rewrite, alias) for name, alias, member in _members(value)
        }
        result = value.model_copy(update=update)
    elif isinstance(value, dict):
        members: dict[str, object] = {}
        result = members
        for name, member in value.items():
            new_name = rewrite("", name)
            while new_name in members:  # Two keys differed only in what was taken out.
                new_name += "'"
            members[new_name] = rewritten(member, rewrite, name)
    return cast(_Value, result)
