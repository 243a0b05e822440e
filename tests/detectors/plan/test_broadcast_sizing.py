import pytest

from tests.support.plans import GIB, KIB, MIB, exchange, join, run_queries, scan
from tests.support.synthetic import SQL, Log, Node, changes

LIMIT = "spark.sql.autoBroadcastJoinThreshold"
ADAPTIVE_LIMIT = "spark.sql.adaptive.autoBroadcastJoinThreshold"


def side(size, table):
    return Node("Sort", None, Node("ShuffleQueryStage", None, exchange(scan(table), size)))


def missed(left, right, kind="Inner", conf=None, **options):
    plan = Node("AdaptiveSparkPlan", None, join(side(left, "a"), side(right, "b"), kind=kind))
    return run_queries(plan, query={"conf": conf}, **options).findings("underBroadcast")


def oversized(size, conf=None, build_ms=None):
    metrics = {"data size": size, "time to build": build_ms}
    plan = Node("BroadcastExchange", None, scan(), metrics=metrics)
    return run_queries(plan, log=Log(conf=conf)).findings("overBroadcast")


@pytest.mark.parametrize(
    ("conf", "small", "state", "settings"),
    [
        ({LIMIT: "-1"}, 2 * MIB, "disabled", {LIMIT: ("increase", "10m")}),
        ({}, 50 * MIB, "limits", {LIMIT: ("increase", "128m")}),
        ({ADAPTIVE_LIMIT: "1m"}, 2 * MIB, "limits", {ADAPTIVE_LIMIT: ("increase", "10m")}),
        ({}, 2 * MIB, "notLimiting", {}),
    ],
)
def test_a_small_side(conf, small, state, settings):
    (finding,) = missed(20 * GIB, small, conf=conf)
    evidence = finding.evidence
    assert (finding.observation.value, evidence.larger_side_bytes) == (small, 20 * GIB)
    assert (evidence.build_side, evidence.broadcast_threshold) == ("right", state)
    assert changes(finding) == settings
    assert "db.b" in finding.advice.measured


def test_sides_that_cannot_or_need_not_be_broadcast():
    assert not missed(2 * MIB, GIB, "LeftOuter")
    assert not missed(GIB, 2 * MIB, "FullOuter")
    assert not missed(GIB, 50 * MIB)
    assert not missed(GIB, None)


def test_a_tiny_side_counts_where_the_shuffle_is_costly():
    (finding,) = missed(KIB, GIB)
    assert (finding.evidence.build_side, finding.band) == ("left", "critical")
    assert not missed(KIB, 5 * MIB)


def test_photon_sides_are_sized_by_their_query_stage():
    def photon_side(size):
        sink = Node("PhotonShuffleExchangeSink", None, scan())
        text = f"ShuffleQueryStage 1, Statistics(sizeInBytes={size}, isRuntime=true)"
        stage = Node("ShuffleQueryStage", text, Node("PhotonShuffleMapStage", None, sink))
        return Node("PhotonShuffleExchangeSource", None, stage)

    plan = join(photon_side("2.0 GiB"), photon_side("1.5 MiB"), name="PhotonShuffledHashJoin")
    (finding,) = run_queries(plan).findings("underBroadcast")
    assert finding.observation.value == 1.5 * MIB


@pytest.mark.parametrize(
    ("limit", "state", "settings"),
    [
        ("-1", "disabled", {}),
        ("10m", "notLimiting", {}),
        ("4g", "limits", {LIMIT: ("decrease", "100m")}),
    ],
)
def test_an_oversized_broadcast(limit, state, settings):
    (finding,) = oversized(2 * GIB, {LIMIT: limit})
    assert (finding.observation.value, finding.evidence.broadcast_threshold) == (2 * GIB, state)
    assert (changes(finding), finding.stage_ids) == (settings, (0,))


def test_a_smaller_broadcast_counts_where_the_run_waits_for_it():
    (finding,) = oversized(500 * MIB, build_ms=3000)
    assert finding.estimate.high_ms == 3000
    assert not oversized(500 * MIB, build_ms=100)
    assert not oversized(5 * MIB, build_ms=3000)


def test_a_broadcast_that_failed_for_its_size():
    log = run_queries(Node("BroadcastExchange", None, scan(), metrics={"data size": None}))
    assert not log.findings("overBroadcast")
    error = "Cannot broadcast the table that is larger than 8.0 GiB: 9.0 GiB."
    log.add(SQL + "SQLExecutionEnd", {"executionId": 0, "errorMessage": error})
    (finding,) = log.findings("overBroadcast")
    assert finding.observation.value is None
    assert "too large" in finding.advice.measured


def test_photon_broadcasts_have_no_size_so_the_check_is_not_run():
    log = Log()
    join = Node("PhotonBroadcastHashJoin", None, Node("PhotonShuffleExchangeSource"), Node("Range"))
    log.stage([1000], execution=log.query(join), nodes=[join])
    not_run = [check.kind.type for check in log.end().analysis().not_run_checks]
    assert "overBroadcast" in not_run
    assert "underBroadcast" not in not_run
