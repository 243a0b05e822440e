"""The plan graph in words: tooltips, and its equivalent table."""

from sparksleuth.analysis.findings import Finding
from sparksleuth.profile.activities import Basis
from sparksleuth.text.units import UNKNOWN, format_duration, format_percent
from sparksleuth.views.plan.graph import note_on, time_text
from sparksleuth.views.plan.summary import suspicion_of
from sparksleuth.views.plan.vertices import Segment, Vertex
from sparksleuth_app.kit.charts.chart import ChartData
from sparksleuth_app.kit.tables.cells import written
from sparksleuth_app.kit.widgets.text import joined
from sparksleuth_app.pages.queries.drawing import Drawing, Hit
from sparksleuth_app.parts.plans.operator_facts import ORDER_CAVEAT

_MOST_FINDINGS = 6


def describe(drawing: Drawing, hit: Hit) -> str:
    if hit.vertex:
        return describe_operator(drawing, hit.vertex)
    if hit.finding:
        return f"{_finding_line(hit.finding)}\n{hit.finding.advice.measured}"
    return _describe_segment(drawing, hit.segment) if drawing.picture.graph.is_final else ""


def describe_operator(drawing: Drawing, vertex: Vertex) -> str:
    picture, time_ms = drawing.picture, drawing.time_ms(vertex)
    lines = [vertex.title, picture.graph.detail(vertex), picture.graph.lead_metric(vertex)]
    if time_ms is not None:
        is_timed = vertex.basis is Basis.MEASURED and time_ms == vertex.time_ms
        lines.append(
            f"About {format_duration(time_ms)}{' with its inputs' * drawing.counts_inputs}, "
            f"{drawing.share_text(vertex)} of the plan's time"
            + (", by Spark's timer" if is_timed else ", estimated")
        )
    if vertex.node in picture.changed:
        lines.append(f"{'Added' if picture.graph.is_final else 'Dropped'} by adaptive execution")
    lines += map(_finding_line, picture.plans.operator_findings.get(vertex, [])[:_MOST_FINDINGS])
    return "\n".join(filter(None, (*lines, suspicion_of(vertex))))


def _describe_segment(drawing: Drawing, segment: Segment) -> str:
    if not segment.stages:
        return (
            "No stage of this query reports these operators. "
            "They ran on the driver, ran earlier, or never ran."
        )
    findings = drawing.picture.plans.stage_findings.get(segment, [])[:_MOST_FINDINGS]
    lines = [joined(segment.title, note_on(segment)), *map(_finding_line, findings)]
    return "\n".join([*lines, ORDER_CAVEAT] if segment.is_paired_by_order else lines)


def _finding_line(finding: Finding) -> str:
    saving = finding.saving.in_full if finding.saving else None
    return joined(f"{finding.kind.tag_word} ({finding.band}): {finding.advice.action}", saving)


def table_of(drawing: Drawing) -> ChartData:
    picture = drawing.picture
    rows = [
        (
            joined(vertex.title, picture.graph.detail(vertex)),
            vertex.segment.title if vertex.segment.stages else UNKNOWN,
            picture.graph.lead_metric(vertex) or UNKNOWN,
            written(
                vertex.time_with_inputs_ms if drawing.counts_inputs else vertex.time_ms,
                format_duration,
                time_text(vertex, with_inputs=drawing.counts_inputs),
            ),
            written(drawing.share_pct(vertex), format_percent, drawing.share_text(vertex)),
        )
        for vertex in reversed(picture.layout.nodes)
    ]
    return ChartData(("Operator", "Stage", "Metric", "Time", "Share"), rows)
