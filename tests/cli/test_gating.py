import os
import re
import shutil
import subprocess
import sys

import pytest

from sparksleuth.cli import result as outcome
from sparksleuth.cli import sources

pytestmark = pytest.mark.usefixtures("logs")

BUDGET_LINE = re.compile(r"^\[(violation|inconclusive)\] ([a-z-]+): .*$", re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "code", "lines"),
    [
        ("fast --max-runtime 1e4 --max-skew 2.0 --max-spill 1e-05 --min-efficiency 100", 0, []),
        ("--max-failed-task-rate 0 slow --max-runtime 14999", 1, [("violation", "max-runtime")]),
        ("cut", 3, [("inconclusive", "run-complete")]),
        ("cut --max-skew 0.5", 1, [("violation", "max-skew"), ("inconclusive", "run-complete")]),
    ],
)
def test_exit_codes_and_lines_come_with_the_whole_report(command, arguments, code, lines):
    done = command(*arguments.split())
    assert (done.code, BUDGET_LINE.findall(done.err)) == (code, lines)
    assert (done.err.count("\n"), done.json["schemaVersion"]) == (len(lines), 5)


def test_a_baseline_wraps_the_same_report_and_all_three_forms_of_budget_count(command, logs):
    (logs / "budgets.json").write_text('{"regression": {"executorRunTime": 49, "taskCount": 0}}')
    done = command(
        *("slow", "--baseline", "fast", "--max-regression-pct", "49", "--budgets", "budgets.json"),
        *("--regression-budget", "gcTime:49", "--regression-budget", "executorCpuTime:50"),
        *("--stage-regression-budget", "executorRunTime:49", "--fail-on-introduced", "critical"),
    )
    assert list(done.json) == ["candidate", "comparison"]
    assert done.json["candidate"] == command("slow").json
    names = [name for _, name in BUDGET_LINE.findall(done.err)]
    assert (done.code, names) == (1, ["max-regression"] * 3 + ["max-stage-regression"])


def test_an_empty_budgets_file_is_inconclusive(command, logs):
    (logs / "none.json").write_text('{"regression": {}}')
    done = command("fast", "--baseline", "fast", "--budgets", "none.json", "--max-runtime", "1e9")
    assert (done.code, BUDGET_LINE.findall(done.err)) == (3, [("inconclusive", "no-budget")])


def test_markdown_and_text_append_the_comparison(command):
    title = command("slow", "--baseline", "fast").json["comparison"]["verdict"]["title"]
    for file_format in ("md", "text"):
        alone = command("slow", "--format", file_format).out
        both = command("slow", "--baseline", "fast", "--format", file_format).out
        assert both.startswith(alone)
        assert title in " ".join(both.removeprefix(alone).split())


def test_tolerances_reach_the_comparison(command):
    given = ("--noise-band-pct", "60", "--ignore-conf", r"team\.code")
    comparability = command("slow", "--baseline", "fast", *given).json["comparison"][
        "comparability"
    ]
    assert (comparability["noiseBand"], comparability["conf"]["equal"]) == (0.6, True)


def test_several_candidates_give_a_line_each_and_read_the_baseline_once(command, monkeypatch):
    opened, open_log = [], sources.NamedLog.open
    monkeypatch.setattr(
        sources.NamedLog, "open", lambda log, stores: opened.append(log) or open_log(log, stores)
    )
    done = command("slow", "gone", "--baseline", "fast", "cut", "./fast", "--max-regression-pct=5")
    assert [log.name for log in opened] == ["fast", "slow", "gone", "cut", "./fast"]
    assert [(line["log"], line["status"], line["exitCode"]) for line in done.lines] == [
        ("slow", "violation", 1),
        ("gone", "error", 2),
        ("cut", "inconclusive", 3),
        ("./fast", "pass", 0),
    ]
    _, gone, _, fast = done.lines
    keys = ["log", "status", "exitCode", "error", "budgets", "candidate", "comparison"]
    keys.append("verdictStatus")
    assert list(gone) == list(fast) == keys
    assert [gone[key] for key in keys[4:]] == [[], None, None, None]
    assert fast["verdictStatus"] == fast["candidate"]["verdict"]["status"]
    assert (fast["error"], fast["budgets"][0]["status"]) == (None, "pass")
    assert fast["candidate"] == command("fast").json
    starts = ["slow: [violation] max-regression: ", "gone: "]
    starts += ["cut: [inconclusive] max-regression: ", "cut: [inconclusive] run-complete: "]
    assert all(a.startswith(b) for a, b in zip(done.err.splitlines(), starts, strict=True))
    assert done.code == 2


