"""Whatever is done to a log, the result is a sane report or a refusal."""

import json

from hypothesis import given
from hypothesis import strategies as st

from tests.support.results import report_of
from tests.support.synthetic import encode, read_bytes

ODD_VALUES = [None, -1, 0, 2**31, 2**61, 2**70, 1.5, "", "x", [], {}, True]


def assert_sane(data):
    report = report_of(read_bytes(data))
    assert not [check for check in report["notRunChecks"] if "failed with" in check["reason"]]
    waiting = [report]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting.extend(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, int | float):
            assert value >= 0


@given(st.randoms(use_true_random=True))
def test_dropped_repeated_and_reordered_events(plain_bytes, random):
    lines = plain_bytes.splitlines(True)
    assert_sane(b"".join(random.choices(lines, k=random.randrange(2 * len(lines)))))


@given(st.randoms(use_true_random=True))
def test_missing_and_odd_fields(plain_bytes, random):
    events = [json.loads(line) for line in plain_bytes.splitlines()]
    for _ in range(150):
        holder = random.choice(events)
        while keys := list(holder) if isinstance(holder, dict) else range(len(holder)):
            key = random.choice(keys)
            if isinstance(holder[key], dict | list) and random.random() < 0.8:
                holder = holder[key]
            elif key in ("App ID", "Event"):
                break
            elif random.random() < 0.3:
                del holder[key]
                break
            else:
                holder[key] = json.loads(json.dumps(random.choice(ODD_VALUES)))
                break
    assert_sane(encode(events))


@given(st.randoms(use_true_random=True))
def test_flipped_bytes(plain_bytes, random):
    data = bytearray(plain_bytes)
    for _ in range(30):
        data[random.randrange(len(data))] = random.randrange(256)
    assert_sane(bytes(data))
