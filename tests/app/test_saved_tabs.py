import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from sparksleuth_app.session.bookmarks import Bookmarks
from sparksleuth_app.session.loading.source import ServerLog
from sparksleuth_app.session.places import FindingPlaces
from sparksleuth_app.session.saved import (
    Bookmark,
    Place,
    SavedFleet,
    SavedRun,
    SavedTabs,
    from_json,
    to_json,
)
from sparksleuth_app.session.selection import Page, Selected, Selection, TaskSet
from sparksleuth_app.session.state import RunState, TickedFix
from sparksleuth_app.shell.tabs.bar import fitted
from sparksleuth_app.shell.tabs.keeper import tabs_folder
from sparksleuth_app.shell.window import MainWindow
from tests.app import failed_logs, logs
from tests.app.conftest import PATIENCE_MS
from tests.app.screen import click, text_of
from tests.app.test_tabs import names, small

# As this release writes it. Every later one must read it.
FORMAT_1 = """{"formatVersion": 1, "current": 1, "tabs": [
  {"kind": "fleet", "path": "/logs", "page": "Failures", "sql": "from runs"},
  {"kind": "run", "log": {"path": "/logs/a"}, "title": "etl", "sourceFolder": "/src",
   "attached": ["/logs/stderr"],
   "bookmark": {"appId": "app-1", "page": "Stages", "selected": {"stage": [4, 0]},
                "timeRange": [5, 9], "ticked": [[["skew", [4, 0], "()", 0], false]], "cores": 8,
                "sql": "from tasks"}},
  {"kind": "comparison", "baseline": {"path": "/logs/a"},
   "candidate": {"server": "https://shs.example", "appId": "app-2"}}]}"""


@pytest.fixture
def start(qtbot):
    def start(**how):
        window = MainWindow()
        qtbot.addWidget(window)
        window.show()
        window.keeper.restore(**how)
        return window

    return start


@pytest.fixture
def settle(qtbot):
    def settle(window):
        qtbot.waitUntil(lambda: window.loader.is_idle, timeout=PATIENCE_MS)
        window.keeper.save()
        qtbot.waitUntil(lambda: window.keeper.writing.is_idle, timeout=PATIENCE_MS)

    return settle


def leave(text, name="1.json"):
    tabs_folder().mkdir(parents=True, exist_ok=True)
    (tabs_folder() / name).write_text(text)


def test_tabs_return_load_when_shown_and_tell_of_what_is_gone(qtbot, start, settle, tmp_path):
    window = start()
    gone = small("gone").write(tmp_path / "gone")
    source, attached = failed_logs.source_folder(tmp_path), failed_logs.process_logs(tmp_path)
    window.open_log(gone)
    window.open_log(failed_logs.several_errors().write(tmp_path / "events"), source)
    settle(window)
    window.run_tab.reanalysis.attach(window.run_view, attached)
    qtbot.waitUntil(lambda: window.run_tab.extras.is_idle, timeout=PATIENCE_MS)
    view = window.run_view
    view.selection.select(Selected(0), Page.STAGES)
    window.close()
    gone.unlink()
    attached[-1].unlink()

    window = start()
    settle(window)
    assert [tab.is_awake for tab in window.tabs.all] == [False, True]
    again = window.run_view
    assert (again.selection.page, again.selection.current) == (Page.STAGES, Selected(0))
    assert again.analysis.facts.source == source
    assert again.analysis.attachments.logs == view.analysis.attachments.logs[:1]
    assert f"{attached[-1]} is gone" in window.commands.attaching.dismiss.statusTip()
    window.commands.next_tab.trigger()
    settle(window)
    assert "Could not open gone" in text_of(window)
    small("back").write(gone)
    click(window, "Try again")
    settle(window)
    assert window.tabs.current.title == "back"


def test_a_moved_log_is_located_with_its_place_and_sql(start, settle, tmp_path, monkeypatch):
    log = small("etl").write(tmp_path / "moved")
    mark = Bookmark(small("etl").analysis().run.app.id, "Stages", Place((0, 0)), sql="from tasks")
    leave(to_json(SavedTabs([SavedRun({"path": str(tmp_path / "gone")}, bookmark=mark)])).decode())
    window = start()
    settle(window)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(log), ""))
    click(window, "Locate…")
    settle(window)
    assert window.run_view.run.state.sql.text == "from tasks"
    assert window.run_tab.saved() == SavedRun({"path": str(log)}, "etl", bookmark=mark)


def test_a_narrow_tab_still_says_that_it_is_a_comparison(start):
    leave(FORMAT_1.replace("/logs/a", "/logs/" + "a" * 80))
    tab = start(shows_current=False).tabs.all[2]
    assert re.fullmatch("Comparison: a+…a+ → app-2", fitted(tab, tab.title, 380))
    assert fitted(tab, tab.title, 100) == "Comparison"


