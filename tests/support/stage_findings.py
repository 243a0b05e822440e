"""Helpers for the tests of the stage detectors."""

from functools import cache

import sparksleuth
from tests.support.paths import CORPUS, LOGS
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


@cache
def analysis_of(path):
    return sparksleuth.analyze(sparksleuth.load(path))


def planted(name):
    """The analysis of a log in which real Spark ran one cause, or its twin."""
    return analysis_of(LOGS / "causes" / f"{name}.zstd")


def story(name):
    return analysis_of(CORPUS / "public" / name)


def set_call_stack(log, stack):
    """Of the stage that ran last."""
    for event in reversed(log.events):
        if "Stage Info" in event:
            event["Stage Info"]["Details"] = stack
        if event["Event"] == "SparkListenerStageSubmitted":
            return