def test_a_crash_on_one_candidate_spares_the_rest_and_redaction_hides_names(command, monkeypatch):
    build_report = outcome.build_report

    def failing(analysis, prediction, prices):
        if not analysis.run.is_complete:
            raise KeyError(analysis.run.app.name)
        return build_report(analysis, prediction, prices=prices)

    monkeypatch.setattr(outcome, "build_report", failing)
    done = command("cut", "payroll-log", "slow", "--baseline", "fast", "--redact")
    assert [(line["log"], line["exitCode"]) for line in done.lines] == [
        ("candidate-1", 6),
        ("candidate-2", 2),
        ("candidate-3", 0),
    ]
    assert done.code == 6
    assert not re.search("payroll|application_17|worker-", done.out + done.err)


def test_an_unreadable_baseline_leaves_the_output_alone(command, logs):
    (logs / "out").write_text("old")
    done = command("fast", "--baseline", "gone", "--format", "ndjson", "--out", "out", "--redact")
    assert (done.code, (logs / "out").read_text()) == (2, "old")
    assert ("baseline" in done.err, "gone" in done.err) == (True, False)


def test_a_reader_that_leaves_early_or_a_closed_stream_does_not_hide_a_violation():
    reading, writing = os.pipe()
    os.close(reading)
    program = "import sys; from sparksleuth.cli.analyze import main; sys.stderr = None; main()"
    arguments = [sys.executable, "-c", program, "slow", "--max-runtime", "1", "--redact"]
    done = subprocess.run(arguments, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.skipif(sys.platform == "win32", reason="There is no /dev/stdout.")
def test_a_report_to_dev_stdout_keeps_the_other_lines_of_a_jobs_log(logs):
    program = "import sys; from sparksleuth.cli.analyze import main; sys.exit(main())"
    flags = ["--max-runtime", "1", "--format", "md", "--out", "/dev/stdout"]
    with (logs / "job.log").open("w") as file:
        print("earlier step", file=file, flush=True)
        arguments = [sys.executable, "-c", program, "slow", *flags]
        done = subprocess.run(arguments, stdout=file, stderr=file, check=False)
    first, heading, *_, last = (logs / "job.log").read_text("utf-8").splitlines()
    assert (done.returncode, first, heading[:2]) == (1, "earlier step", "# ")
    assert last.startswith("[violation] max-runtime: ")


def test_a_closed_pipe_as_windows_reports_it_does_not_hide_a_violation():
    program = """
import errno, io, sys
from sparksleuth.cli.analyze import main
class Closed(io.FileIO):
    def write(self, data):
        raise OSError(errno.EINVAL, "Invalid argument")
sys.stdout = io.TextIOWrapper(Closed(1, "w", closefd=False))
sys.exit(main())
"""
    arguments = [sys.executable, "-c", program, "slow", "--max-runtime", "1"]
    assert subprocess.run(arguments, capture_output=True, check=False).returncode == 1


@pytest.mark.parametrize("code_page", ["cp1252", "cp437"])
def test_a_redirected_message_is_utf8_whatever_the_code_page(code_page, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", code_page)
    program = "import sys; from sparksleuth.cli.analyze import main; sys.exit(main())"
    arguments = [sys.executable, "-c", program, "été-日志"]
    done = subprocess.run(arguments, capture_output=True, check=False)
    assert (done.returncode, "été-日志" in done.stderr.decode()) == (2, True)


def test_a_star_that_the_shell_left_names_several_logs(command, monkeypatch):
    monkeypatch.setattr("sparksleuth.cli.sources._EXPANDS_STARS", True)
    for name in ("[a]1", "[a]2", "a3"):
        shutil.copy("fast", name)
    baseline = ("--baseline", "fast")
    assert command("[a]*", *baseline).out == command("[a]1", "[a]2", *baseline).out != ""
    assert command("none*").code == 2
