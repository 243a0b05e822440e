import json
from pathlib import Path

import pytest

import sparksleuth
from sparksleuth.cli.analyze import run_command
from tests.support.attached import TRACEBACK, line, write_files
from tests.support.history_mock import Fault, MockHistoryServer
from tests.support.mcp_tools import Tools
from tests.support.paths import LOGS
from tests.support.synthetic import Log, Node

SECRETS = ("Zq61xFromSettings", "Zq62xFromSession", "ACCT-4471", "Zq63x")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = Log(conf={"spark.db.pwd": SECRETS[0], "spark.redaction.string.regex": r"ACCT-\d+"})
    log.query(Node("Range"), conf={"fs.azure.account.key.lake": SECRETS[1]})
    log.stage([1000])
    log.end(60_000, exit_code=1).write(tmp_path / "run")
    leaks = "{} {} {} password={}".format(*SECRETS)
    driver = line(2, f"WARN TaskSetManager: {leaks}") + TRACEBACK.replace("'emea'", f"emea {leaks}")
    write_files(tmp_path, {"logs/stderr": driver, "notes.txt": "Nothing.\n"})


@pytest.fixture
def command(capsys):
    def run(*arguments):
        try:
            code = run_command(arguments)
        except SystemExit as usage:
            code = usage.code
        return code, *capsys.readouterr()

    return run


def tells_the_error(text):
    assert not [secret for secret in SECRETS if secret in text]
    return "KeyError" in text


def test_the_library_masks_as_for_the_event_log():
    analysis = sparksleuth.analyze(sparksleuth.load("run"), attach=["logs", "gone"])
    assert tells_the_error(repr(analysis.attachments))
    assert [each.name for each in analysis.attachments.unused] == ["gone"]


def test_the_command_uses_the_logs_with_a_stored_run_and_only_when_asked(command):
    for attach in ((), ("--attach", "logs"), ()):
        code, out, _ = command("run", *attach)
        assert (code, tells_the_error(out)) == (0, bool(attach))


def test_an_unused_file_is_told_and_the_report_still_comes(command):
    code, out, err = command("run", "--attach", "notes.txt", "--attach", "logs")
    assert (code, tells_the_error(out)) == (0, True)
    assert "notes.txt: It holds no line" in err
    _, out, err = command("run", "--attach", "notes.txt", "--redact")
    assert "without --redact" in err
    assert "notes.txt" not in out + err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--attach", "gone"), "no file or folder at gone"),
        (("run", "--baseline", "run", "--attach", "logs"), "for a single run"),
        (("--attach", "logs/stderr", "--out", "logs/stderr"), "overwrite an input"),
        (("--attach", "logs", "--out", "logs/stderr"), "in a folder of --attach"),
    ],
)
def test_bad_usage_is_refused(command, arguments, words):
    code, out, err = command("run", *arguments)
    assert (code, out, words in err) == (2, "", True)


def test_over_mcp_the_run_with_its_logs_has_an_id_of_its_own():
    tools, source = Tools(), {"path": "run"}
    plain = tools("diagnose_run", source=source)
    attached = tools("diagnose_run", runId=plain["runId"], attach=["logs"])
    assert tells_the_error(json.dumps(attached))
    lead = attached["verdict"]["steps"][0]["leadFindingId"]
    evidence = tools("get_finding_evidence", runId=attached["runId"], findingId=lead)
    assert tells_the_error(json.dumps(evidence))
    assert tools("diagnose_run", source=source) == plain
    assert tools("get_run_summary", source=source, attach=["logs"])["runId"] == attached["runId"]
    assert tools.code("diagnose_run", source=source, attach=["gone"]) == "directory-not-found"


@pytest.mark.parametrize("attempt_id", [None, "1"])
def test_over_mcp_a_servers_run_is_fetched_again_for_its_secrets(attempt_id):
    with MockHistoryServer() as mock:
        mock.add("local-1", Path("run"), attempt_id=attempt_id)
        tools = Tools(shs_base_url=mock.base_url)
        run_id = tools("get_run_summary", source={"appId": "local-1"})["runId"]
        for _ in range(2):  # The id of a run with logs takes more of them.
            attached = tools("diagnose_run", runId=run_id, attach=["logs"])
            assert tells_the_error(json.dumps(attached))
            run_id = attached["runId"]
        assert mock.downloads == mock.downloads[:1] * 3
        mock.fault = Fault.SERVER_ERROR
        code = tools.code("diagnose_run", runId=run_id, attach=["logs"])
        assert code == "access-or-upstream-failure"


REAL = {
    "caught-then-fatal": (330, {"driver": "KeyError"}),
    "caught-last": (0, {"driver": None}),
    "json": (0, {"driver": "no rate for region"}),
    "warnings-only": (-300, {"driver": "no rate for region"}),
    "executor-heap": (60, dict.fromkeys(("driver", "0", "1"), "Java heap space")),
}


@pytest.mark.parametrize("name", REAL)
def test_real_output(name):
    (zone_min, ends), folder = REAL[name], LOGS / "attached" / name
    analysis = sparksleuth.analyze(sparksleuth.load(folder / "events.zstd"), attach=folder)
    logs = analysis.attachments.logs
    assert [(log.owner, log.utc_offset_min) for log in logs] == [(each, zone_min) for each in ends]
    for log, words in zip(logs, ends.values(), strict=True):
        assert words in log.fatal.error_text if words else log.fatal is None
    assert analysis.verdict.status == "failed" or not ends["driver"]
