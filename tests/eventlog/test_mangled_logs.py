"""Whatever is done to a log, the result is a sane report or a clear refusal."""

import gzip
import json
from random import Random

import pytest
import zstandard

from tests.support.framings import lz4_stream, lzf_stream, snappy_stream, zipped
from tests.support.mangling import (
    assert_report_or_refusal,
    flipped,
    mangle_event,
    mangle_field,
    text_of,
)
from tests.support.paths import LOGS
from tests.support.synthetic import encode

PACKINGS = {
    "plain": bytes,
    "zstd": zstandard.compress,
    "gzip": lambda data: gzip.compress(data, 1, mtime=0),
    "lz4": lz4_stream,
    "snappy": snappy_stream,
    "lzf": lzf_stream,
    "zip": zipped,
}
KINDS = {
    "plans": "table-write.zstd",
    "failures": "job-failure.zstd",
    "stream": "causes/lagging-stream.zstd",
    "unfinished": "driver-killed.zstd.inprogress",
}
MOST_LINES = 250

seeds = pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(1, 9))]
)


def lines_of(kind):
    return text_of(LOGS / KINDS[kind]).splitlines(True)[:MOST_LINES]


def events_of(kind):
    return [json.loads(line) for line in lines_of(kind)]


def cut(data, random):
    return data[: random.randrange(len(data))]


@seeds
@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("damage", [cut, flipped])
def test_a_cut_or_a_flip_at_any_byte(damage, packing, seed, tmp_path):
    random = Random(f"{damage.__name__} {packing} {seed}")
    kind = list(KINDS)[(seed + list(PACKINGS).index(packing)) % len(KINDS)]
    data = PACKINGS[packing](b"".join(lines_of(kind)))
    # Headers are few of the bytes, and most of the ways to go wrong.
    assert_report_or_refusal(damage(data, random), tmp_path, every_format=seed > 0)
    in_head = damage(data[:32], random) + (b"" if damage is cut else data[32:])
    assert_report_or_refusal(in_head, tmp_path, every_format=False)


@seeds
@pytest.mark.parametrize("kind", KINDS)
def test_many_flipped_bytes(kind, seed, tmp_path):
    data = flipped(b"".join(lines_of(kind)), Random(seed), 200)
    assert assert_report_or_refusal(data, tmp_path, every_format=seed > 0)


@seeds
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("mangle", "edits"), [(mangle_event, 30), (mangle_field, 60)])
def test_events_and_fields_dropped_repeated_moved_or_changed(mangle, edits, kind, seed, tmp_path):
    events, random = events_of(kind), Random(f"{kind} {seed}")
    for _ in range(edits):
        mangle(events, random)
    assert_report_or_refusal(encode(events), tmp_path)


@seeds
@pytest.mark.parametrize("kind", KINDS)
def test_events_drawn_in_any_order(kind, seed, tmp_path):
    lines = lines_of(kind)
    data = b"".join(Random(seed).choices(lines, k=len(lines)))
    assert assert_report_or_refusal(data, tmp_path, every_format=seed > 0)


@pytest.mark.parametrize(
    ("kind", "marker"),
    [
        ("plans", b"InsertIntoHadoopFsRelationCommand"),
        ("failures", b"JobFailed"),
        ("stream", b"QueryProgressEvent"),
        ("unfinished", b"SparkListenerTaskStart"),
    ],
)
def test_the_logs_hold_what_they_stand_for(kind, marker):
    assert any(marker in line for line in lines_of(kind))
