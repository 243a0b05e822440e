"""The selected stage: headline figures, charts, findings and their fixes, then all figures."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.advice.remedy import ConfChange
from sparksleuth.impact.stage_profile import (
    HISTOGRAM_MIN_TASKS,
    TimeUse,
    duration_histogram,
    share_of_run_pct,
    task_failures,
    task_time_shares,
)
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.units import (
    counted,
    first_line,
    format_count,
    format_duration,
    format_percent,
    shorten,
)
from sparksleuth_app.charts.bars import Share, StackedBar
from sparksleuth_app.charts.histogram import HistogramChart
from sparksleuth_app.inspector.sections import sections_of
from sparksleuth_app.run.wording import findings_of, stage_detail, stage_number, tag_of
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.facts import CopyBox, CopyLink, Fact, FactList
from sparksleuth_app.widgets.folding import FoldHeading, Folding
from sparksleuth_app.widgets.layout import STRETCH, column, row
from sparksleuth_app.widgets.surfaces import ScrollingPage, rule
from sparksleuth_app.widgets.tag import TagLabel
from sparksleuth_app.widgets.text import ElidedLabel, Label, Paragraph

_NARROWEST_PX = 320
_MARGINS = (20, 18, 20, 18)
_REASON_CHARACTERS = 400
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
        show_evidence: Callable[[Finding], None],
        close: Callable[[], None],
    ) -> None:
        super().__init__(Role.SURFACE)
        self.setAccessibleName("Stage inspector")
        self.setMinimumWidth(_NARROWEST_PX)
        self._analysis = analysis
        self._show_evidence = show_evidence
        self._close = close
        self._stage_row: int | None = None
        # Kept from stage to stage, so that one figure can be followed down a table.
        self._unfolded = {"Tasks": True, "Input and output": True, "Spill": True}
        hint = Paragraph("Select a stage to see its tasks and figures here.", role=Role.MUTED)
        self.set_content(column(self._title("Inspector"), hint, STRETCH, margins=_MARGINS))

    def show_stage(self, stage_row: int | None) -> None:
        if stage_row is None or stage_row == self._stage_row:
            return
        self._stage_row = stage_row
        stats = self._analysis.facts.stage_stats[stage_row]
        findings = findings_of(self._analysis, stats)
        content = column(
            self._heading(stats),
            self._headline_figures(stats),
            _failure(stats.stage.failure_reason) if stats.stage.failure_reason else None,
            _task_failures(stats),
            _titled("Task durations", _histogram(stats)),
            _titled("Where task time went", _time_shares(stats)),
            *map(self._finding, findings),
            column(*(self._section(*item) for item in sections_of(stats).items()), spacing=0),
            STRETCH,
            spacing=18,
            margins=_MARGINS,
        )
        self.set_content(content)

    def _title(self, text: str) -> QLayout:
        close = LinkButton("Close", self._close, role=Role.MUTED)
        close.setAccessibleName("Close the inspector")
        return row(Label(text, Type.HEADING), STRETCH, close)

    def _heading(self, stats: StageStats) -> QLayout:
        detail = stage_detail(stats.stage)
        return column(
            self._title(f"Stage {stage_number(stats.stage)}"),
            Paragraph(self._analysis.facts.label(stats)),
            ElidedLabel(detail, Type.SMALL, Role.MUTED) if detail else None,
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

    def _finding(self, finding: Finding) -> QLayout:
        advice = finding.advice
        changes = (change for change in advice.remedy.changes if isinstance(change, ConfChange))
        settings = "\n".join(change.assignment for change in changes if change.assignment)
        stake = ElidedLabel(str(finding.saving or ""), Type.SMALL_STRONG)
        action = Paragraph(advice.action, Type.STRONG)
        links = row(
            LinkButton("Show evidence", partial(self._show_evidence, finding)),
            STRETCH,
            CopyLink("Copy advice", f"{advice.action}: {advice.recommendation}"),
        )
        return column(
            rule(),
            6,
            row(TagLabel(tag_of(finding)), STRETCH, stake),
            action,
            Paragraph(advice.measured, role=Role.MUTED),
            Paragraph(advice.remedy.text) if advice.remedy.text else None,
            CopyBox(settings) if settings else None,
            links,
            spacing=6,
        )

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
    return column(title, CopyBox(reason, shorten(first_line(reason), _REASON_CHARACTERS)))


def _task_failures(stats: StageStats) -> QLayout | None:
    failures = task_failures(stats)
    if not failures:
        return None
    parts = column()
    for failure, count in failures[:_FAILURES_SHOWN]:
        cause = failure.message or failure.loss_reason or failure.class_name
        whole = "\n".join(filter(None, (failure.reason, failure.detail, failure.stack_excerpt)))
        parts.addWidget(Label(f"{counted(count, 'task attempt')} failed", Type.SMALL_STRONG))
        parts.addWidget(CopyBox(whole, cause or failure.reason))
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
