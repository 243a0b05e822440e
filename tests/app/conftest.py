import os
import sys

import pytest
from PySide6.QtCore import QSettings

import sparksleuth_app.kit.charts.scene  # Or a chart would be blank at first.
import sparksleuth_app.screens.comparison.view  # Or the first tab of each kind would be.
import sparksleuth_app.screens.fleet.view  # noqa: F401
from sparksleuth_app.kit.theme.appearance import set_up_style
from sparksleuth_app.shell.tabs import pressure
from sparksleuth_app.shell.window import MainWindow
from tests.support.paths import PAYOUTS

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if windows := os.environ.get("WINDIR"):  # There the offscreen platform finds no font by itself.
    os.environ["QT_QPA_FONTDIR"] = f"{windows}/Fonts"
# Only bounds a test that hangs.
PATIENCE_MS = 30_000


@pytest.fixture(scope="session")
def qapp(qapp):
    qapp.setOrganizationName("Sparksleuth tests")
    set_up_style()
    return qapp


@pytest.fixture(autouse=True)
def private_settings(qapp, tmp_path):
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))


@pytest.fixture(autouse=True)
def no_store_clients(monkeypatch):
    """A fleet's rows have addresses, and opening one must reach no host."""
    for client in ("s3fs", "gcsfs", "adlfs", "pyarrow.fs"):
        monkeypatch.setitem(sys.modules, client, None)


@pytest.fixture(autouse=True)
def ample_memory(monkeypatch):
    """Or a tab in the background would go to sleep whenever other programs fill the computer."""
    monkeypatch.setattr(pressure, "available_share", lambda: 1.0)


@pytest.fixture
def window(qtbot):
    window = MainWindow()
    qtbot.addWidget(window)
    window.resize(1280, 720)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    return window


@pytest.fixture
def finish_loading(qtbot, window):
    return lambda: qtbot.waitUntil(lambda: window.loader.is_idle, timeout=PATIENCE_MS)


@pytest.fixture
def explored():
    """Each run opens with its inspector and its drawers open, as after a few clicks."""


@pytest.fixture
def open_log(request, qapp, window, finish_loading):
    def open_log(path):
        window.open_log(path)
        finish_loading()
        if "explored" in request.fixturenames and (view := window.run_view):
            view.findings.evidence.unfold()
            view.findings.checks.unfold()
            if view.selection.current.is_inspectable:
                view.selection.select(view.selection.current)
        qapp.processEvents()
        return window.run_view

    return open_log


@pytest.fixture
def sample(open_log):
    return open_log(PAYOUTS)


@pytest.fixture
def show(open_log, tmp_path):
    """Opens a synthetic log."""
    return lambda log: open_log(log.write(tmp_path / "events"))
