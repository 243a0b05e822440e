"""The selected stage with its charts, findings and figures, or a finding that has no stage."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.reliability.task_failures import failed_among, group_failures
from sparksleuth.impact.stage_profile import (
    HISTOGRAM_MIN_TASKS,
    TimeUse,
    duration_histogram,
    share_of_run_pct,
    task_time_shares,
)
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.units import (
    counted,
    format_count,
    format_duration,
    format_percent,
)
from sparksleuth_app.charts.bars import Share, StackedBar
from sparksleuth_app.charts.histogram import HistogramChart
from sparksleuth_app.findings.listing import Entry
from sparksleuth_app.inspector.finding import (
    evidence_block,
    finding_block,
    place_line,
    stages_block,
)
from sparksleuth_app.inspector.sections import sections_of
from sparksleuth_app.run.selection import Selected, Selection
from sparksleuth_app.run.wording import findings_of, reason_box, stage_detail, stage_number
from sparksleuth_app.stages.critical_path import path_line
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.facts import CopyBox, Fact, FactList
from sparksleuth_app.widgets.folding import FoldHeading, Folding
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.surfaces import ScrollingPage, rule
from sparksleuth_app.widgets.text import ElidedLabel, Label, Paragraph

_NARROWEST_PX = 320
_MARGINS = (20, 18, 20, 18)
_FINDINGS_SHOWN = 3
_FAILURES_SHOWN = 2
_TIME_USES = {
    TimeUse.CPU: ("CPU", Role.ACCENT, "computing"),
    TimeUse.FETCH_WAIT: ("Fetch", Role.WARNING, "waiting for shuffle data"),
    TimeUse.GC: ("GC", Role.GOOD, "in garbage collection"),
    TimeUse.OTHER: ("Other", Role.NEUTRAL, "on I/O, in Python workers, waiting, or not reported"),
}


class Inspector(ScrollingPage):
    def __init__(
        self,
        analysis: Analysis,
        selection: Selection,
        show_evidence: Callable[[Finding], None],
        close: Callable[[], None],
    ) -> None:
        super().__init__(Role.SURFACE)
        self.setAccessibleName("Inspector")
        self.setMinimumWidth(_NARROWEST_PX)
        self._analysis = analysis
        self._show_evidence = show_evidence
        self._close = close
        self._selection = selection
        self._selected = Selected()
        # Kept from stage to stage, so that one figure can be followed down a table.
        self._unfolded = {"Tasks": True, "Input and output": True, "Spill": True}
        hint = Paragraph("Select a stage or a finding to see its details here.", role=Role.MUTED)
        self.set_content(column(self._title("Inspector"), hint, STRETCH, margins=_MARGINS))

    def inspect(self, selected: Selected) -> None:
        if selected == self._selected:
            return
        self._selected = selected
        parts: list[QLayout | None] = []
        if selected.stage_row is not None:
            parts = self._stage(
                self._analysis.facts.stage_stats[selected.stage_row], selected.finding
            )
        elif finding := selected.finding:
            entry = Entry(finding, self._analysis)
            parts = [
                column(self._title(finding.kind.name), place_line(finding), spacing=4),
                finding_block(finding, self._show_evidence),
                evidence_block(entry),
                stages_block(entry, self._selection.select_stage),
            ]
        self.set_content(column(*parts, STRETCH, spacing=18, margins=_MARGINS))

    def _stage(self, stats: StageStats, picked: Finding | None) -> list[QLayout | None]:
        reason, findings = stats.stage.failure_reason, self._findings(stats, picked)
        tasks = [
            _task_failures(stats),
            _titled("Task durations", _histogram(stats)),
            _titled("Where task time went", _time_shares(stats)),
        ]
        return [
            self._heading(stats),
            self._headline_figures(stats),
            # Of a stage that failed, the fix matters more than its timings.
            *(
                [_failure(reason), *findings, column(rule()), *tasks]
                if reason
                else [*tasks, *findings]
            ),
            column(*(self._section(*item) for item in sections_of(stats).items()), spacing=0),
        ]

    def _title(self, text: str) -> QLayout:
        close = LinkButton("Close", self._close, role=Role.MUTED)
        close.setAccessibleName("Close the inspector")
        return row(ElidedLabel(text, Type.HEADING), STRETCH, close)

    def _heading(self, stats: StageStats) -> QLayout:
        detail = stage_detail(stats.stage)
        return column(
            self._title(f"Stage {stage_number(stats.stage)}"),
            Paragraph(self._analysis.facts.label(stats)),
            ElidedLabel(detail, Type.SMALL, Role.MUTED) if detail else None,
            path_line(self._analysis, stats),
            spacing=4,
        )

    def _headline_figures(self, stats: StageStats) -> QLayout:
        stage = stats.stage
        figures = (
            Fact("Duration", format_duration(stage.duration_ms)),
            Fact("Of the run", format_percent(share_of_run_pct(self._analysis.run, stage), 1)),
            Fact("Tasks", format_count(stage.declared_tasks)),
        )
        tiles = (
            column(Label(name, Type.CAPTION, Role.MUTED), Label(value, Type.HEADING), spacing=1)
            for name, value in figures
        )
        return row(*tiles)

    def _findings(self, stats: StageStats, picked: Finding | None) -> list[QLayout]:
        """The picked one first, and folded from the fourth on."""
        findings = sorted(findings_of(self._analysis, stats), key=lambda f: f is not picked)
        shown, others = findings[:_FINDINGS_SHOWN], findings[_FINDINGS_SHOWN:]
        blocks = [finding_block(finding, self._show_evidence) for finding in shown]
        if others:
            heading = FoldHeading(counted(len(others), "more finding"), padding_px=(0, 10))
            folding = Folding(
                heading,
                lambda: boxed(
                    column(*(finding_block(f, self._show_evidence) for f in others), spacing=18)
                ),
            )
            blocks.append(column(rule(), folding, spacing=0))
        return blocks

    def _section(self, title: str, facts: list[Fact]) -> QLayout:
        heading = FoldHeading(title, padding_px=(0, 10))
        unfolded = self._unfolded.get(title, False)
        folding = Folding(heading, partial(FactList, facts), unfolded=unfolded)
        heading.toggled.connect(lambda is_open: self._unfolded.update({title: is_open}))
        return column(rule(), folding, spacing=0)


def _titled(title: str, content: QWidget) -> QLayout:
    return column(Label(title, Type.SMALL_STRONG), content)


def _absent(reason: str) -> QWidget:
    return Paragraph(reason, Type.SMALL, Role.MUTED)


def _failure(reason: str) -> QLayout:
    title = Label("Why it failed", Type.SMALL_STRONG, Role.CRITICAL)
    return column(title, reason_box(reason))


def _task_failures(stats: StageStats) -> QLayout | None:
    rows = failed_among(stats.tasks, stats.tasks.rows_of_stage(stats.row))
    if not len(rows):
        return None
    failures, parts = group_failures(stats.tasks, rows).groups, column()
    for group in failures[:_FAILURES_SHOWN]:
        cause = group.message or group.loss_reason or group.class_name
        whole = "\n".join(filter(None, (group.reason, cause, group.stack_excerpt)))
        parts.addWidget(Label(f"{counted(group.count, 'task attempt')} failed", Type.SMALL_STRONG))
        parts.addWidget(CopyBox(whole, cause or group.reason))
    if len(failures) > _FAILURES_SHOWN:
        parts.addWidget(_absent(f"And {counted(len(failures) - _FAILURES_SHOWN, 'other error')}."))
    return parts


def _histogram(stats: StageStats) -> QWidget:
    if histogram := duration_histogram(stats):
        return HistogramChart(histogram)
    count = f"this stage has {stats.task_count or 'none'} that ended"
    return _absent(f"A histogram needs {HISTOGRAM_MIN_TASKS} tasks; {count}.")


def _time_shares(stats: StageStats) -> QWidget:
    shares = []
    for use, ms, pct in task_time_shares(stats.stage):
        name, role, activity = _TIME_USES[use]
        label = f"{name} {format_percent(pct) if pct >= 1 else '<1%'}"
        shares.append(Share(label, pct / 100, role, f"{format_duration(ms)} {activity}"))
    if not shares:
        return _absent("Its tasks reported no run time.")
    return StackedBar("Where task time went", shares)
