"""End reasons and failure texts as Spark writes them."""

import sparksleuth
from tests.support.paths import LOGS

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


def real_findings(log_name, finding_type):
    analysis = sparksleuth.analyze(sparksleuth.load(LOGS / log_name))
    return [finding for finding in analysis.findings if finding.type == finding_type]
