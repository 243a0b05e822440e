"""End reasons and failure texts as Spark writes them."""

import pytest

import sparksleuth
from tests.support.paths import LOGS, public_logs

FETCH_FAILED = {"Reason": "FetchFailed", "Message": "org.apache.spark.shuffle.FetchFailedException"}
KILLED = {"Reason": "TaskKilled", "Kill Reason": "Stage cancelled"}
CONTAINER_KILL = "Container killed by YARN for exceeding physical memory limits. 5 GB of 5 GB used."


def thrown(class_name="java.io.IOException", message="secret detail"):
    return {
        "Reason": "ExceptionFailure",
        "Class Name": class_name,
        "Description": message,
        "Full Stack Trace": f"{class_name}: {message}\n\tat com.example.Job.run(Job.scala:7)\n",
    }


def executor_lost(loss_reason):
    return {"Reason": "ExecutorLostFailure", "Exit Caused By App": True, "Loss Reason": loss_reason}


def aborted(stage, error="java.io.IOException: secret detail"):
    return (
        f"Job aborted due to stage failure: Task 0 in stage {stage}.0 failed 4 times, most recent "
        f"failure: Lost task 0.3 in stage {stage}.0 (TID 9) (worker-1 executor 1): {error}"
    )


def analyzed(path):
    return sparksleuth.analyze(sparksleuth.load(path))


def story(log_name):
    for path in public_logs():
        if path.name == log_name:
            return analyzed(path)
    return pytest.skip("needs the public corpus")


def real_findings(log_name, finding_type):
    return [f for f in analyzed(LOGS / log_name).findings if f.type == finding_type]


def failure_steps(analysis):
    """Also fails if a detector threw, or if any failure stands outside these steps."""
    assert not [c for c in analysis.not_run_checks if "failed with" in c.not_run_reason]
    tags = {"SFAIL", "FAIL", "RETRY", "JOBS", "LOST"}
    steps = [step for step in analysis.verdict.steps if step.lead.tag in tags]
    told = {finding for step in steps for finding in (*step.findings, *step.repeats)}
    assert [f for f in analysis.findings if f.tag in tags and f not in told] == []
    return steps
