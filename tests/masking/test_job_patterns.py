import pytest

import sparksleuth
from sparksleuth.eventlog import secrets
from sparksleuth.masking import job_patterns
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.config import SPARK_REDACTED
from tests.support.synthetic import Log, Node, encode, read_bytes

SKEW_JOIN = "spark.sql.adaptive.skewJoin.enabled"
TEXT = "spark.redaction.string.regex"
BACKTRACKS = r"(a|aa)+(?=\1)b$"
UNUSABLE = ["(", "((a{999}){999}){999}", BACKTRACKS]
PRIVATE = "bad CUST-70016"


@pytest.fixture(autouse=True)
def short_allowance(monkeypatch):
    monkeypatch.setattr(job_patterns, "_FIRST_ALLOWANCE_S", 0.1)


def masker_of(settings):
    masker = SecretMasker()
    masker.learn(settings)
    return masker


@pytest.mark.parametrize(
    ("pattern", "matched", "kept"),
    [
        ("(?i)pin|(?i)badge", "BADGE", "bridge"),
        (r"\Qa.b(\E", "a.b(", "axb("),
        (r"\p{Upper}{3}\p{Digit}++", "ABC12", "abc12"),
        (r"\p{javaLowerCase}\p{IsDigit}", "a1", "A1"),
        ("[a-f&&[^c]]{3}", "abd", "abc"),
        (r"(?<twice>\d)\k<twice>", "77", "78"),
        (r"(?U)x\x{e9}\h\d\z", "xé 1", "xe 1"),
        (r"(?<=id-{1,3})\d+|\d{3}-\d{2}-\d{4}", "123-45-6789", "123-45"),
    ],
)
def test_a_pattern_means_what_it_means_in_java(pattern, matched, kept):
    masker = masker_of({TEXT: pattern})
    assert (masker.text(matched), masker.text(kept)) == ("[redacted]", kept)


@pytest.mark.parametrize("key", [TEXT, "spark.sql.redaction.string.regex"])
@pytest.mark.parametrize("is_of_session", [False, True])
def test_a_text_pattern_masks_every_query(key, is_of_session):
    conf = {key: r"\d{4,}"}
    log = Log(conf={"spark.sql.shuffle.partitions": "2000"} | ({} if is_of_session else conf))
    for number, own in ((1111, {}), (2222, conf if is_of_session else {})):
        scan = Node(f"Scan t{number}", f"Filter (a#12345 = {number})", metadata={"x": f"{number}"})
        log.query(scan, description=f"for {number}", conf=own)
    run = log.run()
    shown = [
        (q.description, q.plan.root.name, *q.plan.root.metadata.values()) for q in run.executions
    ]
    assert "1111" not in str(shown)
    assert "2222" not in str(shown)
    assert {query.plan.root.text for query in run.executions} == {
        "Filter (a#12345 = [redacted])",
        "Filter (a#12345 = [redacted-2])",
    }
    assert run.config.integer("spark.sql.shuffle.partitions") == 2000


def test_the_options_pattern_masks_options_and_no_settings():
    masker = masker_of({"spark.sql.redaction.options.regex": "(?i)dbtable"})
    assert masker.text("Map(dbtable -> hr.pay, a -> b)") == "Map(dbtable -> [redacted], a -> b)"
    assert masker.properties({"spark.dbtable": "x"}).values


@pytest.mark.parametrize("pattern", UNUSABLE)
def test_an_unusable_settings_pattern_hides_all_but_what_the_analysis_needs(pattern):
    needed = {"spark.master": "yarn", SKEW_JOIN: "false", "spark.executor.memory": "8g"}
    others = {"spark.slow": "a" * 80, "spark.tenant.pin": "1234", "spark.sql.warehouse.dir": "/x"}
    masker = masker_of({"spark.redaction.regex": pattern})
    assert masker.properties(others | needed).values == needed
    assert masker.text("login with badge=77") == "login with badge=[redacted]"
    for text in ("HashAggregate(keys=[a#1], functions=[]) (a#1 = 5)", "stage failure: Task 3"):
        assert masker.text(text) == text


@pytest.mark.parametrize("pattern", UNUSABLE)
def test_an_unusable_text_pattern_leaves_only_sparks_words(pattern):
    masker = masker_of({TEXT: pattern})
    assert "aaaa" not in masker.text("a" * 80)
    first, second = (
        masker.text(f"SortMergeJoin [ssn#1], Inner, (ssn#1 = {each}), exit code 137")
        for each in ("123-45-6789", "Annabel")
    )
    assert first != second
    for text in (first, second):
        assert text.startswith("SortMergeJoin [ssn#1], Inner, (ssn#1 = redacted")
        assert text.endswith("), exit code 137")


def test_a_pattern_that_timed_out_is_not_run_again():
    masker = masker_of({TEXT: BACKTRACKS})
    assert masker.text("Annabel") == "Annabel"
    masker.text("a" * 80)
    assert "Annabel" not in masker.text("for Annabel")


def test_a_pattern_in_a_jobs_properties_masks_its_query():
    log = Log(version="3.1.2")
    query = log.query(Node("Filter", "Filter (a#1 = B-77)"), description="for B-77")
    log.stage([10], execution=query, description="for B-77")
    start = next(event for event in log.events if event["Event"] == "SparkListenerJobStart")
    start["Properties"]["spark.sql.redaction.string.regex"] = r"B-\d+"
    run = log.run()
    assert run.executions[0].plan.texts == ("Filter (a#1 = [redacted])",)
    assert run.executions[0].description == run.jobs[0].description == "for [redacted]"


