"""Task durations: a small one for a table row, and a full one with axes and marks."""

from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen

from sparksleuth.impact.stage_profile import Bin, DurationHistogram, duration_histogram
from sparksleuth.impact.stage_statistics import STRAGGLER_FACTOR, StageStats
from sparksleuth.model.units import counted, format_count, format_duration
from sparksleuth_app.charts.chart import Chart
from sparksleuth_app.charts.time_axis import tick_label, ticks_ms
from sparksleuth_app.tables.cells import Cell, TextCell
from sparksleuth_app.tables.model import Heading
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.painting import LEFT, RIGHT, draw_text, fill, painting

DURATIONS_HEADING = Heading("Task durations", 15, LEFT, optional=True)
# One slow task among thousands is the very thing to see.
_LOWEST_BAR_PX = 3
_MINI_HEIGHT_PX = 24
_HEIGHT_PX = 150
_TICK_SPACING_PX = 55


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
    def __init__(self, histogram: DurationHistogram) -> None:
        lines = [_describe_bin(each) for each in histogram.bins if each.task_count]
        super().__init__("Task durations", "\n".join([_summary(histogram), *lines]), _HEIGHT_PX)
        self._histogram = histogram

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
        fraction = (position.x() - plot.left()) / plot.width()
        return _describe_bin(bins[min(len(bins) - 1, int(fraction * len(bins)))])

    def paintEvent(self, event: QPaintEvent) -> None:
        plot = self._plot()
        with painting(self) as painter:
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
