import json

import pytest

from sparksleuth.analysis.repeats import in_runs
from sparksleuth.report.build import build_report
from sparksleuth.report.export_filters import filter_findings, finding_filter
from sparksleuth.report.html.export import to_html
from sparksleuth.report.json_format import to_json
from sparksleuth.report.markdown_format import to_markdown
from sparksleuth.report.text_format import to_text
from tests.support.loops import loop_log, run_round
from tests.support.mcp_tools import Tools
from tests.support.synthetic import Log

SCOPE = in_runs(12)


@pytest.fixture(scope="module")
def analysis():
    return loop_log(12).analysis()


@pytest.fixture(scope="module")
def repeat(analysis):
    return next(each for each in analysis.repeats.all if each.lead.type == "skew")


def test_a_repeat_holds_one_query_and_saves_what_the_replay_does(analysis, repeat):
    assert [member.stage_id for member in repeat.members] == list(range(11, -1, -1))
    fixed = analysis.what_if(member.id for member in repeat.members)
    assert repeat.joint.recoverable_ms == pytest.approx(
        fixed.observed_ms - fixed.shortest_ms, abs=12
    )
    rows = analysis.repeats.fold(each for each in analysis.findings if each.type == "skew")
    assert {lead.stage_id: found for lead, found in rows} == {11: repeat, 12: None}


def test_a_part_of_a_repeat_counts_only_itself(analysis, repeat):
    ((_, part),) = analysis.repeats.fold(repeat.members[:3])
    assert part.run_count == 3
    assert part.joint.recoverable_ms < repeat.joint.recoverable_ms / 3
    assert [found for _, found in analysis.repeats.fold(repeat.members[:2])] == [None, None]


def test_failures_for_different_reasons_stay_apart():
    log = Log()
    for number, reason in enumerate(["No file 1", "Bad row", "No file 2", "No file 3"]):
        run_round(log, number, failure=reason)
    (repeat,) = [r for r in log.end().analysis().repeats.all if r.lead.type == "stageFailed"]
    assert {member.stage_id for member in repeat.members} == {0, 2, 3}


def test_json_keeps_every_finding_and_names_the_repeats(analysis, repeat):
    report = json.loads(to_json(build_report(analysis)))
    assert len(report["findings"]) == len(analysis.findings)
    (row,) = [row for row in report["repeats"] if row["type"] == "skew"]
    assert row["findingIds"] == [member.id for member in repeat.members]
    assert (row["runCount"], row["impact"]) == (12, repeat.saving.figure)
    assert report["verdict"]["steps"][0]["runCount"] == 12


def test_each_format_tells_a_repeat_once(analysis, repeat):
    report, together = (
        build_report(analysis),
        f"{SCOPE}, together {repeat.saving.likely} of run time",
    )
    assert SCOPE in to_text(report)
    markdown = to_markdown(report)
    assert markdown.count(f"### {repeat.lead.kind.name} ") == 2
    assert together in markdown
    html = to_html(analysis, redacted=True)
    assert [each for each in repeat.members if f'id="finding-{each.id}"' in html] == [repeat.lead]
    assert together in html
    cards = html[html.index('id="finding-') :].partition("</section>")[0]
    assert 'class="cut"' not in cards
    narrowed = filter_findings(report, analysis, finding_filter(stage_id=3))
    assert "(stage 3)" in to_markdown(narrowed)


def test_text_tells_a_repeat_below_the_verdict(analysis, repeat):
    report = build_report(analysis)
    stepless = report.model_copy(
        update={"verdict": report.verdict.model_copy(update={"steps": []})}
    )
    text = " ".join(to_text(stepless).split())
    assert f"{SCOPE}, together {repeat.saving.likely} of run time" in text
    assert "Also in stage 12 " in text


def test_a_diagnosis_can_fold_repeats(tmp_path, repeat):
    source = {"path": str(loop_log(12).write(tmp_path / "events"))}
    reply = Tools()("diagnose_run", source=source, view="compact", type=["skew"], foldRepeats=True)
    assert [row["stageId"] for row in reply["findings"]] == [11, 12]
    assert repeat.lead.id in [row["findingIds"][0] for row in reply["repeats"]]
