import json
import subprocess
import sys

import pytest

from sparksleuth.cli.analyze import run_command
from tests.support.paths import FORMATS, LOGS, SMALL_RUN

LOG = str(FORMATS / f"{SMALL_RUN}.zstd")


def test_a_plain_run_writes_utf8_and_loads_only_what_it_needs(reference_report):
    unneeded = {"PySide6", "httpx", "mcp", "jinja2", "rich", "sparksleuth.comparison"}
    program = (
        "import atexit, sys; from sparksleuth.cli.analyze import main; "
        f"atexit.register(lambda: print({unneeded} & set(sys.modules), end='', file=sys.stderr)); "
        "sys.stdout.reconfigure(encoding='ascii'); main()"
    )
    command = [sys.executable, "-c", program, LOG, "--format", "json", "--no-cache"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert (done.returncode, done.stderr, done.stdout.decode()) == (0, b"set()", reference_report)


def test_out_and_tables(tmp_path, capsys, reference_report):
    out, tables = tmp_path / "report.json", tmp_path / "new" / "tables"
    out.write_text("old")
    assert run_command([LOG, "--out", str(out), "--export-tables", str(tables)]) == 0
    assert (capsys.readouterr().out, out.read_text("utf-8")) == ("", reference_report)
    assert len(list(tables.glob("*.csv"))) == 11


def test_skipped_lines_are_shown_beside_the_report(capsys):
    run_command([str(LOGS / "driver-killed.zstd.inprogress")])
    captured = capsys.readouterr()
    assert json.loads(captured.out)["summary"]["skippedLines"] == 1
    assert "Line 267 is cut short" in captured.err


def test_a_bad_log_exits_2_with_one_line_and_keeps_the_old_report(tmp_path, capsys):
    (tmp_path / "log").touch()
    (tmp_path / "out").write_text("old")
    assert run_command([str(tmp_path / "log"), "--out", str(tmp_path / "out")]) == 2
    captured = capsys.readouterr()
    assert (captured.out, captured.err.count("\n")) == ("", 1)
    assert (tmp_path / "out").read_text() == "old"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        [LOG, "--form", "json"],
        [LOG, "--format", "yaml"],
        [LOG, "--out"],
        [LOG, "--out", "no/such/folder/report.json"],
        [LOG, "--out", LOG],
        [LOG, "--export-tables", LOG],
    ],
)
def test_bad_usage_exits_2(arguments):
    with pytest.raises(SystemExit) as caught:
        run_command(arguments)
    assert caught.value.code == 2


def test_a_crash_exits_6_not_1(monkeypatch, capsys):
    monkeypatch.setattr("sparksleuth.analysis.analysis.analysis_of", lambda *_: 1 / 0)
    assert (run_command([LOG]), capsys.readouterr().out) == (6, "")