def test_a_pattern_for_keys_leaves_an_aggregate_whole():
    text = "HashAggregate(keys=[region#1], functions=[]) licence.key="
    assert masker_of({"spark.redaction.regex": "(?i)key"}).text(f"{text}x") == f"{text}[redacted]"


def log_with_private_texts(conf=None):
    log = Log(conf={"spark.x": PRIVATE} | (conf or {}), name=PRIVATE)
    query = log.query(Node("Filter", PRIVATE), description=PRIVATE, conf={"spark.y": PRIVATE})
    reason = {
        "Reason": "ExceptionFailure",
        "Description": PRIVATE,
        "Full Stack Trace": f"{PRIVATE}\n\tat a.B.c(B.java:1)",
    }
    log.stage([10], execution=query, name=PRIVATE, reason=reason, failure=PRIVATE)
    log.remove_executor("1", at_ms=5, reason=PRIVATE)
    return log


def assert_is_masked_everywhere(run):
    query = run.executions[0]
    parts = (run.app, run.spark_properties, run.jobs, run.stages, run.executors, run.tasks.failures)
    assert "70016" not in str((parts, query.description, query.modified_properties))
    assert query.plan.texts == ("bad [redacted]",)
    assert run.tasks.failures[0].message == "bad [redacted]"


@pytest.mark.parametrize("is_environment_last", [False, True])
def test_a_text_pattern_masks_every_text(is_environment_last):
    events = log_with_private_texts({TEXT: r"CUST-\d+"}).end().events
    if is_environment_last:
        events.sort(key=lambda event: event["Event"] == "SparkListenerEnvironmentUpdate")
    assert_is_masked_everywhere(read_bytes(encode(events)))


@pytest.mark.parametrize("conf", [{TEXT: r"CUST-\d+"}, {"spark.x.apiKey": "CUST-70016"}])
def test_what_a_later_query_sets_masks_earlier_texts(conf):
    log = log_with_private_texts()
    log.query(Node("Project"), conf=conf)
    log.events[-1]["time"] += 60_000
    assert_is_masked_everywhere(log.end().run())


@pytest.mark.parametrize("lacks_environment", [True, False])
def test_a_secret_that_only_a_jobs_properties_show_is_masked(lacks_environment, tmp_path):
    log = Log(version="4.0.0" if lacks_environment else "3.2.1")
    query = log.query(Node("Filter", PRIVATE), description=PRIVATE)
    if not lacks_environment:
        del log.events[-1]["modifiedConfigs"]
    log.stage([10], execution=query, failure=PRIVATE)
    for event in log.events:
        event.get("Properties", {})["spark.x.apiKey"] = "CUST-70016"
    lost = "SparkListenerEnvironmentUpdate" if lacks_environment else None
    path = tmp_path / "log"
    path.write_bytes(encode([event for event in log.end().events if event["Event"] != lost]))
    run = sparksleuth.load(path)
    (query,), (stage,) = run.executions, run.stages
    assert {query.description, *query.plan.texts, stage.failure_reason} == {"bad [redacted]"}
    assert secrets.masker_of(run, path).text(PRIVATE) == "bad [redacted]"


def test_errors_are_masked_when_each_query_sets_a_new_secret():
    log = Log()
    for number in range(400):
        token = f"CUST-{number:05}"
        query = log.query(Node("Project"), conf={"spark.x.apiKey": token})
        reason = {"Reason": "ExceptionFailure", "Description": f"bad {token}"}
        log.stage([10], execution=query, name=token, failure=f"bad {token}", reason=reason)
    run = log.end().run()
    assert {(each.name, each.failure_reason) for each in run.stages} == {
        ("[redacted]", "bad [redacted]")
    }
    assert {each.message for each in run.tasks.failures} == {"bad [redacted]"}
    without_stages = [event for event in log.events if "Stage Info" not in event]
    assert {each.name for each in read_bytes(encode(without_stages)).stages} == {"[redacted]"}


def test_a_secret_that_stays_in_use_outlasts_those_that_come_and_go():
    masker = masker_of({f"spark.x{number}.apiKey": f"first-{number:05}" for number in range(200)})
    for number in range(300):
        masker.learn({"spark.x.apiKey": "CUST-70016", "spark.y.apiKey": f"passing-{number}"})
        assert masker.text(f"{PRIVATE} first-00000") == "bad [redacted] [redacted]"


def test_a_pattern_does_not_match_its_own_marks():
    masker = masker_of({TEXT: r"\d+|act"})
    masked = masker.text("7 8")
    assert masker.text(masked) == masked == "[redacted] [redacted-2]"


def test_a_text_pattern_that_spark_masked_leaves_only_sparks_words():
    assert "70016" not in masker_of({TEXT: SPARK_REDACTED}).text(PRIVATE)


def test_a_settings_pattern_that_spark_masked_is_told_from_what_it_matched():
    masked = ("spark.redaction.regex", "spark.shop.badge.region", "spark.executorEnv.PIN")
    masker = masker_of(dict.fromkeys(masked, SPARK_REDACTED) | {"spark.shop.region": "eu"})
    assert masker.text("badgeId=7 pin=8 region=eu") == "badgeId=[redacted] pin=[redacted] region=eu"
    assert masker.properties({"spark.badge": "7"}).masked_keys == {"spark.badge"}


def test_a_usual_settings_pattern_that_spark_masked_adds_nothing():
    masked = (
        *("spark.redaction.regex", "spark.shop.password", "spark.driver.extraJavaOptions"),
        *("spark.shop.ledger.url", "spark.databricks.clusterUsageTags.userId"),
    )
    text = "shop=1 extra=2 ledger=3 url=4 userId=5"
    assert masker_of(dict.fromkeys(masked, SPARK_REDACTED)).text(text) == text
