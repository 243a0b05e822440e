import gzip

import pytest
from hypothesis import settings

import sparksleuth
from tests.support.paths import FORMATS, SMALL_RUN
from tests.support.results import report_text

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def plain_bytes():
    """A small real log, uncompressed."""
    return gzip.decompress((FORMATS / f"{SMALL_RUN}.gz").read_bytes())


@pytest.fixture(scope="session")
def reference_report():
    return report_text(sparksleuth.load(FORMATS / f"{SMALL_RUN}.gz"))


@pytest.fixture
def load_bytes(tmp_path):
    def load(data, name="log"):
        (tmp_path / name).write_bytes(data)
        return sparksleuth.load(tmp_path / name)

    return load


def pytest_addoption(parser):
    parser.addoption(
        "--update-snapshots", action="store_true", help="rewrite the findings snapshot and schema"
    )


@pytest.fixture
def update_snapshots(request):
    return request.config.getoption("--update-snapshots")
