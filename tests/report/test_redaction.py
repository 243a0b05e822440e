import json
import re

import pytest

import sparksleuth
from sparksleuth.cli.analyze import run_command
from sparksleuth.report.build import build_report
from sparksleuth.report.json_format import to_json
from sparksleuth.report.markdown_format import to_markdown
from sparksleuth.report.pseudonyms import Pseudonyms
from sparksleuth.report.redaction import redact
from sparksleuth.report.text_format import to_text
from tests.support.paths import CORPUS, LAB_LOGS, LOGS, public_logs, swept
from tests.support.synthetic import Log

PRIVATE = ["FAKE-hunter2-FAKE", "/data/private/payroll/salaries-2024.csv", "db.example.com"]
EVERY_LOG = [*(sorted(CORPUS.glob("lab/*.zstd*")) or LAB_LOGS), *public_logs()]


@pytest.mark.parametrize("log", swept(EVERY_LOG))
def test_no_host_or_application_id_survives_in_any_format(log):
    run = sparksleuth.load(log)
    report = build_report(sparksleuth.analyze(run))
    redacted = redact(report, run)
    assert redact(redacted, run) == redacted
    assert [row.id for row in redacted.findings] == [row.id for row in report.findings]
    written = to_json(redacted) + to_markdown(redacted).replace("\\", "") + to_text(redacted)
    assert [name for name in (*run.hosts, run.app.id, *PRIVATE) if name in written] == []
    assert not re.search(r"application_\d{10,}_\d+|\bip-\d+-\d+", written)
    assert redacted.summary.app.spark_version == report.summary.app.spark_version


def test_the_command_redacts_its_tables_too(tmp_path, capsys):
    log = str(LOGS / "job-failure.zstd")
    run_command([log])
    assert PRIVATE[2] in capsys.readouterr().out
    run_command([log, "--redact", "--export-tables", str(tmp_path)])
    out = capsys.readouterr().out
    written = out + "".join(table.read_text("utf-8") for table in tmp_path.iterdir())
    assert [name for name in (*PRIVATE, "127.0.0.1", "local-17") if name in written] == []
    summary = json.loads(out)["summary"]
    assert (summary["app"]["name"], summary["outcome"]["failureReason"]) == ("app-1", "[redacted]")
    assert "PythonRunner.scala" in out, "frames stay"


def test_a_redacted_refusal_does_not_name_the_file(tmp_path, capsys):
    assert run_command([str(tmp_path / "application_1700000000000_0001"), "--redact"]) == 2
    assert "1700000000000" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("on worker-10, then WORKER-2.", "on host-3, then host-2."),
        ("container_e07_1700000000000_0001_01_000002", "app-1_01_000002"),
        (
            "hdfs://ann@nn.corp:8020/user/ann/x",
            "hdfs://redacted-user@host-1:8020/user/redacted-user/x",
        ),
        ("s3://data/more data", "s3://host-1/more data"),
        ("at 10.1.2.3:7337 and ip-10-1-2-3.ec2.internal", "at host-1:7337 and host-2"),
        (
            "-Duser.name=ann C:\\Users\\ann\\x",
            "-Duser.name=redacted-user C:\\Users\\redacted-user\\x",
        ),
        ("by ann.lee@corp.example", "by redacted-user@host-1"),
        ("cut at application_1700000...", "cut at app-1..."),
        ("k8s://https://10.0.0.1:443", "k8s://https://host-1:443"),
        (
            "py4j-0.10.9.7-src.zip -Dhdp.version=2.2.0.0",
            "py4j-0.10.9.7-src.zip -Dhdp.version=2.2.0.0",
        ),
        ("work/app-20231025121456-0004/0", "work/app-1/0"),
        ("Spark 3.5.3 read sales.orders", "Spark 3.5.3 read sales.orders"),
    ],
)
def test_pseudonyms(text, expected):
    log = Log(executors=0)
    for executor in ("1", "2", "10"):
        log.add_executor(executor)
    pseudonyms = Pseudonyms(log.run(), [("", text)])
    assert pseudonyms.apply(text) == pseudonyms.apply(expected) == expected


def test_a_host_that_is_an_ordinary_word_leaves_settings_whole():
    log = Log()
    log.stage([10], host="spark")
    assert (
        Pseudonyms(log.run(), []).apply("spark.master on spark:7077")
        == "spark.master on host-1:7077"
    )


def test_a_step_key_is_no_host_and_port():
    log = Log()
    log.stage([90_000, 1000, 1000, 1000], stage_id=45)
    analysis = log.end().analysis()
    verdict = redact(build_report(analysis), analysis.run).verdict
    assert verdict.steps[0].key == "stage:45"
    assert verdict.title.startswith("Start with stage 45")


def test_a_host_named_like_a_pseudonym_is_replaced_all_the_same():
    log = Log(executors=0)
    log.stage([10], host="host-1")
    log.stage([10], host="host-6467")
    pseudonyms = Pseudonyms(log.run(), [])
    assert pseudonyms.apply("host-1, http://host-6467:80") == "host-2, http://host-3:80"
    assert pseudonyms.apply("host-2, http://host-3:80") == "host-2, http://host-3:80"


def test_the_id_in_the_properties_goes_too():
    pseudonyms = Pseudonyms(Log(conf={"spark.app.id": "spark-0a1b2c"}).run(), [])
    assert pseudonyms.apply("pod spark-0a1b2c-exec") == "pod app-2-exec"


@pytest.mark.parametrize(("message", "is_titled"), [("no pay for Ann", True), ("Ann " * 30, False)])
def test_a_short_python_message_is_in_the_title_until_it_is_redacted(message, is_titled):
    error = f'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: {message}'
    reason = {
        "Reason": "ExceptionFailure",
        "Class Name": "org.apache.spark.api.python.PythonException",
        "Description": error,
    }
    log = Log()
    log.stage([10], reason=reason, failure=f"Job aborted due to stage failure: {error}")
    analysis = log.end().analysis()
    report = build_report(analysis)
    ending = f": {message}" if is_titled else ""
    assert report.verdict.title == f"1 of 1 job failed: tasks fail with Python's ValueError{ending}"
    assert "Ann" not in to_json(redact(report, analysis.run))
