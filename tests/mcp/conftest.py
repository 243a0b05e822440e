import os

import pytest

from tests.support.mcp_tools import Tools


@pytest.fixture(scope="session")
def tools():
    """One server for the tests that do not mind what it holds."""
    return Tools()


@pytest.fixture(autouse=True)
def no_server_settings(monkeypatch):
    for name in list(os.environ):
        if name == "PORT" or "_SHS_" in name or "_MCP_" in name:
            monkeypatch.delenv(name)
