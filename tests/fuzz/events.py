"""A real log with edits to its events and fields gives a sane report in every format."""

import json
from random import Random

from tests.support.mangling import assert_report_or_refusal, mangle_event, mangle_field, text_of
from tests.support.paths import LAB_LOGS, LOGS
from tests.support.synthetic import encode

MAX_INPUT_BYTES = 200
_EDIT_BYTES = 3
_MOST_TASK_EVENTS = 120
_LOGS = [*LAB_LOGS, *sorted((LOGS / "causes").iterdir())]


def seeds():
    return [bytes([n]) + Random(n).randbytes(30 * _EDIT_BYTES) for n in range(len(_LOGS))]


def check(data, folder):
    """The first byte picks the log, and every three more seed one edit."""
    events = _events(_LOGS[data[0] % len(_LOGS)])
    for start in range(1, len(data), _EDIT_BYTES):
        random = Random(data[start : start + _EDIT_BYTES])
        (mangle_event if random.random() < 0.2 else mangle_field)(events, random)
    assert_report_or_refusal(encode(events), folder, every_format=sum(data) % 4 == 0)


def _events(path):
    lines = [line for line in text_of(path).splitlines() if line.endswith(b"}")]
    tasks = [line for line in lines if line.startswith(b'{"Event":"SparkListenerTask')]
    left_out = set(tasks[_MOST_TASK_EVENTS // 2 : -_MOST_TASK_EVENTS // 2])
    return [json.loads(line) for line in lines if line not in left_out]
