"""Helpers for the tests of the stage detectors."""

import sparksleuth
from tests.support.paths import LOGS
from tests.support.synthetic import Node


def real_findings(log_name, finding_type):
    findings = sparksleuth.analyze(sparksleuth.load(LOGS / f"{log_name}.zstd")).findings
    return [finding for finding in findings if finding.type == finding_type]


def after_shuffle(log, durations_ms, *, partitioning=None, is_coalesced=False, **stage):
    """Runs a query of a brief stage that writes a shuffle, and the given one that reads it."""
    partitioning = partitioning or "hashpartitioning(k#1, 200), ENSURE_REQUIREMENTS"
    exchange = Node("Exchange", f"Exchange {partitioning}")
    plan = Node("ShuffleQueryStage", None, exchange)
    if is_coalesced:
        plan = Node("AQEShuffleRead", "AQEShuffleRead coalesced", plan)
    execution = log.query(plan)
    log.stage([10], execution=execution, nodes=[exchange])
    log.stage(durations_ms, execution=execution, nodes=[exchange], **stage)
    return log
