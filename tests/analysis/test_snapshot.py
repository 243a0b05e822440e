"""Makes any change to the findings visible. Accept one with `dev.py test --update-snapshots`."""

from pathlib import Path

import sparksleuth
from tests.support.paths import LAB_LOGS

SNAPSHOT = Path(__file__).with_name("findings.txt")


def describe(log):
    analysis = sparksleuth.analyze(sparksleuth.load(log))
    yield f"== {log.name}: {analysis.verdict.title}"
    for finding in analysis.findings:
        stages = ",".join(map(str, finding.stage_ids)) or "-"
        yield f"{finding.id} {finding.band} {finding.type} stages {stages}: {finding.saving}"
        yield f"    {finding.advice.recommendation}"
    yield f"not run: {' '.join(check.kind.type for check in analysis.not_run_checks)}".rstrip()
    yield ""


def test_findings_on_the_test_logs(update_snapshots):
    text = "\n".join(line for log in LAB_LOGS for line in describe(log))
    if update_snapshots:
        SNAPSHOT.write_text(text, "utf-8")
    assert text == SNAPSHOT.read_text("utf-8")
