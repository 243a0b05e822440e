import pytest

from tests.support.history_mock import MockHistoryServer
from tests.support.paths import LOGS


@pytest.fixture
def mock():
    with MockHistoryServer() as mock:
        mock.add("local-1", LOGS / "task-retries.zstd")
        yield mock
