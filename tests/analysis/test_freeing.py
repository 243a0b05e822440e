import gc
import weakref

import pytest

import sparksleuth
from tests.support.paths import LOGS


@pytest.mark.parametrize("name", ["healthy-etl", "join-skew", "job-failure", "table-write"])
def test_a_dropped_analysis_does_not_wait_for_the_collector(name):
    gc.disable()
    try:
        analysis = sparksleuth.analyze(sparksleuth.load(LOGS / f"{name}.zstd"))
        run = weakref.ref(analysis.run)
        del analysis
        assert run() is None
    finally:
        gc.enable()
