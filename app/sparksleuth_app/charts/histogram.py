"""Task durations: a small one for a table row, and a full one with axes and marks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QLineF, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from sparksleuth.impact.stage_profile import (
    HISTOGRAM_MIN_TASKS,
    Bin,
    DurationHistogram,
    duration_histogram,
    rows_in_bins,
)
from sparksleuth.impact.stage_statistics import STRAGGLER_FACTOR, StageStats
from sparksleuth.model.units import counted, format_count, format_duration
from sparksleuth_app.charts.chart import Chart, ChartData
from sparksleuth_app.charts.time_axis import tick_label, ticks_ms
from sparksleuth_app.run.open_run import OpenRun
from sparksleuth_app.run.selection import Page, Selected, TaskSet
from sparksleuth_app.tables.cells import Cell, TextCell
from sparksleuth_app.tables.model import Heading
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import RETURN_KEYS, LinkButton
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.painting import (
    LEFT,
    RIGHT,
    draw_text,
    fill,
    has_keyboard_focus,
    outline,
    painting,
)
from sparksleuth_app.widgets.text import ElidedLabel, Paragraph

DURATIONS_HEADING = Heading("Task durations", 15, LEFT, optional=True)
# One slow task among thousands is the very thing to see.
_LOWEST_BAR_PX = 3
_MINI_HEIGHT_PX = 24
_HEIGHT_PX = 150
_TICK_SPACING_PX = 55
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


def _draw_bars(painter: QPainter, plot: QRectF, histogram: DurationHistogram) -> None:
    pitch_px, most_tasks = plot.width() / len(histogram.bins), histogram.most_tasks
    for position, each in enumerate(histogram.bins):
        if each.task_count:
            height_px = max(_LOWEST_BAR_PX, round(plot.height() * each.task_count / most_tasks))
            left_px, right_px = (round(plot.left() + pitch_px * (position + n)) for n in (0, 1))
            bar = QRectF(left_px, plot.bottom() - height_px, right_px - left_px - 1, height_px)
            mostly_slow = 2 * each.straggler_count > each.task_count
            fill(painter, bar, Role.CRITICAL if mostly_slow else Role.SERIES, 1)


def _summary(histogram: DurationHistogram) -> str:
    return (
        f"Median {format_duration(histogram.p50_ms)}, P95 {format_duration(histogram.p95_ms)}, "
        f"longest {format_duration(histogram.max_ms)}"
    )


def _describe_bin(each: Bin) -> str:
    span = f"{format_duration(each.start_ms)} to {format_duration(each.end_ms)}"
    text = f"{span}: {counted(each.task_count, 'task')}"
    if each.straggler_count:
        text += f", {each.straggler_count:,} over {STRAGGLER_FACTOR}× the median"
    return text


@dataclass(frozen=True)
class HistogramCell:
    histogram: DurationHistogram

    @property
    def text(self) -> str:
        return _summary(self.histogram)

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        top_px = rect.top() + (rect.height() - _MINI_HEIGHT_PX) // 2
        bin_count = len(self.histogram.bins)
        width_px = rect.width() // bin_count * bin_count
        plot = QRectF(rect.left(), top_px, width_px, _MINI_HEIGHT_PX)
        fill(painter, QRectF(plot.left(), plot.bottom(), width_px - 1, 1), Role.BORDER)
        _draw_bars(painter, plot, self.histogram)


def histogram_cell(stats: StageStats) -> Cell:
    histogram = duration_histogram(stats)
    return (
        HistogramCell(histogram) if histogram else TextCell("Too few tasks", Type.SMALL, Role.MUTED)
    )


class HistogramChart(Chart):
    picked = Signal(int, int)
    """The first and last bin that the user dragged over, or chose by arrow keys and Return."""

    def __init__(self, histogram: DurationHistogram) -> None:
        lines = [_describe_bin(each) for each in histogram.bins if each.task_count]
        super().__init__("Task durations", "\n".join([_summary(histogram), *lines]), _HEIGHT_PX)
        self._histogram = histogram
        self._brush: tuple[int, int] | None = None
        self._is_brushing = False
        self.is_still_picked: Callable[[], bool] = lambda: True
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def data(self) -> ChartData:
        rows = [
            [format_duration(each.start_ms), format_duration(each.end_ms), f"{each.task_count:,}"]
            for each in self._histogram.bins
        ]
        return ChartData(["From", "To", "Tasks"], rows)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            start = self._bin_at(event.position().x())
            self._sweep(start, start)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._brush and self._is_brushing:
            self._sweep(self._brush[0], self._bin_at(event.position().x()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._is_brushing:
            self._pick()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        last = len(self._histogram.bins) - 1
        if step := _STEPS.get(event.key()):
            anchor, end = self._brush or (last, last - step)
            end = max(0, min(last, end + step))
            extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._sweep(anchor if extends else end, end)
        elif event.key() in RETURN_KEYS:
            self._pick()
        else:
            super().keyPressEvent(event)

    def _sweep(self, anchor: int, end: int) -> None:
        self._brush, self._is_brushing = (anchor, end), True
        self.update()

    def _pick(self) -> None:
        self._is_brushing = False
        if self._brush:
            self.picked.emit(*sorted(self._brush))
        self.update()

    def _bin_at(self, x_px: float) -> int:
        plot, count = self._plot(), len(self._histogram.bins)
        return max(0, min(count - 1, int((x_px - plot.left()) / plot.width() * count)))

    def _plot(self) -> QRectF:
        line_px = Type.CAPTION.metrics.height() + 4
        left_px = Type.CAPTION.width_px(format_count(self._histogram.most_tasks)) + 8
        return QRectF(self.rect()).adjusted(left_px, line_px + 2, 0, -line_px)

    def _x(self, ms: float) -> int:
        plot = self._plot()
        return round(plot.left() + (plot.width() - 1) * ms / self._histogram.end_ms)

    def describe(self, position: QPoint) -> str:
        plot, bins = self._plot(), self._histogram.bins
        if not plot.contains(position):
            return _summary(self._histogram)
        return _describe_bin(bins[self._bin_at(position.x())])

    def paintEvent(self, event: QPaintEvent) -> None:
        plot = self._plot()
        with painting(self) as painter:
            if self._brush and (self._is_brushing or self.is_still_picked()):
                first, last = sorted(self._brush)
                pitch_px = plot.width() / len(self._histogram.bins)
                brushed = plot.translated(first * pitch_px, 0)
                brushed.setWidth((last + 1 - first) * pitch_px)
                fill(painter, brushed, Role.SELECTED)
                outline(painter, brushed, Role.ACCENT, 0)
            if has_keyboard_focus(self):
                outline(painter, self.rect(), Role.ACCENT, 5)
            self._paint_axes(painter, plot)
            _draw_bars(painter, plot, self._histogram)
            self._paint_marks(painter, plot)

    def _paint_axes(self, painter: QPainter, plot: QRectF) -> None:
        for count, y_px in ((self._histogram.most_tasks, plot.top()), (0, plot.bottom())):
            fill(painter, QRectF(plot.left(), y_px, plot.width(), 1), Role.BORDER)
            room = QRectF(0, y_px - 10, plot.left() - 6, 20)
            draw_text(painter, room, format_count(count), Type.CAPTION, Role.MUTED, RIGHT)
        for ms in ticks_ms(0, self._histogram.end_ms, int(plot.width() / _TICK_SPACING_PX))[1:]:
            label = tick_label(ms)
            width_px = Type.CAPTION.width_px(label)
            left_px = min(self._x(ms) - width_px / 2, self.width() - width_px)
            room = QRectF(left_px, plot.bottom() + 3, width_px, self.height() - plot.bottom() - 3)
            fill(painter, QRectF(self._x(ms), plot.bottom(), 1, 4), Role.NEUTRAL)
            draw_text(painter, room, label, Type.CAPTION, Role.MUTED)

    def _paint_marks(self, painter: QPainter, plot: QRectF) -> None:
        marks_ms = {"P50": self._histogram.p50_ms, "P95": self._histogram.p95_ms}
        width_px = Type.CAPTION.width_px("P50") + 5
        # The two labels give way to each other and to the right edge; their lines do not move.
        least_left_px = 0.0
        for labels_left, (name, ms) in zip((2, 1), marks_ms.items(), strict=True):
            x_px = self._x(ms) + 0.5
            painter.setPen(QPen(Role.MUTED.color, 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x_px, plot.top() - 5, x_px, plot.bottom()))
            left_px = min(x_px - width_px / 2, self.width() - labels_left * width_px)
            left_px = max(left_px, least_left_px)
            room = QRectF(left_px + 2, 0, width_px, Type.CAPTION.metrics.height())
            draw_text(painter, room, name, Type.CAPTION, Role.MUTED)
            least_left_px = left_px + width_px


def task_histogram(run: OpenRun, stats: StageStats) -> QWidget:
    """Dragging over it lights those tasks on the timeline."""
    histogram, selection = duration_histogram(stats), run.selection
    if histogram is None:
        count = f"this stage has {stats.task_count or 'none'} that ended"
        reason = f"A histogram needs {HISTOGRAM_MIN_TASKS} tasks; {count}."
        return Paragraph(reason, Type.SMALL, Role.MUTED)
    chart = HistogramChart(histogram)
    hint = ElidedLabel("Drag over the bars to pick tasks", Type.CAPTION, Role.MUTED)
    picked = Selected()
    link = LinkButton("Show on the timeline", lambda: selection.select(picked, Page.TIMELINE))
    link.hide()

    def pick(first: int, last: int) -> None:
        nonlocal picked
        bins = histogram.bins[first : last + 1]
        span = f"{format_duration(bins[0].start_ms)} to {format_duration(bins[-1].end_ms)}"
        rows = rows_in_bins(stats, histogram, first, last)
        is_here = selection.current.stage_row == stats.row
        picked = Selected(stats.row, selection.current.finding if is_here else None)
        if len(rows):
            picked = replace(picked, tasks=TaskSet(rows, f"of stage {stats.id} that took {span}"))
        hint.setText(f"{counted(len(rows), 'task')} picked")
        link.setVisible(bool(len(rows)) and selection.page is not Page.TIMELINE)
        selection.select(picked)

    chart.picked.connect(pick)
    chart.is_still_picked = lambda: picked.tasks is not None and selection.current == picked
    return boxed(column(chart, row(hint, STRETCH, link), spacing=2))