def test_a_bookmark_finds_its_fixes_and_selection_in_another_reading():
    earlier, later = (logs.skewed_stages(2).analysis() for _ in range(2))
    state, tasks = RunState(), TaskSet(np.array([0, 1, 5]), "that were slow")
    state.what_if.ticked = [TickedFix(FindingPlaces(earlier).place_of(earlier.findings[1]), False)]
    selection = Selection(Page.WHAT_IF, Selected(1, earlier.findings[1], tasks, task_row=5))
    mark = Bookmarks(earlier).mark(state, selection)
    (saved,) = from_json(to_json(SavedTabs([SavedRun({"path": "\udcff"}, bookmark=mark)]))).tabs
    state, selection = Bookmarks(later).follow(saved.bookmark, list(Page))
    assert FindingPlaces(later).finding_at(state.what_if.ticked[0].place) is later.findings[1]
    found = selection.current
    assert (found.stage_row, found.finding, found.task_row) == (1, later.findings[1], 5)
    assert (selection.page, list(found.tasks.rows)) == (Page.WHAT_IF, [0, 1, 5])
    _, selection = Bookmarks(small("other").analysis()).follow(saved.bookmark, [Page.FINDINGS])
    found = selection.current
    assert (selection.page, found.stage_row, found.task_row) == (Page.FINDINGS, None, None)


def test_format_1_is_read_and_written_back_without_a_load_or_a_credential(start, settle):
    leave(FORMAT_1)
    window = start(shows_current=False)
    window.stores.credentials["https://shs.example"] = "hunter2"
    settle(window)
    assert [tab.title for tab in window.tabs.all] == ["Fleet: logs", "etl", "Comparison: a → app-2"]
    assert window.tabs.all[2].logs[1] == ServerLog("https://shs.example", "app-2")
    assert not any(tab.is_awake for tab in window.tabs.all)
    (file,) = tabs_folder().glob("*.json")
    fleet, run, _ = json.loads(FORMAT_1)["tabs"]
    log, source, attached = (str(Path(each)) for each in ("/logs/a", "/src", "/logs/stderr"))
    run |= {"log": {"path": log}, "sourceFolder": source, "attached": [attached]}
    assert json.loads(file.read_text())["tabs"][:2] == [fleet, run]
    assert "hunter2" not in file.read_text()


@pytest.mark.parametrize("text", ["", FORMAT_1[:90], "[]", '{"tabs": 3}', "[" * 100_000], ids=len)
def test_a_file_that_is_beyond_reading_gives_no_tabs(text):
    assert not from_json(text.encode()).tabs


def test_damage_costs_only_its_own_tab_or_bookmark():
    damaged = FORMAT_1.replace('"fleet"', '"unknown"').replace("[5, 9]", '"soon"')
    saved = from_json(damaged.encode())
    assert (len(saved.tabs), saved.current) == (2, 0)
    assert (saved.tabs[0].source_folder, saved.tabs[0].bookmark) == ("/src", None)


@pytest.mark.sweep
def test_two_windows_keep_their_own_tabs_and_a_newer_format_is_left_alone(start, settle, tmp_path):
    newer = FORMAT_1.replace('"formatVersion": 1', '"formatVersion": 2')
    leave(newer)
    windows = []
    for name in "ab":
        windows.append(window := start())
        window.open_log(small(name).write(tmp_path / name))
        settle(window)
        assert names(window) == [name]
    for window in windows:
        window.close()
    window = start(shows_current=False)
    assert names(window) == ["a", "b"]
    window.tabs.remove(*window.tabs.all)
    window.close()
    assert [file.read_text() for file in tabs_folder().iterdir()] == [newer]


@pytest.mark.sweep
def test_the_tabs_of_a_killed_window_return(start):
    leave(to_json(SavedTabs([SavedFleet("/logs")])).decode())
    program = (
        "import os, sys; from PySide6.QtCore import QLockFile;"
        "lock = QLockFile(sys.argv[1]); lock.lock(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, tabs_folder() / "1.lock"], check=True)
    assert names(start(shows_current=False)) == ["logs"]


def test_a_folder_that_cannot_be_written_is_tried_again(start, settle, caplog):
    tabs_folder().parent.mkdir(exist_ok=True)
    tabs_folder().touch()
    window = start()
    window.loader.restore(SavedFleet("/logs"))
    settle(window)
    assert "The tabs could not be saved" in caplog.text
    tabs_folder().unlink()
    settle(window)
    assert len(list(tabs_folder().glob("*.json"))) == 1
