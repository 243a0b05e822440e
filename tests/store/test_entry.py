import dataclasses
import shutil
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
import pytest

import sparksleuth
from sparksleuth.model.plans import Plan, PlanNode
from sparksleuth.store import entry
from sparksleuth.store.chunks import ChunkReader, ChunkWriter
from sparksleuth.store.code_digest import READER_LAYERS, code_digest
from sparksleuth.store.entry import decode_entry, encode_entry
from sparksleuth.store.protocol import SourceKey
from tests.support.paths import CORPUS, LAB_LOGS, needs_corpus, public_logs, swept
from tests.support.results import report_text

KEY = SourceKey("/logs/a", "1")
CORPUS_LOGS = [*public_logs(), *sorted(CORPUS.glob("lab/*.zstd*"))]


def stored(run):
    return decode_entry(encode_entry(run, KEY), KEY)


def content(value):
    """Every field that the model has, found by looking at the objects and not at the store."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.flags.writeable, value.tobytes()
    if isinstance(value, PlanNode):
        value = msgspec.structs.replace(value, children=tuple(c.index for c in value.children))
    if isinstance(value, Plan):
        assert all(c is value.nodes[c.index] for node in value.nodes for c in node.children)
        return content(value.nodes)
    if isinstance(value, msgspec.Struct):
        return type(value), content(msgspec.structs.astuple(value))
    if dataclasses.is_dataclass(value):
        return {name: content(field) for name, field in vars(value).items()}
    if isinstance(value, Mapping):
        return [(key, content(item)) for key, item in value.items()]
    if isinstance(value, tuple):
        return tuple(map(content, value))
    return type(value), value


def assert_stored_equals_fresh(path):
    fresh = sparksleuth.load(path)
    reopened = stored(fresh)
    assert reopened.log_path is None
    reopened.note_log_path(path)
    assert content(reopened.stages) == content(fresh.stages)
    assert content(reopened.executions) == content(fresh.executions)
    assert content(reopened) == content(fresh)
    replanned = [[q.plan is not q.first_plan for q in run.executions] for run in (fresh, reopened)]
    assert replanned[0] == replanned[1]
    assert report_text(reopened) == report_text(fresh)


@pytest.mark.parametrize("path", swept(LAB_LOGS))
def test_a_stored_run_has_every_field_and_the_same_report(path):
    assert_stored_equals_fresh(path)


@needs_corpus
@pytest.mark.parametrize("path", swept(CORPUS_LOGS))
def test_so_does_every_corpus_log(path):
    assert_stored_equals_fresh(path)


def test_the_comparison_sees_a_field_that_is_not_stored(run):
    grown = dataclasses.replace(run)
    object.__setattr__(grown, "added_later", 1)
    assert content(stored(grown)) != content(grown)


def test_texts_that_the_reader_shared_are_shared_again(run):
    code = run.stage_columns.codes[0]
    codes = (code, msgspec.structs.replace(code, name="other"))
    stages = dataclasses.replace(run.stage_columns, codes=codes)
    first, second = stored(dataclasses.replace(run, stage_columns=stages)).stage_columns.codes
    assert len(code.call_stack) > 1
    assert first.call_stack is second.call_stack


@pytest.mark.parametrize(
    "values", [[], [0, 0], [-128, 127], [-129, 0], [0, 128], [2**31], [-(2**63), 2**63 - 1]]
)
def test_narrowing_an_array_loses_nothing(values):
    writer = ChunkWriter()
    writer.array(np.array(values, np.int64))
    array = ChunkReader(writer.chunks).array()
    assert (array.tolist(), array.dtype) == (values, np.int64)


def test_damage_anywhere_is_a_miss(run):
    whole = encode_entry(run, KEY)
    for place in range(0, len(whole), 37):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        assert decode_entry(flipped, KEY) is None
        assert decode_entry(whole[:place], KEY) is None


def test_an_entry_of_another_source_state_or_reader_is_a_miss(run, monkeypatch):
    whole = encode_entry(run, KEY)
    assert decode_entry(whole, SourceKey("/logs/b", "1")) is None
    assert decode_entry(whole, SourceKey("/logs/a", "2")) is None
    monkeypatch.setattr(entry, "READER_DIGEST", bytes(16))
    assert decode_entry(whole, KEY) is None


def test_any_change_to_the_reader_changes_its_digest(tmp_path):
    package = Path(sparksleuth.__file__).parent
    for layer in READER_LAYERS:
        shutil.copytree(package / layer, tmp_path / layer, ignore=shutil.ignore_patterns("*.pyc"))
    digests = [code_digest(tmp_path)]
    assert digests == [entry.READER_DIGEST]
    for file in ("masking/masker.py", "eventlog/collect/jobs.py", "store/columns.py"):
        (tmp_path / file).write_text("")
        digests.append(code_digest(tmp_path))
    assert len(set(digests)) == 4
